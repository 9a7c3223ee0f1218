"""Writes a reply in any of the four wire formats, whole or as a stream of events."""

import json
import os
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from factory.scripted.values import Reply, Request

Json = dict[str, Any]


class Answer:
    """One reply to one request."""

    def __init__(self, request: Request, reply: Reply) -> None:
        self.model = request.model
        self.wants_usage = request.body.get("stream_options", {}).get("include_usage", False)
        self.id = os.urandom(8).hex()
        self.text, self.at_limit = reply.text, reply.at_limit
        # Word by word when paced, so that there is something to watch.
        self.pieces = re.findall(r"\s*\S+|\s+" if reply.pace else r"(?s).{1,2000}", reply.text)
        self.calls = [(f"call_{self.id}{number}", call) for number, call in enumerate(reply.calls)]
        written = len(reply.text) + sum(len(json.dumps(call.arguments)) for call in reply.calls)
        self.input = len(request.raw) // 4 if reply.input_tokens is None else reply.input_tokens
        self.output = written // 4 + 1 if reply.output_tokens is None else reply.output_tokens

    def whole(self) -> Json:
        raise NotImplementedError

    def events(self) -> Iterator[Json | str]:
        raise NotImplementedError

    def error(self, status: int) -> Json:
        return {"error": {"message": self.text, "type": _error_type(status), "param": None, "code": None}}

    def frames(self) -> list[bytes]:
        return [_frame(event).encode() for event in self.events()]


def _frame(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _error_type(status: int) -> str:
    named = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}
    return named.get(status, "api_error" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else "invalid_request_error")


class Chat(Answer):
    def whole(self) -> Json:
        message: Json = {"role": "assistant", "content": self.text}
        if self.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
                for id, c in self.calls
            ]
        reason = "length" if self.at_limit else "tool_calls" if self.calls else "stop"
        return {
            "id": f"chatcmpl-{self.id}",
            "object": "chat.completion",
            "created": 0,
            "model": self.model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": self.input,
                "completion_tokens": self.output,
                "total_tokens": self.input + self.output,
            },
        }

    def events(self) -> Iterator[Json | str]:
        whole = self.whole()
        choice, usage = whole["choices"][0], whole.pop("usage")
        chunk = whole | {"object": "chat.completion.chunk"}
        deltas: list[Json] = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in self.pieces)]
        deltas += [{"tool_calls": [c | {"index": n}]} for n, c in enumerate(choice["message"].get("tool_calls", ()))]
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if self.wants_usage:
            yield chunk | {"choices": [], "usage": usage}
        yield "[DONE]"


class Responses(Answer):
    def whole(self) -> Json:
        content = [{"type": "output_text", "text": self.text, "annotations": []}]
        said: Json = {"type": "message", "id": f"msg_{self.id}", "role": "assistant", "content": content}
        calls: list[Json] = [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": c.name}
            | {"arguments": json.dumps(c.arguments)}
            for id, c in self.calls
        ]
        return {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": 0,
            "model": self.model,
            "status": "completed",
            "output": [item | {"status": "completed"} for item in ([said] if self.text else []) + calls],
            "usage": {
                "input_tokens": self.input,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": self.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": self.input + self.output,
            },
        }

    def events(self) -> Iterator[Json | str]:
        whole = self.whole()
        yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
            yield {"type": "response.output_item.added", **at, "item": item | empty | {"status": "in_progress"}}
            if item["type"] == "message":
                part = item["content"][0] | {"text": ""}
                yield {"type": "response.content_part.added", **at, "content_index": 0, "part": part}
                for piece in self.pieces:
                    yield {"type": "response.output_text.delta", **at, "content_index": 0, "delta": piece}
            else:
                yield {"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]}
                yield {"type": "response.function_call_arguments.done", **at, "arguments": item["arguments"]}
            yield {"type": "response.output_item.done", **at, "item": item}
        yield {"type": "response.completed", "response": whole}


class Anthropic(Answer):
    def whole(self) -> Json:
        said: list[Json] = [{"type": "text", "text": self.text}] if self.text else []
        calls = [{"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in self.calls]
        return {
            "id": f"msg_{self.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [*said, *calls],
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": self.input, "output_tokens": self.output},
        }

    def events(self) -> Iterator[Json | str]:
        whole = self.whole()
        begun: Json = {"content": [], "stop_reason": None, "usage": {"input_tokens": self.input, "output_tokens": 1}}
        yield {"type": "message_start", "message": whole | begun}
        for index, block in enumerate(whole["content"]):
            empty: Json = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in self.pieces]
            if block["type"] == "tool_use":
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": self.output}}
        yield {"type": "message_stop"}

    def error(self, status: int) -> Json:
        return {"type": "error", "error": {"type": _error_type(status), "message": self.text}}


class Google(Answer):
    def whole(self) -> Json:
        return self._ending([self.text] if self.text else [])

    def events(self) -> Iterator[Json | str]:
        yield from (self._chunk([{"text": piece}]) for piece in self.pieces or [""])
        yield self._ending([])

    def error(self, status: int) -> Json:
        named = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}
        return {"error": {"code": status, "message": self.text, "status": named.get(status, "INVALID_ARGUMENT")}}

    def _ending(self, texts: list[str]) -> Json:
        parts: list[Json] = [{"text": text} for text in texts]
        parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for _, call in self.calls]
        usage = {"promptTokenCount": self.input, "candidatesTokenCount": self.output}
        return self._chunk(parts or [{"text": ""}], finishReason="STOP") | {
            "usageMetadata": usage | {"totalTokenCount": self.input + self.output}
        }

    def _chunk(self, parts: list[Json], **more: str) -> Json:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **more}
        return {"candidates": [candidate], "modelVersion": self.model, "responseId": self.id}


ANSWERS: dict[str, type[Answer]] = {
    "openai-completions": Chat,
    "openai-responses": Responses,
    "anthropic-messages": Anthropic,
    "google-generative-ai": Google,
}
