"""Finds labels that stand above their values, which look much like a table with one row."""

from collections.abc import Sequence

from formside.documents.reading.lines import FAR_GAP, SMALLER_TYPE, TextLine, is_mostly_true


def find_labelled_values(lines: Sequence[TextLine], index: int) -> list[list[TextLine]] | None:
    """Pair each cell of a line with what stands under it. None unless the line labels the next one."""
    if index + 1 >= len(lines):
        return None
    labels, values = lines[index], lines[index + 1]
    fields = _pair_labels_with_values(labels, values)
    if not fields:
        return None
    gap = values.top - labels.bottom
    after = lines[index + 2] if index + 2 < len(lines) else None
    next_row = after if after and (_is_next_row(values, after, gap) or _has_figures_under(values, after)) else None
    if is_mostly_true(cell.ends_in_colon for cell in labels.cells):
        return fields if not next_row or _has_only_labels(next_row) else None
    if _is_line_item(values):
        return None
    if all(cell.is_figure for cell in values.cells) and not (next_row and next_row.has_digit):
        return fields
    if next_row:
        return None
    if index and labels.top - lines[index - 1].bottom < gap + 0.3 * labels.size:
        return None  # the last two rows of a table
    if labels.size < SMALLER_TYPE * values.size:
        return fields
    # Two rows of two words each may as well be two labels beside their values.
    in_capitals = labels.text.isupper() and not values.text.isupper()
    label, value = labels.cells[-1], values.cells[-1]
    far_apart = (
        label.left - labels.cells[0].right > FAR_GAP * label.size and abs(label.left - value.left) < label.size / 2
    )
    return fields if len(fields) > 2 or values.cells[0].has_digit or in_capitals or far_apart else None


def _pair_labels_with_values(labels: TextLine, values: TextLine) -> list[list[TextLine]] | None:
    if len(labels.cells) < 2 or values.top - labels.bottom > 1.6 * max(labels.size, values.size):
        return None
    if any(cell.is_figure or len(cell.boxes) > 6 or ": " in cell.text for cell in labels.cells):
        return None
    fields = [[cell] for cell in labels.cells]
    for value in values.cells:
        above = [field for field in fields if field[0].is_in_column_with(value)]
        if len(above) != 1 or value.ends_in_colon:
            return None
        above[0].append(value)
    return fields if sum(len(field) > 1 for field in fields) >= 2 else None


def _has_only_labels(line: TextLine) -> bool:
    return all(cell.ends_in_colon for cell in line.cells)


def _is_line_item(line: TextLine) -> bool:
    """Whether a line is a description with a price, or several prices: the only row of a table."""
    amounts = sum(cell.is_amount for cell in line.cells)
    return amounts > 1 or (amounts == 1 and not line.cells[0].is_figure)


def _is_next_row(line: TextLine, after: TextLine, gap: float) -> bool:
    """Whether the next line follows this one as closely, and in the same type, as a table's rows do."""
    return after.top - line.bottom < gap + 0.3 * line.size and after.size > SMALLER_TYPE * line.size


def _has_figures_under(line: TextLine, after: TextLine) -> bool:
    """Whether the next line carries on a column of figures. Rows may lie further apart than under their headings."""
    if after.top - line.bottom > 2.5 * line.size or len(after.cells) < 2:
        return False
    return any(a.is_figure and b.is_figure and a.is_in_column_with(b) for a in line.cells for b in after.cells)
