"""A route is a typed function. The server reads its signature to take arguments, and to describe it.

The first parameter is the `Engine`, or a `Reader` for a view. `body` is the JSON body, `idempotency_key` that header,
and any other comes from the path or the query.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    status: int = 200
    local: bool = False  # only on the Unix socket, never over TCP


ROUTES: list[Route] = []


def route(method: str, path: str, status: int = 200, local: bool = False) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        ROUTES.append(Route(method, path, handler, status, local))
        return handler

    return add
