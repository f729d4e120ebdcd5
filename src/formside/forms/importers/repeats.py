"""The settings of an imported repeat."""

from formside.forms.controls import MAX_ROWS
from formside.forms.importers.report import Report
from formside.forms.importers.sketch import Sketch, Wording
from formside.i18n import _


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
