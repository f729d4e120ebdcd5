"""Applies a form's rules to one set of values: visibility, calculations, defaults and validation.

The page, a submission and a chat's settings all read an `EvaluatedForm`, so they cannot disagree.

Given an earlier evaluation, only the rules that a change can reach are applied again. Every other control keeps the
very same `ControlState`, by which a page knows that it need not draw that control again.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import cached_property, partial
from itertools import groupby, product, zip_longest
from operator import eq
from typing import Any, NamedTuple

from msgspec import UNSET, UnsetType

from formside import expressions, i18n
from formside.db import now
from formside.expressions import ExpressionError, Reference, Template, Value, as_text, from_json
from formside.forms.controls import Container, EditableInput, Input, Repeat
from formside.forms.controls.grid import pick_part
from formside.forms.design.definition import Definition, PlacedControl
from formside.forms.globals import Global
from formside.forms.marked_text import MarkedText
from formside.forms.option_lists import LoadedOptions
from formside.forms.property_schema import setting_fields
from formside.forms.runtime.changes import PendingControls, index_readers, list_changed_keys
from formside.forms.runtime.control_state import ControlState, RepeatRow
from formside.i18n import _, ngettext
from formside.problems import FieldError
from formside.serialization import JsonStruct


class Values(JsonStruct, frozen=True):
    """The values of a form, as a browser or a client of the API sends them."""

    controls: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    conversations: dict[str, str] = {}
    labels: dict[str, Any] | UnsetType = UNSET  # a submission's; ignored, so that its values can be sent back


class SubmittedControls(NamedTuple):
    """A submitter's stored values. No rule is applied to them again, since it could give another result today."""

    values: Mapping[str, Any]
    hidden: Collection[str]  # the paths of the controls that were not asked


class ExpressionContext(NamedTuple):
    """What expressions can read from outside the form."""

    user: Mapping[str, Value]
    globals: Mapping[str, Global]
    chats: Mapping[str, Mapping[str, Value]]  # each chat's properties, as plain text
    variables: Mapping[str, Any] = {}  # an embed token's, which override the browser's
    submitted: SubmittedControls | None = None  # with these, the form is evaluated for its reviewers
    submission: Mapping[str, Value] = {}  # a sample, for the designer to try a notification with
    options: LoadedOptions = {}  # of the lists and collections that the form names, as far as the user may read them


class EvaluatedForm:
    def __init__(
        self,
        definition: Definition,
        values: Values,
        context: ExpressionContext,
        blank_rows: Set[RepeatRow] = frozenset(),
        earlier: "EvaluatedForm | None" = None,
    ) -> None:
        self.definition = definition = definition.with_options(context.options)
        self.context = context
        self.given = values.controls
        self.blank_rows = blank_rows  # a page shows them, but they are not checked, counted or stored
        self._given_variables = values.variables
        self._refused_variables: list[FieldError] = []
        self._states: dict[tuple[str, RepeatRow | None], ControlState] = {}
        self._lists: dict[str, Value] = {}
        self._variables = self._read_variables(values.variables)
        self._readers = index_readers(definition)
        self._outside = {reference: self._describe_value(reference) for reference in self._readers.of_outside}
        self._circumstances = i18n.get_languages_in_use(), now().date(), context.submitted
        if earlier and self.can_follow(earlier):
            self._apply_changes(earlier)
            return
        for placed in definition.order:
            for row in self.rows(placed.repeat) if placed.repeat else [None]:
                self._apply_rules(placed, row)

    def can_follow(self, earlier: "EvaluatedForm") -> bool:
        """Whether only values differ between the two, and not the form, the language or the day."""
        return self.definition is earlier.definition and self._circumstances == earlier._circumstances

    def list_changed(self, earlier: "EvaluatedForm") -> list[tuple[str, RepeatRow | None]]:
        """List the controls that may look different than in an earlier evaluation, each with its row."""
        return list_changed_keys(earlier._states, self._states)

    def with_controls(self, controls: Mapping[str, Any]) -> "EvaluatedForm":
        """Evaluate the form again, with these values entered too."""
        values = Values({**self.given, **controls}, self._given_variables)
        return EvaluatedForm(self.definition, values, self.context, earlier=self)

    def with_definition(self, definition: Definition) -> "EvaluatedForm":
        """Evaluate the same values under the same form in another language."""
        return EvaluatedForm(definition, Values(self.given, self._given_variables), self.context, self.blank_rows)

    def without_blank_rows(self, earlier: "EvaluatedForm | None" = None) -> "EvaluatedForm":
        """Evaluate the form as its page means it: a row in which all that can be typed into is empty does not count."""
        blank = {row for repeat in self.definition.repeats.values() for row in self._list_blank_rows(repeat)}
        values = Values(self.given, self._given_variables)
        return EvaluatedForm(self.definition, values, self.context, blank, earlier or self) if blank else self

    def is_own(self, name: str) -> bool:
        """Whether a control is for the person that this form is evaluated for: its submitter, or a reviewer."""
        return (name in self.definition.office_controls) == (self.context.submitted is not None)

    def control_state(self, name: str, row: RepeatRow | None = None) -> ControlState:
        return self._states[name, row]

    def find_state(self, name: str, row: RepeatRow | None = None) -> ControlState | None:
        return self._states.get((name, row))

    def visible_states(self) -> Iterator[ControlState]:
        """List the state of each visible control, in reading order."""
        for placed in self.definition.outline:
            if not placed.repeat and (state := self.control_state(placed.control.name)).visible:
                yield state
                if repeat := self.definition.repeats.get(placed.control.name):
                    names = [each.name for each in repeat.descendants]
                    inside = (self.control_state(name, row) for row in self.filled_rows(repeat.name) for name in names)
                    yield from (state for state in inside if state.visible)

    def visible_inputs(self) -> Iterator[tuple[Input, ControlState]]:
        return ((each.placed.control, each) for each in self.visible_states() if isinstance(each.placed.control, Input))

    def visible_document_inputs(self) -> Iterator[tuple[Input, ControlState]]:
        """List the visible controls that hold files, in reading order."""
        placed = self.definition.placed
        for repeat, grouped in groupby(self.definition.document_controls, lambda name: placed[name].repeat):
            for row, name in product(self.filled_rows(repeat) if repeat else [None], grouped):
                if (state := self.control_state(name, row)).visible and isinstance(state.placed.control, Input):
                    yield state.placed.control, state

    def rows(self, repeat: str) -> list[RepeatRow]:
        return [RepeatRow(repeat, number) for number in range(len(self.control_state(repeat).given_rows))]

    def filled_rows(self, repeat: str) -> list[RepeatRow]:
        return [row for row in self.rows(repeat) if row not in self.blank_rows]

    def resolve(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> Any:
        """Compute the value of a setting. Raises `ExpressionError`."""
        setting = setting_fields(type(owner))[attribute]
        if setting.setting.marks and setting.get_value(owner):
            return self.resolve_marked(owner, attribute, row).to_plain()
        if not (tree := setting.parse_expression(owner)):
            return setting.get_value(owner)
        value, gives = self.evaluate(tree, row), setting.setting.gives
        return from_json(value, gives) if gives in ("number", "date") else value  # a global's type can have changed

    def resolve_marked(self, owner: JsonStruct, attribute: str, row: RepeatRow | None = None) -> MarkedText:
        """Compute a text that can hold Markdown. Raises `ExpressionError`."""
        setting = setting_fields(type(owner))[attribute]
        match tree := setting.parse_expression(owner):
            case None:
                parts = [setting.get_value(owner) or ""]
            case Template(operands):
                parts = [as_text(self.evaluate(each, row)) for each in operands]
            case _:
                parts = ["", as_text(self.evaluate(tree, row))]
        return MarkedText.join(parts, setting.setting.marks or "links")

    def evaluate(self, tree: expressions.Node, row: RepeatRow | None = None) -> Value:
        return expressions.evaluate(tree, partial(self.value_of, row=row))

    def value_of(self, reference: Reference, row: RepeatRow | None = None) -> Value:
        match reference:
            case ("controls", name):
                placed = self.definition.placed[name]
                if name in self.definition.repeats or (placed.repeat and (not row or row.repeat != placed.repeat)):
                    return self._collect_rows(placed)
                state = self._states[name, row if placed.repeat else None]
                if state.failed:
                    raise ExpressionError(state.failed)
                return state.value
            case ("controls", name, key) if name in self.definition.value_controls:
                return pick_part(self.value_of(("controls", name), row), key)
            case ("controls", chat, name):
                return self.context.chats.get(chat, {}).get(name) or None
            case ("variables", name):
                return self._variables[name]
            case ("globals", key) if key in self.context.globals:
                return self.context.globals[key].current
            case ("submission", name) if name in self.context.submission:
                return self.context.submission[name]
            case ("user", name):
                return self.context.user[name] or None
        raise ExpressionError(_("There is no “%(name)s”.", name=expressions.format_reference(reference)))

    def find_malformed(self) -> list[FieldError]:
        """Find what should never have been sent: wrong types, unknown names, and variables that are not writable."""
        return [
            *self._refused,
            *(FieldError(state.path, state.malformed) for state in self.visible_states() if state.malformed),
        ]

    def validate(self) -> list[FieldError]:
        """Find all that stands in the way of a submission."""
        return [
            *self._refused,
            *(
                FieldError(state.path, error)
                for state in self.visible_states()
                if self.is_own(state.placed.control.name) and (error := self.validate_control(state))
            ),
        ]

    def validate_control(self, state: ControlState, *, may_be_partial: bool = False) -> str | None:
        """Say what is wrong with a control. With `may_be_partial`, a required grid need not have all its answers."""
        control = state.placed.control
        if state.row in self.blank_rows:
            return None
        if state.malformed:
            return state.malformed
        if state.failed:
            return _("This cannot be worked out. %(cause)s", cause=state.failed)
        if (repeat := self.definition.repeats.get(control.name)) and len(state.given_rows) < repeat.min_rows:
            return _("Add rows: there must be at least %(least)d.", least=repeat.min_rows)
        if repeat and len(self.filled_rows(repeat.name)) < repeat.min_rows:
            return ngettext("Fill in at least %(num)s row.", "Fill in at least %(num)s rows.", repeat.min_rows)
        return self._validate_input(state, control, may_be_partial) if isinstance(control, Input) else None

    def _validate_input(self, state: ControlState, control: Input, may_be_partial: bool) -> str | None:
        resolve = partial(self.resolve, control, row=state.row)
        try:
            if not state.has_value:
                if resolve("required"):
                    return _("This is required.")
                if state.value is None:
                    return None
            if own := control.validate_value(state.value, resolve):
                return own
            if not may_be_partial and (missing := control.describe_missing(state.value)) and resolve("required"):
                return missing
            if control.validation and not resolve("validation"):
                return as_text(resolve("validation_message")) or _("This is not valid.")
        except ExpressionError as error:
            return _("This cannot be worked out. %(cause)s", cause=error)
        return None

    def values(self) -> dict[str, dict[str, Value]]:
        """Give the values of one's own controls and of the variables, as a submission stores them."""
        controls = {
            name: self._collect_rows(self.definition.placed[name])
            if name in self.definition.repeats
            else self.control_state(name).value
            for name in filter(self.is_own, self.definition.submitted_controls)
        }
        return {"controls": controls, "variables": self._variables}

    def list_labels_to_keep(self) -> dict[str, dict[str, str]]:
        """List the labels that a submission stores beside one's own values, by control and then by value."""
        kept: dict[str, dict[str, str]] = {}
        for control, state in self.visible_inputs():
            if self.is_own(control.name) and (labels := control.list_labels_to_keep(state.value)):
                kept.setdefault(control.name, {}).update(labels)
        return kept

    def list_documents(self) -> list[tuple[str, str]]:
        """List the id of each document that the values hold, after its control's path."""
        return [
            (state.path, each)
            for control, state in self.visible_document_inputs()
            for each in control.list_document_ids(state.value)
        ]

    def validate_documents(self, types: Mapping[str, str]) -> Iterator[FieldError]:
        """Find the documents that their controls do not take. `types` has the media type of each id that is known."""
        for control, state in self.visible_document_inputs():
            for each in control.list_document_ids(state.value):
                if each in types and (message := control.validate_document(types[each])):
                    yield FieldError(state.path, message)

    def find_holder(self, document_id: str) -> str | None:
        """Find the control that holds a document or, if that is in a repeat, the repeat."""
        holders = (
            state
            for control, state in self.visible_document_inputs()
            if document_id in control.list_document_ids(state.value)
        )
        return next((state.placed.repeat or state.placed.control.name for state in holders), None)

    def personal_values(self) -> list[str]:
        """List the values that are marked as personal data."""
        personal = [(control, state.value) for control, state in self.visible_inputs() if control.personal]
        marked: list[Value] = [value for _control, value in personal]
        marked += [text for control, value in personal if value for text in control.list_other_spellings(value)]
        marked += [self._variables[variable.name] for variable in self.definition.variables if variable.personal]
        return [as_text(value) for value in marked if not isinstance(value, bool | None)]

    def _apply_changes(self, earlier: "EvaluatedForm") -> None:
        """Take over an earlier evaluation, and apply the rules again wherever a changed value leads."""
        definition, pending = self.definition, PendingControls(self.definition)
        self._states = dict(earlier._states)
        pending.add(
            name for name in list_changed_keys(earlier.given, self.given) if name in definition.submitted_controls
        )
        for reference in list_changed_keys(earlier._outside, self._outside, eq):
            pending.add(self._readers.of_outside[reference])
        for repeat, number in self.blank_rows ^ earlier.blank_rows:
            pending.add((each.name for each in definition.repeats[repeat].descendants), number)
            pending.add([repeat, *self._readers.of_control.get(repeat, ())])
        for placed, numbers in pending:
            rows: Iterable[RepeatRow | None] = [None]
            if placed.repeat:
                count = len(self.control_state(placed.repeat).given_rows)
                rows = [RepeatRow(placed.repeat, n) for n in range(count) if n in numbers or None in numbers]
            for row in rows:
                before = self.find_state(placed.control.name, row)
                self._apply_rules(placed, row)
                self._pass_change_on(before, self.control_state(placed.control.name, row), pending)

    def _pass_change_on(self, before: ControlState | None, after: ControlState, pending: PendingControls) -> None:
        control, row, readers = after.placed.control, after.row, self._readers.of_control
        if before and isinstance(control, Repeat):
            names = [each.name for each in control.descendants]
            for number, (old, new) in enumerate(zip_longest(before.given_rows, after.given_rows)):
                if new is None:
                    for name in names:
                        del self._states[name, RepeatRow(control.name, number)]
                elif old is not new:
                    pending.add(names if old is None else set(names).intersection(list_changed_keys(old, new)), number)
        if before and before.reads_as(after):
            return
        pending.add(readers.get(control.name, ()), row.number if row else None)
        if row:
            pending.add(readers.get(row.repeat, ()))
        if isinstance(control, Container) and not (before and before.visible == after.visible):
            pending.add((each.name for each in control.controls), row.number if row else None)

    def _describe_value(self, reference: Reference) -> str:
        try:
            return repr(self.value_of(reference))
        except (ExpressionError, KeyError) as error:
            return repr(error)

    def _apply_rules(self, placed: PlacedControl, row: RepeatRow | None) -> None:
        control = placed.control
        state = self._states[control.name, row] = ControlState(placed, row)
        if not self.is_own(control.name):
            if not self.context.submitted:
                return
            if control.name in self.definition.value_controls:
                self._restore_value(state, self.context.submitted)
                return
        if (
            placed.parent
            and not self.control_state(placed.parent, None if placed.parent == placed.repeat else row).visible
        ):
            return
        given = self.control_state(row.repeat).given_rows[row.number] if row else self.given
        try:
            state.visible = True  # so that a rule which fails shows its error
            state.visible = bool(self.resolve(control, "visible", row))
            if state.visible and isinstance(control, Input):
                self._read_value(state, control, given)
            elif state.visible and (repeat := self.definition.repeats.get(control.name)):
                self._read_rows(state, repeat, given.get(repeat.name))
        except ExpressionError as error:
            state.failed = str(error)

    def _restore_value(self, state: ControlState, submitted: SubmittedControls) -> None:
        control, row = state.placed.control, state.row
        stored = (submitted.values[row.repeat][row.number] if row else submitted.values).get(control.name)
        state.visible, state.read_only = stored is not None or state.path not in submitted.hidden, True
        if isinstance(control, Input):
            state.value = from_json(stored, control.value_type)
        else:
            state.given_rows = stored or []

    def _read_value(self, state: ControlState, control: Input, given: Mapping[str, Any]) -> None:
        state.read_only = control.is_calculated or bool(self.resolve(control, "read_only", state.row))
        if state.read_only or control.name not in given:
            source = "value" if control.is_calculated else "default"
            computed = self.resolve(control, source, state.row) if isinstance(control, EditableInput) else None
            state.value = control.normalize(from_json(computed, control.value_type), computed=True)
        elif isinstance(raw := given[control.name], ExpressionError):  # text in the page that stands for no value
            state.malformed = str(raw)
        else:
            try:
                state.value = control.normalize(from_json(raw, control.value_type), computed=False)
            except ExpressionError as error:
                state.malformed = str(error)

    def _read_rows(self, state: ControlState, repeat: Repeat, rows: object) -> None:
        if isinstance(rows, list) and len(rows) > repeat.max_rows:
            state.malformed = repeat.describe_row_limit()
        elif isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            state.given_rows = rows
        elif rows is not None:
            state.malformed = _("Expected a list of rows, each an object.")

    def _list_blank_rows(self, repeat: Repeat) -> Iterator[RepeatRow]:
        names = [each.name for each in repeat.columns]
        for row in self.rows(repeat.name):
            editable = [state for name in names if (state := self._states[name, row]).is_editable]
            if editable and not any(each.malformed or each.has_value for each in editable):
                yield row

    def _collect_rows(self, placed: PlacedControl) -> Value:
        """Give a repeat's rows, or one control's values in all the rows."""
        control = placed.control
        if control.name not in self._lists:
            rows = self.filled_rows(placed.repeat or control.name)
            if repeat := self.definition.repeats.get(control.name):
                names = [each.name for each in repeat.columns]
                items: list[Value] = [{name: self.control_state(name, row).value for name in names} for row in rows]
            else:
                items = [self.control_state(control.name, row).value for row in rows]
            self._lists[control.name] = items or None
        return self._lists[control.name]

    def _read_variables(self, given: Mapping[str, Any]) -> dict[str, Value]:
        declared = self.definition.variable
        values = {name: from_json(variable.default, variable.type) for name, variable in declared.items()}
        from_token = {name: raw for name, raw in self.context.variables.items() if name in declared}
        for name, raw in {**given, **from_token}.items():
            try:
                if name not in from_token and (name not in declared or not declared[name].writable):
                    raise ExpressionError(_("The form has no writable variable of this name."))
                values[name] = from_json(raw, declared[name].type)
            except ExpressionError as error:
                self._refused_variables.append(FieldError(f"variables.{name}", str(error)))
        return values

    @cached_property
    def _refused(self) -> list[FieldError]:
        refused = [*self._refused_variables, *self._find_unknown_names(self.given, None, "controls")]
        for repeat in filter(self.is_own, self.definition.repeats):
            for number, row in enumerate(self.control_state(repeat).given_rows):
                refused += self._find_unknown_names(row, repeat, f"controls.{repeat}[{number}]")
        return refused

    def _find_unknown_names(self, given: Mapping[str, Any], repeat: str | None, path: str) -> Iterator[FieldError]:
        for name in given:
            is_here = name in self.definition.value_controls and self.definition.placed[name].repeat == repeat
            if not is_here or (self.context.submitted and not self.is_own(name)):
                yield FieldError(f"{path}.{name}", _("The form has no input of this name here."))
