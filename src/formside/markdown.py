"""Markdown as inert HTML or as plain text. Raw HTML stays text, and an image is a link, so nothing loads by itself."""

import html
import re
import secrets
import string
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token

_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_blocks = MarkdownIt("js-default").disable("inline")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")


class Inserted(NamedTuple):
    """A value between pieces of Markdown. It stays text, and in a link's address it is percent-encoded."""

    text: str
    is_link: bool = False  # it is an address that the program has made
    is_trusted: bool = False  # staff have set it, so it stands in a link's address as it is


def to_html(source: str) -> str:
    return str(_markdown.render(source)).strip()


def to_paragraph(text: str) -> str:
    """Wrap text in an HTML paragraph that shows it exactly as it is."""
    return "<p>" + html.escape(text).replace("\n", "<br>\n") + "</p>"


def escape(text: str) -> str:
    """Escape text, so that Markdown shows it exactly as it is."""
    return _PUNCTUATION.sub(r"\\\g<0>", text)


def to_text(source: str) -> str:
    return "".join(_iter_plain_text(_markdown.parse(source))).replace("\t\n", "\n").strip()


def render_with_values(pieces: Iterable[str | Inserted]) -> tuple[str, str]:
    """Give Markdown as text, with each link's address, and as HTML. The values go in after it has been parsed."""
    mark, source, values = "v" + secrets.token_hex(8), "", list[Inserted]()
    for piece in pieces:
        if isinstance(piece, Inserted):
            stand_in = f"{mark}{len(values)}x"
            is_bare_link = piece.is_link and not source.rstrip().endswith(("](", "[", "]:"))
            values.append(piece)
            piece = f"[{stand_in}]({stand_in})" if is_bare_link else stand_in
        source += piece

    def fill(text: str, *, is_address: bool = False) -> str:
        def insert(found: re.Match[str]) -> str:
            value = values[int(found[1])]
            if is_address and not (value.is_link or value.is_trusted):
                return quote(value.text, safe="")
            return f"{mark}br".join(value.text.splitlines())

        return re.sub(rf"{mark}(\d+)x", insert, text)

    tokens, address = _markdown.parse(source), ""
    for token in (each for block in tokens for each in block.children or [block]):
        token.content, token.info = fill(token.content), "" if token.type == "fence" else token.info
        if token.type == "link_open":
            address = fill(str(token.attrs["href"]), is_address=True)
            token.attrs = {"href": (address := address if _markdown.validateLink(address) else "")}
        elif token.type == "link_close" and address:
            token.content = f" ({address})"  # which only the text shows
        elif token.content == address:
            address = ""
    text = "".join(_iter_plain_text(tokens)).replace("\t\n", "\n").replace(f"{mark}br", "\n")
    page = _markdown.renderer.render(tokens, _markdown.options, {}).replace(f"{mark}br", "<br>\n")
    return text.strip(), page.strip()


def strip_inline_marks(line: str) -> str:
    """Take the marks of emphasis, code and links out of one line."""
    return "".join(_iter_plain_text(_markdown.parseInline(line)))


def locate_code_blocks(source: str) -> list[tuple[int, int]]:
    """List where each code block starts and ends."""
    starts = [0, *(each.end() for each in re.finditer(r"\r\n?|\n", source)), len(source)]
    blocks = (token.map for token in _blocks.parse(source) if token.type in ("fence", "code_block"))
    return [(starts[first], starts[after]) for first, after in filter(None, blocks)]


def _iter_plain_text(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        match token.type:
            case "inline":
                yield from _iter_plain_text(token.children or [])
            case "list_item_open":
                yield f"{token.info}. " if token.info else "- "
            case "paragraph_close" | "heading_close":
                yield "\n" if token.hidden else "\n\n"
            case "th_close" | "td_close":
                yield "\t"
            case "softbreak" | "hardbreak" | "tr_close":
                yield "\n"
            case "bullet_list_close" | "ordered_list_close" | "table_close" if token.level == 0:
                yield "\n"
            case "fence" | "code_block":
                yield token.content + "\n"
            case _:
                yield token.content
