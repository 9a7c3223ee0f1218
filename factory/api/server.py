"""Serves the routes on the engine's Unix socket."""

import importlib
import inspect
import logging
import pkgutil
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from factory.api import routes
from factory.api.route import ROUTES, Route
from factory.engine.core import Engine
from factory.errors import BadInput, FactoryError

MOST_BYTES = 16_000_000


def all_routes() -> list[Route]:
    for module in pkgutil.iter_modules(routes.__path__):
        importlib.import_module(f"{routes.__name__}.{module.name}")
    return ROUTES


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.open_requests = 0
        self.last_request = time.monotonic()

    def application(self, local: bool) -> web.Application:
        application = web.Application(client_max_size=MOST_BYTES, middlewares=[self._answer_errors])
        for route in all_routes():
            if local or not route.local:
                application.router.add_route(route.method, route.path, self._handler(route))
        application.router.add_get("/events", self._events, allow_head=False)
        return application

    async def start(self) -> None:
        application = self.application(local=True)
        self._runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.UnixSite(self._runner, self._engine.project.engine_socket).start()

    def refuse_more(self) -> None:
        """A caller then waits for this engine to go, and starts the next."""
        self._engine.project.engine_socket.unlink(missing_ok=True)

    async def close(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _answer_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.open_requests += 1
        try:
            return await handler(request)
        except FactoryError as error:
            return error_response(error.http_status, self._engine.redactor.text(str(error)))
        except web.HTTPException as error:
            response = error_response(error.status, error.text or error.reason)
            response.headers.extend({name: value for name, value in error.headers.items() if name == "Allow"})
            return response
        except Exception as error:
            logging.exception("%s %s failed", request.method, request.path)
            return error_response(500, f"The engine met a fault ({type(error).__name__}). See .factory/engine.log.")
        finally:
            self.open_requests -= 1
            self.last_request = time.monotonic()

    def _handler(self, route: Route) -> Callable[[web.Request], Awaitable[web.Response]]:
        _, *parameters = inspect.signature(route.handler).parameters.values()

        async def handle(request: web.Request) -> web.Response:
            arguments = await _read_arguments(request, parameters)
            if inspect.iscoroutinefunction(route.handler):
                result = await route.handler(self._engine, **arguments)
            else:
                result = await self._engine.read(route.handler, **arguments)
            return web.Response(body=msgspec.json.encode(result), status=route.status, content_type="application/json")

        return handle

    async def _events(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
        await response.prepare(request)
        with self._engine.feed.watch(screen=request.query.get("screen") == "1") as watcher:
            self._engine.wake()
            while True:
                await response.write(b"".join(b"data: %b\n\n" % msgspec.json.encode(n) for n in await watcher.take()))


def error_response(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


async def _read_arguments(request: web.Request, parameters: list[inspect.Parameter]) -> dict[str, Any]:
    given = {**request.query, **request.match_info, "idempotency_key": request.headers.get("Idempotency-Key", "")}
    arguments = {}
    for parameter in parameters:
        name, shape = parameter.name, parameter.annotation
        try:
            if name == "body":
                arguments[name] = msgspec.json.decode(await request.read() or b"{}", type=shape)
            elif name in given:
                arguments[name] = msgspec.convert(given[name], shape, strict=False)
            elif parameter.default is parameter.empty:
                raise BadInput(f"The parameter {name} is missing.")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadInput(f"The request's {name} is not valid: {error}") from error
    return arguments
