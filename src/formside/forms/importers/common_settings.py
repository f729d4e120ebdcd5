"""The settings that Form.io and SurveyJS give alike: a default, a repeat's rows and an upload's types of file."""

import mimetypes
import re
from decimal import Decimal

from formside.documents.formats import FAMILIES
from formside.forms.controls import MAX_ROWS
from formside.forms.importers import coercion
from formside.forms.importers.options import to_stored
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import Sketch, Wording
from formside.forms.importers.source import has_content
from formside.i18n import _


def put_default(sketch: Sketch, key: str) -> None:
    """Give an input the file's default, as a value of its own type. One that does not fit is reported later."""
    raw = sketch.source.take(key)
    if not (has_content(raw) or (raw is False and sketch.options)):
        return
    value = raw
    if sketch.kind == "checklist":
        ticked = [name for name, is_ticked in raw.items() if is_ticked] if isinstance(raw, dict) else raw
        value = [to_stored(each) for each in (ticked if isinstance(ticked, list) else [ticked])]
    elif sketch.kind in ("radio", "dropdown"):
        value = to_stored(raw.get("value", raw) if isinstance(raw, dict) else raw)
    elif sketch.kind in ("text", "longText") and isinstance(raw, str | int | Decimal):
        value = coercion.write_value(raw)
    elif sketch.kind in ("number", "rating", "scale") and (number := coercion.read_number(raw)) is not None:
        value = int(number) if number == int(number) else number
    elif sketch.kind == "checkbox":
        value = raw != "false"
    elif sketch.kind == "date":
        value = coercion.read_date(raw) or raw
    elif sketch.kind in ("time", "dateTime", "month") and isinstance(raw, str):
        value = raw[: {"time": 5, "dateTime": 16, "month": 7}[sketch.kind]]
    sketch.put("default", value, key)


def put_row_settings(sketch: Sketch, least: int, most: int | None, add_label: Wording | None, report: Report) -> None:
    if sketch.is_single_row:
        report.add(sketch, sketch.source.path, _("A repeat cannot be inside another, so it has one row."))
        return
    sketch.put("minRows", least)
    if most and most > MAX_ROWS:
        report.add(
            sketch, sketch.source.path, _("It could have more rows. Here it can have %(limit)d.", limit=MAX_ROWS)
        )
    else:
        sketch.put("maxRows", most or None)
    sketch.put("addLabel", add_label)


def put_accepted_types(sketch: Sketch, key: str, report: Report) -> None:
    """Read a list such as `.pdf,image/*`. Each type lets its whole family in."""
    listed = [each for each in re.split(r"[\s,]+", sketch.source.get_text(key).lower()) if each.strip("*/.")]
    families = {each: _find_family(each) for each in listed}
    sketch.put("accept", list(dict.fromkeys(filter(None, families.values()))) or None, key)
    if others := [each for each, family in families.items() if not family]:
        message = _("Formside does not take these types of file: %(types)s.", types=quote(", ".join(others)))
        report.add(sketch, sketch.source.path_of(key), message)


def _find_family(pattern: str) -> str | None:
    ending = "." + pattern.lstrip("*.")
    media_type = pattern if "/" in pattern else mimetypes.types_map.get(ending, "")
    return next(
        (
            name
            for name, family in FAMILIES.items()
            if ending in family.chooser_filter.split(",") or media_type.startswith(tuple(family.media_types))
        ),
        None,
    )
