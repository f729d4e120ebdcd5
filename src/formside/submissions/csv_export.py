"""Submissions as CSV: one line each, and one column for each control that any version has had."""

import csv
import io
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from formside.expressions import as_text
from formside.forms.controls import Input, Repeat
from formside.forms.design.definition import Definition
from formside.submissions.store import Submission

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def list_columns(definitions: Iterable[Definition]) -> list[str]:
    """Give the versions newest first, so that the columns follow today's form."""
    controls, variables = [], []
    for definition in definitions:
        outside_repeats = (placed.control for placed in definition.outline if not placed.repeat)
        controls += [control.name for control in outside_repeats if isinstance(control, Input | Repeat)]
        variables += [f"variables.{name}" for name in definition.variable]
    about = ["submission.id", "submission.time", "submission.version", "submission.submitter"]
    return list(dict.fromkeys(about + controls + variables))


def write_header(names: list[str]) -> str:
    return "\ufeff" + _csv([names])  # the mark tells Excel that this is UTF-8


def write_submissions(names: list[str], submissions: Iterable[Submission]) -> str:
    return write_rows(names, map(_flat, submissions))


def write_rows(names: list[str], records: Iterable[dict[str, Any]]) -> str:
    return _csv([_cell(record.get(name)) for name in names] for record in records)


def _flat(submission: Submission) -> dict[str, Any]:
    return {
        "submission.id": submission.id,
        "submission.time": f"{submission.time:%Y-%m-%dT%H:%M:%SZ}",
        "submission.version": submission.version,
        "submission.submitter": submission.submitter,
        **submission.values["controls"],
        **{f"variables.{name}": value for name, value in submission.values["variables"].items()},
    }


def _cell(value: Any) -> str:
    if isinstance(value, int | Decimal):
        return as_text(value)  # type: ignore[arg-type]
    is_rows = isinstance(value, list) and isinstance(value[0], dict)
    text = "\n".join(map(as_text, value)) if is_rows else as_text(value)
    return "'" + text if text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS) else text


def _csv(rows: Iterable[list[str]]) -> str:
    buffer = io.StringIO()
    # All quoted: where a spreadsheet splits at semicolons, an unquoted `a;=1+1` would become a formula.
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(rows)
    return buffer.getvalue()
