"""Openly licensed images, from Openverse."""

from typing import Annotated

from msgspec import Meta, Struct

from formside.i18n import N_
from formside.tools.native.definition import ToolContext, ToolGroup

GROUP = ToolGroup("image-search", N_("Image Search"))


class _Image(Struct, omit_defaults=True):
    url: str
    title: str | None = None
    thumbnail: str | None = None
    foreign_landing_url: str | None = None
    width: int | None = None
    height: int | None = None
    creator: str | None = None
    license: str | None = None
    license_url: str | None = None
    attribution: str | None = None


class _Images(Struct):
    results: list[_Image]


@GROUP.tool
async def search_images(
    context: ToolContext,
    query: Annotated[str, Meta(min_length=1, max_length=200)],
    count: Annotated[int, Meta(ge=1, le=20)] = 5,
) -> object:
    """Find openly licensed images. Give each one's attribution when you show it."""
    url = f"{context.services.images_url}/v1/images/"
    return (
        await context.web.call_service("The image service", url, _Images, {"q": query, "page_size": count})
    ).results[:count]
