"""Sample values: what the designer tries expressions and the chat's request with. They are never stored."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from formside import serialization
from formside.accounts.users import User
from formside.db import now
from formside.documents.store import find_ids
from formside.expressions import ExpressionError, Node, Reference, Value, find_names, from_json
from formside.forms import locale_input
from formside.forms.controls import Input
from formside.forms.controls.grid import Grid
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.form_parts import extract_sources
from formside.forms.design.notifications import SUBMISSION_PROPERTIES
from formside.forms.property_schema import OPTIONAL_WIDGET_BY_TYPE, Setting, Widget
from formside.forms.runtime.evaluation import ExpressionContext, Values
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _
from formside.web.designer.draft import Draft
from formside.web.form_fields import FormFields

MAX_INPUTS = 40
ROW = "sample"


class SampleInput(NamedTuple):
    name: str
    label: str
    widget: Widget
    text: str
    placeholder: str = ""
    choices: dict[str, str] = {}


class SampleValues:
    def __init__(self, draft: Draft, user: User, fields: FormFields) -> None:
        self._draft = draft
        submission: dict[str, Value] = {"reference": "7KQ4-M2XD", "form": draft.definition.title, "date": now().date()}
        self.context = ExpressionContext(
            {"name": user.name, "id": user.id},
            draft.resources.globals,
            {},
            submission=dict.fromkeys(SUBMISSION_PROPERTIES) | submission | {"email": user.email},
            options=draft.resources.listed_options,
        )
        self._typed = FormFields({name: texts for name, texts in fields.with_prefix("sample.").items() if texts[-1]})

    @property
    def prompt(self) -> str:
        return self._typed.get_raw("prompt")

    @property
    def values(self) -> Values:
        return serialization.parse(serialization.to_plain(self._runtime.values_for_chats()), Values)

    @property
    def submitted_values(self) -> dict[str, dict[str, Value]]:
        return self._runtime.evaluated.values()

    @property
    def document_ids(self) -> set[str]:
        return find_ids(self._typed)

    def inputs(self) -> list[SampleInput]:
        """List what a user could set, and some expression or chat reads."""
        return list(islice(self._list_inputs(), MAX_INPUTS))

    def show(self, tree: Node, repeat: str | None) -> str:
        read = [*(name.reference for name in find_names(tree)), ("controls", repeat or "")]
        evaluated = self._fill_in(extract_sources(self._draft.definition, read)).evaluated
        rows = evaluated.rows(repeat) if repeat else [None]
        try:
            value = evaluated.evaluate(tree, rows[0]) if rows else None
        except ExpressionError as error:
            return str(error)
        return _("empty") if value is None else locale_input.format_value(value)[:200]

    def _list_inputs(self) -> Iterator[SampleInput]:
        shared = (("controls", name) for chat in self._definition.chats for name in (*chat.read, *chat.fill))
        reads = {*self._definition.reads, *shared}
        for name, variable in self._definition.variable.items():
            if variable.writable and ("variables", name) in reads:
                default = locale_input.format_value(from_json(variable.default, variable.type))
                yield SampleInput(
                    f"variables.{name}",
                    name,
                    OPTIONAL_WIDGET_BY_TYPE[variable.type],
                    self._typed.get_raw(f"variables.{name}"),
                    default,
                )
        for name, placed in self._definition.placed.items():
            control = placed.control
            if isinstance(control, Grid) and not control.is_calculated:
                yield from self._list_questions(control, reads)
            elif ("controls", name) in reads and isinstance(control, Input) and not control.is_calculated:
                key, setting = f"controls.{name}", control.value_setting(Setting(label_of(control)))
                choices = {value: label for value, label in setting.choices.items() if value}
                yield SampleInput(
                    key, setting.label, setting.widget, self._typed.get_raw(key), setting.placeholder, choices
                )

    def _list_questions(self, grid: Grid, reads: Collection[Reference]) -> Iterator[SampleInput]:
        for position, (row, question) in enumerate(grid.row_labels.items()):
            if ("controls", grid.name) in reads or ("controls", grid.name, row) in reads:
                key, label = f"controls.{grid.name}:{position}", f"{label_of(grid)}: {question}"
                choices = {grid.encode_answer(row, option): text for option, text in grid.labels.items()}
                yield SampleInput(key, label, "choice", self._typed.get_raw(key), choices=choices)

    @property
    def _definition(self) -> Definition:
        return self._draft.with_options

    @cached_property
    def _runtime(self) -> FormRuntime:
        return self._fill_in(self._definition)

    def _fill_in(self, definition: Definition) -> FormRuntime:
        """Give a form as a user would have it who had opened it, and then entered the sample values."""
        form_state = FormState(version=None, locale="")
        form_state.typed |= {name: [ROW][: repeat.max_rows] for name, repeat in definition.repeats.items()}
        runtime = FormRuntime(definition, form_state, self.context)
        runtime.run_actions("load")
        for name, variable in definition.variable.items():
            if variable.writable and (text := self._typed.get_raw(f"variables.{name}")):
                with suppress(ExpressionError):  # half typed
                    form_state.variables[name] = locale_input.parse(text, variable.type)
        joined = self._typed.join_parts()
        typed = {
            f"{name}@{ROW}" if placed.repeat else name: texts
            for name, placed in definition.placed.items()
            if (texts := joined.get(f"controls.{name}"))
        }
        runtime.enter_text(typed, left=())
        runtime.run_actions()
        return runtime
