"""Files that need no token."""

from functools import cache

from babel.messages.extract import extract_from_file
from litestar import Response, Router, get
from litestar.datastructures import CacheControlHeader
from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from formside.i18n import _, catalogues
from formside.problems import NotFound
from formside.settings import SHIPPED
from formside.web.access import ANYONE
from formside.web.routing import InPath

_BRIEFLY = CacheControlHeader(max_age=300)

_PARTS = {"window": "widget/*.js", "extras": "widget/extras/*.js"}

# What an answer's code is drawn in. Any site may frame these: they have no origin, and can reach no other host.
_SANDBOX = "sandbox allow-scripts; default-src 'none'; base-uri 'none'; form-action 'none'"
_FRAME_POLICIES = {
    "diagram": f"{_SANDBOX}; script-src 'self' 'unsafe-eval'; worker-src blob:; connect-src 'self'",
    "preview": f"{_SANDBOX}; script-src 'self'; style-src 'unsafe-inline'; img-src data:; font-src data:",
}


@get("/widget/catalogues/{language:str}/{part:str}", needs=ANYONE, cache_control=_BRIEFLY)
async def catalogue(language: InPath, part: InPath) -> dict[str, str]:
    """Only the text that one part of the widget uses."""
    used = _texts_in(_PARTS[part]) if part in _PARTS else set()
    return {text: translated for text, translated in catalogues().get(language, {}).items() if text in used}


@cache
def _texts_in(scripts: str) -> set[object]:
    return {found[1] for path in SHIPPED.glob(scripts) for found in extract_from_file("javascript", path, {"t": None})}


@get("/widget/frames/{name:str}", needs=ANYONE, cache_control=_BRIEFLY, include_in_schema=False)
async def frame(name: InPath) -> Response[str]:
    if name not in _FRAME_POLICIES:
        raise NotFound(_("There is nothing at this address."))
    page = f'<!doctype html><script type="module" src="../sandbox/{name}.js"></script>'
    return Response(page, media_type="text/html", headers={"Content-Security-Policy": _FRAME_POLICIES[name]})


def _folder(name: str) -> Router:
    return create_static_files_router(
        f"/{name}", [SHIPPED / name], name=name, opt={"needs": ANYONE}, cache_control=_BRIEFLY
    )


ROUTES: list[ControllerRouterHandler] = [catalogue, frame, _folder("static"), _folder("widget")]
