"""Open Code Review does not speak Gemini's format. This translates the chat completions that it does speak."""

import json
from typing import Any

Json = dict[str, Any]


class GeminiChat:
    """Text and tool calls, never streamed."""

    def __init__(self) -> None:
        # By call id. Gemini wants each call back as it sent it, with its signature.
        self._calls: dict[str, Json] = {}

    def write_request(self, chat: Json) -> Json:
        system: list[Json] = []
        contents: list[Json] = []
        for message in chat["messages"]:
            content = message.get("content") or ""
            text = content if isinstance(content, str) else "\n".join(part["text"] for part in content)
            parts: list[Json] = [{"text": text}] if text else []
            if message["role"] in ("system", "developer"):
                system += parts
                continue
            if message["role"] == "tool":
                call = self._calls[message["tool_call_id"]]["functionCall"]
                names = {key: call[key] for key in ("id", "name") if key in call}
                parts = [{"functionResponse": {**names, "response": {"output": text}}}]
            parts += [self._calls[call["id"]] for call in message.get("tool_calls") or ()]
            role = "model" if message["role"] == "assistant" else "user"
            if contents and contents[-1]["role"] == role:  # the results of one turn's calls must come together
                contents[-1]["parts"] += parts
            elif parts:
                contents.append({"role": role, "parts": parts})
        request: Json = {"contents": contents}
        if system:
            request["systemInstruction"] = {"parts": system}
        if limit := chat.get("max_completion_tokens"):
            request["generationConfig"] = {"maxOutputTokens": limit}
        if functions := [tool["function"] for tool in chat.get("tools") or ()]:
            declarations = [
                {"name": f["name"], "description": f.get("description", ""), "parametersJsonSchema": f["parameters"]}
                for f in functions
            ]
            request["tools"] = [{"functionDeclarations": declarations}]
        return request

    def read_reply(self, reply: Json) -> Json:
        candidate = (reply.get("candidates") or [{}])[0]
        text, calls = "", []
        for part in candidate.get("content", {}).get("parts", ()):
            if call := part.get("functionCall"):
                call_id = f"call_{len(self._calls)}"
                self._calls[call_id] = part
                function = {"name": call["name"], "arguments": json.dumps(call.get("args", {}))}
                calls.append({"id": call_id, "type": "function", "function": function})
            elif not part.get("thought"):
                text += part.get("text", "")
        ending = "tool_calls" if calls else "length" if candidate.get("finishReason") == "MAX_TOKENS" else "stop"
        usage = reply.get("usageMetadata", {})
        read, written = usage.get("promptTokenCount", 0), usage.get("candidatesTokenCount", 0)
        message = {"role": "assistant", "content": text, "tool_calls": calls}
        return {
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
