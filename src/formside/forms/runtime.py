"""What happens to a half-filled form when its user types, clicks or chats. No I/O: the caller loads and saves it."""

import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from formside import shapes
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms import actions
from formside.forms.controls import Chat, Entry, Input, Page, Repeat
from formside.forms.definition import Action, Definition, label_of, walk
from formside.forms.fillings import Filling
from formside.forms.sheet import Cell, Row, Sheet, Surroundings, Values
from formside.i18n import _
from formside.shapes import Shape


class Command(Shape, frozen=True):
    """Something that an action asks of a chat, which lives in the browser."""

    do: Literal["send", "reset"]
    chat: str
    text: str = ""


class Runtime:
    def __init__(self, definition: Definition, filling: Filling, surroundings: Surroundings) -> None:
        self.definition = definition
        self.filling = filling
        self.commands: list[Command] = []
        self.failures: list[str] = []  # of actions
        self._surroundings = surroundings
        self._sheet: Sheet | None = None
        for placed in definition.outline:
            if isinstance(repeat := placed.control, Repeat) and repeat.name not in filling.typed:
                first_rows = min(max(repeat.min_rows, 1), repeat.max_rows)
                filling.typed[repeat.name] = [_row_id() for _row in range(first_rows)]

    @property
    def sheet(self) -> Sheet:
        if self._sheet is None:
            declared = self.definition.variable  # a draft can change under its preview
            variables = {
                name: raw
                for name, raw in self.filling.variables.items()
                if name in declared and declared[name].writable
            }
            values = Values(controls=self._read(None, None), variables=variables)
            self._sheet = Sheet(self.definition, values, self._surroundings)
        return self._sheet

    def field(self, name: str, row: Row | None = None) -> str:
        return f"{name}@{self.filling.typed[row.repeat][row.number]}" if row else name

    def texts(self, cell: Cell) -> list[str]:
        """What a field shows: the user's own text, where there is any."""
        control = cell.placed.control
        typed = self.filling.typed.get(self.field(control.name, cell.row))
        return (
            control.write(cell.value)
            if isinstance(control, Input) and (cell.read_only or typed is None)
            else typed or []
        )

    def for_chats(self) -> dict[str, Any]:
        """The `values` of a chat message: only what a browser may set, and nothing half typed."""
        sound = _without_errors(self._read(None, None))
        return {"controls": sound, "variables": self.filling.variables, "conversations": self.filling.conversations}

    # Typing

    def type_in(self, typed: Mapping[str, list[str]], left: Iterable[str]) -> None:
        accepted = {field: texts for field, texts in typed.items() if self._is_input(field)}
        self.filling.typed |= accepted
        self.filling.left |= set(filter(self._is_input, left))
        self.filling.begun |= bool(accepted)
        self._sheet = None

    def put(self, controls: Mapping[str, Any]) -> None:
        """Enter whole values, as if they had been typed."""
        for name, raw in controls.items():
            control = self.definition.find(name)
            if isinstance(control, Repeat) and isinstance(raw, list):
                self._put_rows(control, [row for row in raw if isinstance(row, dict)][: control.max_rows])
            else:
                self._put(name, raw)
        self.filling.begun = True
        self._sheet = None

    def _put(self, field: str, raw: object) -> None:
        control = self.definition.find(field.partition("@")[0])
        if isinstance(control, Entry) and self._is_input(field):
            try:
                self.filling.typed[field] = control.write(from_json(raw, control.value_type))
            except ExpressionError as error:
                self.failures.append(f"{label_of(control)}: {error}")

    def _put_rows(self, repeat: Repeat, rows: list[dict[str, Any]]) -> None:
        """A row that is there already keeps its fields, and so whatever is half typed in them."""
        ids = self.filling.typed[repeat.name]
        unclaimed = {row_id: shapes.to_plain(_without_errors(self._read(repeat, row_id))) for row_id in ids}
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
        if not isinstance(repeat, Repeat) or len(self.filling.typed[name]) >= repeat.max_rows:
            return None
        self.filling.typed[name].append(row_id := _row_id())
        self._sheet = None
        return row_id

    def remove_row(self, name: str, row_id: str) -> None:
        if isinstance(self.definition.find(name), Repeat) and row_id in self.filling.typed[name]:
            self.filling.typed[name].remove(row_id)
            self.filling.typed = {
                key: texts for key, texts in self.filling.typed.items() if not key.endswith(f"@{row_id}")
            }
            self._sheet = None

    # Pages

    @property
    def pages(self) -> list[Page]:
        return [
            each for each in self.definition.controls if isinstance(each, Page) and self.sheet.cell(each.name).visible
        ]

    @property
    def page(self) -> Page | None:
        pages = self.pages
        return next((page for page in pages if page.name == self.filling.page), pages[0] if pages else None)

    def turn(self, steps: int) -> None:
        if page := self.page:
            pages = self.pages
            self.filling.page = pages[min(max(pages.index(page) + steps, 0), len(pages) - 1)].name

    def reveal_faults(self, *, whole_form: bool) -> list[Cell]:
        """Show the errors of this page, or of all, and give the cells that have one."""
        here = page.name if (page := self.page) else None
        cells = (cell for cell in self.sheet.cells() if whole_form or cell.placed.page == here)
        faulty = [cell for cell in cells if self.sheet.fault(cell)]
        self.filling.left |= {self.field(cell.placed.control.name, cell.row) for cell in faulty}
        return faulty

    def shown_faults(self) -> list[Cell]:
        """The cells whose errors show."""
        left = (
            cell for cell in self.sheet.cells() if self.field(cell.placed.control.name, cell.row) in self.filling.left
        )
        return [cell for cell in left if self.sheet.fault(cell)]

    # Actions

    def fire(self, event: str | None = None, control: str | None = None) -> None:
        """Run the actions of an event, then those of each value that has changed. Each runs at most once."""
        if control and (not self._exists(control) or (event == "click" and not self.sheet.cell(control).visible)):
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

    def set(self, target: str, value: object) -> None:
        """A control or a variable, as the user could. Raises `ExpressionError`."""
        space, _dot, name = target.partition(".")
        if space == "variables":
            self.filling.variables[name] = shapes.to_plain(from_json(value, self.definition.variable[name].type))
        elif isinstance(control := self.definition.find(name), Input):
            self.filling.typed[name] = control.write(
                control.settle(from_json(value, control.value_type), computed=True)
            )
        self._sheet = None

    def take_outputs(self, chat_name: str, outputs: Mapping[str, object]) -> None:
        chat = self.definition.find(chat_name)
        for name, target in chat.outputs.items() if isinstance(chat, Chat) else ():
            try:
                if name in outputs:
                    self.set(target, outputs[name])
            except ExpressionError as error:
                self.failures.append(_("The output “%(name)s” set nothing. %(cause)s", name=name, cause=error))

    def _changes(self) -> list[tuple[str, str]]:
        changed = []
        for name in dict.fromkeys(action.control for action in self.definition.actions if action.on == "change"):
            if name is None:
                continue
            try:
                mark = shapes.etag(self.sheet.value_of(("controls", name)))
            except ExpressionError:
                continue
            if self.filling.watched.setdefault(name, mark) != mark:
                self.filling.watched[name] = mark
                changed.append(("change", name))
        return changed

    def _run(self, action: Action) -> None:
        if not action.target or not self.sheet.resolve(action, "when"):
            return
        name = action.target_reference[1]
        target = actions.target_of(self.definition, action)
        value = self.sheet.resolve(action, "value") if action.do in ("set", "send") else None
        match action.do, target:
            case "set", _:
                self.set(action.target, value)
            case "send", Chat() if value:
                self.commands.append(Command(do="send", chat=name, text=as_text(value)))
            case "reset", Chat():
                self.commands.append(Command(do="reset", chat=name))
            case "goTo", Page() if self.sheet.cell(name).visible:
                self.filling.page = name
        self._sheet = None

    def _exists(self, name: str) -> bool:
        return name in self.definition.placed and not self.definition.placed[name].repeat

    def _is_input(self, field: str) -> bool:
        name, _at, row_id = field.partition("@")
        placed = self.definition.placed.get(name)
        if not placed or not isinstance(placed.control, Input):
            return False
        return row_id in self.filling.typed[placed.repeat] if placed.repeat else not row_id

    def _read(self, repeat: Repeat | None, row_id: str | None) -> dict[str, Any]:
        """The values of what was typed: in one row of a repeat, or outside them all."""
        given: dict[str, Any] = {}
        for control, _path, _ancestors, within in walk(repeat.controls) if repeat else self.definition.outline:
            typed = self.filling.typed.get(f"{control.name}@{row_id}" if repeat else control.name)
            if within or typed is None:
                continue
            if isinstance(control, Repeat):
                given[control.name] = [self._read(control, each) for each in typed]
            elif isinstance(control, Input):
                given[control.name] = _value_or_error(control, typed)
        return given


def _row_id() -> str:
    return secrets.token_hex(4)


def _value_or_error(control: Input, typed: list[str]) -> Value | ExpressionError:
    try:
        return control.read(typed)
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
