"""The middleware around every route: security headers, CORS, the language, a request id, and the request log."""

import logging
import time
from collections.abc import Iterable

from litestar.exceptions import LitestarException
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from formside import i18n, storable
from formside.problems import Problem
from formside.telemetry import logs, metrics


def build_content_security_policy(frame_ancestors: str) -> str:
    return (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
        f"base-uri 'none'; form-action 'self'; frame-ancestors {frame_ancestors}"
    )


CONTENT_SECURITY_POLICY = build_content_security_policy("'self'")
FRAME_HEADER = "formside-embedded-in"  # on each request of a form that is in a frame: the site of its host page
SECURITY_HEADERS = {
    b"content-security-policy": CONTENT_SECURITY_POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
# Any page may ask, and read why it was refused. It is `auth` that checks the origin, since a preflight names no
# token and so no form. A browser never sends a cookie, or shows the answer to one, under these headers.
CORS_HEADERS = {
    b"access-control-allow-origin": b"*",
    b"access-control-expose-headers": b"Retry-After, ETag, X-Request-Id",
}
CORS_PREFLIGHT_HEADERS = {
    b"access-control-allow-methods": b"GET, POST, PUT, PATCH, DELETE",
    b"access-control-allow-headers": b"Authorization, Content-Type, Last-Event-ID, Formside-Language",
    b"access-control-max-age": b"7200",
}
_ROUTINE_ROUTES = ("/healthz", "/metrics", "/static", "/widget")

logger = logging.getLogger("formside.requests")


def add_request_middleware(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        scope["path"] = storable.clean_text(scope["path"])
        scope["query_string"] = storable.clean_urlencoded(scope["query_string"])
        began, given = time.perf_counter(), dict(scope["headers"])
        is_from_frame = FRAME_HEADER.encode() in given  # its token alone says who it is, and it leaves no cookie
        if is_from_frame:
            scope["headers"] = _without_header(scope["headers"], b"cookie")
        i18n.negotiate_language(given.get(b"accept-language", b"")[:200].decode("latin-1"))
        headers = _headers_for(scope) | {b"x-request-id": logs.begin_request(given.get(b"x-request-id", b""))}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                if is_from_frame:
                    message["headers"] = _without_header(message["headers"], b"set-cookie")
                own = {name.lower() for name, _value in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in headers.items() if each[0] not in own)]
                record_request(scope, message["status"], time.perf_counter() - began)
            await send(message)

        try:
            await app(scope, receive, send_with_headers)
        except LitestarException as error:  # the reply has begun, so leaving it unfinished is all that can be said
            if not _is_caused_by_problem(error):
                raise

    return handle


def _without_header(headers: Iterable[tuple[bytes, bytes]], name: bytes) -> list[tuple[bytes, bytes]]:
    return [header for header in headers if header[0].lower() != name]


def _is_caused_by_problem(error: BaseException | None) -> bool:
    """Say whether a streamed reply broke off for an expected cause, such as the erasure of its file."""
    if isinstance(error, LitestarException):
        return _is_caused_by_problem(error.__cause__)
    return isinstance(error, ExceptionGroup) and all(isinstance(each, Problem) for each in error.exceptions)


def _headers_for(scope: Scope) -> dict[bytes, bytes]:
    if not scope["path"].startswith(("/api/", "/widget/")):
        return SECURITY_HEADERS
    return SECURITY_HEADERS | CORS_HEADERS | (CORS_PREFLIGHT_HEADERS if scope.get("method") == "OPTIONS" else {})


def record_request(scope: Scope, status: int, seconds: float) -> None:
    """Log the request and count it. This happens as the response begins, since a stream can last for hours."""
    route = scope.get("path_template") or "unknown"
    method = str(scope.get("method", "GET"))
    metrics.REQUESTS.add(method, route, str(status))
    metrics.REQUEST_SECONDS.observe(seconds, route)
    level = logging.DEBUG if status < 500 and route.startswith(_ROUTINE_ROUTES) else logging.INFO
    facts = {"method": method, "route": route, "status": status, "milliseconds": round(seconds * 1000, 1)}
    logger.log(level, "Request", extra={"facts": facts})
