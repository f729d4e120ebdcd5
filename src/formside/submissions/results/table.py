"""Reads a form's packed submissions as arrays. It needs numpy, so it is imported when results are first asked for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection, bindparam, null, select

from formside.accounts.users import User
from formside.db.schema import binary_results
from formside.forms.controls import Input
from formside.forms.store import Form
from formside.submissions.results import blocks
from formside.submissions.results.columns import ResultColumn
from formside.submissions.results.packing import AFTER_VALUE, name_series

Rows = NDArray[np.intp]  # each is the place of a submission in a `ResultTable`
Mask = NDArray[np.bool_]
# Gives a number for each of some texts. Texts are turned into numbers block by block, so they are never all in memory.
TextEncoder = Callable[[list[str]], ArrayLike]

_ID_TYPE = np.dtype("S24")
_TYPE_BY_LETTER = {ord(letter): np.dtype(f"<{letter}") for letter in "BHId"}
_A_FETCH = 7  # blocks
_NAMED_SERIES = (
    select(*blocks.series.c["block_id", "positions", "numbers"])
    .filter_by(form_id=bindparam("form"))
    .where(blocks.series.c.name.in_(bindparam("names", expanding=True)))
)
_SERIES = _NAMED_SERIES.add_columns(null())
_SERIES_WITH_TEXTS = _NAMED_SERIES.add_columns(blocks.series.c.texts).execution_options(yield_per=_A_FETCH)
_decode_texts = msgspec.msgpack.Decoder(list[str]).decode


class Entries(NamedTuple):
    """Values, each with its submission's row. A submission has none if it gave no answer, and can have several."""

    rows: Rows
    numbers: NDArray[np.float64]

    def keep(self, wanted_rows: Mask) -> "Entries":
        kept = np.flatnonzero(wanted_rows[self.rows])
        return self if len(kept) == len(self.rows) else Entries(self.rows[kept], self.numbers[kept])


class ResultTable:
    """All of a form's submissions, as one reader may see them, for as long as the connection's transaction lasts."""

    def __init__(self, connection: Connection, form: Form, reader: User) -> None:
        self._connection, self._form, self._reader = connection, form, reader
        stored = select(blocks.blocks.c.id, blocks.blocks.c.ids).filter_by(form_id=form.id)
        with binary_results(connection):
            ids_by_block = {row.id: row.ids for row in sorted(connection.execute(stored), key=lambda row: row.ids)}
        self._unstored = {str(at): block for at, block in enumerate(blocks.pack_the_rest(connection, form))}
        ids_by_block |= {key: block.ids for key, block in self._unstored.items()}
        sizes = [len(ids) // _ID_TYPE.itemsize for ids in ids_by_block.values()]
        self._first_rows = dict(zip(ids_by_block, np.cumsum([0, *sizes]), strict=False))
        self.ids = np.frombuffer(b"".join(ids_by_block.values()), _ID_TYPE)

        # A submission that has been revised since it was stored is there twice, and its later row counts.
        by_id = np.argsort(self.ids, kind="stable")
        is_latest = np.ones(len(by_id), bool)
        in_order = self.ids[by_id]
        is_latest[:-1] = in_order[:-1] != in_order[1:]
        self.oldest_first: Rows = by_id[is_latest]

    def mark(self, rows: Rows) -> Mask:
        mask = np.zeros(len(self.ids), bool)
        mask[rows] = True
        return mask

    def read(self, names: Collection[str], encode: TextEncoder | None = None) -> Entries:
        """Read some series as one. Without `encode`, the numbers of texts mean nothing."""
        rows, numbers = [np.empty(0, np.intp)], [np.empty(0, np.float64)]
        for block, positions, packed_numbers, texts in self._list_series(names, with_texts=encode is not None):
            rows.append(np.add(_unpack(positions), self._first_rows[block], dtype=np.intp))
            values = _unpack(packed_numbers)
            numbers.append(np.asarray(encode(_decode_texts(texts)), np.float64)[values] if encode else values)
        return Entries(np.concatenate(rows), np.concatenate(numbers))

    def read_values(self, column: ResultColumn, encode: TextEncoder | None = None) -> Entries:
        """Read a column's values, apart from those that it had as another kind of control."""
        return self._read_inputs(column.comparable_inputs, encode)

    def find_answered(self, column: ResultColumn) -> Mask:
        return self.mark(self._read_inputs(column.inputs, None).rows)

    def read_labels(self, column: ResultColumn) -> dict[str, str]:
        """Read the latest label that a submission kept for each of a column's values, in the order of the labels."""
        places: dict[str, int] = {}
        entries = self._read_inputs(
            column.inputs,
            lambda texts: [places.setdefault(each, len(places)) for each in texts],
            "label",
            "office-label",
        )
        texts, oldest_first = list(places), entries.numbers[np.argsort(self.ids[entries.rows], kind="stable")]
        kept = (
            texts[at].partition(AFTER_VALUE) for at in reversed(dict.fromkeys(oldest_first[::-1].astype(int).tolist()))
        )
        latest = {value: label for value, _between, label in kept}
        return dict(sorted(latest.items(), key=lambda each: each[1].casefold()))

    def _read_inputs(
        self, inputs: Mapping[int, Input], encode: TextEncoder | None, own: str = "value", of_office: str = "office"
    ) -> Entries:
        """Read answers. The office's answers on the reader's own submissions are as if they had not been given."""
        given, office = (
            self.read([name_series(version, each.name, part) for version, each in inputs.items()], encode)
            for part in (own, of_office)
        )
        if not len(office.rows):
            return given
        office = office.keep(self._is_from_others)
        return Entries(np.concatenate([given.rows, office.rows]), np.concatenate([given.numbers, office.numbers]))

    @cached_property
    def _is_from_others(self) -> Mask:
        own_id = self._reader.id
        senders = self.read(["sender"], lambda ids: [each == own_id for each in ids])
        return ~self.mark(senders.rows[senders.numbers > 0])

    @cached_property
    def _stored_names(self) -> set[str]:
        """The names of the series that any stored block has. Most that could exist do not, and need no query."""
        return set(self._connection.scalars(select(blocks.series.c.name).filter_by(form_id=self._form.id).distinct()))

    def _list_series(self, names: Collection[str], *, with_texts: bool) -> Iterator[Sequence[Any]]:
        if stored := list(self._stored_names.intersection(names)):
            query = _SERIES_WITH_TEXTS if with_texts else _SERIES
            with binary_results(self._connection):
                result = self._connection.execute(query, {"form": self._form.id, "names": stored})
            for batch in result.partitions(_A_FETCH):
                yield from batch
        for key, block in self._unstored.items():
            yield from ((key, *block.series[name]) for name in names if name in block.series)


def add_kept_labels(connection: Connection, form: Form, reader: User, columns: Iterable[ResultColumn]) -> None:
    """Give columns whose options come from outside the form those that were chosen, since a list can have changed."""
    table = ResultTable(connection, form, reader)
    for column in columns:
        labels = table.read_labels(column)
        column.inputs = {version: each.with_labels(labels) for version, each in column.inputs.items()}


def _unpack(packed: bytes) -> NDArray[Any]:
    return np.frombuffer(packed, _TYPE_BY_LETTER[packed[0]], -1, 1)
