import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from msgspec import structs

from factory.api.notices import Live
from factory.scripted.model import Reply
from factory.settings.project import add_role
from tests.stories.ceo_script import Ceo, call, kept, propose, task
from tests.stories.harness import KEY, Gate, done, until, write


def sidecars(factory):
    return [p for p in psutil.Process(factory.outcome().engine_pid).children() if "main.ts" in " ".join(p.cmdline())]


def test_the_ceo_explains_a_failure_and_its_correction_arrives_once_through_two_kills(factory):
    factory.set(check="test -f fixed.txt || { echo fixed.txt is missing; exit 1; }")
    factory.steps["T1"] = [write("a.txt"), done(), write("b.txt"), done(), write("fixed.txt")]
    factory.run("# A goal\n### T1: Do T1\n### T2: Do T2\nafter: T1\n", code=3)

    correction = call("tell_worker", task="t1", text="Write fixed.txt")
    first, second = Gate(Reply("Too late.")), Gate(Reply("Too late."))
    ceo = Ceo(factory, call("show_task", task="T1"), correction, first, second, correction, Reply("I have told it."))
    message = factory.json("say", "ceo", "What are you waiting for?")
    first.wait()
    assert "T1 Do T1 (developer): failed" in ceo.heard(3)
    assert "blocked. needs T1" in ceo.heard(3)
    assert "D1 (failed, R1)" in ceo.heard(3)
    assert "fixed.txt is missing" in ceo.heard(2)
    sidecars(factory)[0].kill()
    second.wait()
    factory.kill_engine()
    assert factory.wait()["state"] == "finished"
    reply = factory.client.post(f"/messages/{message['id']}/wait")["reply"]
    first.open()
    second.open()

    assert reply.startswith("I have told it.\n\nPassed to R1/T1")
    assert sum("Write fixed.txt" in text for text in factory.told("T1")) == 1
    assert sum(sent.role == "user" for sent in ceo.requests[-1].messages) == 1


def test_a_variation_is_fitted_to_what_happened_while_it_waited(factory):
    merging, changing = Gate(write("T1.txt")), Gate(write("T2.txt"))
    factory.steps |= {"T1": [merging], "T2": [changing, done(), write("more.txt")]}
    factory.set(workers=2)
    factory.start("# A goal\n## Core\n### T1: Do T1\n### T2: Do T2\n### T3: Do T3\nafter: T2\n")
    merging.wait()
    changing.wait()

    ready = {"files": ["more.txt"], "criteria": ["more.txt exists"]}
    ceo = Ceo(
        factory,
        propose(kept("T1", files=["T1.txt"], criteria=["Loud"]), kept("T2", **ready), task("T4", after=["T2"])),
    )
    assert "1 added, 2 changed, 1 dropped" in ceo.say("Swap T3 for something else, and ask more of the rest")
    detail = factory.decision("plan").detail
    assert all(part in detail for part in ("+ T4 Do T4", "criteria: none → Loud", "- T3 Do T3", "It has begun"))
    assert [task.id for task in factory.outcome().tasks] == ["T1", "T2", "T3"], "nothing changes before approval"

    merging.open()
    commit = factory.reaches("T1", "merged").commit
    factory.cli("answer", factory.decision("plan").id, "approve")
    changing.open()
    tasks = {task["id"]: task for task in factory.wait()["tasks"]}
    states = {name: task["state"] for name, task in tasks.items()}
    assert states == {"T1": "merged", "T2": "merged", "T3": "dropped", "T4": "merged", "T5": "merged"}
    assert tasks["T1"]["commit"] == commit
    assert "Loud" in factory.told("T5")[0]
    assert "more.txt exists" in factory.told("T2")[-1]
    assert any("the change to it is added as T5" in message.reply for message in ceo.conversation())

    text = factory.cli("plan").stdout
    assert (
        "unknown dependency"
        in factory.cli("plan", "-", input=text + "\n### T9: No\nafter: T8\n", code=2).stderr.lower()
    )
    assert "1 added, 0 changed, 0 dropped" in factory.cli("plan", "-", input=text + "\n### T6: Do T6\n").stderr
    assert factory.wait()["tasks"][-1]["state"] == "merged"


def test_a_reply_streams_redacted_and_then_the_sidecar_ends(factory):
    rest = Gate(Reply("That is all."))
    ceo = Ceo(factory, structs.replace(call("list_files", f"The key is {KEY} as you can see."), pace=0.05), rest)
    factory.cli("say", "ceo", "Hello")
    notices = factory.client.notices(screen=False)  # while it is open, the engine stays
    for live in (notice for notice in notices if isinstance(notice, Live)):
        assert "made" not in live.ceo_reply
        if "as you" in live.ceo_reply:
            break
    assert live.ceo_reply.startswith("The key is [REDACTED:")
    assert live.doing["ceo"]
    (sidecar,) = sidecars(factory)
    rest.open()
    assert factory.client.post("/messages/M1/wait")["reply"] == "That is all."
    until(lambda: not sidecar.is_running(), "the sidecar ending")
    assert (factory.client.is_running(), len(ceo.requests)) == (True, 2)
    notices.close()


def test_a_researcher_reads_a_page_but_cannot_carry_a_secret_in_a_url(factory):
    fetched = []

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_response(200)
            self.send_header("content-type", "text/plain")
            self.end_headers()
            self.wfile.write(b"Otters hold hands.")

        def log_message(self, *_):
            pass

    add_role(factory.project, "researcher")
    factory.set(researcher__allow_hosts=["127.0.0.1"])
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/otters"
        factory.steps["T1"] = [
            call("read_web_page", url=f"{url}?q={KEY.replace('-', '%2D')}"),
            call("read_web_page", url=url),
            lambda request: write("otters.md", request.messages[-1].text),
        ]
        factory.run("# Otters\n### T1: Find out\nrole: researcher\n### T2: Code\n")
        server.shutdown()

    assert fetched == ["/otters"]
    assert "holds a secret" in factory.requests("T1")[1].messages[-1].text
    assert f"URL: {url}\n\nOtters hold hands." in (factory.root / "otters.md").read_text()
    assert "cite each web page" in factory.requests("T1")[0].system
    assert url in factory.events("web.read")[0].text
    assert "read_web_page" not in factory.requests("T2")[0].tools
