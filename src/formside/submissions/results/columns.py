"""The columns by which a form's submissions are listed, filtered, summarized and exported, over all its versions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from formside.expressions import Scalar, Value, from_json
from formside.forms.controls import Input, Repeat, ValueControl
from formside.forms.controls.base import ResultKind
from formside.forms.controls.choices import Checkbox, Choice, Radio
from formside.forms.controls.grid import Grid
from formside.forms.controls.inputs import Date, Number, Text
from formside.forms.design.definition import Definition, label_of
from formside.submissions.columns import SubmissionColumns
from formside.submissions.history import StoredValues
from formside.submissions.store import Submission

_INPUT_BY_TYPE: dict[Scalar, type[Input]] = {"string": Text, "number": Number, "boolean": Checkbox, "date": Date}


class RowCount(Number, frozen=True, kw_only=True):
    """Stands for a repeat, whose own column has the number of its rows."""


class GridQuestion(Radio, frozen=True, kw_only=True):
    """Stands for one row of a grid, which has a column for each."""

    grid: str
    row: str


@dataclass(eq=False)
class ResultColumn:
    key: str  # in an address. It is the CSV's heading, and `repeat.control` inside a repeat
    label: str
    inputs: dict[int, Input] = field(default_factory=dict)  # by version, newest first
    repeat_label: str | None = None  # of the repeat that it is in
    row_columns: list["ResultColumn"] = field(default_factory=list)  # of a repeat

    @property
    def title(self) -> str:
        return f"{self.repeat_label} › {self.label}" if self.repeat_label else self.label

    @property
    def holds_documents(self) -> bool:
        return any(each.holds_documents for column in (self, *self.row_columns) for each in column.inputs.values())

    @property
    def keeps_labels(self) -> bool:
        return any(isinstance(each, Choice) and each.stored_source for each in self.inputs.values())

    @property
    def newest(self) -> Input:
        return next(iter(self.inputs.values()))

    @property
    def kind(self) -> ResultKind:
        return self.newest.result_kind

    @property
    def is_variable(self) -> bool:
        return self.newest.name.startswith("variables.")

    @property
    def unit(self) -> str | None:
        newest = self.newest
        return " ".join(filter(None, [newest.currency, newest.unit])) if isinstance(newest, Number) else None

    @property
    def comparable_inputs(self) -> dict[int, Input]:
        """The inputs of those versions in which it was of the kind that it is today."""
        kind = self.kind
        return {version: each for version, each in self.inputs.items() if each.result_kind == kind}

    @property
    def options(self) -> dict[str, str]:
        """The newest label of each option that it has ever had."""
        found: dict[str, str] = {}
        for each in self.comparable_inputs.values():
            found |= {value: label for value, label in each.result_options.items() if value not in found}
        return found

    def get_input(self, submission: Submission) -> Input | None:
        """Give the input that shows a submission's value as it was sent, if its version had one."""
        control = self.inputs.get(submission.version)
        return control and control.with_labels(submission.labels.get(control.name, {}))


class ResultColumns:
    def __init__(self, definitions: Mapping[int, Definition]) -> None:
        self.definitions = dict(sorted(definitions.items(), reverse=True))
        self.headings = SubmissionColumns(definitions)
        self.outer = self._group(
            self.headings, {version: list_inputs(each) for version, each in self.definitions.items()}
        )
        for column in self.outer:
            column.row_columns = self._list_row_columns(column)
        self.by_key = {each.key: each for column in self.outer for each in (column, *column.row_columns)}

    @property
    def has_review(self) -> bool:
        return any(each.review for each in self.definitions.values())

    def _list_row_columns(self, column: ResultColumn) -> list[ResultColumn]:
        repeats = {
            version: self.definitions[version].repeats[each.name]
            for version, each in column.inputs.items()
            if isinstance(each, RowCount)
        }
        inputs = {version: as_inputs(repeat.columns) for version, repeat in repeats.items()}
        return self._group(SubmissionColumns(self.definitions, repeats), inputs, repeat=column)

    def _group(
        self, headings: SubmissionColumns, inputs: Mapping[int, list[Input]], repeat: ResultColumn | None = None
    ) -> list[ResultColumn]:
        """Gather the inputs of all versions into columns, and give each a label that tells it from the others."""
        prefix, repeat_label = (f"{repeat.key}.", repeat.label) if repeat else ("", None)
        columns = {each: ResultColumn(prefix + each, each, repeat_label=repeat_label) for each in headings.headings}
        for version, controls in inputs.items():
            for control in controls:
                columns[headings.get_heading(version, control.name)].inputs[version] = control
        choices = {heading: list(self._list_labels(heading, column)) for heading, column in columns.items()}
        uses = Counter(label for labels in choices.values() for label in set(labels))
        for heading, column in columns.items():
            column.label = next((label for label in choices[heading] if uses[label] == 1), heading)
        return list(columns.values())

    def _list_labels(self, heading: str, column: ResultColumn) -> Iterator[str]:
        yield (label := label_of(column.newest))
        if placed := self.definitions[max(column.inputs)].placed.get(column.newest.name):
            titles = [label_of(each) for each in placed.ancestors if getattr(each, "label", None)]
            yield " › ".join([*titles[-1:], label])
        yield f"{label} ({heading})"


def list_inputs(definition: Definition) -> list[Input]:
    """List an input for each value of a submission. One stands in for each variable."""
    variables = (
        _INPUT_BY_TYPE[each.type](name=f"variables.{each.name}", label=each.name) for each in definition.variables
    )
    return [*as_inputs(definition.submitted_controls.values()), *variables]


def flatten(values: StoredValues) -> dict[str, Any]:
    """Key a submission's values by the names that `list_inputs` gives."""
    return values["controls"] | {f"variables.{name}": value for name, value in values["variables"].items()}


def read_value(control: Input, values: Mapping[str, Any]) -> Value:
    stored = values.get(get_stored_name(control))
    if isinstance(control, GridQuestion):
        stored = stored and stored.get(control.row)
    if isinstance(control, RowCount):
        return Decimal(len(stored)) if stored else None
    return from_json(stored, control.value_type)


def get_stored_name(control: Input) -> str:
    return control.grid if isinstance(control, GridQuestion) else control.name


def as_inputs(controls: Iterable[ValueControl]) -> list[Input]:
    """List the inputs that have the columns of these controls. Some stand in for a repeat, or for a grid's rows."""
    found: list[Input] = []
    for control in controls:
        if isinstance(control, Repeat):
            found.append(RowCount(name=control.name, label=control.label, decimals=0))
        elif isinstance(control, Grid):
            found += (_as_question(control, row, label) for row, label in control.row_labels.items())
        else:
            found.append(control)
    return found


def _as_question(grid: Grid, row: str, label: str) -> GridQuestion:
    name, title = f"{grid.name}.{row}", f"{label_of(grid)} › {label}"
    return GridQuestion(name=name, label=title, options=grid.options, grid=grid.name, row=row)
