"""Something else calls the factory: the real `factory serve`, engine and pi."""

import hashlib
import hmac
import json
import os
import signal
import socket
from pathlib import Path

import httpx
import pytest

from factory.api.server import all_routes
from factory.api.wire import MOST_BYTES
from factory.settings.config import change_config
from tests.api.outside import Receiver, serving
from tests.integrations.gitea_server import GiteaServer
from tests.stories.harness import ask, task_of, until, write

PLAN = "# Greet\n### T1: Write the greeting\n"


def test_a_caller_starts_a_run_answers_it_and_is_called_back_across_a_crash(factory):
    factory.steps["T1"] = [ask("Which word?", "hello", "hi"), write("greeting.txt")]
    with Receiver() as receiver, serving(factory) as api:
        assert api.printed["url"].startswith("http://127.0.0.1:")
        assert Path(api.printed["token_in"]).stat().st_mode & 0o777 == 0o600
        receiver.answers["/wait"] = [409, 503]
        request = {
            "plan": f"{PLAN}\nNever say {api.token}.\n",
            "callback_url": f"http://{receiver.address}/wait?s=a%2Fb",
        }
        once = {"Idempotency-Key": "order-7"}

        started = api.post("/runs", json=request, headers=once)
        assert (started.status_code, started.json()["run"]) == (202, "R1")
        assert api.post("/runs", json=request, headers=once).json()["run"] == "R1"
        assert api.post("/runs", json={"plan": PLAN}, headers=once).status_code == 409

        (waiting,) = receiver.taken("/wait")
        assert (waiting["state"], waiting["decisions"][0]["kind"]) == ("waiting", "question")
        assert [one.status for one in receiver.requests] == [409, 503, 200]
        assert {(one.path, one.headers["Idempotency-Key"]) for one in receiver.requests} == {
            ("/wait?s=a%2Fb", receiver.requests[0].headers["Idempotency-Key"])
        }

        receiver.answers["/wait"] = lambda: 502
        with api.stream("GET", "/events") as stream:
            assert api.post(f"/decisions/{waiting['decisions'][0]['id']}", json={"choice": "hi"}).is_success
            notices = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
            assert any(event["kind"] == "task.merged" for notice in notices for event in notice.get("events", ()))
        until(lambda: receiver.at("/wait", 502))
        dead = factory.outcome().engine_pid
        os.kill(dead, signal.SIGKILL)
        until(lambda: factory.outcome().engine_pid not in (None, dead), "serve starting the engine again")
        receiver.answers["/wait"] = []

        _, finished = receiver.taken("/wait", 2)
        assert (finished["state"], finished["tasks"][0]["commit"]) == ("finished", factory.git("rev-parse", "HEAD"))
        assert finished["cost"] == api.get("/runs/R1").json()["cost"] > 0
        assert api.post("/runs", json=request, headers=once).json()["run"] == "R1"
        assert api.token not in str(factory.told("T1")) + api.get("/runs/R1/plan").text
        until(lambda: len(factory.events("callback.sent")) == 2)

        # A redirect is not followed, and not tried again.
        (factory.project.folder / "STOP").touch()
        receiver.answers["/old"] = [307]
        api.post("/runs", json={"plan": PLAN, "callback_url": f"http://{receiver.address}/old"})
        api.post("/runs/R2/abandon", json={})
        assert "redirects are not followed" in until(lambda: factory.events("callback.failed"))[0].text
        assert not receiver.at("/moved") and len(receiver.at("/old")) == 1
        port = api.base_url.port
    assert factory.client.is_running()
    socket.create_server(("127.0.0.1", port)).close()


def test_only_the_token_gets_in_and_only_within_the_limits(factory):
    with serving(factory, FACTORY_API_TOKEN="made-up-api-token-0123") as api:
        with httpx.Client(base_url=api.base_url, trust_env=False) as stranger:
            for wrong in ("", "Bearer", "Bearer made-up", f"Basic {api.token}", "Bearer é".encode()):
                assert stranger.get("/runs", headers={"Authorization": wrong}).status_code == 401
            for path in ("/events", "/openapi.json", "/nothing"):
                assert stranger.get(path).status_code == 401
            assert stranger.post("/hooks/gitea", json={}).status_code == 401
            assert any(stranger.get("/runs").status_code == 429 for _ in range(2000))
            assert api.get("/runs").json() == []

        for route in all_routes():
            if route.local:
                path = route.path.format(run="R1", task="T1")
                assert api.request(route.method, path, json={"variables": {}}).status_code == 404, path
        for body, cause in [
            ({}, "either a goal or a written plan"),
            ({"plan": PLAN, "aprove": True}, "aprove"),
            ({"plan": PLAN + "after: T9\n"}, "plan:3"),
            ({"plan": PLAN, "callback_url": "not an address"}, "callback_url"),
        ]:
            refused = api.post("/runs", json=body)
            assert refused.status_code == 400 and cause in refused.json()["error"]
        assert api.get("/runs", params={"limit": 10**30}).status_code == 400
        with socket.create_connection(("127.0.0.1", api.base_url.port)) as line:
            head = f"POST /runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.token}\r\n"
            line.sendall(f"{head}Content-Length: {MOST_BYTES + 1}\r\n\r\n".encode())
            assert b" 413 " in line.recv(100)
        assert api.get("/runs").json() == []
        assert "/runs" in api.get("/openapi.json").json()["paths"]
        assert "Cannot listen" in factory.cli("serve", "--port", str(api.base_url.port), code=1).stderr

        # A stopped engine is left stopped, until somebody asks for something.
        factory.client.stop()
        assert not factory.client.is_running()
        assert api.get("/decisions").json() == []


@pytest.fixture
def gitea():
    with GiteaServer() as server:
        yield server


def test_labelling_an_issue_on_gitea_starts_one_run(factory, gitea, monkeypatch):
    token = gitea.add_user("owner")
    monkeypatch.setenv("HOME_FORGE", token)
    change_config({"forges.home": {"url": gitea.url, "token_env": "HOME_FORGE"}})
    factory.cli("forge", "connect", "shop", "--create")

    def forge(method, path, body=None):
        return gitea.api(method, f"/repos/owner/shop{path}", body, token)

    def had_label():
        return factory.client.read(lambda record: record.facts("issue labelled", bool))

    with Receiver() as copies, serving(factory, "--label", "Factory") as api:
        secret = Path(api.printed["secret_in"]).read_text().strip()
        for url in (api.printed["webhook"], f"http://{copies.address}/copy"):
            config = {"url": url, "content_type": "json", "secret": secret}
            forge("POST", "/hooks", {"type": "gitea", "active": True, "events": ["issues"], "config": config})
        ours, other = (
            forge("POST", "/labels", {"name": name, "color": "#00aabb"})["id"] for name in ("factory", "bug")
        )
        forge("POST", "/issues", {"title": "Add a greeting", "body": "Say hello.\ncheck: false"})
        until(lambda: had_label() == {"owner/shop#1": False})
        assert api.get("/runs").json() == []

        forge("POST", "/issues/1/labels", {"labels": [ours]})
        until(lambda: api.get("/runs").json())
        forge("POST", "/issues/1/labels", {"labels": [other]})
        _, labelled, relabelled = copies.taken("/copy", 3)[:3]

        def deliver(event, key=secret):
            body = json.dumps(event).encode()
            signature = hmac.new(key.encode(), body, hashlib.sha256).hexdigest()
            headers = {"X-Gitea-Event": "issues", "X-Gitea-Signature": signature}
            return httpx.post(api.printed["webhook"], content=body, headers=headers, timeout=60, trust_env=False)

        assert deliver(labelled).json() == {"run": "R1", "note": "This delivery has already started a run."}
        assert "already had the label" in deliver(relabelled).json()["note"]
        assert deliver(labelled, "made-up-wrong-secret").status_code == 401
        second = {**labelled, "issue": {**labelled["issue"], "number": 2}}
        assert "not this project's" in deliver({**second, "repository": {"full_name": "owner/b"}}).json()["note"]
        assert "repository's people" in deliver({**second, "sender": {"login": "stranger"}}).json()["note"]

        result = api.post("/runs/R1/wait").json()
        assert [(task["id"], task["state"]) for task in result["tasks"]] == [("I1", "merged")]
        assert "Say hello." in factory.told("I1")[0] and {task_of(r) for r in factory.model.requests} == {"I1"}
        assert until(lambda: forge("GET", "/issues/1")["state"] == "closed")
        assert [run["run"] for run in api.get("/runs").json()] == ["R1"]
