"""The proxy's own way of saying no."""

import re

import msgspec
from aiohttp import web

# pi decides whether to retry from an error's words, not its status.
_INVITES_RETRY = re.compile(
    r"(?i)\b(?:429|5\d\d)\b|time.?.?out|rate.?limit|too many|overloaded|unavailable|terminated|connection|upstream"
    r"|(?:server|internal|network).?error|retry|try your|ended without"
)


class Refusal(Exception):
    """The request goes no further."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> web.Response:
        # An invisible joiner inside such a word hides it from pi and not from the person.
        message = _INVITES_RETRY.sub(lambda word: f"{word[0][0]}\u2060{word[0][1:]}", str(self))
        response = error_response(self.status, "invalid_request_error", message)
        response.headers["x-should-retry"] = "false"
        return response


def error_response(status: int, kind: str, message: str) -> web.Response:
    """A body that the clients of all four formats can read."""
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.Response(status=status, body=msgspec.json.encode(body), content_type="application/json")
