"""A grid: questions that share their options. Its value has the chosen option of each row that is answered."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta

from formside import serialization
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.controls.base import (
    MORE,
    Claim,
    EditableInput,
    Resolve,
    Schema,
    closed_object,
    default_setting,
    nullable,
)
from formside.forms.controls.choices import Radio
from formside.forms.controls.options import Option, OptionIndex, validate_options
from formside.forms.property_schema import Expr, Setting
from formside.i18n import N_, _
from formside.problems import FieldError, Invalid
from formside.serialization import Title

MAX_QUESTIONS = 50
MAX_OPTIONS = 12


class Grid(EditableInput, frozen=True, kw_only=True, tag="grid", dict=True):
    caption, icon, group, value_type = N_("Grid"), "table", MORE, "answers"

    rows: Annotated[
        tuple[Title | Option, ...],
        Meta(max_length=MAX_QUESTIONS),
        Setting(N_("Questions"), "options", help=N_("One on each line. To give one a short name: name = Question")),
    ] = ()
    options: Annotated[
        tuple[Title | Option, ...],
        Meta(max_length=MAX_OPTIONS),
        Setting(N_("Options"), "options", help=N_("One on each line. To store something else: stored = Shown")),
    ] = ()
    default: Annotated[Expr | None, default_setting("expression")] = None

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        return {
            "rows": [_("Question %(number)d", number=number) for number in (1, 2)],
            "options": [_("Option %(number)d", number=number) for number in (1, 2, 3)],
        }

    @cached_property
    def parts(self) -> Mapping[str, Radio]:
        """Each row as a question of its own."""
        return {key: Radio(name=key, label=label, options=self.options) for key, label in self.row_labels.items()}

    @cached_property
    def row_index(self) -> OptionIndex:
        return OptionIndex(self.rows)

    @cached_property
    def index(self) -> OptionIndex:
        return OptionIndex(self.options)

    @property
    def row_labels(self) -> dict[str, str]:
        return self.row_index.labels

    @property
    def labels(self) -> dict[str, str]:
        """The label of each option, by its value."""
        return self.index.labels

    def validate_settings(self) -> Iterator[FieldError]:
        for key, index in (("rows", self.row_index), ("options", self.index)):
            yield from (FieldError(key, message) for message in validate_options(index.options))
            if any(each.show_for for each in index.options):
                yield FieldError(key, _("In a grid, these cannot depend on another answer."))

    def find_unfinished(self) -> Iterator[FieldError]:
        if not self.rows:
            yield FieldError("rows", _("Add at least one question."))
        if not self.options:
            yield FieldError("options", _("Add at least one option."))

    def encode_answer(self, row: str, option: str) -> str:
        """Give the text that a page posts for an option of a row."""
        return serialization.encode([row, option])

    def parse(self, typed: Sequence[str]) -> Value:
        try:
            pairs = [serialization.read_json(each.encode()) for each in typed if each]
            return from_json(dict(serialization.parse(pairs, list[tuple[str, str]])), self.value_type)
        except Invalid:
            raise ExpressionError(_("Choose from the listed options.")) from None

    def format_input(self, value: Value) -> list[str]:
        return [self.encode_answer(*answer) for answer in _as_answers(value).items()]

    def normalize(self, value: Value, *, computed: bool) -> Value:
        answers: dict[str, Any] = _as_answers(value)
        return {key: answers[key] for key in (*self.row_labels, *answers) if key in answers} or None

    def display(self, value: Value) -> str:
        rows, options = self.row_labels, self.labels
        return "\n".join(f"{rows.get(key, key)}: {options.get(each, each)}" for key, each in _as_answers(value).items())

    def validate_value(self, value: dict[str, str], resolve: Resolve) -> str | None:
        if unknown := sorted(value.keys() - self.row_labels.keys()):
            return _("There is no question “%(name)s”.", name=unknown[0][:64])
        return None if set(value.values()) <= self.labels.keys() else _("Choose from the listed options.")

    def describe_missing(self, value: Value) -> str | None:
        missing = [label for key, label in self.row_labels.items() if key not in _as_answers(value)]
        return _("Answer these too: %(questions)s", questions="; ".join(missing)) if missing else None

    def list_other_spellings(self, value: Value) -> list[str]:
        return [self.describe_for_model(value)]

    def describe_for_model(self, value: Value) -> str:
        return self.display(value).replace("\n", "; ")

    @property
    def proposal_schema(self) -> Schema:
        answer = nullable({"type": "string", "enum": list(self.labels)})
        return closed_object(dict.fromkeys(self.row_labels, answer))

    @property
    def proposal_hints(self) -> list[str]:
        return [f"an option or null for each of: {_list(self.row_labels)}", f"options: {_list(self.labels)}"]

    def parse_proposal(self, raw: object) -> Value:
        if not isinstance(raw, dict):
            return from_json(raw, self.value_type)
        parts = self.parts
        answers = {
            key: parts[key].parse_proposal(each) if key in parts and each is not None else each
            for key, each in raw.items()
        }
        return self.normalize(from_json(answers, self.value_type), computed=False)

    def list_claims(self, value: Value) -> list[Claim]:
        rows, options = self.row_labels, self.labels
        return [
            claim for key, each in _as_answers(value).items() for claim in ((key, rows[key]), (each, options[each]))
        ]


def _list(labels: Mapping[str, str]) -> str:
    return ", ".join(value if value == label else f"{value} = {label}" for value, label in labels.items())


def _as_answers(value: Value) -> dict[str, str]:
    return {key: as_text(each) for key, each in value.items()} if isinstance(value, dict) else {}


def pick_part(value: Value, key: str) -> Value:
    """Give one of a grid's answers or, of a grid in a repeat, that answer in all the rows."""
    if isinstance(value, list):
        return [pick_part(each, key) for each in value]
    return value.get(key) if isinstance(value, dict) else None
