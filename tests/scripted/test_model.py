import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import httpx
import pytest

from factory.model.agent import Api
from factory.programs import install
from factory.scripted.model import Call, Message, Reply, ScriptedModel


@pytest.mark.parametrize("api", get_args(Api))
def test_real_pi_follows_a_script_in_every_format(api, tmp_path):
    call = Call("read", {"path": "note.txt"})
    replies = [Reply("Looking.", [call]), Reply("All done now.", pace=0.001, input_tokens=70, output_tokens=9)]
    (tmp_path / "note.txt").write_text("a note")
    with ScriptedModel(lambda _: replies.pop(0)) as model:
        provider = {"baseUrl": model.base_url(api), "api": api, "apiKey": "none", "models": [{"id": "m"}]}
        (tmp_path / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        pi = [install.require("node"), install.require("pi")]
        output = subprocess.check_output(
            [*pi, "--mode", "json", "--no-session", "--no-extensions", "--model", "scripted/m", "Read the note."],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            env={"HOME": str(tmp_path), "PI_CODING_AGENT_DIR": str(tmp_path), "PI_OFFLINE": "1"},
        )

    last = model.requests[-1]
    assert (last.api, last.model) == (api, "m") and "read" in last.tools and "pi" in last.system
    assert last.messages == [
        Message("user", "Read the note."),
        Message("assistant", "Looking.", (call,)),
        Message("tool", "a note"),
    ]
    events = [json.loads(line) for line in output.splitlines()]
    answer = [event["message"] for event in events if event["type"] == "message_end"][-1]
    assert (answer["stopReason"], answer["content"][0]["text"]) == ("stop", "All done now.")
    assert (answer["usage"]["input"], answer["usage"]["output"]) == (70, 9)


def ask(model, name):
    return httpx.post(f"{model.url}/v1/chat/completions", json={"model": name}, trust_env=False, timeout=None)


def test_a_script_that_blocks_holds_up_no_other_request():
    entered, release = threading.Event(), threading.Event()

    def script(request):
        if request.model == "slow":
            entered.set()
            release.wait()
        return Reply(request.model)

    with ScriptedModel(script) as model, ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, model, "slow")
        entered.wait()
        assert "quick" in ask(model, "quick").text and not slow.done()
        release.set()
        assert "slow" in slow.result().text


def test_a_script_that_raises_gives_an_error_that_says_so():
    with ScriptedModel(lambda request: request.messages[5]) as model:
        response = ask(model, "m")
    assert response.status_code == 400 and "IndexError" in response.text
