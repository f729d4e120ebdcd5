"""Sets a page of Markdown or plain text in type, with Typst. Its text goes in as data, and never as Typst's code."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import pypdfium2
import typst

from formside import markdown
from formside.documents import formats
from formside.documents.converting import tables
from formside.documents.converting.pagination import FENCE

PAGE_WIDTH = 595  # points, as A4. A page is widened for a table that needs it
MAX_PAGE_WIDTH = 4000
LETTER_WIDTH = 5.5
COLUMN_LETTERS = 30  # beyond which a cell takes more lines, and not more width

_HEADING = re.compile(r"(#{1,6}) +(.+)")
_LONG_WORD = re.compile(r"\S{40}(?=\S)")


@contextmanager
def open_page(text: str, type: str) -> Iterator[pypdfium2.PdfPage]:
    """Set a text as one page of a PDF, which is as tall as the text needs."""
    blocks = list(_parse_blocks(text, type))
    width = min(max([PAGE_WIDTH, *(block.get("width", 0) for block in blocks)]), MAX_PAGE_WIDTH)
    source = (files(__package__) / "page.typ").read_bytes()
    inputs = {"page": json.dumps({"width": width, "blocks": blocks})}
    with (
        pypdfium2.PdfDocument(typst.compile(source, font_paths=_find_fonts(), sys_inputs=inputs)) as pdf,
        closing(pdf[0]) as page,
    ):
        yield page


@cache
def _find_fonts() -> typst.Fonts:
    return typst.Fonts()


def _parse_blocks(text: str, type: str) -> Iterator[dict[str, Any]]:
    def show(line: str) -> str:
        plain = markdown.strip_inline_marks(line) if type == formats.MARKDOWN and not is_code else line
        return _LONG_WORD.sub("\\g<0>\u200b", plain.expandtabs())  # where a line may break

    lines, is_code, place = text.split("\n"), type == formats.TEXT, 0
    while place < len(lines):
        line, place = lines[place], place + 1
        if line.startswith(FENCE) and type != formats.TEXT:
            is_code = not is_code
        elif is_code:
            yield {"kind": "code", "text": show(line)}
        elif heading := _HEADING.fullmatch(line):
            yield {"kind": "heading", "level": len(heading[1]), "text": show(heading[2])}
        elif place < len(lines) and tables.is_divider(lines[place]):
            end = next((at for at in range(place, len(lines)) if "|" not in lines[at]), len(lines))
            yield _build_table([[*map(show, tables.split_row(row))] for row in (line, *lines[place + 1 : end])])
            place = end
        else:
            yield {"kind": "line", "text": show(line)}


def _build_table(rows: list[list[str]]) -> dict[str, Any]:
    count = max(map(len, rows))
    rows = [row + [""] * (count - len(row)) for row in rows]
    letters = [min(max(map(len, column)), COLUMN_LETTERS) for column in zip(*rows, strict=True)]
    return {"kind": "table", "rows": rows, "width": 80 + sum(LETTER_WIDTH * each + 14 for each in letters)}
