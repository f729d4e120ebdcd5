"""What happens to a half-filled form when its user types, clicks or chats. No I/O: the caller loads and saves it."""

import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from babel import Locale

from formside import i18n, serialization
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.controls import Chat, EditableInput, Input, Page, Repeat
from formside.forms.controls.inputs import Number
from formside.forms.design import actions
from formside.forms.design.definition import Action, Definition, label_of, walk
from formside.forms.runtime.evaluation import ControlState, EvaluatedForm, ExpressionContext, RepeatRow, Values
from formside.forms.runtime.form_states import FormState
from formside.i18n import _
from formside.serialization import JsonStruct


class ChatCommand(JsonStruct, frozen=True):
    """Something that an action asks of a chat, which lives in the browser."""

    do: Literal["send", "reset"]
    chat: str
    text: str = ""


class FormRuntime:
    def __init__(self, definition: Definition, form_state: FormState, context: ExpressionContext) -> None:
        self.definition = definition
        self.form_state = form_state
        self.commands: list[ChatCommand] = []
        self.failures: list[str] = []  # of actions
        self.context = context
        self._evaluated: EvaluatedForm | None = None
        for placed in definition.outline:
            if isinstance(repeat := placed.control, Repeat) and repeat.name not in form_state.typed:
                first_rows = min(max(repeat.min_rows, 1), repeat.max_rows)
                form_state.typed[repeat.name] = [_row_id() for _row in range(first_rows)]

    @property
    def evaluated(self) -> EvaluatedForm:
        if self._evaluated is None:
            declared = self.definition.variable  # a draft can change under its preview
            variables = {
                name: raw
                for name, raw in self.form_state.variables.items()
                if name in declared and declared[name].writable
            }
            values = Values(controls=self._read(None, None), variables=variables)
            self._evaluated = EvaluatedForm(self.definition, values, self.context)
        return self._evaluated

    def field_name(self, name: str, row: RepeatRow | None = None) -> str:
        return f"{name}@{self.form_state.typed[row.repeat][row.number]}" if row else name

    def shown_texts(self, state: ControlState) -> list[str]:
        """What a field shows: the user's own text, where there is any."""
        control = state.placed.control
        typed = self.form_state.typed.get(self.field_name(control.name, state.row))
        return (
            control.format_input(state.value)
            if isinstance(control, Input) and (state.read_only or typed is None)
            else typed or []
        )

    def values_for_chats(self) -> dict[str, Any]:
        """The `values` of a chat message: only what a browser may set, and nothing half typed."""
        sound = _without_errors(self._read(None, None))
        return {
            "controls": sound,
            "variables": self.form_state.variables,
            "conversations": self.form_state.conversations,
        }

    # Typing

    def enter_text(self, typed: Mapping[str, list[str]], left: Iterable[str]) -> None:
        accepted = {field: texts for field, texts in typed.items() if self._is_input(field)}
        self.form_state.typed |= accepted
        self.form_state.left |= set(filter(self._is_input, left))
        self.form_state.begun |= bool(accepted)
        self._evaluated = None

    def enter_values(self, controls: Mapping[str, Any]) -> None:
        """Enter whole values, as if they had been typed."""
        for name, raw in controls.items():
            control = self.definition.find(name)
            if isinstance(control, Repeat) and isinstance(raw, list):
                self._put_rows(control, [row for row in raw if isinstance(row, dict)][: control.max_rows])
            else:
                self._put(name, raw)
        self.form_state.begun = True
        self._evaluated = None

    def _put(self, field: str, raw: object) -> None:
        control = self.definition.find(field.partition("@")[0])
        if isinstance(control, EditableInput) and self._is_input(field):
            try:
                self.form_state.typed[field] = control.format_input(from_json(raw, control.value_type))
            except ExpressionError as error:
                self.failures.append(f"{label_of(control)}: {error}")

    def _put_rows(self, repeat: Repeat, rows: list[dict[str, Any]]) -> None:
        """A row that is there already keeps its fields, and so whatever is half typed in them."""
        ids = self.form_state.typed[repeat.name]
        unclaimed = {row_id: serialization.to_plain(_without_errors(self._read(repeat, row_id))) for row_id in ids}
        for row in rows:
            if same := next((row_id for row_id, held in unclaimed.items() if held == row), None):
                del unclaimed[same]
                continue
            ids.append(row_id := _row_id())
            for name, raw in row.items():
                self._put(f"{name}@{row_id}", raw)
        for row_id in unclaimed:
            self.remove_row(repeat.name, row_id)
        if not ids:
            self.add_row(repeat.name)

    def add_row(self, name: str) -> str | None:
        repeat = self.definition.find(name)
        if not isinstance(repeat, Repeat) or len(self.form_state.typed[name]) >= repeat.max_rows:
            return None
        self.form_state.typed[name].append(row_id := _row_id())
        self._evaluated = None
        return row_id

    def remove_row(self, name: str, row_id: str) -> None:
        if isinstance(self.definition.find(name), Repeat) and row_id in self.form_state.typed[name]:
            self.form_state.typed[name].remove(row_id)
            self.form_state.typed = {
                key: texts for key, texts in self.form_state.typed.items() if not key.endswith(f"@{row_id}")
            }
            self._evaluated = None

    # Pages

    @property
    def pages(self) -> list[Page]:
        return [
            each
            for each in self.definition.controls
            if isinstance(each, Page) and self.evaluated.control_state(each.name).visible
        ]

    @property
    def page(self) -> Page | None:
        pages = self.pages
        return next((page for page in pages if page.name == self.form_state.page), pages[0] if pages else None)

    def turn_page(self, steps: int) -> None:
        if page := self.page:
            pages = self.pages
            self.form_state.page = pages[min(max(pages.index(page) + steps, 0), len(pages) - 1)].name

    def reveal_errors(self, *, whole_form: bool) -> list[ControlState]:
        """Show the errors of this page, or of all, and give the cells that have one."""
        here = page.name if (page := self.page) else None
        cells = (state for state in self.evaluated.visible_states() if whole_form or state.placed.page == here)
        faulty = [state for state in cells if self.evaluated.validate_control(state)]
        self.form_state.left |= {self.field_name(state.placed.control.name, state.row) for state in faulty}
        return faulty

    def list_shown_errors(self) -> list[ControlState]:
        """The cells whose errors show."""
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
            not self._exists(control) or (event == "click" and not self.evaluated.control_state(control).visible)
        ):
            return
        waiting = deque([(event, control)] if event else [])
        spent: set[int] = set()
        waiting += self._changes()
        while waiting:
            trigger = waiting.popleft()
            for index, action in enumerate(self.definition.actions):
                if (action.on, action.control) == trigger and index not in spent:
                    spent.add(index)
                    try:
                        self._run(action)
                    except ExpressionError as error:
                        self.failures.append(_("An action failed. %(cause)s", cause=error))
            waiting += self._changes()

    def set_value(self, target: str, value: object) -> None:
        """A control or a variable, as the user could. Raises `ExpressionError`."""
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

    def _changes(self) -> list[tuple[str, str]]:
        changed = []
        for name in dict.fromkeys(action.control for action in self.definition.actions if action.on == "change"):
            if name is None:
                continue
            try:
                mark = serialization.etag(self.evaluated.value_of(("controls", name)))
            except ExpressionError:
                continue
            if self.form_state.watched.setdefault(name, mark) != mark:
                self.form_state.watched[name] = mark
                changed.append(("change", name))
        return changed

    def _run(self, action: Action) -> None:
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

    def _exists(self, name: str) -> bool:
        return name in self.definition.placed and not self.definition.placed[name].repeat

    def _is_input(self, field: str) -> bool:
        name, _at, row_id = field.partition("@")
        placed = self.definition.placed.get(name)
        if not placed or not isinstance(placed.control, Input):
            return False
        return row_id in self.form_state.typed[placed.repeat] if placed.repeat else not row_id

    def _read(self, repeat: Repeat | None, row_id: str | None) -> dict[str, Any]:
        """The values of what was typed: in one row of a repeat, or outside them all."""
        given: dict[str, Any] = {}
        for control, _path, _ancestors, within in walk(repeat.controls) if repeat else self.definition.outline:
            typed = self.form_state.typed.get(f"{control.name}@{row_id}" if repeat else control.name)
            if within or typed is None:
                continue
            if isinstance(control, Repeat):
                given[control.name] = [self._read(control, each) for each in typed]
            elif isinstance(control, Input):
                given[control.name] = _value_or_error(control, typed)
        return given


def change_locale(definition: Definition, form_state: FormState, locale: Locale) -> None:
    """Rewrite the typed numbers as another locale writes them, so that each keeps its value."""
    for field, texts in form_state.typed.items():
        if isinstance(control := definition.find(field.partition("@")[0]), Number):
            with suppress(ExpressionError):
                i18n.use_number_locale(form_state.locale)
                value = control.parse(texts)
                i18n.use_number_locale(str(locale))
                form_state.typed[field] = control.format_input(value)
    form_state.locale = str(locale)


def _row_id() -> str:
    return secrets.token_hex(4)


def _value_or_error(control: Input, typed: list[str]) -> Value | ExpressionError:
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
