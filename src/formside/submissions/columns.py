"""The columns of a form's submissions. A control or a variable keeps its column when it is renamed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from formside.forms.controls import Input, Repeat, ValueControl
from formside.forms.design.definition import Definition

T = TypeVar("T")


class SubmissionColumns:
    """Gives each value of each version a column, which is headed by the newest name that it has had.

    A value shares a column with the one in a later version that has its id, or failing that, its name. Each
    question of a grid has a column of its own, as `GRID.ROW`.
    """

    def __init__(self, definitions: Mapping[int, Definition], repeats: Mapping[int, Repeat] | None = None) -> None:
        """With `repeats`, which is one repeat as each version has it, the columns are those of its rows."""
        self._headings: dict[tuple[int, str], str] = {}
        self._by_id: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        self._used: dict[str, None] = {}  # in order
        if repeats is not None:
            for version in sorted(repeats, reverse=True):
                self._add(version, dict(_list_references(repeats[version].columns)), definitions[version])
            return
        newest_first = sorted(definitions.items(), reverse=True)
        for version, definition in newest_first:
            self._add(version, dict(_list_references(definition.submitted_controls.values())), definition)
        for version, definition in newest_first:
            self._add(version, {f"variables.{name}": f"variables.{name}" for name in definition.variable}, definition)

    @property
    def headings(self) -> list[str]:
        """The controls' and then the variables', in the order of today's form."""
        return list(self._used)

    def get_heading(self, version: int, name: str) -> str:
        return self._headings[version, name]

    def arrange(self, version: int, values: Mapping[str, T]) -> dict[str, T]:
        """Key the values of a submission by their columns' headings, in place of their names in its version."""
        return {self._headings.get((version, name), name): value for name, value in values.items()}

    def _add(self, version: int, references: Mapping[str, str], definition: Definition) -> None:
        """Place one version's values, given as their references by name. No two of them share a column."""
        ids = {name: _identify(definition, reference) for name, reference in references.items()}
        # Where two values claim one column, the one whose id is written out wins.
        names = sorted(ids, key=lambda name: ids[name] == references[name])
        candidates = [(name, self._by_id.get(ids[name])) for name in names]
        candidates += [(name, self._by_name.get(name)) for name in names]
        found: dict[str, str] = {}
        taken = set()
        for name, heading in candidates:
            if heading and name not in found and heading not in taken:
                found[name] = heading
                taken.add(heading)
        for name in ids:
            heading = found.get(name) or (f"{name} (version {version})" if name in self._used else name)
            self._headings[version, name] = self._by_name[name] = heading
            self._used[heading] = None
        self._by_id |= {ids[name]: self._headings[version, name] for name in reversed(names)}


def _list_references(controls: Iterable[ValueControl]) -> Iterator[tuple[str, str]]:
    for control in controls:
        parts = control.parts if isinstance(control, Input) else {}
        for name in [f"{control.name}.{key}" for key in parts] or [control.name]:
            yield name, f"controls.{name}"


def _identify(definition: Definition, reference: str) -> str:
    space, name, *part = reference.split(".", 2)
    return ".".join([definition.value_ids[f"{space}.{name}"], *part])
