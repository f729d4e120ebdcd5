"""What happens to every request and response, before routing and after it."""

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from formside.i18n import current_locale, first_known_locale

_POLICY = (
    "default-src 'self'; img-src 'self' blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def door(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name.lower() for name, _value in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in _HEADERS.items() if each[0] not in own)]
            await send(message)

        if "path" in scope:
            # A database refuses NUL, so it becomes U+FFFD here as it does in a body.
            scope["path"] = scope["path"].replace("\0", "\ufffd")
            scope["query_string"] = scope["query_string"].replace(b"%00", b"%EF%BF%BD")
            wanted = dict(scope["headers"]).get(b"accept-language", b"")[:100].decode("latin-1")
            current_locale.set(first_known_locale(tag.partition(";")[0].strip() for tag in wanted.split(",")))
        await app(scope, receive, send_with_headers)

    return handle
