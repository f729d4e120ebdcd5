"""HTML as Markdown: its headings, lists and tables, and the text that a browser would show."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from lxml import etree
from markdownify import ATX, MarkdownConverter

from formside.documents import formats
from formside.documents.converting import charsets, tables
from formside.documents.converting.pagination import PAGE_LINES
from formside.documents.reading.words import TICKED, UNTICKED

MAX_SPAN = 100  # rows or columns that one cell is taken to cover

_UNSEEN = "head, script, style, template, svg, iframe, object, [hidden]"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_KEPT = [*_HEADINGS, "p", "div", "section", "article", "br", "pre", "ul", "ol", "li", "dl", "dt", "dd", "table"]
_BLOCKS = (
    "header, footer, main, nav, aside, address, blockquote, center, figure, figcaption, form, fieldset, legend, "
    "details, summary, hr"
)
# The elements that are sure to take a line of their own.
_COUNT_LINES = "count(//*[self::tr or (self::p or self::li) and not(ancestor::td)][normalize-space()])"
_SMALL_DIGITS = {
    "sup": str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"),
    "sub": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}


def convert_file(content: bytes) -> str:
    return convert(charsets.decode(content, EncodingDetector.find_declared_encoding(content, is_html=True)))


def convert(html: str) -> str:
    _check_length(html)
    page = BeautifulSoup(html, "lxml")
    for unseen in [*page.select(_UNSEEN), *page.find_all(style=_HIDING_STYLE)]:
        unseen.extract()
    for field in page.find_all(["input", "select", "textarea", "button"]):
        field.replace_with(f" {_describe_field(field)} ")
    _keep_figures_apart(page)
    for table in [table for table in page.find_all("table") if _is_layout(table)]:
        for part in [table, *_list_rows(table), *(cell for row in _list_rows(table) for cell in _list_cells(row))]:
            part.name = "div"
    for block in page.select(_BLOCKS):
        block.name = "div"
    # Emphasis and links are left out, so that a sentence can be quoted just as it reads.
    converter = _Converter(
        convert=_KEPT,
        heading_style=ATX,
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        wrap=True,  # with no width, this only joins the lines of the source
        wrap_width=None,
    )
    return str(converter.convert_soup(page))


class _Converter(MarkdownConverter):
    def convert_table(self, table: Tag, _text: str, parent_tags: Any) -> str:
        caption = table.caption.get_text() if table.caption else ""
        return f"\n\n{tables.format_table([[caption], *_read_grid(table)])}\n\n"


def _check_length(html: str) -> None:
    """Refuse a page that is plainly too long. Counting takes a fraction of the time that converting would."""
    if (root := etree.HTML(html.encode(errors="replace"))) is not None:
        formats.check_page_count(int(root.xpath(_COUNT_LINES)) // PAGE_LINES)


def _keep_figures_apart(page: BeautifulSoup) -> None:
    """Keep raised, lowered and struck-out text as such, or 10³ would read 103, and a cancelled price as valid."""
    for small in page.find_all(list(_SMALL_DIGITS)):
        if "[" not in (text := small.get_text()):  # as a footnote's number is
            small.replace_with(text.translate(_SMALL_DIGITS[small.name]))
    for struck in page.find_all(["s", "del", "strike"]):
        if struck.get_text().strip():
            struck.insert_before("~~")
            struck.insert_after("~~")


def _describe_field(field: Tag) -> str:
    if field.name == "select":
        chosen = field.select("option[selected]") or ([] if field.has_attr("multiple") else field.select("option")[:1])
        return ", ".join(option.get_text().strip() for option in chosen)
    if field.name != "input":
        return field.get_text(" ")
    kind = str(field.get("type", "")).lower()
    if kind in ("checkbox", "radio"):
        return TICKED if field.has_attr("checked") else UNTICKED
    return "" if kind in ("hidden", "password") else str(field.get("value", ""))


def _is_layout(table: Tag) -> bool:
    """Whether a table only arranges a page, as those in e-mails do."""
    return bool(table.find(["table", *_HEADINGS])) or all(len(_list_cells(row)) < 2 for row in _list_rows(table))


def _list_rows(table: Tag) -> list[Tag]:
    return [row for row in table.find_all("tr") if row.find_parent("table") is table]


def _list_cells(row: Tag) -> list[Tag]:
    return row.find_all(["td", "th"], recursive=False)


def _read_grid(table: Tag) -> list[list[str]]:
    """Read each cell into its own column. One that covers several rows is in each of them."""
    for edge in table.find_all(["p", "div", "br", "li"]):
        edge.insert_before(" ")
        edge.append(" ")
    rows = _list_rows(table)
    grid: list[dict[int, str]] = [{} for _row in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in _list_cells(row):
            while column in grid[number]:
                column += 1
            width = _read_span(cell, "colspan")
            for covered in grid[number : number + _read_span(cell, "rowspan")]:
                covered |= dict.fromkeys(range(column, column + width), "") | {column: cell.get_text()}
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _read_span(cell: Tag, name: str) -> int:
    span = str(cell.get(name, "")).strip()[:6]
    return min(max(int(span), 1), MAX_SPAN) if span.isdecimal() else 1
