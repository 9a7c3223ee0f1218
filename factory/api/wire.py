"""What the engine's server and the gateway in front of it agree on."""

from aiohttp import web

MOST_BYTES = 16_000_000
FROM_OUTSIDE = "Factory-From-Outside"  # the header that the gateway puts on every request it passes on
HOOK_PATH = "/hooks/gitea"


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)
