"""Files that need no token."""

from functools import cache

from babel.messages.extract import extract_from_file
from litestar import Response, Router, get
from litestar.datastructures import CacheControlHeader
from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from formside.i18n import _, load_catalogues
from formside.problems import NotFound
from formside.settings import ASSETS_ROOT
from formside.web.auth import ANYONE
from formside.web.dependencies import PathParam

_SHORT_CACHE = CacheControlHeader(max_age=300)

_PARTS = {"window": "widget/*.js", "extras": "widget/extras/*.js"}

# What an answer's code is drawn in. Any site may frame these: they have no origin, and can reach no other host.
_SANDBOX = "sandbox allow-scripts; default-src 'none'; base-uri 'none'; form-action 'none'"
_FRAME_POLICIES = {
    "diagram": f"{_SANDBOX}; script-src 'self' 'unsafe-eval'; worker-src blob:; connect-src 'self'",
    "preview": f"{_SANDBOX}; script-src 'self'; style-src 'unsafe-inline'; img-src data:; font-src data:",
}


@get("/widget/catalogues/{language:str}/{part:str}", needs=ANYONE, cache_control=_SHORT_CACHE)
async def serve_catalogue(language: PathParam, part: PathParam) -> dict[str, str]:
    """Serve the translations of the text that one part of the widget uses."""
    if part not in _PARTS or not (translations := load_catalogues().get(language)):
        return {}
    return {
        text: translated
        for text in sorted(_extract_texts(_PARTS[part]))
        if (translated := translations.gettext(text)) != text
    }


@cache
def _extract_texts(scripts: str) -> set[str]:
    return {
        str(found[1])
        for path in ASSETS_ROOT.glob(scripts)
        for found in extract_from_file("javascript", path, {"t": None})
    }


@get("/widget/frames/{name:str}", needs=ANYONE, cache_control=_SHORT_CACHE, include_in_schema=False)
async def serve_frame(name: PathParam) -> Response[str]:
    if name not in _FRAME_POLICIES:
        raise NotFound(_("There is nothing at this address."))
    page = f'<!doctype html><script type="module" src="../sandbox/{name}.js"></script>'
    return Response(page, media_type="text/html", headers={"Content-Security-Policy": _FRAME_POLICIES[name]})


def _create_folder_router(name: str) -> Router:
    return create_static_files_router(
        f"/{name}", [ASSETS_ROOT / name], name=name, opt={"needs": ANYONE}, cache_control=_SHORT_CACHE
    )


ROUTES: list[ControllerRouterHandler] = [
    serve_catalogue,
    serve_frame,
    _create_folder_router("static"),
    _create_folder_router("widget"),
]
