"""Reading public web pages. They are parsed in a worker, hence the late imports."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from urllib.parse import urldefrag, urljoin

from msgspec import Meta

from formside.i18n import N_
from formside.problems import Problem
from formside.search.words import fold
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import Start, ToolContext, ToolGroup, slice_text
from formside.tools.native.web import FetchedPage

GROUP = ToolGroup("web-crawler", N_("Web Crawler"))

T = TypeVar("T")
Url = Annotated[str, Meta(min_length=1, max_length=2000, description="A public http or https address")]

MAX_LINKS = 100


@GROUP.tool
async def fetch_webpage(context: ToolContext, url: Url, start: Start = 0) -> object:
    """Read the main text of a public web page, without its menus and advertising."""
    page = await context.web.fetch(url)
    title, text = (
        await _parse_in_worker(context, _extract_main_text, page) if page.is_html else ("", _decode_page(page))
    )
    if not text.strip():
        raise ToolFailure("The page has no text. It may need JavaScript, which is not run.")
    return {"url": page.url, "title": title[:300], **slice_text(text, start)}


@GROUP.tool
async def extract_links(
    context: ToolContext, url: Url, keyword: Annotated[str, Meta(description="Only links with this in them")] = ""
) -> object:
    """List the links on a public web page."""
    page = await context.web.fetch(url)
    links = await _parse_in_worker(context, _find_links, page, fold(keyword)) if page.is_html else {}
    listed = [{"text": text, "url": address} for address, text in list(links.items())[:MAX_LINKS]]
    return {"url": page.url, "total": len(links), "links": listed}


async def _parse_in_worker(context: ToolContext, parse: Callable[..., T], *arguments: object) -> T:
    try:
        return await context.web.parsers.run(parse, *arguments)
    except Problem as problem:
        raise ToolFailure("The page could not be read.", problem.detail) from None


def _decode_page(page: FetchedPage) -> str:
    return page.content.decode(page.charset or "utf-8-sig", errors="replace")


def _parse_html(page: FetchedPage) -> Any:
    """Parse a page into an element tree. None if it is not HTML after all."""
    from trafilatura import load_html

    return load_html(_decode_page(page) if page.charset else page.content)


def _extract_main_text(page: FetchedPage) -> tuple[str, str]:
    from trafilatura import extract

    if (tree := _parse_html(page)) is None:
        return "", ""
    title = " ".join((tree.findtext(".//title") or "").split())
    return title, extract(tree, url=page.url, output_format="markdown", include_comments=False) or ""


def _find_links(page: FetchedPage, keyword: str) -> dict[str, str]:
    """Map each address that a page links to, and that has the keyword, to the first text that it has."""
    links: dict[str, str] = {}
    if (tree := _parse_html(page)) is None:
        return links
    base = urljoin(page.url, tree.xpath("string(//base/@href)"))
    for anchor in tree.iterfind(".//a[@href]"):
        with suppress(ValueError):
            address = urldefrag(urljoin(base, anchor.get("href").strip())).url
            text = " ".join(anchor.text_content().split())[:200]
            if address.startswith(("http://", "https://")) and keyword in fold(f"{text} {address}"):
                links[address] = links.get(address) or text
    return links
