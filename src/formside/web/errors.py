"""Refusals as RFC 9457 documents, or as a page for someone who is browsing."""

import logging
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from litestar import Response, WebSocket
from litestar.exceptions import HTTPException, ValidationException
from litestar.response import Redirect

from formside import serialization
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound, Problem, Throttled, TooLarge, Unauthenticated
from formside.serialization import JsonStruct
from formside.web.dependencies import Request
from formside.web.error_brand import get_branding
from formside.web.rendering import render

_MEDIA_TYPE = "application/problem+json"

logger = logging.getLogger(__name__)


class ProblemDocument(JsonStruct, frozen=True, omit_defaults=True):
    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldError] = []


def handle_exception(request: Request, error: Exception) -> Response[Any]:
    problem = _to_problem(request, error)
    headers = dict(getattr(error, "headers", None) or {})
    if isinstance(problem, Throttled):
        headers["Retry-After"] = str(problem.retry_after)
    if isinstance(problem, Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"

    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    is_browsing = "text/html" in request.headers.get("accept", "") and "hx-request" not in request.headers
    if is_browsing and not path.startswith("/api/"):
        if isinstance(problem, Unauthenticated) and request.method == "GET":
            return Redirect("/sign-in?" + urlencode({"next": f"{path}?{query}" if query else path}), status_code=303)
        branding = get_branding(request.scope)
        template = "published_form/error.html" if branding else "error.html"
        page = render(template, problem=problem, user=request.scope.get("user"), path=path, **branding)
        return Response(page, status_code=problem.status, media_type="text/html", headers=headers)
    return Response(_encode_problem(problem), status_code=problem.status, media_type=_MEDIA_TYPE, headers=headers)


async def refuse_handshake(socket: WebSocket[Any, Any, Any], problem: Problem) -> None:
    send: Any = socket.send  # Litestar's types lack this ASGI extension
    headers = [(b"content-type", _MEDIA_TYPE.encode())]
    await send({"type": "websocket.http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "websocket.http.response.body", "body": _encode_problem(problem)})


def _encode_problem(problem: Problem) -> bytes:
    title = HTTPStatus(problem.status).phrase
    document = ProblemDocument("about:blank", title, problem.status, problem.code, problem.detail, problem.errors)
    return serialization.encode(document).encode()


def _to_problem(request: Request, error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case ValidationException(extra=list() as found) if found:
            return Invalid(*(FieldError(each["key"], each["message"]) for each in found))
        case HTTPException(status_code=400):
            return Invalid(FieldError("", error.detail))
        case HTTPException(detail="client disconnected prematurely"):
            return Problem(error.detail)
        case HTTPException(status_code=404):
            return NotFound(_("There is nothing at this address."))
        case HTTPException(status_code=413):
            megabytes = (request.route_handler.resolve_request_max_body_size() or 0) // 1_000_000
            return TooLarge(_("This is over the limit of %(limit)d MB.", limit=megabytes))
        case HTTPException(status_code=status) if status < 500:
            problem = Problem(error.detail, code=HTTPStatus(status).name.lower())
        case _:
            logger.error("%s %s failed", request.method, request.scope.get("path_template"), exc_info=error)
            problem, status = Problem(_("Something went wrong on the server. Try again."), code="internal"), 500
    problem.status = status
    return problem
