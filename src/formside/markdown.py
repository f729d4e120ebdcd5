"""Markdown as inert HTML or as plain text. Raw HTML stays text, and an image is a link, so nothing loads by itself."""

import html
import re
import string
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_blocks = MarkdownIt("js-default").disable("inline")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")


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
