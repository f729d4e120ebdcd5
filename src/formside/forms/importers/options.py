"""The options of an imported choice."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from formside.forms.controls import grid
from formside.forms.importers import coercion
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import Sketch, Wording
from formside.i18n import _

MAX_OPTIONS = 1000
LONGEST_OPTION = 200
SEARCHED_FROM = 20  # options in a dropdown

_STANDARD_LISTS = {"countries": re.compile("countr(y|ies)"), "currencies": re.compile("currenc(y|ies)")}


class SourceOption(NamedTuple):
    value: Any
    label: Wording | None = None
    description: Wording | None = None


def write_options(options: Iterable[SourceOption]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Write options as a definition has them. Also gives the file's value of each, by what is stored here."""
    written, values = [], {}
    for value, label, description in options:
        stored = to_stored(value) if isinstance(value, str | int | Decimal) else ""
        if stored.strip() and stored not in values:
            values[stored] = value
            option = {"value": stored, "label": label or Wording(coercion.write_value(value), "")}
            written.append(option | {"description": description} if description else option)
    return written, values


def fits_grid(rows: list[SourceOption], columns: list[SourceOption]) -> bool:
    """Whether a grid can hold these. If not, each row has to be a question of its own."""
    limits = ((rows, grid.MAX_QUESTIONS), (columns, grid.MAX_OPTIONS))
    return all(0 < len(write_options(listed)[0]) == len(listed) <= limit for listed, limit in limits)


def put_options(sketch: Sketch, options: list[SourceOption], key: str, report: Report) -> None:
    """Give a choice its options. Without any, it becomes a text field, so that it can still be answered."""
    written, values = write_options(options[:MAX_OPTIONS])
    kept = {id(value) for value in values.values()}
    left = [each for each in options if id(each.value) not in kept and coercion.write_value(each.value) not in values]
    if lost := [each.label.text if each.label else each.value for each in left if each.label or each.value]:
        report.add(sketch, sketch.source.path_of(key), _("These options were left out: %(value)s", value=quote(lost)))
    if not written:
        sketch.kind = "text"
        report.add(sketch, sketch.source.path_of(key), _("The file has no options for it, so it is a text field."))
        return
    sketch.options = values
    sketch.put("options", written, key)
    if sketch.kind == "dropdown" and len(written) >= SEARCHED_FROM:
        sketch.put("searchable", True)


def put_remote_options(sketch: Sketch, address: str, path: str, report: Report) -> None:
    """Stand in for options that the source fetches. No address in a file is ever called."""
    kind = next((kind for kind, pattern in _STANDARD_LISTS.items() if pattern.search(address.lower())), None)
    if kind:
        sketch.put("optionsFrom", {"kind": kind})
        sketch.put("searchable", sketch.kind == "dropdown" or None)
        message = _(
            "Its options came from %(address)s. It has Formside’s own list, and stores ISO codes.",
            address=quote(address),
        )
    else:
        sketch.kind = "text"
        message = _("Its options came from %(address)s, so it is a text field.", address=quote(address))
    report.add(sketch, path, message)


def to_stored(raw: object) -> str:
    """Give what a control stores for one of the file's values."""
    return coercion.write_value(raw)[:LONGEST_OPTION]
