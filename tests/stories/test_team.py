import sqlite3
import sys
from contextlib import closing

from factory.scripted.model import Call, Reply
from tests.stories.ceo_script import Ceo, call
from tests.stories.harness import Gate, ask, bash, done, until, write

SERVER = """\
import json, sys
TOOL = {"name": "shout", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}
for request in map(json.loads, sys.stdin):
    given = request.get("params", {})
    result = {
        "initialize": {
            "protocolVersion": given.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "loud", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": given.get("arguments", {}).get("text", "").upper()}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def note(to, text):
    return Call("leave_note", {"to": to, "text": text})


def results(factory, task):
    return [message.text for message in factory.requests(task)[-1].messages if message.role == "tool"]


def test_a_role_gets_its_thinking_context_files_skills_commands_and_mcp_servers(factory):
    skill = "---\nname: haiku\ndescription: Writes in seventeen syllables\n---\nCount them twice.\n"
    factory.commit({"docs/style.md": "\ufeffTabs, always.\n", "server.py": SERVER, "skills/haiku/SKILL.md": skill})
    servers = {"loud": {"command": sys.executable, "args": ["server.py"]}, "broken": {"command": "false"}}
    factory.set(
        developer__thinking="high",
        developer__may_run_commands=False,
        developer__context_files=["./docs/style.md", "ABSENT.md"],
        developer__skills=["skills/haku"],
        developer__tools={"stamp": {"command": "echo made > made.txt; printf '<%s>'", "description": "Stamps"}},
        developer__mcp=servers,
    )
    factory.steps["T1"] = [
        call("stamp", arguments=["a b", "$(echo c); d"]),
        call("mcp__loud__shout", text="hello"),
        call("read", path=str(factory.root / "skills/haiku/SKILL.md")),
    ]

    assert "holds no SKILL.md" in factory.run("- Use them all", code=3)["tasks"][0]["reason"]
    factory.set(developer__skills=["skills/haiku"])
    factory.wait()

    first, (stamped, shouted, read) = factory.requests("T1")[0], results(factory, "T1")
    assert first.body["reasoning_effort"] == "high"
    assert "Tabs, always." in first.system
    assert "seventeen syllables" in first.system
    assert (stamped, shouted) == ("<a b><$(echo c); d>\n[exited with 0]", "HELLO")
    assert "Count them twice." in read
    assert (factory.root / "made.txt").exists()
    assert ["broken" in event.text for event in factory.events("tool.missing")] == [True]


def test_a_fallback_model_takes_over_in_a_new_conversation_and_a_time_limit_stops_it(factory):
    factory.set(developer__fallback_models=["local/spare"])
    down, slow = Reply("No.", status=401), Gate(done())
    factory.steps["T1"] = [
        lambda request: write("first.txt") if request.model == "scripted" else bash("cp first.txt second.txt"),
        lambda request: down if request.model == "scripted" else done(),
    ]
    factory.steps["T2"] = [lambda request: down]
    factory.steps["T3"] = [slow]

    result = factory.run("### T1: First\n### T2: Second\nafter: T1", code=3)

    assert (result["tasks"][0]["model"], result["tasks"][0]["attempts"]) == ("spare", 1)
    assert (factory.root / "second.txt").exists(), "the first model's work stays in the folder"
    opening = next(request for request in factory.requests("T1") if request.model == "spare").messages
    assert [message.role for message in opening] == ["user"]
    assert "Another model has worked on this task" in opening[0].text
    assert "from local/scripted to local/spare" in factory.events("task.fell_back")[0].text
    assert [request.model for request in factory.requests("T2")] == ["scripted", "spare"]
    assert [decision["kind"] for decision in result["decisions"]] == ["provider"]
    developer = factory.json("team")[0]
    tallies = {tally["model"]: (tally["merged"], tally["pass_rate"], tally["cost"]) for tally in developer["tallies"]}
    assert tallies["local/spare"] == (1, 1.0, None)
    assert tallies["local/scripted"][2] > 0

    factory.set(developer__time_limit=0.5)
    assert "time limit of 0.5 seconds" in factory.run("### T3: Slow", code=3)["tasks"][0]["reason"]


def test_notes_reach_those_who_work_and_wake_nobody_and_follow_ups_are_only_offered(factory):
    ceo = Ceo(factory, done("Noted."))
    left = [note("t1", "Too late"), note("T3", "Mind the cache"), note("ceo", "The plan lacks a migration")]
    left += [note("follow-up", "Add an index\nOn orders."), note("follow-up", "add an index."), note("T9", "Lost")]
    factory.steps["T1"] = [write("a.txt"), done("Prices are kept in pennies.")]
    factory.steps["T2"] = [Reply(calls=left), call("search_record", text="pennies"), write("b.txt")]

    result = factory.run("### T1: First\n### T2: Second\nafter: T1\n### T3: Third\nafter: T2")

    assert len(factory.requests("T1")[0].raw) < 9000
    assert (len(result["tasks"]), len(factory.requests("T1")), ceo.requests) == (3, 2, [])
    *_, again, lost, found, _ = results(factory, "T2")
    assert ("already" in again, "T3: Third" in lost, found.startswith("R1/T1")) == (True, True, True)
    assert "Mind the cache" in factory.told("T3")[1]
    assert [(offer["text"], offer["source"]) for offer in factory.json("todo")] == [("Add an index", "R1/T2")]
    assert [one["read"] for one in factory.json("notes")] == [False, True, False]
    ceo.say("Any news?")
    assert "The plan lacks a migration" in ceo.heard()
    assert [one["read"] for one in factory.json("notes")] == [False, True, True]


def test_a_note_reaches_a_worker_in_mid_task(factory):
    working, noting, noted = Gate(write("a.txt")), Gate(Reply(calls=[note("T1", "Mind the cache")])), Gate(write("b"))
    factory.steps = {"T1": [working], "T2": [noting, noted]}

    factory.start("### T1: First\n### T2: Second")
    working.wait()
    noting.open()
    noted.wait()
    working.open()
    noted.open()
    factory.wait()

    assert "Mind the cache" in factory.requests("T1")[1].messages[-1].text
    assert [one["read"] for one in factory.json("notes")] == [True]


def test_one_answer_serves_every_worker_until_it_is_forgotten_and_can_become_a_decision_record(factory):
    for task in ("T1", "T2", "T3"):
        factory.steps[task] = [ask("Which database should orders use?", "SQLite", "Redis"), write(f"{task}.txt")]

    result = factory.run("### T1: First\n### T2: Second\n### T3: Third\nafter: T1", code=3)
    assert len(result["decisions"]) == 1
    factory.kill_engine()
    factory.answer("question", "sqlite")

    assert [results(factory, task)[0].split("\n")[0] for task in ("T1", "T2", "T3")] == ["SQLite"] * 3
    assert (len(factory.events("decision.opened")), len(factory.events("answer.reused"))) == (1, 1)
    asked = len(factory.model.requests)
    factory.set(review=["criteria"])
    factory.cli("decide", "d1", "--why", "It needs no server.")
    (record,) = (factory.root / "docs/decisions").iterdir()
    assert record.read_text().endswith("## Decision\n\nSQLite\n\n## Why\n\nIt needs no server.\n")
    assert len(factory.model.requests) == asked
    assert [one["answer"] for one in factory.json("answers", "forget", "D1")] == ["SQLite"]
    assert factory.json("answers") == []


def test_brakes_hold_new_starts_say_why_and_lift_and_a_documenter_ends_the_run(factory):
    factory.set(workers=1, document_runs=True, documenter__may_change_tests=False)
    factory.cli("brake", "on", "--all")
    factory.cli("brake", "cap", "$0.0001")
    factory.steps["T3"] = [write("README.md", "# Documented\n")]

    (reason,) = factory.run("### T1: First\n### T2: Second", code=3)["brakes"]
    assert "all projects" in reason
    factory.cli("priority", "T1", "-1")
    factory.cli("brake", "off", "--all")

    result = factory.wait(code=3)
    assert ([task["state"] for task in result["tasks"]], result["state"]) == (["pending", "merged"], "paused")
    assert "daily cap of $0.0001" in result["brakes"][0]
    assert not factory.requests("T1")
    with closing(sqlite3.connect(factory.project.database)) as database, database:
        database.execute("UPDATE costs SET day = '2000-01-01'")  # as if midnight had passed
    until(lambda: len(factory.events("decision.opened")) == 2, "the cap being reached again")

    *_, documenter = factory.answer("budget", "continue")["tasks"]
    assert (documenter["id"], documenter["role"], documenter["state"]) == ("T3", "documenter", "merged")
    assert "T2 Second" in factory.told("T3")[0]
    assert (factory.root / "README.md").read_text() == "# Documented\n"


def test_a_revert_calls_a_model_only_when_it_conflicts_or_fails(factory):
    factory.steps["T1"] = [write("tests/test_a.py", "def test_a(): ...\n")]
    factory.steps["T2"] = [write("b.txt", "b\n")]
    factory.steps["T5"] = [bash("echo mine > b.txt")]
    factory.steps["T6"] = [bash("touch spare.txt")]
    factory.run("### T1: First\n### T2: Second\n### T3: Third")
    factory.set(check="test -e T3.txt -o -e spare.txt", review=["criteria"])
    asked = len(factory.model.requests)
    factory.cli("brake", "on")

    *_, revert = factory.json("revert", "t1", "--note", "Too early")["tasks"]

    assert (revert["id"], revert["state"], revert["verdict"]) == ("T4", "merged", "pass")
    assert not (factory.root / "tests").exists()
    assert "Too early\n\nThis reverts commit" in factory.git("log", "-1", "--format=%B")
    assert len(factory.model.requests) == asked
    assert [event.task for event in factory.events("task.reverted")] == ["T1"]
    assert "undone already" in factory.cli("revert", "T1", code=2).stderr

    factory.set(review=[])
    factory.commit({"b.txt": "b\nmine\n"})
    factory.cli("revert", "T2")
    assert "conflicts with later work in b.txt" in factory.told("T5")[1]
    assert (factory.root / "b.txt").read_text() == "mine\n"

    factory.cli("revert", "T3")
    assert "did not pass" in factory.told("T6")[1]
    assert [(factory.root / name).exists() for name in ("T3.txt", "spare.txt")] == [False, True]
