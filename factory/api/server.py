"""Serves the routes on the engine's Unix socket. `gateway` passes on what comes over TCP."""

import asyncio
import importlib
import inspect
import logging
import pkgutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from factory.api import routes
from factory.api.route import ROUTES, Route
from factory.api.wire import FROM_OUTSIDE, MOST_BYTES, error_response
from factory.engine.core import Engine
from factory.errors import BadInput, FactoryError

_HEARTBEAT_SECONDS = 25  # so that nothing between us and a distant reader takes the stream for dead
_LARGEST_NUMBER = 2**53


def all_routes() -> list[Route]:
    for module in pkgutil.iter_modules(routes.__path__):
        importlib.import_module(f"{routes.__name__}.{module.name}")
    return ROUTES


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.open_requests = 0
        self.last_request = time.monotonic()

    def application(self) -> web.Application:
        application = web.Application(client_max_size=MOST_BYTES, middlewares=[self._answer_errors])
        for route in all_routes():
            application.router.add_route(route.method, route.path, self._handler(route))
        application.router.add_get("/events", self._events, allow_head=False)
        application.router.add_get("/openapi.json", self._describe, allow_head=False)
        return application

    async def start(self) -> None:
        application = self.application()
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
            await self._engine.admission.admit(request.method, request.path)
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
            outside = FROM_OUTSIDE in request.headers
            if outside and route.local:
                raise web.HTTPNotFound
            arguments = await _read_arguments(request, parameters)
            if inspect.iscoroutinefunction(route.handler):
                result = await route.handler(self._engine, **arguments)
            else:
                result = await self._engine.read(route.handler, **arguments)
            if outside:  # not all of it comes from the record: a change is read from git
                result = await asyncio.to_thread(self._engine.redactor.value, msgspec.to_builtins(result))
            return web.Response(body=msgspec.json.encode(result), status=route.status, content_type="application/json")

        return handle

    async def _events(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
        await response.prepare(request)
        outside = FROM_OUTSIDE in request.headers
        screen = request.query.get("screen") == "1" and not outside
        with self._engine.feed.watch(screen) as watcher, suppress(ConnectionError):
            self._engine.wake()
            while True:
                notices = []
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS if outside else None):
                        notices = await watcher.take()
                if outside:
                    notices = await asyncio.to_thread(self._engine.redactor.value, msgspec.to_builtins(notices))
                await response.write(b"".join(b"data: %b\n\n" % msgspec.json.encode(n) for n in notices) or b":\n\n")
        return response

    async def _describe(self, request: web.Request) -> web.Response:
        from factory.api.openapi import describe

        return web.Response(text=await asyncio.to_thread(describe, all_routes()), content_type="application/json")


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
                if isinstance(arguments[name], int) and not 0 <= arguments[name] <= _LARGEST_NUMBER:
                    raise BadInput(f"The request's {name} must be between 0 and {_LARGEST_NUMBER}.")
            elif parameter.default is parameter.empty:
                raise BadInput(f"The parameter {name} is missing.")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadInput(f"The request's {name} is not valid: {error}") from error
    return arguments
