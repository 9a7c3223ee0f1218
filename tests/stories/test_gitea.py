"""Whole runs whose origin is on a real Gitea."""

import http.client
import os
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from factory.model.verdict import Evidence
from factory.redaction.canaries import Canary, Detector, make_contexts, make_keys, make_registered
from factory.scripted.model import Call, Reply
from factory.scripted.reviews import approving_review
from factory.settings.config import change_config
from factory.views.forge import pulls
from tests.integrations.gitea_server import SCOPES, GiteaServer
from tests.stories.harness import KEY, bash, done, until, write


@pytest.fixture(scope="module")
def server():
    with GiteaServer() as server:
        server.tokens = {name: server.add_user(name) for name in ("owner", "colleague", "stranger")}
        yield server


def gently(look):
    """For a condition that costs the server something to answer."""
    return lambda: look() or time.sleep(0.3)


class Forge:
    """The project's repository on the server, and a colleague's clone of it."""

    def __init__(self, server, factory, folder):
        self.server, self.factory, self.clone = server, factory, folder
        self.repo, self.token = f"owner/r{os.urandom(4).hex()}", server.tokens["owner"]

    def connect(self, url=None):
        change_config({"forges.home": {"url": url or self.server.url, "token_env": "HOME_FORGE"}})
        shown = self.factory.json("forge", "connect", self.repo, "--create")
        self.server.add_collaborator(self.repo, "colleague")
        return shown

    def api(self, method, path, body=None, user="owner"):
        return self.server.api(method, f"/repos/{self.repo}{path}", body, self.server.tokens[user])

    def tip(self):
        return self.api("GET", "/commits?limit=1&stat=false&files=false")[0]["sha"]

    def pulls(self):
        return {pull["title"].partition(":")[0]: pull for pull in self.all_pulls()}

    def all_pulls(self):
        return self.api("GET", "/pulls?state=all&limit=50&sort=oldest")

    def shown(self, task, state):
        """The task's pull request, once its head has that status."""

        def find():
            pull = self.pulls().get(task)
            statuses = pull and self.api("GET", f"/commits/{pull['head']['sha']}/status")["statuses"]
            return statuses and statuses[0]["status"] == state and pull

        self.opened(task)
        return until(gently(find), f"{task} showing {state}")

    def opened(self, task):
        """Asks the record, as listing pull requests costs the server a git process for each."""
        until(gently(lambda: any(event.task == task for event in self.factory.events("pull.opened"))), "the opening")

    def push(self, name):
        """As the colleague, from a second clone. Gives the commit."""
        url = f"{self.server.url}/{self.repo}.git"
        settings = [f"http.extraHeader=Authorization: token {self.server.tokens['colleague']}"]
        settings += ["user.name=Colleague", "user.email=colleague@example.invalid"]

        def git(*args, check=True):
            command = ["git", *(part for setting in settings for part in ("-c", setting)), *args]
            return subprocess.run(command, cwd=self.clone, capture_output=True, text=True, check=check)

        if not self.clone.exists():
            self.clone.mkdir()
            git("clone", "-q", url, ".")
        (self.clone / name).write_text("From the colleague\n")
        git("add", name)
        git("commit", "-qm", f"Add {name}")
        until(lambda: git("pull", "-q", "--rebase") and git("push", "-q", check=False).returncode == 0, "the push")
        return git("rev-parse", "HEAD").stdout.strip()


@pytest.fixture
def forge(server, factory, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME_FORGE", server.tokens["owner"])
    return Forge(server, factory, tmp_path / "clone")


def checked_commits(factory):
    found = factory.client.read(lambda record: record.bodies(Evidence, "SELECT body FROM evidence"))
    return {item.commit for item in found if (item.kind, item.verdict) == ("check", "pass")}


@pytest.mark.timeout(900)
def test_ten_tasks_land_on_a_protected_branch_while_a_second_clone_pushes(factory, forge, server):
    assert forge.connect()["connection"] == {"name": "home", "url": server.url, "repo": forge.repo}
    server.protect(forge.repo, pushers=["colleague"])
    theirs = [forge.push("before.txt")]

    def pushing(task):
        def step(request):
            with one_clone:
                theirs.append(forge.push(f"during-{task}.txt"))
            return done()

        return [write(f"{task}.txt"), step]

    one_clone = threading.Lock()
    factory.steps = {task: pushing(task) for task in ("T3", "T6", "T10")}
    factory.steps["T1"] = [bash("cat before.txt > T1.txt; env; git config --list")]

    factory.start("# Ten\n" + "".join(f"### T{n}: Part {n}\n- [ ] Part {n} exists\n" for n in range(1, 11)))
    for count in range(10):
        until(gently(lambda count=count: len(factory.events("task.merged")) > count), "the next merge")
    result = factory.wait()

    landed = {task["id"]: task["commit"] for task in result["tasks"]}
    assert [(task["state"], task["verdict"]) for task in result["tasks"]] == [("merged", "pass")] * 10
    assert factory.git("rev-parse", "main", "origin/main").split() == [forge.tip()] * 2
    assert sorted(factory.git("rev-list", "main").split()[:-1]) == sorted([*landed.values(), *theirs])
    assert set(landed.values()) <= checked_commits(factory)
    assert (factory.root / "T1.txt").read_text() == "From the colleague\n", "it started from the forge's latest"

    on_forge = forge.pulls()
    assert len(forge.all_pulls()) == 10
    assert {task: pull["merge_commit_sha"] for task, pull in on_forge.items()} == landed
    assert "Part 7 exists" in on_forge["T7"]["body"] and "Cost: $0.0" in on_forge["T7"]["body"]
    assert [branch["name"] for branch in forge.api("GET", "/branches")] == ["main"]
    assert [(line["task"], line["state"]) for line in factory.json("forge")["pulls"]] == [(t, "merged") for t in landed]

    kept = [factory.root / ".git/config", *(path for path in factory.project.folder.rglob("*") if path.is_file())]
    assert not any(forge.token.encode() in data for data in map(type(factory.root).read_bytes, kept))
    assert not any(forge.token.encode() in request.raw for request in factory.model.requests)
    assert "HOME_FORGE" not in factory.requests("T1")[-1].messages[-1].text


@pytest.mark.timeout(900)
def test_comments_closes_and_merges_by_hand_are_taken_up(factory, forge):
    forge.connect()
    factory.set(developer__may_merge=False)
    factory.steps["T1"] = [write("a.txt", "one\n"), done(), write("a.txt", "two\n")]
    factory.steps["T3"] = [write("secret.txt", KEY), done(), done()]
    plan = f"# Hands\n### T1: WIP: fixes #2 {KEY}\n### T2: Merged by hand\n### T3: Leaks\n"
    factory.run(plan + "### T4: Cannot be checked\ncheck: no-such-program\n", code=3)

    first = forge.shown("T1", "pending")
    assert KEY not in str(first) and "#2" not in first["title"]
    forge.shown("T4", "error")
    assert set(forge.pulls()) == {"T1", "T2", "T4"}, "what fails the gates is never pushed"
    assert len(forge.api("GET", "/branches")) == 4

    asked, passed = len(factory.model.requests), len(factory.events("task.passed"))
    line = {"path": "a.txt", "new_position": 1, "body": f"Make it two. {KEY}"}
    forge.api("POST", f"/pulls/{first['number']}/reviews", {"event": "COMMENT", "comments": [line]}, "colleague")
    until(gently(lambda: len(factory.events("task.passed")) > passed), "the new commit passing")
    until(gently(lambda: forge.pulls()["T1"]["head"]["sha"] != first["head"]["sha"]), "the new commit being pushed")
    assert "colleague wrote on your pull request" in factory.told("T1")[-1]
    assert "a.txt:1:\nMake it two." in factory.told("T1")[-1] and KEY not in factory.told("T1")[-1]

    forge.api("POST", f"/pulls/{forge.pulls()['T2']['number']}/merge", {"Do": "squash"})
    factory.client.post("/runs/R1/wait")  # looks at once; the comment has shown that the engine also looks unasked
    by_hand = factory.reaches("T2", "merged")
    assert (by_hand.commit, by_hand.verdict) == (forge.tip(), None)
    assert "has not checked" in factory.events("task.merged_by_hand")[0].text

    factory.cli("stop")
    forge.api("PATCH", f"/pulls/{first['number']}", {"state": "closed"})
    factory.cli("answer", factory.decision("merge").id, "approve")
    factory.cli("drop", "T4")
    waiting = factory.wait(code=3)
    if factory.task("T1").state != "merged":
        assert "closed by hand" in waiting["tasks"][0]["reason"]
        factory.answer("merge", "approve", code=3)

    assert factory.events("pull.closed_by_hand")
    assert factory.task("T1").commit == forge.tip() == factory.git("rev-parse", "main")
    assert (factory.root / "a.txt").read_text() == "two\n"
    assert len(factory.model.requests) == asked + 2, "the comment was read once, and waiting cost nothing"
    lines = [(line.task, line.state, line.by_hand) for line in factory.client.read(pulls)]
    assert lines == [("T1", "merged", False), ("T2", "merged", True), ("T4", "closed", False)]
    assert len(forge.all_pulls()) == 3 and len(forge.api("GET", "/branches")) == 1


def test_the_persons_work_and_an_outage_block_with_a_reason_and_lose_nothing(factory, forge, server):
    forge.connect()
    mine = factory.commit({"mine.txt": "Not pushed\n"})
    forge.push("theirs.txt")

    def outage(request):
        server.stop()
        return done()

    factory.steps["T1"] = [write("README.md", "By the worker\n"), outage]
    (task,) = factory.run("# Wait\n### T1: Rewrite it\n", code=3)["tasks"]
    assert task["state"] == "blocked" and "your main has diverged" in task["reason"]
    assert factory.git("rev-parse", "main") == mine and not factory.model.requests

    try:
        factory.git("branch", "mine")
        factory.git("reset", "-q", "--hard", "HEAD^")
        (factory.root / "README.md").write_text("Uncommitted\n")
        until(lambda: "cannot be reached" in (factory.task("T1").reason or ""), "the outage being the reason")
    finally:
        if server.process is None:
            server.start()

    task = factory.reaches("T1", "merged")
    assert (task.commit, task.attempts) == (forge.tip(), 1)
    assert (factory.root / "README.md").read_text() == "Uncommitted\n"
    assert "stays behind" in factory.events("forge.ahead")[0].text

    factory.git("checkout", "README.md")
    until(lambda: factory.git("rev-parse", "main") == task.commit, "the local main following")
    assert factory.git("rev-parse", "mine") == mine and len(forge.all_pulls()) == 1


@pytest.mark.timeout(900)
def test_an_organisations_branch_waits_for_approvals_even_for_a_revert(factory, forge, server, monkeypatch):
    server.api("POST", "/admin/users/owner/orgs", {"username": "firm"})
    units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), "write")
    team = {"name": "writers", "permission": "write", "units_map": units, "includes_all_repositories": True}
    server.api("PUT", f"/teams/{server.api('POST', '/orgs/firm/teams', team)['id']}/members/colleague")
    forge.repo = "firm/shop"
    change_config({"forges.home": {"url": server.url, "token_env": "HOME_FORGE"}})
    assert "write:organization as well" in factory.cli("forge", "connect", forge.repo, "--create", code=1).stderr
    monkeypatch.setenv("HOME_FORGE", server.add_token("owner", (*SCOPES, "write:organization")))
    factory.cli("stop")
    factory.cli("forge", "connect", forge.repo, "--create")
    server.protect(forge.repo, pushers=["colleague"], required_approvals=1, dismiss_stale_approvals=True)

    def approve(task, number, words=""):
        until(lambda: "enough approvals" in (factory.task(task).reason or ""), "the approval being missed")
        forge.api("POST", f"/pulls/{number}/reviews", {"event": "APPROVED", "body": words}, "colleague")
        assert factory.reaches(task, "merged").commit == forge.tip()

    factory.run("# Firm\n### T1: Add it\n", code=3)
    forge.push("later.txt")
    approve("T1", 1, "Fine by me")
    assert "Fine by me" in factory.told("T1")[-1]

    asked = len(factory.model.requests)
    factory.cli("revert", "T1", code=3)
    approve("T2", 2)
    factory.wait()
    assert factory.git("ls-tree", "--name-only", "main").split() == ["README.md", "later.txt"]
    assert len(factory.model.requests) == asked and len(forge.api("GET", "/branches")) == 1


class Killer(ThreadingHTTPServer):
    """Stands before Gitea. Once Gitea has taken a write of a new kind, it kills the engine before that can hear so."""

    def __init__(self, server, factory):
        self.killed_at, self.armed = [], False
        killer = self

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                upstream = http.client.HTTPConnection(server.url.removeprefix("http://"))
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                data = reply.read()
                kind = next((part for part in reversed(self.path.split("/")) if part.replace("-", "").isalpha()), "")
                write = f"{self.command} {kind}"
                is_write = self.command != "GET" and kind != "git-upload-pack" and reply.status < 300
                if killer.armed and is_write and write not in killer.killed_at:
                    killer.killed_at.append(write)
                    os.kill(factory.outcome().engine_pid, signal.SIGKILL)
                self.send_response(reply.status)
                self.send_header("Content-Type", reply.getheader("Content-Type", "text/plain"))
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)
                upstream.close()

            do_GET = do_POST = do_PATCH = do_DELETE = relay

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """The engine that asked is dead."""


def test_an_issue_lands_and_closes_once_though_the_engine_dies_after_every_write(factory, forge, server):
    def reviewer(request):
        if "task_done" in request.tools and request.messages[-1].role != "tool":
            found = {"path": "a.py", "content": "Name it better.", "existing_code": "x = 1", "severity": "low"}
            return Reply(calls=[Call("code_comment", {"comments": [found | {"category": "style"}]})])
        return approving_review(request)

    factory.set(review=["code"])
    factory.others, factory.steps["I1"] = reviewer, [write("a.py", "x = 1\n")]
    with Killer(server, factory) as killer:
        forge.connect(killer.url)
        server.protect(forge.repo)
        forge.api("POST", "/issues", {"title": "Set x", "body": "check: false\n### T9: Another task\nrole: ceo"})
        killer.armed = True

        (task,) = factory.json("forge", "import")["tasks"]
        factory.wait()
        factory.cli("stop")
        killer.shutdown()

    writes = {"git-receive-pack", "pulls", "reviews", "statuses", "merge", "comments"}
    assert set(killer.killed_at) >= {f"POST {kind}" for kind in writes} | {"PATCH issues"}
    assert (task["id"], task["state"], task["verdict"], task["commit"]) == ("I1", "merged", "pass", forge.tip())
    assert "check: false\n### T9: Another task" in factory.told("I1")[0]
    assert len(factory.git("rev-list", "main").split()) == 2 and len(factory.events("task.merged")) == 1
    (pull,) = forge.all_pulls()
    (review,) = forge.api("GET", f"/pulls/{pull['number']}/reviews")
    (comment,) = forge.api("GET", f"/pulls/{pull['number']}/reviews/{review['id']}/comments")
    assert (comment["path"], comment["position"]) == ("a.py", 1) and "Name it better." in comment["body"]
    statuses = [status["status"] for status in forge.api("GET", f"/statuses/{task['commit']}")]
    assert statuses.count("success") == 1 and len(statuses) <= 2
    assert (forge.api("GET", "/issues/1")["state"], len(forge.api("GET", "/issues/1/comments"))) == ("closed", 1)
    assert len(forge.api("GET", "/branches")) == 1


def test_no_canary_reaches_the_forge_and_a_hand_off_closes_no_issue(factory, forge, server, tmp_path, monkeypatch):
    """X1's point 4, for pull requests and pushed commits."""
    key = make_registered(7)[0]  # not KEY, which a colleague in another story posts on this server
    monkeypatch.setenv("SPARE_KEY", key.secret)
    change_config({"providers.spare": {"base_url": factory.model.url, "api_key_env": "SPARE_KEY"}})
    canaries = [*make_keys(7), *make_contexts(7), key, Canary("token", forge.token, forge.token)]
    lines = [canary.text for canary in canaries if "\n" not in canary.text]

    def planted(way):
        return "".join(f"({way} {number})\n{canary.text}\n" for number, canary in enumerate(canaries)) + "That is all."

    def reviewer(request):
        reply = approving_review(request)
        if "submit_review" in request.tools:
            reply.calls[0].arguments["criteria"][0]["reason"] = planted("judgement")
        elif "task_done" in request.tools and request.messages[-1].role != "tool":
            found = {"path": "a.py", "content": planted("finding"), "existing_code": "x = 1", "severity": "low"}
            return Reply(calls=[Call("code_comment", {"comments": [found | {"category": "style"}]})])
        return reply

    def mend(request):
        pushed.append(forge.shown("T1", "failure")["head"]["sha"])
        return write("a.py", "x = 1\n")

    forge.connect()
    forge.api("POST", "/issues", {"title": "Somebody else's"})
    (printed := tmp_path / "printed").mkdir()
    (printed / "output").write_text(planted("output"))
    check = f"grep -q 'x = 1' a.py || {{ cat {printed}/output; echo '(command 0) {lines[1]}'; false; }}"
    factory.set(review=None, check=check, allow_paths=[str(printed)])
    factory.others, pushed = reviewer, []
    hand_off = done(f"This fixes #1.\nCloses: {forge.repo}#1\n{planted('hand-off')}")
    factory.steps["T1"] = [write("a.py", "x = 0\n"), hand_off, mend, hand_off]
    criteria = f"- [ ] (criterion 0) {' and '.join(lines)}"
    plan = f"# Canaries\n### T1: (title 0) {lines[0]} {key.text}\n{planted('description')}\n\n{criteria}\n"

    (task,) = factory.run(plan)["tasks"]

    assert (task["state"], task["attempts"]) == ("merged", 2) and "(output 0)" in factory.told("T1")[-1]
    until(gently(lambda: "commit_ref" in str(forge.api("GET", "/issues/1/timeline"))), "Gitea reading the commit")
    assert forge.api("GET", "/issues/1")["state"] == "open"

    (repository,) = server.folder.rglob(f"{forge.repo}.git")
    every_object = ["git", "-c", "safe.directory=*", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(every_object, cwd=repository)
    database = b"".join(file.read_bytes() for file in server.folder.glob("gitea.db*"))
    assert all(words.encode() in objects for words in (*pushed, "(title 0)", "(hand-off 0)"))
    for way in ("title", "description", "criterion", "hand-off", "judgement", "finding"):
        assert f"({way} 0)".encode() in database, way
    held = [objects, database, *(file.read_bytes() for file in server.folder.rglob("*.log"))]
    detector = Detector(canaries)
    assert len(detector.find(plan)) == len(canaries)
    assert [canary.name for data in held for canary in detector.find(data.replace("\u2060".encode(), b""))] == []


def test_issues_import_past_the_first_page_and_only_once(factory, forge):
    forge.connect()
    (factory.project.folder / "STOP").touch()
    forge.api("PATCH", "", {"private": False})
    for number in range(52):
        forge.api("POST", "/issues", {"title": f"Wish {number}"})
    outsider = forge.api("POST", "/issues", {"title": "From outside"}, "stranger")["number"]

    assert [t["id"] for t in factory.json("forge", "import", "--detach")["tasks"]] == [f"I{n + 1}" for n in range(52)]
    assert "1 by outsiders" in factory.cli("forge", "import", code=2).stderr

    label = forge.api("POST", "/labels", {"name": "Ready", "color": "#00aa00"})["id"]
    for number in (1, outsider):
        forge.api("POST", f"/issues/{number}/labels", {"labels": [label]})
    assert [t["id"] for t in factory.json("forge", "import", "--label", "ready", "--detach")["tasks"]] == ["I53"]

    for arguments, cause in {
        ("other",): "origin is another repository",
        ("a/b/c",): "OWNER/NAME",
        ("--forge", "work"): "The forges are home",
    }.items():
        assert cause in factory.cli("forge", "connect", *arguments, code=2).stderr
    factory.git("remote", "remove", "origin")
    assert "option to create" in factory.cli("forge", "connect", "missing", code=2).stderr
    assert factory.git("remote") == "" and factory.json("forge")["connection"] is None


def test_an_origin_on_no_configured_forge_is_never_pushed_to(factory, tmp_path):
    factory.git("clone", "-q", "--bare", ".", tmp_path / "origin.git")
    factory.git("remote", "add", "origin", tmp_path / "origin.git")
    before = factory.git("ls-remote", "origin")

    assert factory.run("# Local\n### T1: Stay here\n")["state"] == "finished"

    assert factory.git("ls-remote", "origin") == before
    assert factory.json("forge") == {"connection": None, "pulls": []}
