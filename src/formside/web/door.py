"""What happens to every request and response, before routing and after it."""

import time

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from formside import i18n
from formside.telemetry import logs
from formside.web import observing

_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
# Any page may ask, and read why it was refused. It is `access` that checks the origin, since a preflight names no
# token and so no form. A browser never sends a cookie, or shows the answer to one, under these headers.
_ACROSS_SITES = {
    b"access-control-allow-origin": b"*",
    b"access-control-expose-headers": b"Retry-After, ETag, X-Request-Id",
}
_PREFLIGHT = {
    b"access-control-allow-methods": b"GET, POST, PUT, PATCH, DELETE",
    b"access-control-allow-headers": b"Authorization, Content-Type, Last-Event-ID, Formside-Language",
    b"access-control-max-age": b"7200",
}


def door(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if "path" not in scope:  # the lifespan
            await app(scope, receive, send)
            return
        # A database refuses NUL, so it becomes U+FFFD here as it does in a body.
        scope["path"] = scope["path"].replace("\0", "\ufffd")
        scope["query_string"] = scope["query_string"].replace(b"%00", b"%EF%BF%BD")
        began, given = time.perf_counter(), dict(scope["headers"])
        wanted = given.get(b"accept-language", b"")[:100].decode("latin-1")
        i18n.begin(tag.partition(";")[0].strip() for tag in wanted.split(","))
        headers = _headers_for(scope) | {b"x-request-id": logs.begin_request(given.get(b"x-request-id", b""))}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name.lower() for name, _value in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in headers.items() if each[0] not in own)]
                observing.answered(scope, message["status"], time.perf_counter() - began)
            await send(message)

        await app(scope, receive, send_with_headers)

    return handle


def _headers_for(scope: Scope) -> dict[bytes, bytes]:
    if not scope["path"].startswith(("/api/", "/widget/")):
        return _HEADERS
    return _HEADERS | _ACROSS_SITES | (_PREFLIGHT if scope.get("method") == "OPTIONS" else {})
