"""Joins the stretches of one gutter into runs: columns that carry on past a blank line, a heading or a picture."""

from collections.abc import Iterator

from formside.documents.reading.gutter_sides import LayoutKind, Sides
from formside.documents.reading.line_heuristics import is_paragraph, is_prose
from formside.documents.reading.lines import TextLine


def find_column_runs(stretches: list[Sides], size: float) -> Iterator[list[Sides]]:
    """Yield each stretch that has two sides, together with the neighbours that continue its columns."""
    taken = 0
    for index, stretch in enumerate(stretches):
        if index < taken or stretch.kind not in (LayoutKind.BLOCKS, LayoutKind.PROSE):
            continue
        first, end = index, index + 1
        while extended_end := _find_extended_end(stretches, first, end, size):
            end = extended_end
        while first > taken and _is_top_of_run(stretches[first - 1], stretches[first:end], size):
            first -= 1
        yield stretches[first:end]
        taken = end


def _find_extended_end(stretches: list[Sides], first: int, end: int, size: float) -> int | None:
    """Find where the run ends once it includes the stretches that continue it. None if the next ones do not."""
    if end == len(stretches):
        return None
    run, following = stretches[first:end], stretches[end]
    near = following.top - run[-1].bottom < 3 * size
    if not any(stretch.kind is LayoutKind.PROSE for stretch in run):
        if following.kind is LayoutKind.PROSE:
            return end + 1 if _is_top_of_run(run[-1], [following], size) else None
        is_sidebar = following.kind is LayoutKind.ONE_SIDED or is_prose(run[-1].left)
        return end + 1 if near and is_sidebar and is_paragraph(following.left) else None
    for index in range(end, len(stretches)):
        stretch = stretches[index]
        if _opens_an_article(stretches[index : index + 2], size):
            return None
        is_close = stretch.top - stretches[index - 1].bottom < 5 * size
        if stretch.kind is LayoutKind.PROSE or (
            stretch.kind is LayoutKind.ONE_SIDED and is_close and is_paragraph(stretch.left)
        ):
            return index + 1
        if _is_table(stretch):
            break
    return end + 1 if near and _has_running_text(following) and _is_aligned_with_run(following, run, size) else None


def _opens_an_article(stretches: list[Sides], size: float) -> bool:
    """Whether a headline too short to reach the gutter is here, under which both columns start afresh."""
    left = [line for stretch in stretches for line in stretch.left]
    right = [line for stretch in stretches for line in stretch.right]
    text = [line for line in left if line.size < 1.3 * size]
    return bool(text and right) and text[0] is not left[0] and text[0].is_level_with(right[0])


def _is_table(stretch: Sides) -> bool:
    """Whether a stretch is a table that spans both columns."""
    is_substantial = len(stretch.left) > 2 or all(len(line.cells) > 1 and line.is_figure for line in stretch.right)
    return stretch.kind is LayoutKind.ROWS and is_substantial and not _has_running_text(stretch)


def _has_running_text(stretch: Sides) -> bool:
    return any(len(line.cells) == 1 and len(line.boxes) > 3 for line in stretch.right)


def _is_top_of_run(above: Sides, run: list[Sides], size: float) -> bool:
    """Whether a stretch is the top of the columns under it, and not a header or something else of its own."""
    blank = (run[0].top - above.bottom) / size
    if not any(stretch.kind is LayoutKind.PROSE for stretch in run):
        headings = len(above.left) == len(above.right) == 1 and len(above.right[0].cells) <= len(run[0].right[0].cells)
        return headings and blank < 2 and _is_aligned_with_run(above, run, size) and not above.right[0].is_figure
    if above.kind is LayoutKind.ONE_SIDED and is_prose(above.right):
        return True  # the left column begins with a picture
    if not above.left and above.right[0].size > 1.3 * size:
        return False  # a centred title may be too short to reach the first gutter
    return blank < 3 and not _is_table(above) and _is_aligned_with_run(above, run, size)


def _is_aligned_with_run(stretch: Sides, run: list[Sides], size: float) -> bool:
    """Whether what it has on the right starts where the run's right side does, or is centred over it."""
    column: list[TextLine] = [line.cells[0] for other in run for line in other.right]
    # Not the extremes: where a further gutter is narrow, a few lines run into the next column.
    left, right = min(cell.left for cell in column), sorted(cell.right for cell in column)[len(column) * 2 // 3]
    return all(
        (stretch.left or cell.right < right + 2 * size)
        and (abs(cell.left - left) < 2 * size or abs(cell.centre - (left + right) / 2) < size)
        for cell in (line.cells[0] for line in stretch.right[:1])
    )
