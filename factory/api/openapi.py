"""The OpenAPI description of what `factory serve` offers, from the routes' own signatures."""

import inspect
import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import msgspec

from factory.api.notices import Notice
from factory.api.route import Route
from factory.api.wire import HOOK_PATH
from factory.integrations.gitea.webhook import IssueEvent, Taken
from factory.views.outcome import Outcome

Json = dict[str, Any]

_ERRORS = {
    400: "The request cannot be taken as it is. Nothing was changed.",
    401: "The token or the signature is missing or wrong.",
    404: "There is no such run, task, decision or routine.",
    409: "The request no longer fits the state, or its Idempotency-Key was used for another.",
    413: "The body is too large.",
    424: "Something that the request depends on failed, such as git or the forge.",
    429: "Too many requests. See Retry-After.",
    503: "The engine is starting again. See Retry-After.",
}


class Error(msgspec.Struct):
    error: str


def describe(routes: Iterable[Route]) -> str:
    public = sorted((route for route in routes if not route.local), key=lambda route: (route.path, route.method))
    shapes: list[Any] = [Error, Notice, Outcome, IssueEvent, Taken]
    for route in public:
        signature = inspect.signature(route.handler)
        shapes += [signature.return_annotation, *(one.annotation for one in _parameters(route))]
    found, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, found, strict=True))
    paths: dict[str, Json] = {}
    for route in public:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    called_back = {
        "description": "Sent when the run finishes or stops for a person.",
        "requestBody": _body(schemas[Outcome]),
        "responses": {"2XX": {"description": "Taken. After 408, 409, 425, 429 or 5xx it is sent again."}},
    }
    paths["/runs"]["post"]["callbacks"] = {"outcome": {"{$request.body#/callback_url}": {"post": called_back}}}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "factory", "version": version("factory"), "description": "One project's engine."},
        "security": [{"token": []}],
        "paths": paths | _others(schemas),
        "components": {
            "schemas": dict(sorted(components.items())),
            "responses": {str(code): {"description": why, **_json(schemas[Error])} for code, why in _ERRORS.items()},
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "signature": {"type": "apiKey", "in": "header", "name": "X-Gitea-Signature"},
            },
        },
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _parameters(route: Route) -> list[inspect.Parameter]:
    return list(inspect.signature(route.handler).parameters.values())[1:]


def _operation(route: Route, schemas: dict[Any, Json]) -> Json:
    words = [route.method.lower(), *(part.strip("{}") for part in route.path.split("/") if part)]
    summary = " ".join((inspect.getdoc(route.handler) or f"Gives the {route.handler.__name__}.").split())
    operation: Json = {"operationId": "_".join(words).replace("-", "_"), "description": summary}
    for one in _parameters(route):
        schema = schemas[one.annotation]
        if one.name == "body":
            operation["requestBody"] = _body(schema)
            continue
        # Outside a body, nothing is said by leaving the parameter out.
        schema = next(choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null")
        schema = {"minimum": 0, **schema} if schema.get("type") == "integer" else schema
        if one.name == "idempotency_key":
            place: Json = {"name": "Idempotency-Key", "in": "header"}
        elif f"{{{one.name}}}" in route.path:
            place = {"name": one.name, "in": "path", "required": True}
        else:
            place = {"name": one.name, "in": "query", "required": one.default is one.empty}
        operation.setdefault("parameters", []).append({**place, "schema": schema})
    result = _json(schemas[inspect.signature(route.handler).return_annotation])
    return {**operation, "responses": _responses(route.status, result)}


def _others(schemas: dict[Any, Json]) -> Json:
    """What is served by other means than a route."""
    events = {
        "operationId": "get_events",
        "description": "Server-sent events, each with one notice as its data. The stream ends with the engine.",
        "responses": _responses(200, {"content": {"text/event-stream": {"x-data": schemas[Notice]}}}),
    }
    itself = {
        "operationId": "get_openapi",
        "description": "This description.",
        "responses": _responses(200, _json({"type": "object"})),
    }
    hook = {
        "operationId": "post_hooks_gitea",
        "description": "Gitea's webhook, with `factory serve --label`. It is signed, and takes no token.",
        "security": [{"signature": []}],
        "parameters": [{"name": "X-Gitea-Event", "in": "header", "required": True, "schema": {"type": "string"}}],
        "requestBody": _body(schemas[IssueEvent]),
        "responses": _responses(200, _json(schemas[Taken])),
    }
    return {"/events": {"get": events}, "/openapi.json": {"get": itself}, HOOK_PATH: {"post": hook}}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _body(schema: Json) -> Json:
    return {"required": True, **_json(schema)}


def _responses(status: int, content: Json) -> Json:
    errors = {str(code): {"$ref": f"#/components/responses/{code}"} for code in _ERRORS}
    return {str(status): {"description": "Accepted." if status == 202 else "Done.", **content}, **errors}
