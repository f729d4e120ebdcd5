"""Finds a text's headings and its tables' column names, so that a passage can carry those that it stands under.

Markdown says which lines they are. In other text, such as that of a PDF, they are told by their shape.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAX_HEADINGS = 3  # the innermost
MAX_HEADING_LENGTH = 100  # characters
MAX_HEADING_WORDS = 10
MAX_COLUMNS_LENGTH = 300  # characters

_UNNUMBERED = 9  # the level of a heading that does not show its own
_MARKDOWN_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_NUMBERED = re.compile(r"(?:(?:§|Section|Article|Clause|Chapter|Part) ?)?(\d{1,3}(?:\.\d{1,3})*)[.):]? +(?=[^\W\d])")
_SENTENCE_END = (".", ",", ";", ":", "!", "?", "。")
_ENDS_IN_FIGURE = re.compile(r"\d\W{0,3}$")
_DIGIT = re.compile(r"\d")
_CELL_EDGE = re.compile(r"\S *\t|\| | \||\w\|\w")


class OutlinedLine(NamedTuple):
    is_heading: bool
    context: str  # the headings above it, and then any column names, each on a line


def outline(lines: Sequence[str]) -> Iterator[OutlinedLine]:
    """Say of each line what it stands under. None of them is blank, and none has spaces at its ends."""
    is_markdown = any(map(_MARKDOWN_HEADING.fullmatch, lines))
    headings: dict[int, str] = {}  # by level
    columns, is_code = "", False
    for place, line in enumerate(lines):
        before, after = lines[place - 1] if place else "", lines[place + 1 : place + 3]
        is_code ^= line.startswith("```")
        if columns and not _is_row(line, columns):
            columns = ""
        names_columns = not columns and _names_columns(line, after)
        heading = None
        if is_markdown:
            heading = None if is_code else _parse_markdown_heading(line)
        elif after and not names_columns and not (columns and _has_figures(line)):
            heading = _parse_plain_heading(before, line, after)
        if heading:
            headings, columns = {level: text for level, text in headings.items() if level < heading[0]}, ""
        yield OutlinedLine(bool(heading), "\n".join(filter(None, [*[*headings.values()][-MAX_HEADINGS:], columns])))
        if heading:
            headings[heading[0]] = heading[1][:MAX_HEADING_LENGTH]
        elif names_columns:
            columns = line[:MAX_COLUMNS_LENGTH]


def _parse_markdown_heading(line: str) -> tuple[int, str] | None:
    found = _MARKDOWN_HEADING.fullmatch(line)
    return (len(found[1]), found[2].rstrip("# ")) if found else None


def _parse_plain_heading(before: str, line: str, after: Sequence[str]) -> tuple[int, str] | None:
    """Give a line's level and text, if it is short, is no sentence, and is not an item of a list or a row."""
    following = after[0]
    if not _is_label(line) or _CELL_EDGE.search(line) or following[0].islower():
        return None
    if level := _count_levels(line):
        is_in_list = level in (_count_levels(before), _count_levels(following)) and not before.endswith(".")
        return None if is_in_list or _ENDS_IN_FIGURE.search(line) else (level, line)
    begins_section = not before or before.endswith((".", "!", "?")) or "|" in before or _ENDS_IN_FIGURE.search(before)
    heads_something = not _is_label(following) or _count_levels(following) or _names_columns(following, after[1:])
    if line[0].isupper() and heads_something and ": " not in line and (begins_section or _is_label(before)):
        return (0 if line.isupper() else _UNNUMBERED, line) if begins_section or not _DIGIT.search(line) else None
    return None


def _count_levels(line: str) -> int:
    return found[1].count(".") + 1 if (found := _NUMBERED.match(line)) else 0


def _is_label(line: str) -> bool:
    is_short = len(line) <= MAX_HEADING_LENGTH and len(line.split()) <= MAX_HEADING_WORDS
    return is_short and not line.endswith(_SENTENCE_END)


def _names_columns(line: str, after: Sequence[str]) -> bool:
    """Say whether a table begins here: with bars or tabs between its cells, or with words above lines of figures."""
    if not after or line.startswith("#"):
        return False
    if _CELL_EDGE.search(line):
        return bool(_CELL_EDGE.search(after[0]))
    is_words = " " in line and _is_label(line) and not _DIGIT.search(line)
    return is_words and all(map(_has_figures, after))


def _is_row(line: str, columns: str) -> bool:
    if _CELL_EDGE.search(columns):
        return "|" in line or "\t" in line or line == columns
    return not line.endswith(".") and line != columns  # a cell's text can go on in a line without figures


def _has_figures(line: str) -> bool:
    is_heading = _count_levels(line) and not _ENDS_IN_FIGURE.search(line)
    return bool(_DIGIT.search(line)) and _is_label(line) and not is_heading
