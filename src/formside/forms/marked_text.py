"""Labels and help that hold Markdown. Only what the designer wrote counts as Markdown: a value in it stays text."""

import html
import re
import secrets
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, Self, TypeAlias
from urllib.parse import quote

from markdown_it import MarkdownIt

from formside import markdown

Marks: TypeAlias = Literal["links", "markdown"]  # how much of Markdown a text takes

SAFE_ADDRESS = r"(?i:https?://|mailto:|tel:)"
_LINK = re.compile(rf"\[([^\[\]]+)\]\(({SAFE_ADDRESS}(?:[^\s()]|\([^\s()]*+\))++)\)")
_NEW_TAB = 'target="_blank" rel="noopener"'  # so that a link does not lead away from a half-filled form

# A value's place is kept by plain letters, which Markdown leaves alone even in an address.
_MARK = f"v{secrets.token_hex(8)}"
_STAND_IN = re.compile(rf"{_MARK}x(\d+)x")
_TAG = re.compile(r"(<[^>]*>)")


class _SafeMarkdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802  (the library's name)
        return bool(re.match(SAFE_ADDRESS, url))


_markdown = _SafeMarkdown("js-default", {"breaks": True}).disable(["image", "heading", "lheading", "code"])


class MarkedText(NamedTuple):
    source: str  # with a stand-in for each value
    values: tuple[str, ...]
    marks: Marks

    @classmethod
    def join(cls, parts: Iterable[str], marks: Marks) -> Self:
        """Join parts that are by turns what the designer wrote, and a value."""
        given = list(parts)
        source = "".join(f"{_MARK}x{at // 2}x" if at % 2 else part for at, part in enumerate(given))
        return cls(source, tuple(given[1::2]), marks)

    def to_plain(self) -> str:
        words = remove_links(self.source) if self.marks == "links" else _strip_markdown(self.source)
        return _STAND_IN.sub(self._get_value, words)

    def to_html(self) -> str:
        """Render it. A value that is HTML already, such as a chip on the canvas, stays so."""
        pieces = _TAG.split(_render_links(self.source) if self.marks == "links" else _render_markdown(self.source))
        return "".join(
            _STAND_IN.sub(self._quote_value if at % 2 else self._escape_value, piece) for at, piece in enumerate(pieces)
        )

    def _get_value(self, stand_in: re.Match[str]) -> str:
        return self.values[int(stand_in[1])]

    def _quote_value(self, stand_in: re.Match[str]) -> str:
        return quote(self._get_value(stand_in), safe="")

    def _escape_value(self, stand_in: re.Match[str]) -> str:
        value = self._get_value(stand_in)
        return value if hasattr(value, "__html__") else html.escape(value)


def remove_links(label: str) -> str:
    """Leave only the words of a label's links."""
    return _LINK.sub(r"\1", label)


def spell_out_links(label: str) -> str:
    """Write each link as its words and its address, for plain text."""
    return _LINK.sub(r"\1 (\2)", label)


def split_links(label: str) -> list[tuple[str, str | None]]:
    """Cut a label into runs of words, each with its address if it is a link."""
    parts = _LINK.split(label)
    runs = ((part, parts[at + 1] if at % 3 else None) for at, part in enumerate(parts) if at % 3 < 2)
    return [run for run in runs if run[0]]


def _render_links(source: str) -> str:
    return _LINK.sub(rf'<a href="\2" {_NEW_TAB}>\1</a>', html.escape(source))


@lru_cache(maxsize=4096)
def _render_markdown(source: str) -> str:
    rendered = _markdown.render(source) if "\n" in source.strip() else _markdown.renderInline(source)
    return str(rendered).strip().replace("<a href=", f"<a {_NEW_TAB} href=")


@lru_cache(maxsize=4096)
def _strip_markdown(source: str) -> str:
    return markdown.to_text(source) if "\n" in source.strip() else markdown.strip_inline_marks(source)
