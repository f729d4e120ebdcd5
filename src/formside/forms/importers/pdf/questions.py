"""Puts a page's widgets together as questions: the boxes of one choice, and the lines of one answer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from formside.forms.importers.options import LONGEST_OPTION
from formside.forms.importers.pdf.boxes import TALL, Rectangle, enclose
from formside.forms.importers.pdf.labels import (
    YES_AND_NO,
    FieldLabel,
    PageText,
    has_words,
    is_placeholder,
    make_label,
    read_tooltip,
    tidy_label,
)
from formside.forms.importers.pdf.order import split_into_rows
from formside.forms.importers.pdf.widgets import Widget
from formside.i18n import _

_LONG_LINE = 250  # points

_ASKS = re.compile(r"[:?]\W*$|\b(check|tick|choose|select|mark)\b", re.IGNORECASE)
_ASKS_FOR_ONE = re.compile(r"\b(check|tick|choose|select|mark) (only )?one\b(?! or more)", re.IGNORECASE)


@dataclass(eq=False)
class Question:
    widgets: list[Widget]
    label: FieldLabel
    options: list[FieldLabel] = field(default_factory=list)  # of a choice among tick boxes: one for each widget
    takes_one: bool = False  # of those options
    row: int = 0  # in a table, from 1
    # The sentence that it is a gap in, if its label does not say all of that.
    sentence: FieldLabel = field(default_factory=FieldLabel)

    @property
    def first(self) -> Widget:
        return self.widgets[0]

    @property
    def labels(self) -> list[FieldLabel]:
        return [self.label, self.sentence, *self.options]

    @property
    def box(self) -> Rectangle:
        """All that it takes up, with its words."""
        words = (source.box for label in self.labels for source in label.sources)
        return enclose([*(each.box for each in self.widgets), *words])


def find_questions(widgets: Sequence[Widget], page_text: PageText) -> list[Question]:
    rows = split_into_rows(widgets, lambda each: each.box)
    choices = list(_find_choices([[each for each in row if each.is_tick_box] for row in rows], page_text))
    blanks = [each for row in rows for each in row if not each.is_tick_box]
    questions = [*choices, *_find_blanks(blanks, page_text)]
    labelling = {source for question in questions for label in question.labels for source in label.sources}
    for question in questions[len(choices) :]:
        left, right = page_text.find_sentence(question.first.box)
        spare = tuple(each for each in (left, right) if each and each not in labelling and not each.has_printed_field)
        if any(has_words(each.text) for each in spare):
            text = f"{left.text if left else ''} … {right.text if right in spare and right else ''}"
            question.sentence = FieldLabel(text.strip(), spare)
    return questions


def _find_blanks(widgets: Sequence[Widget], page_text: PageText) -> list[Question]:
    """Label the fields that are not tick boxes, from the top down."""
    questions: dict[Widget, Question] = {}
    headers: dict[Question, str] = {}  # of those that are labelled from above, and so may head a column
    labels = {each: page_text.label_line(each) for each in widgets}
    for widget, label in labels.items():
        upper = next((each for each in reversed(questions) if _is_right_under(widget, each)), None)
        previous = questions[upper] if upper else None
        above, is_in_table = page_text.find_above(widget.box), _is_in_table(widget, labels)
        if above and any(above in each.label.sources for each in questions.values() if each not in headers):
            above = None  # they are another field's words
        question = Question([widget], label)
        if upper and previous and previous in headers and is_in_table and not above and _are_aligned(widget, upper):
            previous.row = previous.row or 1
            question.row, headers[question] = previous.row + 1, headers[previous]
        elif previous and not above and _is_next_line(question, previous):
            previous.widgets.append(widget)
            previous.label, question = previous.label or label, previous
        elif not (label or read_tooltip(widget)) and (name := page_text.find_name_after(widget.box, above)):
            question.label = make_label(name)
        elif above and not label:
            question.label = make_label(above)
            headers[question] = question.label.text
        elif above and is_in_table and above.box.width < widget.box.width + 10:
            headers[question] = tidy_label(above.text)  # the first cell of a table whose rows have labels
        questions[widget] = question
    found = list(dict.fromkeys(questions.values()))
    for question in found:
        if question.row:
            question.label = _label_cell(question, headers[question], widgets, page_text)
    return found


def _label_cell(cell: Question, header: str, widgets: Sequence[Widget], page_text: PageText) -> FieldLabel:
    """Label a table's cell by its column, and by its row's label or number."""
    box = cell.first.box
    first = min((each.box for each in widgets if each.box.is_level_with(box)), key=lambda each: each.left)
    above = page_text.find_above(box) if cell.row == 1 else None
    sources = (above,) if above else ()
    if left := page_text.find_left(first):
        return FieldLabel(f"{tidy_label(left.text)}: {header}", (*sources, left) if box == first else sources)
    return FieldLabel(_("%(column)s (row %(number)d)", column=header, number=cell.row), sources)


def _is_right_under(lower: Widget, upper: Widget) -> bool:
    gap = lower.box.top - upper.box.bottom
    return -6 < gap < min(upper.box.height, 14) and lower.box.shares_column_with(upper.box)


def _is_in_table(widget: Widget, labels: Mapping[Widget, FieldLabel]) -> bool:
    """Whether a field is in a row of several, of which at most the first has words of its own."""
    row = sorted((each for each in labels if each.box.is_level_with(widget.box)), key=lambda each: each.box.left)
    return len(row) > 1 and not (labels[widget] and widget is not row[0]) and not all(labels[each] for each in row[1:])


def _are_aligned(lower: Widget, upper: Widget) -> bool:
    return abs(lower.box.left - upper.box.left) < 5 and abs(lower.box.right - upper.box.right) < 5


def _is_next_line(question: Question, previous: Question) -> bool:
    """Whether a field goes on with the answer above it. Only one of an answer's lines has words."""
    upper, lower = previous.widgets[-1], question.first
    are_lines = all(each.kind == "text" and not each.scripts for each in (upper, lower)) and upper.box.height < TALL
    names = {_strip_number(each.name) for each in (upper, lower) if not is_placeholder(each.name)}
    tooltips = {_strip_number(read_tooltip(each)) for each in (upper, lower)} - {""}
    is_named_apart = max(len(names), len(tooltips)) > 1 and not (previous.label and lower.box.width > _LONG_LINE)
    is_as_long = min(lower.box.width, 2 * upper.box.width) > 100 and lower.box.right > upper.box.right - 40
    return are_lines and is_as_long and not (is_named_apart or previous.row or (previous.label and question.label))


def _strip_number(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name)


def _find_choices(rows: list[list[Widget]], page_text: PageText) -> Iterator[Question]:
    labels = {box: label for row in rows for box, label in zip(row, _label_boxes(row, page_text), strict=True)}
    by_field = defaultdict(list)
    for box in labels:
        by_field[box.name].append(box)
    single = []
    for boxes in by_field.values():
        if len({each.export_value for each in boxes}) > 1:  # one field holds one value, whatever its boxes look like
            options = [labels[each] for each in boxes]
            yield Question(boxes, _label_choice(boxes, labels, page_text), options, takes_one=True)
        else:
            single += boxes
    for run in _split_into_runs([each for each in labels if each in single], labels, page_text):
        options = [labels[each] for each in run]
        are_options = len(run) > 1 and all(0 < len(each.text) <= LONGEST_OPTION for each in options)
        label = _label_choice(run, labels, page_text) if are_options else FieldLabel()
        asked = label.sources[0] if label.sources else None
        is_beside = asked and asked.lines[-1].box.is_level_with(run[0].box)
        if _are_yes_and_no([each.text for each in options]):
            start, _space, first = options[0].text.rpartition(" ")
            if start:  # as in “Own a car? Yes ☐ No ☐”
                label, options[0] = FieldLabel(tidy_label(start), options[0].sources), FieldLabel(first)
            yield Question(run, label, options, takes_one=True)
        elif label and (is_beside or not asked or _ASKS.search(asked.text)):
            yield Question(run, label, options, takes_one=bool(_ASKS_FOR_ONE.search(label.text)))
        else:
            yield from (Question([each], labels[each]) for each in run)


def _are_yes_and_no(texts: list[str]) -> bool:
    """Whether these are the words of two boxes for yes and no. The first may begin with their question."""
    return len(texts) == 2 and {texts[0].rpartition(" ")[2].casefold(), texts[1].casefold()} in YES_AND_NO


def _label_boxes(row: list[Widget], page_text: PageText) -> list[FieldLabel]:
    """Label a row of tick boxes by the words after each, or before each, or else by their columns' headings."""
    after, before = ([find(each.box) for each in row] for find in (page_text.find_right, page_text.find_left))
    answer_after, answer_before = (_are_yes_and_no([each.text for each in side if each]) for side in (after, before))
    if all(before) and (not all(after) or (answer_before and not answer_after)):
        found = before
    elif len(row) > 1 and not any(after[:-1]):
        found = [page_text.find_header(each.box) for each in row]
    else:
        found = [each or (None if any(after) else left) for each, left in zip(after, before, strict=True)]
    return [page_text.complete(each) if each else FieldLabel() for each in found]


def _label_choice(boxes: list[Widget], labels: dict[Widget, FieldLabel], page_text: PageText) -> FieldLabel:
    """Find the question that some boxes answer, before the first or above it."""
    taken = {source for label in labels.values() for source in label.sources}
    first = boxes[0].box
    start = enclose([first, *(each.lines[0].box for each in labels[boxes[0]].sources if each.box.is_level_with(first))])
    candidates = (page_text.find_left(start), page_text.find_above(start._replace(right=start.right + 40)))
    return make_label(next((each for each in candidates if each and each not in taken), None))


def _split_into_runs(boxes: list[Widget], labels: dict[Widget, FieldLabel], page_text: PageText) -> list[list[Widget]]:
    """Gather the boxes that follow each other along a line or down a list, with no question between."""
    runs: list[list[Widget]] = []
    taken = {source for label in labels.values() for source in label.sources}
    for box in boxes:
        left = page_text.find_left(box.box)
        open_runs = reversed(runs) if not left or left in taken else ()
        if run := next((each for each in open_runs if _follows(box, each, labels)), None):
            run.append(box)
        else:
            runs.append([box])
    return runs


def _follows(box: Widget, run: list[Widget], labels: dict[Widget, FieldLabel]) -> bool:
    if box.box.is_level_with(run[-1].box):
        return True
    bottom = max([run[-1].box.bottom, *(each.box.bottom for each in labels[run[-1]].sources)])
    is_repeated = any(labels[each].text == labels[box].text for each in run)
    return box.box.top - bottom < 18 and not is_repeated and any(abs(each.box.left - box.box.left) < 4 for each in run)
