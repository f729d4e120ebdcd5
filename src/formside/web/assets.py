"""Files that need no token.

A browser checks each script and style sheet again before it uses its copy, so that a page never mixes two releases.
"""

import gzip
import re
from functools import cache
from pathlib import Path
from urllib.parse import urljoin

import rjsmin
from babel.messages.extract import extract_from_file
from litestar import Response, Router, get
from litestar.datastructures import CacheControlHeader
from litestar.response.base import ASGIResponse
from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from formside import serialization
from formside.i18n import ENGLISH, FormLanguage, _, list_languages
from formside.problems import NotFound
from formside.settings import ASSETS_ROOT
from formside.web.auth import ANYONE
from formside.web.dependencies import PathParam, Request
from formside.web.joined_modules import join_modules

_SHORT_CACHE = CacheControlHeader(max_age=300)

_FOLDERS = ("static", "widget")
_PARTS = {"window": "widget/*.js", "extras": "widget/extras/*.js", "form": "widget/form/*.js"}
_MINIFIED = (*_PARTS.values(), "static/js/*.js", "static/js/*-form/*.js")  # all that other sites load
_CHAT_WINDOW = ASSETS_ROOT / "widget" / "formside-chat.js"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}

_NESTED_TEMPLATE = re.compile(r"\$\{[^}]*`")  # which the minifier does not understand
_CSS_IMPORT = re.compile(r'^@import "(.+)";$', re.MULTILINE)
_CSS_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_CSS_SPACE = re.compile(r"\s+(?=[{};])|(?<=[{};:,])\s+")
_CSS_URL = re.compile(r'(?<=url\(")[^"]+')

# What an answer's code is drawn in. Any site may frame these: they have no origin, and can reach no other host.
_SANDBOX = "sandbox allow-scripts; default-src 'none'; base-uri 'none'; form-action 'none'"
_FRAME_POLICIES = {
    "diagram": f"{_SANDBOX}; script-src 'self' 'unsafe-eval'; worker-src blob:; connect-src 'self'",
    "preview": f"{_SANDBOX}; script-src 'self'; style-src 'unsafe-inline'; img-src data:; font-src data:",
}


@get("/widget/catalogues/{language:str}/{part:str}", needs=ANYONE, cache_control=_SHORT_CACHE)
async def serve_catalogue(request: Request, language: PathParam, part: PathParam) -> dict[str, str]:
    """Serve the translations of the text that one part of the widget uses.

    With `?of-form`, it is for a form that has this language, so the words that ship only for forms count too.
    """
    if part not in _PARTS or not (language in list_languages() or "of-form" in request.query_params):
        return {}
    shipped = FormLanguage(language, ENGLISH, {}, ())
    return {
        text: translated
        for text in sorted(_extract_texts(_PARTS[part]))
        if (translated := shipped.translate(text)) != text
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


async def _serve_source(request: Request) -> ASGIResponse | None:
    """Serve a script or a style sheet from memory. Any other file is left to the folder's router."""
    if request.method != "GET" or not (path := _find_sources().get(request.scope["path"])):
        return None
    source, etag = _load_source(path)
    is_unchanged = etag in request.headers.get("If-None-Match", "")
    is_packed = not is_unchanged and "gzip" in request.headers.get("Accept-Encoding", "")
    headers = {"Cache-Control": "no-cache", "ETag": etag, "Vary": "Accept-Encoding"}
    return ASGIResponse(
        body=b"" if is_unchanged else _compress(source) if is_packed else source,
        status_code=304 if is_unchanged else 200,
        media_type=_MEDIA_TYPES[path.suffix],
        headers=headers | ({"Content-Encoding": "gzip"} if is_packed else {}),
    )


@cache
def _find_sources() -> dict[str, Path]:
    """Find every script and style sheet, by its address."""
    paths = (path for folder in _FOLDERS for path in (ASSETS_ROOT / folder).rglob("*") if path.suffix in _MEDIA_TYPES)
    return {f"/{path.relative_to(ASSETS_ROOT).as_posix()}": path for path in paths}


@cache
def _load_source(path: Path) -> tuple[str, str]:
    """Give a script or a style sheet as it is served, and its ETag."""
    source = join_modules(path, _list_own_scripts()) if path == _CHAT_WINDOW else path.read_text("utf-8")
    if path.suffix == ".css":
        source = _CSS_IMPORT.sub(lambda found: _read_imported(path, found[1]), source)
        source = _CSS_SPACE.sub("", _CSS_COMMENT.sub("", source))
    elif any(map(path.match, _MINIFIED)) and not _NESTED_TEMPLATE.search(source):
        source = rjsmin.jsmin(source)
    return source, serialization.etag(source)


def _list_own_scripts() -> list[Path]:
    return [path for address, path in _find_sources().items() if path.suffix == ".js" and "/vendor/" not in address]


def _read_imported(importer: Path, name: str) -> str:
    """Read a style sheet to go in the place of its `@import`. As one file, they compress to half the size."""
    path = importer.parent / name
    address = f"/{path.relative_to(ASSETS_ROOT).as_posix()}"
    return _CSS_URL.sub(lambda found: urljoin(address, found[0]), _load_source(path)[0])


@cache
def _compress(source: str) -> bytes:
    """Compress a file once, and so harder than the middleware can afford to for each reply."""
    return gzip.compress(source.encode(), mtime=0)


def _create_folder_router(name: str) -> Router:
    return create_static_files_router(
        f"/{name}",
        [ASSETS_ROOT / name],
        name=name,
        opt={"needs": ANYONE},
        cache_control=_SHORT_CACHE,
        before_request=_serve_source,
    )


ROUTES: list[ControllerRouterHandler] = [serve_catalogue, serve_frame, *map(_create_folder_router, _FOLDERS)]
