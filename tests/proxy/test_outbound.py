"""What reaches the provider, and what never does."""

import base64
import gzip
import json
import random
import re
from typing import get_args

import aiohttp
import pytest
import zstandard

from factory.errors import FactoryError
from factory.model.agent import Api
from factory.proxy import outbound, server
from factory.proxy.fields import NOTE
from factory.redaction.canaries import leaks, make_canaries, make_keys
from factory.redaction.redactor import PLACEHOLDER
from factory.scripted.model import Reply

APIS = CHAT, RESPONSES, ANTHROPIC, GOOGLE = get_args(Api)
KEY = make_keys(3)[0]
every_api = pytest.mark.parametrize("api", APIS)


def conversation(api, text):
    """The text as system prompt, user's turn, tool arguments and tool result."""
    arguments = {"content": text}
    function = {"name": "write", "arguments": json.dumps(arguments)}
    user = {"role": "user", "content": text}
    return {
        CHAT: {
            "messages": [
                {"role": "system", "content": text},
                user,
                {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]},
                {"role": "tool", "tool_call_id": "c", "content": text},
            ]
        },
        RESPONSES: {
            "instructions": text,
            "input": [user, {"type": "function_call", **function}, {"type": "function_call_output", "output": text}],
        },
        ANTHROPIC: {
            "system": text,
            "messages": [
                user,
                {"role": "assistant", "content": [{"type": "tool_use", "name": "write", "input": arguments}]},
                {"role": "user", "content": [{"type": "tool_result", "content": text}]},
            ],
        },
        GOOGLE: {
            "systemInstruction": {"parts": [{"text": text}]},
            "contents": [
                {"role": "user", "parts": [{"text": text}]},
                {"role": "model", "parts": [{"functionCall": {"name": "write", "args": arguments}}]},
                {"role": "user", "parts": [{"functionResponse": {"response": {"output": text}}}]},
            ],
        },
    }[api]


def signed(api, text):
    thinking = [{"type": "thinking", "thinking": text, "signature": text}, {"type": "redacted_thinking", "data": text}]
    return {
        CHAT: {
            "messages": [{"role": "assistant", "reasoning_details": [{"type": "reasoning.encrypted", "data": text}]}]
        },
        RESPONSES: {"input": [{"type": "reasoning", "encrypted_content": text}]},
        ANTHROPIC: {"messages": [{"role": "assistant", "content": thinking}]},
        GOOGLE: {"contents": [{"role": "model", "parts": [{"text": "", "thoughtSignature": text}]}]},
    }[api]


def picture(api, data):
    url = f"data:image/png;base64,{data}"
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    return {
        CHAT: {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]},
        RESPONSES: {"input": [{"type": "function_call_output", "output": [{"type": "input_file", "file_data": url}]}]},
        ANTHROPIC: {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [image]}]}]},
        GOOGLE: {"contents": [{"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]}]},
    }[api]


@every_api
@pytest.mark.parametrize("stream", [False, True])
async def test_no_canary_reaches_the_provider_though_all_would_unredacted(rig, api, stream, monkeypatch):
    canaries = make_canaries(rig.seed)
    body = conversation(api, "".join(f"marker {n}:\n{canary.text}\n" for n, canary in enumerate(canaries)))
    assert (await rig.send(api, body, stream))[0] == 200
    monkeypatch.setattr(rig.redactor, "text", lambda text: text)
    await rig.send(api, body, stream)

    redacted, control = rig.model.requests
    assert all(leaks(canary, control.raw) for canary in canaries)
    assert [canary.name for canary in canaries if leaks(canary, redacted.raw)] == []
    user, assistant, tool = redacted.messages
    for text in (redacted.system, user.text, assistant.calls[0].arguments["content"], tool.text):
        assert re.findall(r"marker (\d+):", text) == [str(n) for n in range(len(canaries))]


@every_api
async def test_the_key_goes_only_in_its_own_header_and_the_token_nowhere(rig, api):
    extra = {"x-note": KEY.text, "cookie": KEY.text, "user-agent": f"pi {KEY.text}", "anthropic-version": "v"}
    await rig.send(api, headers=extra)
    headers = rig.model.requests[0].headers
    name = {ANTHROPIC: "x-api-key", GOOGLE: "x-goog-api-key"}.get(api, "authorization")
    assert headers.pop(name).removeprefix("Bearer ") == rig.key
    assert headers["anthropic-version"] == "v"
    assert not leaks(KEY, str(headers)) and rig.key not in str(headers) and "token-" not in str(headers)


async def test_a_query_is_left_behind_and_a_grants_headers_are_added(rig):
    rig.grant["headers"] = {"Authorization": "Bearer login", "X-Team": "one"}
    await rig.send(ANTHROPIC, path=f"/v1/messages?beta=true&note={KEY.text}")
    request = rig.model.requests[0]
    assert request.path == "/v1/messages?beta=true"
    assert (request.headers["authorization"], request.headers["x-team"]) == ("Bearer login", "one")
    assert "x-api-key" not in request.headers


@pytest.mark.parametrize("header", ["x-api-key", "x-goog-api-key"])
async def test_the_private_socket_serves_too(rig, header):
    assert rig.socket.stat().st_mode & 0o777 == 0o600
    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(rig.socket))) as client:
        response = await client.post("http://proxy/v1/messages", json={}, headers={header: f"token-{ANTHROPIC}"})
        assert (await response.json())["content"][0]["text"] == "Fine."


@every_api
async def test_secret_free_content_and_signed_fields_arrive_unchanged(rig, api):
    for body in (conversation(api, 'print("é\\n") # 🙂\u2028'), signed(api, KEY.text)):
        await rig.send(api, body)
        assert rig.model.requests[-1].body.items() >= body.items()
    assert all(exchange.removed == () for exchange in rig.exchanges)


@every_api
async def test_a_signed_field_that_holds_a_known_secret_is_refused(rig, api):
    status, text = await rig.send(api, signed(api, f"it is {rig.registered[2].secret}"))
    assert status == 400 and "env-password" in text and not rig.model.requests


@every_api
async def test_a_field_is_not_exempt_by_its_name_alone(rig, api):
    lookalike = {"type": "tool_use", "name": "t", "input": signed(api, KEY.text)}
    await rig.send(api, {"messages": [{"role": "assistant", "content": [lookalike]}]})
    assert not leaks(KEY, rig.model.requests[0].raw)


@every_api
async def test_images_become_a_note_unless_allowed(rig, api):
    data = base64.b64encode(random.Random(0).randbytes(300)).decode() + f"+{make_keys(3)[8].text}+"
    await rig.send(api, picture(api, data))
    rig.grant["allow_images"] = True
    await rig.send(api, picture(api, data))
    blocked, allowed = rig.model.requests
    assert blocked.messages[0].text == NOTE and data[:20].encode() not in blocked.raw
    assert data.encode() in allowed.raw


async def test_earlier_turns_are_the_same_after_a_restart_and_a_secret_is_reported_once(rig):
    body = conversation(CHAT, KEY.text)
    await rig.send(CHAT, body)
    await rig.send(CHAT, body)
    rig.grant["account"] = "T2"
    await rig.send(CHAT, body)
    found = (("anthropic-key", "messages[0].content"),)
    assert [exchange.removed for exchange in rig.exchanges] == [found, (), found]
    await rig.proxy.close()
    await rig.start()
    await rig.send(CHAT, body)
    assert len({request.raw for request in rig.model.requests}) == 1


def thoughtful(text, *signatures):
    turns = [{"role": "user", "content": text}]
    for signature in signatures:
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": signature}
        turns += [{"role": "assistant", "content": [thinking, {"type": "text", "text": "Yes."}]}, turns[0]]
    return {"messages": turns}


async def test_thinking_signed_before_a_secret_was_learnt_is_dropped_and_later_thinking_kept(rig):
    await rig.send(ANTHROPIC, thoughtful("use lilac-door-7", "early"))
    rig.redactor.learn({"unrelated-value-9": "env"})
    await rig.send(ANTHROPIC, thoughtful("use lilac-door-7", "early"))
    rig.redactor.learn({"lilac-door-7": "env"})
    await rig.send(ANTHROPIC, thoughtful("use lilac-door-7", "early"))
    await rig.send(ANTHROPIC, thoughtful("use lilac-door-7", "early", "late"))
    signatures = [re.findall(rb'"signature":"(\w+)', request.raw) for request in rig.model.requests]
    assert signatures == [[b"early"], [b"early"], [], [b"late"]]


async def test_a_secret_learnt_from_the_newest_turn_spoils_no_thinking(rig):
    await rig.send(ANTHROPIC, thoughtful("Hello"))
    rig.redactor.learn({"lilac-door-7": "env"})
    body = thoughtful("Hello", "early")
    body["messages"][-1:] = [{"role": "user", "content": "use lilac-door-7"}, {"role": "system", "content": []}]
    await rig.send(ANTHROPIC, body)
    assert b"early" in rig.model.requests[-1].raw and b"lilac" not in rig.model.requests[-1].raw


async def test_mistral_is_sent_no_field_that_it_refuses(rig):
    rig.grant["provider"] = "mistral"
    await rig.send(CHAT, {"store": False, "max_completion_tokens": 9, "stream_options": {}}, stream=True)
    assert rig.model.requests[0].body == {"model": "m", "stream": True, "max_tokens": 9}


async def test_thinking_that_the_provider_rejects_is_dropped_once(rig):
    rig.model.script = lambda _: Reply("Invalid `signature` in `thinking` block", status=400)
    assert (await rig.send(ANTHROPIC, thoughtful("Hello", "stale")))[0] == 400
    assert [b"stale" in request.raw for request in rig.model.requests] == [True, False]
    assert len(rig.exchanges) == 1


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
async def test_compressed_bodies_are_read_up_to_the_limit(rig, encoding, pack, monkeypatch):
    headers = {"content-encoding": encoding}
    await rig.send(
        RESPONSES, path="/codex/responses", data=pack(json.dumps({"input": KEY.text}).encode()), headers=headers
    )
    assert PLACEHOLDER.fullmatch(rig.model.requests[0].messages[0].text)
    monkeypatch.setattr(outbound, "MAX_BODY", 1000)
    assert (await rig.send(CHAT, data=pack(b"{}" + b" " * 2000), headers=headers))[0] == 413
    assert (await rig.send(CHAT, data=b"{}", headers=headers))[0] == 400
    assert len(rig.model.requests) == 1


async def test_a_repeated_key_cannot_hide_a_value(rig):
    await rig.send(CHAT, data=f'{{"user": "{KEY.text}", "user": "nobody"}}')
    assert not leaks(KEY, rig.model.requests[0].raw)


@pytest.mark.parametrize(
    ("status", "options"),
    [
        (401, {"headers": {"authorization": "Bearer wrong"}}),
        (401, {"headers": {"authorization": ""}}),
        (403, {"headers": {"origin": "http://page.invalid"}}),
        (400, {"headers": {"upgrade": "websocket", "connection": "upgrade"}}),
        (404, {"path": "/files"}),
        (404, {"path": "/v1/messages"}),
        (404, {"path": "/chat/completions/more"}),
        (415, {"headers": {"content-encoding": "br"}}),
        (400, {"data": b'{"model": "m"'}),
        (400, {"data": b"[]"}),
        (400, {"data": b'{"model": "\xff"}'}),
        (400, {"data": b'{"a":' + b"[" * 5000 + b"]" * 5000 + b"}"}),
        (413, {"data": b" " * 20_001}),
        (403, {"body": {"model": "dearer"}}),
        (403, {"body": {"models": ["dearer"]}}),
        (403, {"body": {"fallbacks": [{"model": "dearer"}]}}),
    ],
)
async def test_what_cannot_be_checked_or_is_not_allowed_sends_nothing(rig, status, options, monkeypatch):
    monkeypatch.setattr(server, "MAX_BODY", 20_000)
    rig.grant["model"] = "m"
    answered, text = await rig.send(CHAT, **options)
    assert answered == status and json.loads(text)["error"]["message"]
    assert not rig.model.connections and not rig.exchanges


async def test_the_model_in_googles_path_is_checked_too(rig):
    assert (await rig.send(GOOGLE, path=f"/models/{rig.key}:generateContent"))[0] == 400
    rig.grant["model"] = "other"
    assert (await rig.send(GOOGLE))[0] == 403
    assert not rig.model.connections


async def test_a_scanner_error_sends_nothing_and_quotes_nothing(rig, monkeypatch, caplog):
    def fail(_, data):
        raise RuntimeError(KEY.text)

    monkeypatch.setattr("factory.redaction.vendors.Vendors.find", fail)
    status, text = await rig.send(CHAT, conversation(CHAT, KEY.text))
    assert status == 400 and not rig.model.connections and not leaks(KEY, text + caplog.text)


async def test_the_engines_refusal_reaches_the_caller_in_words_that_pi_does_not_retry(rig):
    async def refuse(_):
        raise FactoryError("The cap of $500 is spent.")

    rig.resolve = refuse
    status, text = await rig.send(CHAT)
    assert status == 403 and "500" not in text
    assert json.loads(text)["error"]["message"].replace("\u2060", "") == "The cap of $500 is spent."
