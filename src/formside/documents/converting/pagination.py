"""Cuts a text into pages of about A4. A table that goes on has its column names again on the next page."""

import re
from collections.abc import Iterator

from formside.documents import formats
from formside.documents.converting import tables

PAGE_LINES = 60
LINE_LENGTH = 100  # characters
FENCE = "```"

_PAGE_OF_WORDS = re.compile(r".{1,4000}(?:\s|\Z)|.{4000}")
_BLANK_LINES = re.compile(r"\n{3,}")


def split_into_pages(text: str, *, is_markdown: bool) -> list[str]:
    pages: list[str] = []
    page: list[str] = []
    header: list[str] = []  # of the table that the line is in
    used, is_code = 0, False
    for line in _split_lines(text):
        # A page is widened for a table, so only a long cell makes its row taller.
        height = 1 + max(map(len, line.split("|") if header else [line])) // LINE_LENGTH
        if is_markdown and page and tables.is_divider(line):
            header, height = [page[-1], line], 0
        elif "|" not in line:
            header = []
        room = PAGE_LINES - 5 * (line.startswith("#") or ("|" in line and not header))  # for what it heads
        if page and line and height and used + height > room:
            pages.append("\n".join([*page, *[FENCE] * is_code]))
            formats.check_page_count(len(pages) + 1)
            page, used = [FENCE] if is_code else [*header], 0
        page.append(line)
        used += height
        is_code ^= is_markdown and line.startswith(FENCE)
    return [each.strip("\n") for each in (*pages, "\n".join(page))]


def _split_lines(text: str) -> Iterator[str]:
    """Yield a text's lines, and one that would fill more than a page in pieces."""
    for line in _BLANK_LINES.sub("\n\n", "\n".join(map(str.rstrip, text.splitlines()))).strip("\n").split("\n"):
        yield from map(str.rstrip, _PAGE_OF_WORDS.findall(line) or [""])
