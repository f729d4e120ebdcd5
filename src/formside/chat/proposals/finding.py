"""Runs the finder on a form's documents. What it finds is proposed, or confirms what a model proposes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from formside.chat.proposals import targets
from formside.chat.proposals.learned_labels import Learned
from formside.chat.proposals.prompt import FormPrompt
from formside.documents.reading.words import ReadPage
from formside.expressions import as_text
from formside.extraction import doubts
from formside.extraction.fields import Finding, Shape, WantedField
from formside.extraction.finder import Finder
from formside.extraction.layout import Place
from formside.extraction.matching import Cosines, is_same
from formside.forms.controls import EditableInput, Repeat, ValueControl
from formside.forms.controls.choices import Choice
from formside.forms.controls.inputs import LongTextBox, Text
from formside.forms.controls.times import IsoInput, Time
from formside.forms.design.definition import label_of
from formside.i18n import _

_MAX_OPTIONS = 1000  # each is compared with each line
_SORT_BY_FORMAT = {"email": "email", "phone": "phone", "url": "web"}


class Verdict(NamedTuple):
    """Whether the finder confirms a value, and if not, why."""

    doubt: str  # with none, it is confirmed
    caption: str = ""
    place: Place | None = None  # where the finder read the same value


class DocumentFindings:
    """What the finder reads in one document. It blocks, so call it in a thread."""

    def __init__(
        self, form: FormPrompt, document: str, pages: Sequence[ReadPage], learned: Mapping[str, Learned]
    ) -> None:
        evaluated = form.evaluated
        fields = [
            describe_control(
                evaluated.definition.value_controls[name],
                lambda control: targets.resolve_label(evaluated, control),
                lambda control: targets.resolve_text(evaluated, control, "help"),
            )
            for name in form.fillable
        ]
        self.document = document
        self._form = form
        self._finder = Finder(fields, pages, {name: each.lessons for name, each in learned.items()})
        self.is_whole = self._finder.reading.is_whole
        self.found: dict[str, list[Finding]] = {}
        self.find({})

    def find(self, cosines: Cosines) -> None:
        # A document that sits in a row of a repeat fills that row, whatever tables it has.
        holder = self._form.evaluated.find_holder(self.document) or ""
        grids = (name for name, target in self._form.fillable.items() if isinstance(target, targets.GridTarget))
        self.found = self._finder.find(cosines, as_one_row=[holder, *grids])

    def list_wordings(self) -> tuple[list[str], list[str]]:
        return self._finder.list_wordings(self.found)

    def is_sure(self, control: str) -> bool:
        return not any(each.doubt for each in self.found[control])

    def describe_sure_rival(self, control: str, value: Any) -> str:
        """Say which other value the document surely has for a control, if it has one."""
        rivals = (each for each in self.found.get(control, ()) if not (each.doubt or _agrees(value, each.value)))
        return "" if isinstance(value, dict) else next((doubts.describe_rival(each.quote) for each in rivals), "")

    def judge(self, control: str, value: Any) -> Verdict:
        """Say whether the document shows a model's value to be this control's."""
        findings = self.found.get(control, [])
        if agreeing := [each for each in findings if _agrees(value, each.value)]:
            best = min(agreeing, key=lambda each: bool(each.doubt))
            return Verdict(best.doubt, best.caption, best.place)
        if caption := self._finder.find_caption(control, value):
            doubt = doubts.describe_label(caption)
        else:
            doubt = _("Nothing in the document shows that this value belongs here.")
        if findings and not isinstance(value, dict):
            doubt += " " + doubts.describe_rival(findings[0].quote)
        return Verdict(doubt, caption)


def describe_control(
    control: ValueControl, get_label: Callable[[ValueControl], str], get_help: Callable[[ValueControl], str]
) -> WantedField:
    """Describe a control for the finder."""
    if isinstance(control, Repeat):
        columns = tuple(
            describe_control(each, get_label, get_help) for each in control.fillable_columns if not each.parts
        )
        return WantedField(control.name, "rows", (get_label(control),), columns=columns)
    assert isinstance(control, EditableInput)
    if control.parts:
        questions = tuple(describe_control(each, label_of, lambda _part: "") for each in control.parts.values())
        return WantedField(control.name, "rows", (get_label(control),), columns=questions)
    shape = _choose_shape(control)
    return WantedField(
        control.name,
        shape,
        (get_label(control), *control.other_names),
        get_help(control),
        sort=_choose_sort(control),
        tidy=partial(_tidy, control) if isinstance(control, IsoInput) else str,
        has_pattern=isinstance(control, Text) and bool(control.pattern or control.checked_kind),
        # Bounds that depend on other values are checked later, with the form's rules.
        accepts=lambda value: isinstance(control, Choice) or not control.validate_value(value, lambda _setting: None),
        options=control.labels if isinstance(control, Choice) and len(control.labels) <= _MAX_OPTIONS else {},
    )


def _choose_sort(control: EditableInput) -> str:
    if isinstance(control, Text):
        return _SORT_BY_FORMAT.get(control.format, "")
    return "time" if isinstance(control, Time) else ""


def _tidy(control: IsoInput, text: str) -> str:
    return as_text(found[0]) if len(found := control.find_values(text)) == 1 else text


def _choose_shape(control: EditableInput) -> Shape:
    if isinstance(control, Choice):
        return "option" if control.value_type == "string" else "options"
    by_type: dict[object, Shape] = {"number": "number", "date": "date", "boolean": "boolean"}
    return by_type.get(control.value_type, "paragraph" if isinstance(control, LongTextBox) else "text")


def _agrees(proposed: Any, found: Any) -> bool:
    if isinstance(proposed, dict):
        return all(is_same(value, found.get(column)) for column, value in proposed.items())
    return is_same(proposed, found)
