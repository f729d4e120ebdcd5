"""Packs some submissions column by column, so that one question's answers can be read without all the others.

A series has an entry for each value: the position of its submission in the block, and a number. For a text, that
number is its place in the series' list of distinct texts.
"""

import sys
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple, get_args

import msgspec
from sqlalchemy import Row

from formside.expressions import Value, as_text
from formside.forms.controls import Input
from formside.forms.controls.base import ResultKind
from formside.forms.design.definition import Definition
from formside.submissions.results.columns import as_inputs, flatten, get_stored_name, list_inputs, read_value
from formside.submissions.store import SubmissionState

STATES: tuple[SubmissionState, ...] = get_args(SubmissionState)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
AFTER_VALUE = "\0"  # in a series of labels. No stored text has it

Entry = tuple[str, float | str]  # the name of a series, and a value for it


class PackedSeries(NamedTuple):
    positions: bytes
    numbers: bytes
    texts: bytes  # a list in MessagePack


class PackedBlock(NamedTuple):
    ids: bytes  # one after the other; they are all of one length
    series: dict[str, PackedSeries]


class _Source(NamedTuple):
    """Where a series gets its values."""

    name: str
    control: Input
    kind: ResultKind
    repeat: str | None  # that the control is in


def pack(rows: Sequence[Row[*tuple[Any, ...]]], definitions: Mapping[int, Definition]) -> PackedBlock:
    """Pack rows of the table of submissions."""
    sources = {version: _list_sources(version, definitions[version]) for version in {row.version for row in rows}}
    positions: dict[str, list[float]] = defaultdict(list)
    values: dict[str, list[Any]] = defaultdict(list)
    for position, row in enumerate(rows):
        for name, value in (*_list_facts(row), *_list_answers(row, sources[row.version]), *_list_labels(row)):
            positions[name].append(position)
            values[name].append(value)
    series = {name: _pack_series(positions[name], values[name]) for name in positions}
    return PackedBlock("".join(row.id for row in rows).encode(), series)


def name_series(version: int, control: str, part: str = "value") -> str:
    """Name the series of a control's `value`, of its `office` value, or of whether its `copilot` value was kept.

    The labels that submissions kept for the first two are in `label` and `office-label`.
    """
    return f"{part}.{version}.{control}"


def to_comparable(kind: ResultKind, value: Value) -> float | str:
    """Bring a value into the form in which it is packed, compared and sorted."""
    if kind == "number" and isinstance(value, Decimal):
        return float(value)
    if kind == "date" and isinstance(value, date):
        return (value - EPOCH.date()).days
    if kind == "text":  # decomposed, so that É sorts beside E
        return unicodedata.normalize("NFKD", as_text(value).strip()).casefold()
    return 1 if kind == "files" else as_text(value)


def to_microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def _list_sources(version: int, definition: Definition) -> list[_Source]:
    in_rows = [(each, name) for name, repeat in definition.repeats.items() for each in as_inputs(repeat.columns)]
    return [
        _Source(
            name_series(
                version, each.name, "office" if get_stored_name(each) in definition.office_controls else "value"
            ),
            each,
            each.result_kind,
            repeat,
        )
        for each, repeat in (*((each, None) for each in list_inputs(definition)), *in_rows)
    ]


def _list_facts(row: Row[*tuple[Any, ...]]) -> Iterator[Entry]:
    yield "time", to_microseconds(row.time)
    yield "changed", to_microseconds(row.changed or row.time)
    yield "state", STATES.index(row.state)
    yield "words", row.words
    yield "reference", row.reference
    if row.office and row.office.values and row.user_id:
        yield "sender", row.user_id  # from whom the office's values are hidden
    if row.state in ("approved", "rejected") and row.changed:
        yield "decided", round((row.changed - row.time).total_seconds())
    for each in row.copilot or ():
        yield "copilot", not each.changed
        yield name_series(row.version, each.control, "copilot"), not each.changed


def _list_answers(row: Row[*tuple[Any, ...]], sources: list[_Source]) -> Iterator[Entry]:
    values = flatten(row.content) | (row.office.values if row.office else {})
    for name, control, kind, repeat in sources:
        for holder in (values.get(repeat) or ()) if repeat else [values]:
            if holder.get(get_stored_name(control)) is not None and (value := read_value(control, holder)) is not None:
                for each in control.list_result_values(value):
                    yield name, to_comparable(kind, each)


def _list_labels(row: Row[*tuple[Any, ...]]) -> Iterator[Entry]:
    """List the labels that a submission kept, each as one text with its value."""
    parts = {"label": row.content.get("labels", {}), "office-label": row.office.labels if row.office else {}}
    for part, by_control in parts.items():
        for control, labels in by_control.items():
            yield from ((name_series(row.version, control, part), AFTER_VALUE.join(each)) for each in labels.items())


def _pack_series(positions: list[float], values: list[Any]) -> PackedSeries:
    places: dict[str, int] = {}
    if isinstance(values[0], str):
        values = [places.setdefault(each, len(places)) for each in values]
    return PackedSeries(_pack_numbers(positions), _pack_numbers(values), msgspec.msgpack.encode(list(places)))


def _pack_numbers(numbers: list[float]) -> bytes:
    """Write numbers in the narrowest type that holds them all, little-endian, after the letter of that type."""
    packed: array[Any] = array("d", numbers)
    if min(packed) >= 0 and (highest := max(packed)) < 2**32 and all(map(float.is_integer, packed)):
        packed = array("B" if highest < 2**8 else "H" if highest < 2**16 else "I", map(int, packed))
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.typecode.encode() + packed.tobytes()
