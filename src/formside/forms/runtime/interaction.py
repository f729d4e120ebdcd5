"""What happens to a half-filled form when its user types, clicks or chats. No I/O: the caller loads and saves it."""

import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import zip_longest
from operator import eq
from typing import Any, Literal, NamedTuple

from babel import Locale

from formside import i18n, serialization
from formside.expressions import ExpressionError, as_text, from_json
from formside.forms.controls import AnyControl, Chat, Container, EditableInput, Input, Page, Repeat
from formside.forms.design import actions, copilot_access
from formside.forms.design.definition import Action, Definition, label_of
from formside.forms.runtime.changes import list_changed_keys
from formside.forms.runtime.control_state import ControlState, RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, Values
from formside.forms.runtime.form_states import CHECK_STEP, QUESTIONS_STEP, FormState
from formside.forms.runtime.typed_values import TypedValues, blank_out_errors
from formside.i18n import _
from formside.problems import Conflict
from formside.serialization import JsonStruct


class ChatCommand(JsonStruct, frozen=True):
    """Something that an action asks of a chat, which lives in the browser."""

    do: Literal["send", "reset"]
    chat: str
    text: str = ""


class _Evaluation(NamedTuple):
    typed: TypedValues
    with_blank_rows: EvaluatedForm
    without_blank_rows: EvaluatedForm


class FormRuntime:
    def __init__(
        self,
        definition: Definition,
        form_state: FormState,
        context: ExpressionContext,
        earlier: "FormRuntime | None" = None,
    ) -> None:
        """`earlier` changes no result. It spares the work that it has done already."""
        self.definition = definition.with_options(context.options)
        self.form_state = form_state
        self.commands: list[ChatCommand] = []
        self.failures: list[str] = []  # of actions
        self.context = context
        self._latest: _Evaluation | None = earlier._latest if earlier else None
        self._is_evaluated = False
        for repeat in self.definition.repeats.values():
            if repeat.name not in form_state.typed:
                first_rows = min(max(repeat.min_rows, 1), repeat.max_rows)
                form_state.typed[repeat.name] = [_new_row_id() for _row in range(first_rows)]

    @property
    def evaluated(self) -> EvaluatedForm:
        return self._evaluate().without_blank_rows

    def find_state(self, field: str) -> ControlState | None:
        name, _at, row_id = field.partition("@")
        if not (placed := self.definition.placed.get(name)) or not placed.repeat:
            return None if row_id else self.evaluated.find_state(name)
        ids = self.form_state.typed[placed.repeat]
        return self.evaluated.find_state(name, RepeatRow(placed.repeat, ids.index(row_id))) if row_id in ids else None

    def list_changed_fields(self, earlier: "FormRuntime") -> set[str]:
        """List the fields that may look different than they did earlier, with those that have come or gone."""
        typed, typed_before = self.form_state.typed, earlier.form_state.typed
        changed = {*list_changed_keys(typed_before, typed, eq), *(self.form_state.left ^ earlier.form_state.left)}
        for repeat in changed & self.definition.repeats.keys():
            moved = {
                each for ids in zip_longest(typed_before[repeat], typed[repeat]) if ids[0] != ids[1] for each in ids
            }
            names = [each.name for each in self.definition.repeats[repeat].descendants]
            changed.update(f"{name}@{row_id}" for row_id in moved - {None} for name in names)
        for name, row in self.evaluated.list_changed(earlier.evaluated):
            changed.update(
                each.field_name(name, row) for each in (earlier, self) if each.evaluated.find_state(name, row)
            )
        return changed

    def _evaluate(self) -> _Evaluation:
        if self._latest and self._is_evaluated:
            return self._latest
        declared = self.definition.variable  # a draft can change under its preview
        variables = {
            name: raw for name, raw in self.form_state.variables.items() if name in declared and declared[name].writable
        }
        typed, with_rows, without_rows = self._latest or (None, None, None)
        typed = TypedValues(self.definition, self.form_state.typed, typed)
        with_rows = EvaluatedForm(self.definition, Values(typed.controls, variables), self.context, earlier=with_rows)
        self._latest = _Evaluation(typed, with_rows, with_rows.without_blank_rows(without_rows))
        self._is_evaluated = True
        return self._latest

    def field_name(self, name: str, row: RepeatRow | None = None) -> str:
        return f"{name}@{self.form_state.typed[row.repeat][row.number]}" if row else name

    def shown_texts(self, state: ControlState) -> list[str]:
        """Give the texts that a field shows: the user's own, where there are any."""
        control = state.placed.control
        typed = self.form_state.typed.get(self.field_name(control.name, state.row))
        return (
            control.format_input(state.value)
            if isinstance(control, Input) and (state.read_only or typed is None)
            else [*(typed or ())]
        )

    def values_for_chats(self) -> dict[str, Any]:
        """Build the `values` of a chat message: only what a browser may set, and nothing half typed."""
        typed = self._evaluate().typed.controls
        parsed = {name: blank_out_errors(typed[name]) for name in self.definition.submitted_controls if name in typed}
        for row in sorted(self.evaluated.blank_rows, reverse=True):
            del parsed[row.repeat][row.number]
        return {
            "controls": parsed,
            "variables": self.form_state.variables,
            "conversations": self.form_state.conversations,
        }

    # Typing

    def enter_text(self, typed: Mapping[str, list[str]], left: Iterable[str]) -> None:
        accepted = {field: texts for field, texts in typed.items() if self.is_input(field)}
        self.form_state.typed |= accepted
        self.form_state.begun |= bool(accepted)
        for field in filter(self.is_input, left):
            self.form_state.left.add(field)
            self._rewrite(field)
        if accepted:
            self._is_evaluated = False

    def _rewrite(self, field: str) -> None:
        """Show what was typed as it will be stored, such as 399 as 399.00."""
        control, typed = self.definition.find(field.partition("@")[0]), self.form_state.typed.get(field)
        if typed and isinstance(control, Input) and control.is_rewritten_when_left:
            with suppress(ExpressionError):
                self.form_state.typed[field] = control.format_input(
                    control.normalize(control.parse(typed), computed=False)
                )
                self._is_evaluated = False

    def prefill(self, field: str, texts: list[str]) -> None:
        self.form_state.typed[field] = self.form_state.prefilled[field] = texts
        self._is_evaluated = False

    def restore_default(self, name: str) -> None:
        self.form_state.typed.pop(name, None)
        self._is_evaluated = False

    def enter_values(self, controls: Mapping[str, Any]) -> None:
        """Enter whole values, as if they had been typed."""
        for name, raw in controls.items():
            if (repeat := self.definition.repeats.get(name)) and isinstance(raw, list):
                self._replace_rows(repeat, [row for row in raw if isinstance(row, dict)][: repeat.max_rows])
            else:
                self._enter_value(name, raw)
        self.form_state.begun = True
        self._is_evaluated = False

    def _enter_value(self, field: str, raw: object) -> None:
        control = self.definition.find(field.partition("@")[0])
        if isinstance(control, EditableInput) and self.is_input(field):
            try:
                self.form_state.typed[field] = control.format_input(from_json(raw, control.value_type))
                self._is_evaluated = False
            except ExpressionError as error:
                self.failures.append(f"{label_of(control)}: {error}")

    def _replace_rows(self, repeat: Repeat, rows: list[dict[str, Any]]) -> None:
        """Replace a repeat's rows. One that is there already keeps its fields, and whatever is half typed in them."""
        unclaimed = self.read_rows(repeat)
        for row in rows:
            if same := next((row_id for row_id, held in unclaimed.items() if held == row), None):
                del unclaimed[same]
                continue
            row_id = self._append_row(repeat.name)
            for name, raw in row.items():
                self._enter_value(f"{name}@{row_id}", raw)
        for row_id in unclaimed:
            self.remove_row(repeat.name, row_id)
        if not self.form_state.typed[repeat.name]:
            self.add_row(repeat.name)

    def read_rows(self, repeat: Repeat) -> dict[str, dict[str, Any]]:
        """Give what was typed into each row as JSON, by the row's id."""
        typed = self._evaluate().typed
        return {
            row_id: serialization.to_plain(blank_out_errors(typed.get_row(repeat.name, row_id)))
            for row_id in self.form_state.typed[repeat.name]
        }

    def append_row(self, repeat: Repeat, values: Mapping[str, Any]) -> str:
        """Add a row with these values, in place of the rows that nothing was typed into. Gives its id."""
        typed = self._evaluate().typed
        for row_id in self.form_state.typed[repeat.name]:
            if not copilot_access.drop_blank_rows([typed.get_row(repeat.name, row_id)]):
                self.remove_row(repeat.name, row_id)
        if not (added := self.add_row(repeat.name)):
            raise Conflict(repeat.describe_row_limit())
        self.enter_values({f"{name}@{added}": raw for name, raw in values.items()})
        return added

    def add_row(self, name: str) -> str | None:
        repeat = self.definition.repeats.get(name)
        if not repeat or len(self.form_state.typed[name]) >= repeat.max_rows:
            return None
        return self._append_row(name)

    def _append_row(self, name: str) -> str:
        self.form_state.typed[name] = [*self.form_state.typed[name], row_id := _new_row_id()]
        self._is_evaluated = False
        return row_id

    def remove_row(self, name: str, row_id: str) -> None:
        if name in self.definition.repeats and row_id in self.form_state.typed[name]:
            self.form_state.typed[name] = [each for each in self.form_state.typed[name] if each != row_id]
            self.form_state.typed = {
                key: texts for key, texts in self.form_state.typed.items() if not key.endswith(f"@{row_id}")
            }
            self._is_evaluated = False

    # Pages

    @property
    def pages(self) -> list[Page]:
        """The steps of the form: the pages that have something to show."""
        return [each for each in self.definition.pages if self._has_content(each)]

    @property
    def page(self) -> Page | None:
        """The page that the user is on or, if that has nothing to show any more, the next one."""
        pages, names = self.pages, [each.name for each in self.definition.pages]
        if self.is_checking:
            return pages[-1] if pages else None
        onward = names[names.index(self.form_state.page) :] if self.form_state.page in names else names
        return next((page for page in pages if page.name in onward), pages[-1] if pages else None)

    @property
    def is_checking(self) -> bool:
        """Whether the user is at "Check your answers", for which `page` is the last page."""
        return self.definition.check_answers and self.form_state.page == CHECK_STEP

    @property
    def step(self) -> str | None:
        """The name of the step that the user is on, where the form has steps."""
        if self.is_checking:
            return CHECK_STEP
        return page.name if (page := self.page) else QUESTIONS_STEP if self.definition.check_answers else None

    def _has_content(self, control: AnyControl) -> bool:
        state = self.evaluated.control_state(control.name)
        if isinstance(control, Container) and not isinstance(control, Repeat) and not state.failed:
            return any(map(self._has_content, control.controls))
        return state.visible and not (isinstance(control, Chat) and control.is_floating)  # which is on every page

    def turn_page(self, steps: int) -> None:
        if page := self.page:
            pages = self.pages
            self.form_state.page = pages[min(max(pages.index(page) + steps, 0), len(pages) - 1)].name
        else:
            self.form_state.page = None

    def reveal_errors(self, *, whole_form: bool) -> list[ControlState]:
        """Show the errors of this page, or of all, and list the controls that have one."""
        here = page.name if (page := self.page) else None
        states = (state for state in self.evaluated.visible_states() if whole_form or state.placed.page == here)
        invalid = [state for state in states if self.evaluated.validate_control(state)]
        self.form_state.left |= {self.field_name(state.placed.control.name, state.row) for state in invalid}
        return invalid

    def list_shown_errors(self) -> list[ControlState]:
        """List the controls whose errors are shown."""
        left = (
            state
            for state in self.evaluated.visible_states()
            if self.field_name(state.placed.control.name, state.row) in self.form_state.left
        )
        return [state for state in left if self.evaluated.validate_control(state)]

    # Actions

    def run_actions(self, event: str | None = None, control: str | None = None) -> None:
        """Run the actions of an event, then those of each value that has changed. Each runs at most once."""
        if control and (
            not self._is_outside_repeats(control)
            or (event == "click" and not self.evaluated.control_state(control).visible)
        ):
            return
        waiting = deque([(event, control)] if event else [])
        have_run: set[int] = set()
        waiting += self._detect_changes()
        while waiting:
            trigger = waiting.popleft()
            for index, action in enumerate(self.definition.actions):
                if (action.on, action.control) == trigger and index not in have_run:
                    have_run.add(index)
                    try:
                        self._run_action(action)
                    except ExpressionError as error:
                        self.failures.append(_("An action failed. %(cause)s", cause=error))
            waiting += self._detect_changes()

    def set_value(self, target: str, value: object) -> None:
        """Set a control or a variable, as the user could. Raises `ExpressionError`."""
        space, _dot, name = target.partition(".")
        if space == "variables":
            self.form_state.variables[name] = serialization.to_plain(
                from_json(value, self.definition.variable[name].type)
            )
        elif isinstance(control := self.definition.find(name), Input):
            self.form_state.typed[name] = control.format_input(
                control.normalize(from_json(value, control.value_type), computed=True)
            )
        self._is_evaluated = False

    def apply_outputs(self, chat_name: str, outputs: Mapping[str, object]) -> None:
        chat = self.definition.find(chat_name)
        for name, target in chat.outputs.items() if isinstance(chat, Chat) else ():
            try:
                if name in outputs:
                    self.set_value(target, outputs[name])
            except ExpressionError as error:
                self.failures.append(_("The output “%(name)s” set nothing. %(cause)s", name=name, cause=error))

    def _detect_changes(self) -> list[tuple[str, str]]:
        changed = []
        for name in dict.fromkeys(action.control for action in self.definition.actions if action.on == "change"):
            if name is None:
                continue
            try:
                fingerprint = serialization.etag(self.evaluated.value_of(("controls", name)))
            except ExpressionError:
                continue
            if self.form_state.watched.setdefault(name, fingerprint) != fingerprint:
                self.form_state.watched[name] = fingerprint
                changed.append(("change", name))
        return changed

    def _run_action(self, action: Action) -> None:
        if not action.target or not self.evaluated.resolve(action, "when"):
            return
        name = action.target_reference[1]
        target = actions.find_target(self.definition, action)
        value = self.evaluated.resolve(action, "value") if action.do in ("set", "send") else None
        match action.do, target:
            case "set", _:
                self.set_value(action.target, value)
            case "send", Chat() if value:
                self.commands.append(ChatCommand(do="send", chat=name, text=as_text(value)))
            case "reset", Chat():
                self.commands.append(ChatCommand(do="reset", chat=name))
            case "goTo", Page() if self.evaluated.control_state(name).visible:
                self.form_state.page = name

    def _is_outside_repeats(self, name: str) -> bool:
        return name in self.definition.placed and not self.definition.placed[name].repeat

    def is_input(self, field: str) -> bool:
        name, _at, row_id = field.partition("@")
        placed = self.definition.placed.get(name)
        if not placed or not isinstance(placed.control, Input):
            return False
        return row_id in self.form_state.typed[placed.repeat] if placed.repeat else not row_id


def change_locale(definition: Definition, form_state: FormState, locale: Locale) -> None:
    """Rewrite the typed numbers as another locale writes them, so that each keeps its value."""
    for field, texts in form_state.typed.items():
        if isinstance(control := definition.find(field.partition("@")[0]), Input) and control.is_typed_in_locale:
            with suppress(ExpressionError):
                i18n.use_number_locale(form_state.locale)
                value = control.parse(texts)
                i18n.use_number_locale(str(locale))
                form_state.typed[field] = control.format_input(value)
    form_state.locale = str(locale)


def _new_row_id() -> str:
    return secrets.token_hex(4)
