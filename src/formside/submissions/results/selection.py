"""Finds the submissions that a query selects, in its order."""

from itertools import repeat
from operator import contains
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from formside.db import ResultPage
from formside.db.paging import PAGE_SIZE, parse_numeric_cursor
from formside.submissions import store
from formside.submissions.results.columns import ResultColumn
from formside.submissions.results.packing import STATES, to_microseconds
from formside.submissions.results.query import BY_STATE, BY_TIME, NEWEST_FIRST, ResultQuery, ValueFilter
from formside.submissions.results.table import Entries, Mask, ResultTable, Rows, TextEncoder
from formside.submissions.store import Submission, SubmissionFilter

SORTED_LENGTH = 100  # characters of a text


class SelectedIds:
    """The ids of some rows of a table, kept as bytes until a slice is asked for."""

    def __init__(self, table: ResultTable, rows: Rows) -> None:
        self._ids = table.ids[rows]
        by_age = table.oldest_first[table.mark(rows)[table.oldest_first]]
        self.oldest, self.newest = (table.ids[by_age[end]].decode() if len(rows) else "" for end in (0, -1))

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, part: slice) -> list[str]:
        return [each.decode() for each in self._ids[part].tolist()]


class CountedPage(NamedTuple):
    page: ResultPage[Submission]
    start: int  # how many come before it
    total: int


def list_page(connection: Connection, query: ResultQuery, cursor: str | None) -> CountedPage:
    """List a page. Newest first, a cursor is the last id, which new submissions cannot move. Otherwise it counts."""
    table = ResultTable(connection, query.form, query.reader)
    rows, is_by_id = _sort(table, query, filter_rows(table, query)), query.sort == NEWEST_FIRST
    start = 0
    if cursor:
        start = int(np.count_nonzero(table.ids[rows] >= cursor.encode())) if is_by_id else parse_numeric_cursor(cursor)
    ids = [each.decode() for each in table.ids[rows[start : start + PAGE_SIZE]]]
    items, used = store.list_by_ids(connection, query.form, ids, query.reader)
    following = None if start + used >= len(rows) else ids[used - 1] if is_by_id else str(start + used)
    return CountedPage(ResultPage(items, following), start, len(rows))


def select_ids(connection: Connection, query: ResultQuery) -> SelectedIds:
    table = ResultTable(connection, query.form, query.reader)
    return SelectedIds(table, _sort(table, query, filter_rows(table, query)))


def filter_rows(table: ResultTable, query: ResultQuery) -> Rows:
    """Find the rows that pass all of a query's filters, newest first."""
    passes = _apply_filter(table, query.wanted)
    for each in query.value_filters:
        if each.is_answered is not None:
            passes &= table.find_answered(each.column) == each.is_answered
        if each.tests_values:
            passes &= _apply_value_filter(table, each)
    return table.oldest_first[passes[table.oldest_first]][::-1]


def encode_options(column: ResultColumn) -> TextEncoder:
    """Number options by their place in the form. A value that is no option comes after them."""
    places = {value: at for at, value in enumerate(column.options)}
    return lambda texts: [places.get(each, len(places)) for each in texts]


def _apply_filter(table: ResultTable, wanted: SubmissionFilter) -> Mask:
    """Select what `SubmissionFilter.conditions` selects in the database."""
    passes = np.ones(len(table.ids), bool)
    state = STATES.index(wanted.state) if wanted.state else None
    since, until, changed = (
        to_microseconds(each) if each else None for each in (wanted.since, wanted.until, wanted.changed_since)
    )
    for name, least, most in (("state", state, state), ("time", since, until), ("changed", changed, None)):
        if (least, most) != (None, None):
            entries = table.read([name])
            passes &= table.mark(entries.rows[_is_between(entries.numbers, least, most)])
    if wanted.words:
        passes &= _search(table, wanted.words)
    return passes


def _search(table: ResultTable, words: list[str]) -> Mask:
    def find_words(texts: list[str]) -> NDArray[np.int64]:
        """Give each text a bit for each word that it has."""
        found = np.zeros(len(texts), np.int64)
        for at, word in enumerate(words):
            found += np.fromiter(map(contains, texts, repeat(word)), np.int64, len(texts)) << at
        return found

    bits = np.zeros(len(table.ids), np.int64)
    entries = table.read(["words"], find_words)
    bits[entries.rows] = entries.numbers
    if references := {word.upper() for word in words if "-" in word}:
        bit_sums = {each: sum(1 << at for at, word in enumerate(words) if word.upper() == each) for each in references}
        entries = table.read(["reference"], lambda texts: [bit_sums.get(each, 0) for each in texts])
        bits[entries.rows] |= entries.numbers.astype(np.int64)
    return np.equal(bits, (1 << len(words)) - 1)


def _apply_value_filter(table: ResultTable, wanted: ValueFilter) -> Mask:
    one_of, part = wanted.one_of, wanted.part
    if wanted.column.kind in ("options", "text"):
        entries = table.read_values(
            wanted.column, lambda texts: [part in each and (not one_of or each in one_of) for each in texts]
        )
        return table.mark(entries.rows[entries.numbers > 0])
    entries = table.read_values(wanted.column)
    passes = _is_between(entries.numbers, wanted.least, wanted.most)
    return table.mark(entries.rows[passes & np.isin(entries.numbers, list(one_of)) if one_of else passes])


def _is_between(numbers: NDArray[np.float64], least: float | None, most: float | None) -> Mask:
    return (numbers >= (-np.inf if least is None else least)) & (numbers <= (np.inf if most is None else most))


def _sort(table: ResultTable, query: ResultQuery, newest_first: Rows) -> Rows:
    """Put rows in a query's order. Those with no value come last, and equal ones stay newest first."""
    key, is_descending = query.sort.removeprefix("-"), query.sort.startswith("-")
    if key == BY_TIME:
        return newest_first if is_descending else newest_first[::-1]
    entries = table.read(["state"]) if key == BY_STATE else _read_sort_keys(table, query.columns.by_key[key])
    keys = np.full(len(table.ids), np.inf)
    np.minimum.at(keys, entries.rows, -entries.numbers if is_descending else entries.numbers)
    return newest_first[np.argsort(keys[newest_first], kind="stable")]


def _read_sort_keys(table: ResultTable, column: ResultColumn) -> Entries:
    if column.kind != "text":
        return table.read_values(column, encode_options(column) if column.kind == "options" else None)
    beginnings: list[str] = []

    def collect(texts: list[str]) -> Rows:
        beginnings.extend([text[:SORTED_LENGTH] for text in texts])
        return np.arange(len(beginnings) - len(texts), len(beginnings))

    entries = table.read_values(column, collect)
    order = np.array(sorted(range(len(beginnings)), key=beginnings.__getitem__), np.intp)
    in_order = np.array(beginnings, object)[order]
    ranks = np.zeros(len(order))
    ranks[order[1:]] = np.cumsum(in_order[1:] != in_order[:-1])  # equal texts of different blocks share a rank
    return Entries(entries.rows, ranks[entries.numbers.astype(np.intp)])
