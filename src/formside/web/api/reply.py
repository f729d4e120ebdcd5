"""JSON with exact decimals, and an ETag."""

from typing import Any, TypeVar

from litestar import Response

from formside import shapes

T = TypeVar("T")


class Reply(Response[T]):
    def __init__(self, content: T, **options: Any) -> None:
        super().__init__(content, **options)
        if content is not None:
            self.headers["ETag"] = shapes.etag(content)

    def render(self, content: Any, media_type: str, *_arguments: Any, **_options: Any) -> bytes:
        return b"" if content is None else shapes.encode(content).encode()


def attachment(name: str) -> dict[str, str]:
    """The header that makes a browser save a reply. `name` must be made of a key, which needs no escaping."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}
