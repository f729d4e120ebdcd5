"""The description of the JSON routes.

It is made from the routes' annotations by msgspec, which also checks the requests, so the two agree.
Litestar's generator would describe its own, laxer, reading of the same types.
"""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any, get_args, get_origin

import msgspec
from litestar import Litestar, Response, get
from litestar.di import Provide
from litestar.handlers import HTTPRouteHandler
from litestar.params import HeaderParameter, PathParameter, QueryParameter
from litestar.routes import HTTPRoute

from formside.accounts.permissions import Permission
from formside.chat.events import Change
from formside.db import ResultPage
from formside.web.auth import ANYONE
from formside.web.dependencies import Request, body_type
from formside.web.errors import ProblemDocument

_PARAMETER_LOCATIONS = {PathParameter: "path", QueryParameter: "query", HeaderParameter: "header"}
_COMPONENT = "#/components/schemas/"
# A schema keeps the name that it was released with, whatever its class is called.
_RELEASED_NAMES = {
    "DecisionResult": "Settled",
    "EmbedTokenRequest": "Embedding",
    "FieldError": "Fault",
    "ProposalDecision": "Verdict",
    "StatusMessage": "Remark",
    "ValueProvenance": "Credit",
}
_FILE = {"type": "string", "contentMediaType": "application/octet-stream"}


@get("/api/openapi.json", needs=ANYONE)
async def describe_api(request: Request) -> dict[str, Any]:
    return _build_document(request.app)


@cache
def _build_document(app: Litestar) -> dict[str, Any]:
    routes = list(_iter_routes(app))
    requests, replies = (
        set(types) - {None} for types in zip(*(_get_body_types(each) for *_place, each in routes), strict=True)
    )
    pages = {page: get_args(page)[0] for page in replies if get_origin(page) is ResultPage}
    schemas, components = _build_schemas({ProblemDocument, Change, *requests, *replies, *pages.values()} - pages.keys())
    schemas |= {page: _build_page_schema(schemas[item]) for page, item in pages.items()}
    for name in components.keys() - _build_schemas(requests)[1].keys():  # a later release may add to a reply
        components[name].pop("additionalProperties", None)
    components["Event"] = _build_event_schema(schemas[Change])
    paths: dict[str, dict[str, Any]] = {}
    for path, method, handler in routes:
        paths.setdefault(path, {})[method] = _build_operation(handler, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Formside", "version": version("formside")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _build_schemas(types: set[Any]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Build each type's schema, and the components that these refer to."""
    ordered = sorted(types, key=repr)
    schemas, components = msgspec.json.schema_components(ordered, ref_template=_COMPONENT + "{name}")
    renamed = {_RELEASED_NAMES.get(name, name): schema for name, schema in components.items()}
    return _rewrite_for_publishing(dict(zip(ordered, schemas, strict=True))), _rewrite_for_publishing(renamed)


def _build_page_schema(item: Any) -> dict[str, Any]:
    """Build the schema of a `ResultPage` by hand, since msgspec would name it after our modules."""
    cursor = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    return _build_object_schema(items={"type": "array", "items": item}, next=cursor)


def _build_event_schema(change: Any) -> dict[str, Any]:
    snapshot = {"allOf": [_build_object_schema(type={"enum": ["snapshot"]}), {"$ref": _COMPONENT + "Snapshot"}]}
    place = _build_object_schema(sequence={"type": "integer"}, baseSequence={"type": "integer"})
    of_run = {"allOf": [_build_object_schema(run={"type": "string"}), {"anyOf": change["anyOf"]}]}
    return {"allOf": [place, {"anyOf": [of_run, snapshot]}]}


def _build_object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _iter_routes(app: Litestar) -> Iterator[tuple[str, str, HTTPRouteHandler]]:
    for route in app.routes:
        if isinstance(route, HTTPRoute) and route.path.startswith(("/api/", "/healthz")):
            for handler in route.route_handlers:
                for method in handler.http_methods - {"OPTIONS"}:
                    yield re.sub(r":\w+}", "}", route.path), method.lower(), handler


def _get_body_types(handler: HTTPRouteHandler) -> tuple[Any, Any]:
    """Return the types of a handler's request and reply, each None where it is not JSON."""
    reply = inspect.signature(handler.fn).return_annotation
    if inspect.isclass(container := get_origin(reply) or reply) and issubclass(container, Response):
        reply = next(iter(get_args(reply)), None)
    request = body_type(handler)
    return dict if request is object else request, None if reply is bytes else reply


def _build_operation(handler: HTTPRouteHandler, schemas: dict[Any, Any]) -> dict[str, Any]:
    request, reply = _get_body_types(handler)
    needs = handler.opt["needs"]
    notes = [inspect.getdoc(handler.fn), f"Needs `{needs}`." if isinstance(needs, Permission) else None]
    success: dict[str, Any] = {"description": "Done"}
    if handler.status_code != 204:
        success["content"] = {handler.media_type or "application/json": {"schema": schemas.get(reply, {})}}
    if handler.opt.get("events"):
        success["content"]["text/event-stream"] = {"schema": {"$ref": _COMPONENT + "Event"}}
    problem = {"description": "Refused", "content": {"application/problem+json": {"schema": schemas[ProblemDocument]}}}
    operation = {
        "operationId": re.sub(r"_(.)", lambda after: after[1].upper(), handler.handler_name),
        "summary": handler.handler_name.replace("_", " ").capitalize(),
        "description": " ".join(filter(None, notes)),
        "security": [] if needs == ANYONE else [{"token": []}],
        "parameters": list(_describe_parameters(handler)),
        "responses": {str(handler.status_code): success, "default": problem},
    }
    if request:
        operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": schemas[request]}}}
    elif handler.opt.get("upload"):
        form = {"type": "object", "required": ["file"], "properties": {"file": _FILE}}
        operation["requestBody"] = {"required": True, "content": {"multipart/form-data": {"schema": form}}}
    return operation


def _describe_parameters(handler: HTTPRouteHandler) -> Iterator[dict[str, Any]]:
    """Describe a route's parameters, with those of its own dependencies."""
    providers = [each for each in (handler.dependencies or {}).values() if isinstance(each, Provide)]
    signatures = [handler.parsed_fn_signature, *(each.parsed_fn_signature for each in providers)]
    for name, parameter in (item for signature in signatures for item in signature.parameters.items()):
        if place := _PARAMETER_LOCATIONS.get(type(parameter.kwarg_definition)):  # type: ignore[arg-type]
            is_number = int in (parameter.annotation, *get_args(parameter.annotation))
            yield {
                "name": getattr(parameter.kwarg_definition, "name", None) or name,
                "in": place,
                "required": not parameter.has_default,
                "schema": {"type": "integer", "minimum": 0} if is_number else {"type": "string"},
            }


def _rewrite_for_publishing(schema: Any) -> Any:
    """Rewrite a schema with decimals as numbers, and with the released names in its titles and references."""
    match schema:
        case {"format": "decimal"}:
            return {"type": "number"}
        case {"title": str(name)} if name in _RELEASED_NAMES:
            return _rewrite_for_publishing(schema | {"title": _RELEASED_NAMES[name]})
        case str() if schema.startswith(_COMPONENT):
            name = schema.removeprefix(_COMPONENT)
            return _COMPONENT + _RELEASED_NAMES.get(name, name)
        case dict():
            return {key: _rewrite_for_publishing(value) for key, value in schema.items()}
        case list():
            return [_rewrite_for_publishing(item) for item in schema]
    return schema


ROUTES = [describe_api]
