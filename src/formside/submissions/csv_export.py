"""Submissions as CSV: one line each, and one column for each control that any version has had."""

import csv
import io
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from formside.expressions import as_text
from formside.forms.design.definition import Definition
from formside.submissions.columns import SubmissionColumns
from formside.submissions.store import Submission

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def list_headings(value_headings: Iterable[str], *, with_state: bool) -> list[str]:
    """List the columns. The reference and the state come only on request, since 1.0.0 did not have them."""
    facts = ["id", "time", "version", "submitter", *(["reference", "state"] if with_state else [])]
    return [*(f"submission.{each}" for each in facts), *value_headings]


def write_header(names: list[str]) -> str:
    return "\ufeff" + _write_csv([names])  # the mark tells Excel that this is UTF-8


def write_submissions(
    headings: list[str],
    columns: SubmissionColumns,
    submissions: Iterable[Submission],
    versions: Mapping[int, Definition],
) -> str:
    records = (columns.arrange(each.version, _flatten(each, versions[each.version])) for each in submissions)
    return write_rows(headings, records)


def write_rows(names: list[str], records: Iterable[dict[str, Any]]) -> str:
    return _write_csv([_format_field(record.get(name)) for name in names] for record in records)


def _flatten(submission: Submission, definition: Definition) -> dict[str, Any]:
    stored = submission.values["controls"]
    return {
        "submission.id": submission.id,
        "submission.time": f"{submission.time:%Y-%m-%dT%H:%M:%SZ}",
        "submission.version": submission.version,
        "submission.submitter": submission.submitter,
        "submission.reference": submission.reference,
        "submission.state": submission.state,
        **{
            name: control.export(stored[name])
            for name, control in definition.submitted_controls.items()
            if stored.get(name) is not None
        },
        **{
            f"{name}.{row}": option
            for name, answers in stored.items()
            if isinstance(answers, dict)
            for row, option in answers.items()
        },
        **{f"variables.{name}": value for name, value in submission.values["variables"].items()},
    }


def _format_field(value: Any) -> str:
    if isinstance(value, int | Decimal):
        return as_text(value)  # type: ignore[arg-type]
    text = as_text(value)
    return "'" + text if text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS) else text


def _write_csv(rows: Iterable[list[str]]) -> str:
    buffer = io.StringIO()
    # All quoted: where a spreadsheet splits at semicolons, an unquoted `a;=1+1` would become a formula.
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(rows)
    return buffer.getvalue()
