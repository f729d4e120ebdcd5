"""Cuts pages into passages, and ranks them for a question with SQLite's full-text search: BM25, with stemming."""

import sqlite3
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from formside.search import words

PASSAGE_LENGTH = 700  # characters
LANGUAGE = "en"  # a document does not say which it has


class PagePassage(NamedTuple):
    position: int  # in reading order
    page: int  # from 1
    text: str


def split(pages: Sequence[str]) -> list[PagePassage]:
    cut = ((number, text) for number, page in enumerate(pages, 1) for text in _split_page(page))
    return [PagePassage(position, *passage) for position, passage in enumerate(cut)]


def rank(passages: Sequence[PagePassage], question: str) -> list[PagePassage]:
    """Order passages by how well they match. Those that match nothing come last, in reading order."""
    stemmed = (" ".join(words.stem_words(each.text, LANGUAGE)) for each in passages)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE passages USING fts5(text, tokenize=ascii)")
        index.executemany("INSERT INTO passages(rowid, text) VALUES (?, ?)", enumerate(stemmed))
        any_term = " OR ".join(f'"{term}"' for term in words.stem_question(question, LANGUAGE)) or '""'
        matches = index.execute("SELECT rowid FROM passages(?) ORDER BY rank", [any_term])
        order = dict.fromkeys([*(row for (row,) in matches), *range(len(passages))])
    return [passages[row] for row in order]


def _split_page(page: str) -> Iterator[str]:
    """Cut a page into passages, between lines where possible, so that a table's row stays whole."""
    passage = ""
    for line in page.splitlines():
        for piece in textwrap.wrap(line, PASSAGE_LENGTH) if len(line) > PASSAGE_LENGTH else [line]:
            if passage.strip() and len(passage) + len(piece) > PASSAGE_LENGTH:
                yield passage.strip()
                passage = ""
            passage += piece + "\n"
    if passage.strip():
        yield passage.strip()
