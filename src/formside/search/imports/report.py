"""What an import does with each row of its file."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import structs

from formside import serialization
from formside.i18n import _
from formside.search.imports.column_types import is_named_total
from formside.search.imports.csv_table import NumberedLine
from formside.search.records import Record
from formside.serialization import JsonStruct

SAMPLE_RECORDS = 5
EXCERPT = 200


class ParsedFile(NamedTuple):
    records: dict[str, Record]  # by id
    lines: dict[str, int]  # on which each record begins
    left_out: list[NumberedLine[str]]  # with the reasons
    header: NumberedLine[list[str]] | None  # JSON has none


class RowOutcome(JsonStruct, frozen=True, omit_defaults=True):
    line: int
    outcome: Literal["added", "replaced", "leftOut"]
    id: str | None = None
    reason: str | None = None


class ImportReport(JsonStruct, frozen=True):
    header_line: int | None
    columns: list[str]
    sample: list[Record]
    added: int
    replaced: int
    left_out: int
    rows: list[RowOutcome]
    revision: str  # of the outcomes, for `If-Match`


def build_report(parsed: ParsedFile, stored_titles: Mapping[str, str]) -> ImportReport:
    """Report on every row. `stored_titles` are those of the collection's records, by id."""
    kept = [
        RowOutcome(line, "replaced", key, _("It has the id of “%(title)s”.", title=stored_titles[key]))
        if key in stored_titles
        else RowOutcome(line, "added", key)
        for key, line in parsed.lines.items()
    ]
    last_key, last = next(reversed(parsed.records.items()))
    if parsed.header and not kept[-1].reason and (is_named_total(last_key) or is_named_total(last.title)):
        kept[-1] = structs.replace(kept[-1], reason=_("It is named like a total, but has no column’s sum."))
    left_out = (RowOutcome(line, "leftOut", reason=reason) for line, reason in parsed.left_out)
    rows = sorted([*kept, *left_out], key=lambda row: row.line)
    counts = Counter(row.outcome for row in rows)
    return ImportReport(
        header_line=parsed.header.number if parsed.header else None,
        columns=parsed.header.content if parsed.header else [],
        sample=[
            structs.replace(record, id=key, text=record.text[:EXCERPT])
            for key, record in islice(parsed.records.items(), SAMPLE_RECORDS)
        ],
        added=counts["added"],
        replaced=counts["replaced"],
        left_out=counts["leftOut"],
        rows=rows,
        revision=serialization.etag([row.outcome for row in rows]),
    )
