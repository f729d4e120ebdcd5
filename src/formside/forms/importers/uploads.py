"""The types of file that an imported upload takes."""

import mimetypes
import re

from formside.documents.formats import FAMILIES
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import Sketch
from formside.i18n import _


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
