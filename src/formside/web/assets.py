"""Files that need no token."""

from litestar import Router, get
from litestar.datastructures import CacheControlHeader
from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from formside.i18n import catalogues
from formside.settings import SHIPPED
from formside.web.access import ANYONE
from formside.web.routing import InPath

_BRIEFLY = CacheControlHeader(max_age=300)


@get("/widget/catalogues/{language:str}", needs=ANYONE, cache_control=_BRIEFLY)
async def catalogue(language: InPath) -> dict[str, str]:
    return catalogues().get(language, {})


def _folder(name: str) -> Router:
    return create_static_files_router(
        f"/{name}", [SHIPPED / name], name=name, opt={"needs": ANYONE}, cache_control=_BRIEFLY
    )


ROUTES: list[ControllerRouterHandler] = [catalogue, _folder("static"), _folder("widget")]
