"""What happens to a half-filled form when its user types, clicks or chats. No I/O: the caller loads and saves it."""

import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from babel import Locale

from formside import i18n, serialization
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.controls import AnyControl, Chat, Container, EditableInput, Input, Page, Repeat
from formside.forms.design import actions, copilot_access
from formside.forms.design.definition import Action, Definition, label_of
from formside.forms.runtime.evaluation import ControlState, EvaluatedForm, ExpressionContext, RepeatRow, Values
from formside.forms.runtime.form_states import CHECK_STEP, QUESTIONS_STEP, FormState
from formside.i18n import _
from formside.problems import Conflict
from formside.serialization import JsonStruct


class ChatCommand(JsonStruct, frozen=True):
    """Something that an action asks of a chat, which lives in the browser."""

    do: Literal["send", "reset"]
    chat: str
    text: str = ""


class FormRuntime:
    def __init__(self, definition: Definition, form_state: FormState, context: ExpressionContext) -> None:
        self.definition = definition.with_options(context.options)
        self.form_state = form_state
        self.commands: list[ChatCommand] = []
        self.failures: list[str] = []  # of actions
        self.context = context
        self._evaluated: EvaluatedForm | None = None
        for repeat in definition.repeats.values():
            if repeat.name not in form_state.typed:
                first_rows = min(max(repeat.min_rows, 1), repeat.max_rows)
                form_state.typed[repeat.name] = [_new_row_id() for _row in range(first_rows)]

    @property
    def evaluated(self) -> EvaluatedForm:
        if self._evaluated is None:
            declared = self.definition.variable  # a draft can change under its preview
            variables = {
                name: raw
                for name, raw in self.form_state.variables.items()
                if name in declared and declared[name].writable
            }
            values = Values(controls=self._parse_typed(None, None), variables=variables)
            self._evaluated = EvaluatedForm(self.definition, values, self.context).without_blank_rows()
        return self._evaluated

    def field_name(self, name: str, row: RepeatRow | None = None) -> str:
        return f"{name}@{self.form_state.typed[row.repeat][row.number]}" if row else name

    def shown_texts(self, state: ControlState) -> list[str]:
        """Give the texts that a field shows: the user's own, where there are any."""
        control = state.placed.control
        typed = self.form_state.typed.get(self.field_name(control.name, state.row))
        return (
            control.format_input(state.value)
            if isinstance(control, Input) and (state.read_only or typed is None)
            else typed or []
        )

    def values_for_chats(self) -> dict[str, Any]:
        """Build the `values` of a chat message: only what a browser may set, and nothing half typed."""
        parsed = _without_errors(self._parse_typed(None, None))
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
            self._evaluated = None

    def _rewrite(self, field: str) -> None:
        """Show what was typed as it will be stored, such as 399 as 399.00."""
        control, typed = self.definition.find(field.partition("@")[0]), self.form_state.typed.get(field)
        if typed and isinstance(control, Input) and control.is_rewritten_when_left:
            with suppress(ExpressionError):
                self.form_state.typed[field] = control.format_input(
                    control.normalize(control.parse(typed), computed=False)
                )
                self._evaluated = None

    def prefill(self, field: str, texts: list[str]) -> None:
        self.form_state.typed[field] = self.form_state.prefilled[field] = texts
        self._evaluated = None

    def restore_default(self, name: str) -> None:
        self.form_state.typed.pop(name, None)
        self._evaluated = None

    def enter_values(self, controls: Mapping[str, Any]) -> None:
        """Enter whole values, as if they had been typed."""
        for name, raw in controls.items():
            if (repeat := self.definition.repeats.get(name)) and isinstance(raw, list):
                self._replace_rows(repeat, [row for row in raw if isinstance(row, dict)][: repeat.max_rows])
            else:
                self._enter_value(name, raw)
        self.form_state.begun = True
        self._evaluated = None

    def _enter_value(self, field: str, raw: object) -> None:
        control = self.definition.find(field.partition("@")[0])
        if isinstance(control, EditableInput) and self.is_input(field):
            try:
                self.form_state.typed[field] = control.format_input(from_json(raw, control.value_type))
            except ExpressionError as error:
                self.failures.append(f"{label_of(control)}: {error}")

    def _replace_rows(self, repeat: Repeat, rows: list[dict[str, Any]]) -> None:
        """Replace a repeat's rows. One that is there already keeps its fields, and whatever is half typed in them."""
        ids = self.form_state.typed[repeat.name]
        unclaimed = self.read_rows(repeat)
        for row in rows:
            if same := next((row_id for row_id, held in unclaimed.items() if held == row), None):
                del unclaimed[same]
                continue
            ids.append(row_id := _new_row_id())
            for name, raw in row.items():
                self._enter_value(f"{name}@{row_id}", raw)
        for row_id in unclaimed:
            self.remove_row(repeat.name, row_id)
        if not ids:
            self.add_row(repeat.name)

    def read_rows(self, repeat: Repeat) -> dict[str, dict[str, Any]]:
        """Give what was typed into each row as JSON, by the row's id."""
        return {
            row_id: serialization.to_plain(_without_errors(self._parse_typed(repeat, row_id)))
            for row_id in self.form_state.typed[repeat.name]
        }

    def append_row(self, repeat: Repeat, values: Mapping[str, Any]) -> str:
        """Add a row with these values, in place of the rows that nothing was typed into. Gives its id."""
        for row_id in list(self.form_state.typed[repeat.name]):
            if not copilot_access.drop_blank_rows([self._parse_typed(repeat, row_id)]):
                self.remove_row(repeat.name, row_id)
        if not (added := self.add_row(repeat.name)):
            raise Conflict(repeat.describe_row_limit())
        self.enter_values({f"{name}@{added}": raw for name, raw in values.items()})
        return added

    def add_row(self, name: str) -> str | None:
        repeat = self.definition.repeats.get(name)
        if not repeat or len(self.form_state.typed[name]) >= repeat.max_rows:
            return None
        self.form_state.typed[name].append(row_id := _new_row_id())
        self._evaluated = None
        return row_id

    def remove_row(self, name: str, row_id: str) -> None:
        if name in self.definition.repeats and row_id in self.form_state.typed[name]:
            self.form_state.typed[name].remove(row_id)
            self.form_state.typed = {
                key: texts for key, texts in self.form_state.typed.items() if not key.endswith(f"@{row_id}")
            }
            self._evaluated = None

    # Pages

    @property
    def pages(self) -> list[Page]:
        """The steps of the form: the pages that have something to show."""
        return [each for each in self.definition.controls if isinstance(each, Page) and self._has_content(each)]

    @property
    def page(self) -> Page | None:
        """The page that the user is on or, if that has nothing to show any more, the next one."""
        pages, names = self.pages, [each.name for each in self.definition.controls]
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
        is_on_every_page = isinstance(control, Chat) and control.style.display == "floating"
        return state.visible and not is_on_every_page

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
        self._evaluated = None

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
        self._evaluated = None

    def _is_outside_repeats(self, name: str) -> bool:
        return name in self.definition.placed and not self.definition.placed[name].repeat

    def is_input(self, field: str) -> bool:
        name, _at, row_id = field.partition("@")
        placed = self.definition.placed.get(name)
        if not placed or not isinstance(placed.control, Input):
            return False
        return row_id in self.form_state.typed[placed.repeat] if placed.repeat else not row_id

    def _parse_typed(self, repeat: Repeat | None, row_id: str | None) -> dict[str, Any]:
        """Parse what was typed: in one row of a repeat, or outside them all."""
        given: dict[str, Any] = {}
        for control in repeat.columns if repeat else self.definition.submitted_controls.values():
            typed = self.form_state.typed.get(f"{control.name}@{row_id}" if repeat else control.name)
            if typed is None:
                continue
            if isinstance(control, Input):
                given[control.name] = _parse_or_error(control, typed)
            else:
                given[control.name] = [self._parse_typed(control, each) for each in typed]
        return given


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


def _parse_or_error(control: Input, typed: list[str]) -> Value | ExpressionError:
    try:
        return control.parse(typed)
    except ExpressionError as error:
        return error


def _without_errors(given: Any) -> Any:
    match given:
        case ExpressionError():
            return None
        case dict():
            return {name: _without_errors(value) for name, value in given.items()}
        case list():
            return [_without_errors(value) for value in given]
    return given
