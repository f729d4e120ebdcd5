"""A form's rules applied to one set of values, as a spreadsheet would.

This is the only judge. The page, a submission and a chat's settings all read a `Sheet`, so they cannot disagree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from formside import expressions
from formside.expressions import ExpressionError, Reference, Value, as_text, from_json
from formside.forms.controls import Entry, Input, Repeat, Upload
from formside.forms.definition import Definition, Placed, walk
from formside.forms.globals import Global
from formside.forms.settings import fields_of
from formside.i18n import _
from formside.problems import Fault
from formside.shapes import Shape


class Values(Shape, frozen=True):
    """What a browser sends."""

    controls: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    conversations: dict[str, str] = {}


class Surroundings(NamedTuple):
    """What expressions can read from outside the form."""

    user: Mapping[str, Value]
    globals: Mapping[str, Global]
    chats: Mapping[str, Mapping[str, Value]]  # each chat's properties, as plain text
    variables: Mapping[str, Any] = {}  # an embed token's, which override the browser's


class Row(NamedTuple):
    repeat: str
    number: int  # from 0


@dataclass(slots=True)
class Cell:
    """One control, in one row if it is in a repeat."""

    placed: Placed
    row: Row | None
    visible: bool = False
    read_only: bool = False
    value: Value = None
    malformed: str | None = None  # what was given is not of the control's type
    failed: str | None = None  # one of its expressions could not be computed
    given_rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def path(self) -> str:
        name = self.placed.control.name
        return f"controls.{self.row.repeat}[{self.row.number}].{name}" if self.row else f"controls.{name}"


class Sheet:
    def __init__(self, definition: Definition, values: Values, surroundings: Surroundings) -> None:
        self.definition = definition
        self._surroundings = surroundings
        self._given = values.controls
        self._given_variables = values.variables
        self._refused: list[Fault] = []
        self._cells: dict[tuple[str, Row | None], Cell] = {}
        self._lists: dict[str, Value] = {}
        self._variables = self._read_variables(values.variables)
        self._refuse_strangers(values.controls, None, "controls")
        for placed in definition.order:
            for row in self.rows(placed.repeat) if placed.repeat else [None]:
                self._compute(placed, row)

    def with_controls(self, controls: Mapping[str, Any]) -> "Sheet":
        """As it would be if these were entered too."""
        return Sheet(self.definition, Values({**self._given, **controls}, self._given_variables), self._surroundings)

    def cell(self, name: str, row: Row | None = None) -> Cell:
        return self._cells[name, row]

    def cells(self) -> Iterator[Cell]:
        """The visible cells, in reading order."""
        for placed in self.definition.outline:
            if not placed.repeat and (cell := self.cell(placed.control.name)).visible:
                yield cell
                if isinstance(placed.control, Repeat):
                    names = [each.control.name for each in walk(placed.control.controls)]
                    inside = (self.cell(name, row) for row in self.rows(placed.control.name) for name in names)
                    yield from (cell for cell in inside if cell.visible)

    def rows(self, repeat: str) -> list[Row]:
        return [Row(repeat, number) for number in range(len(self.cell(repeat).given_rows))]

    def resolve(self, owner: Shape, attribute: str, row: Row | None = None) -> Any:
        """The value of a setting. Raises `ExpressionError`."""
        setting = fields_of(type(owner))[attribute]
        if not (tree := setting.tree(owner)):
            return setting.of(owner)
        value, gives = self.evaluate(tree, row), setting.setting.gives
        return from_json(value, gives) if gives in ("number", "date") else value  # a global's type can have changed

    def evaluate(self, tree: expressions.Node, row: Row | None = None) -> Value:
        return expressions.evaluate(tree, partial(self.value_of, row=row))

    def value_of(self, reference: Reference, row: Row | None = None) -> Value:
        match reference:
            case ("controls", name):
                placed = self.definition.placed[name]
                if isinstance(placed.control, Repeat) or (placed.repeat and (not row or row.repeat != placed.repeat)):
                    return self._list(placed)
                cell = self._cells[name, row if placed.repeat else None]
                if cell.failed:
                    raise ExpressionError(cell.failed)
                return cell.value
            case ("controls", chat, name):
                return self._surroundings.chats.get(chat, {}).get(name) or None
            case ("variables", name):
                return self._variables[name]
            case ("globals", key) if key in self._surroundings.globals:
                return self._surroundings.globals[key].current
            case ("user", name):
                return self._surroundings.user[name] or None
        raise ExpressionError(_("There is no “%(name)s”.", name=expressions.spell(reference)))

    def malformed(self) -> list[Fault]:
        """What should never have been sent: wrong types, unknown names, and variables that are not writable."""
        return [*self._refused, *(Fault(cell.path, cell.malformed) for cell in self.cells() if cell.malformed)]

    def faults(self) -> list[Fault]:
        """All that stands in the way of a submission."""
        return [*self._refused, *(Fault(cell.path, fault) for cell in self.cells() if (fault := self.fault(cell)))]

    def fault(self, cell: Cell) -> str | None:
        control = cell.placed.control
        if cell.malformed:
            return cell.malformed
        if cell.failed:
            return _("This cannot be worked out. %(cause)s", cause=cell.failed)
        if isinstance(control, Repeat) and len(cell.given_rows) < control.min_rows:
            return _("Add rows: there must be at least %(least)d.", least=control.min_rows)
        return self._input_fault(cell, control) if isinstance(control, Input) else None

    def _input_fault(self, cell: Cell, control: Input) -> str | None:
        resolve = partial(self.resolve, control, row=cell.row)
        try:
            if cell.value is None or cell.value is False:
                if resolve("required"):
                    return _("This is required.")
                if cell.value is None:
                    return None
            if own := control.fault(cell.value, resolve):
                return own
            if control.validation and not resolve("validation"):
                return as_text(resolve("validation_message")) or _("This is not valid.")
        except ExpressionError as error:
            return _("This cannot be worked out. %(cause)s", cause=error)
        return None

    def values(self) -> dict[str, dict[str, Value]]:
        """What a submission stores."""
        controls = {
            name: self._list(placed) if isinstance(placed.control, Repeat) else self.cell(name).value
            for name, placed in self.definition.placed.items()
            if isinstance(placed.control, Input | Repeat) and not placed.repeat
        }
        return {"controls": controls, "variables": self._variables}

    def uploads(self) -> dict[str, str]:
        """The document id at each path."""
        filled = (cell for cell in self.cells() if isinstance(cell.placed.control, Upload) and cell.value)
        return {cell.path: as_text(cell.value) for cell in filled}

    def personal(self) -> list[str]:
        """The values that are marked as personal data."""
        marked = [cell.value for cell in self.cells() if getattr(cell.placed.control, "personal", False)]
        marked += [self._variables[variable.name] for variable in self.definition.variables if variable.personal]
        return [as_text(value) for value in marked if not isinstance(value, bool | None)]

    def _compute(self, placed: Placed, row: Row | None) -> None:
        control = placed.control
        cell = self._cells[control.name, row] = Cell(placed, row)
        if placed.parent and not self.cell(placed.parent, None if placed.parent == placed.repeat else row).visible:
            return
        given = self.cell(row.repeat).given_rows[row.number] if row else self._given
        try:
            cell.visible = True  # so that a rule which fails shows its error
            cell.visible = bool(self.resolve(control, "visible", row))
            if cell.visible and isinstance(control, Repeat):
                self._read_rows(cell, control, given.get(control.name))
            elif cell.visible and isinstance(control, Input):
                self._read_value(cell, control, given)
        except ExpressionError as error:
            cell.failed = str(error)

    def _read_value(self, cell: Cell, control: Input, given: Mapping[str, Any]) -> None:
        cell.read_only = control.is_calculated or bool(self.resolve(control, "read_only", cell.row))
        if cell.read_only or control.name not in given:
            source = "value" if control.is_calculated else "default"
            computed = self.resolve(control, source, cell.row) if isinstance(control, Entry) else None
            cell.value = control.settle(from_json(computed, control.value_type), computed=True)
        elif isinstance(raw := given[control.name], ExpressionError):  # text in the page that stands for no value
            cell.malformed = str(raw)
        else:
            try:
                cell.value = control.settle(from_json(raw, control.value_type), computed=False)
            except ExpressionError as error:
                cell.malformed = str(error)

    def _read_rows(self, cell: Cell, repeat: Repeat, rows: object) -> None:
        if isinstance(rows, list) and len(rows) > repeat.max_rows:
            cell.malformed = _("There can be up to %(limit)d rows.", limit=repeat.max_rows)
        elif isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            cell.given_rows = rows
            for number, row in enumerate(rows):
                self._refuse_strangers(row, repeat.name, f"{cell.path}[{number}]")
        elif rows is not None:
            cell.malformed = _("Expected a list of rows, each an object.")

    def _list(self, placed: Placed) -> Value:
        """A repeat's rows, or one control's values in all the rows."""
        control = placed.control
        if control.name not in self._lists:
            if isinstance(control, Repeat):
                names = [each.control.name for each in walk(control.controls) if isinstance(each.control, Input)]
                items: list[Value] = [
                    {name: self.cell(name, row).value for name in names} for row in self.rows(control.name)
                ]
            else:
                items = [self.cell(control.name, row).value for row in self.rows(placed.repeat or "")]
            self._lists[control.name] = items or None
        return self._lists[control.name]

    def _read_variables(self, given: Mapping[str, Any]) -> dict[str, Value]:
        declared = self.definition.variable
        values = {name: from_json(variable.default, variable.type) for name, variable in declared.items()}
        vouched = {name: raw for name, raw in self._surroundings.variables.items() if name in declared}
        for name, raw in {**given, **vouched}.items():
            try:
                if name not in vouched and (name not in declared or not declared[name].writable):
                    raise ExpressionError(_("The form has no writable variable of this name."))
                values[name] = from_json(raw, declared[name].type)
            except ExpressionError as error:
                self._refused.append(Fault(f"variables.{name}", str(error)))
        return values

    def _refuse_strangers(self, given: Mapping[str, Any], repeat: str | None, path: str) -> None:
        for name in given:
            placed = self.definition.placed.get(name)
            if not (placed and isinstance(placed.control, Input | Repeat) and placed.repeat == repeat):
                self._refused.append(Fault(f"{path}.{name}", _("The form has no input of this name here.")))
