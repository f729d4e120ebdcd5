"""Turns an evaluated form into what a submission stores, and a stored one back into a form for its reviewers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from formside import serialization
from formside.forms.design.definition import Definition
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, SubmittedControls, Values
from formside.forms.runtime.form_states import AcceptedProposal
from formside.serialization import JsonStruct
from formside.submissions.history import StoredValues
from formside.submissions.provenance import ProposedValue, ValueProvenance, list_proposed_values, trace_provenance


class SubmissionContent(NamedTuple):
    """All that is stored of a submitter's values."""

    values: StoredValues
    provenance: tuple[ValueProvenance, ...]
    search_texts: list[str]
    document_ids: set[str]
    hidden: tuple[str, ...]
    size: int  # of the values as JSON, in bytes
    proposed: Mapping[str, list[ProposedValue]] = {}  # by the file in which the Copilot read them


class OfficeContent(JsonStruct, frozen=True):
    """The values of the reviewers' controls, as in a paper form's box "for office use".

    They are stored apart from the submitter's, so that no reply has them by accident.
    """

    entered: dict[str, Any] = {}  # by reviewers; the rest follow their defaults and calculations
    values: dict[str, Any] = {}
    hidden: tuple[str, ...] = ()
    labels: dict[str, dict[str, str]] = {}  # of all the options that its revisions have had

    @property
    def size(self) -> int:
        return len(serialization.encode(self.values).encode()) if self.values else 0


def build_content(evaluated: EvaluatedForm, accepted: Iterable[AcceptedProposal]) -> SubmissionContent:
    values, accepted = serialization.to_plain(evaluated.values()), list(accepted)
    if labels := evaluated.list_labels_to_keep():
        values["labels"] = labels
    return SubmissionContent(
        values=values,
        provenance=trace_provenance(evaluated, accepted),
        search_texts=[
            text for control, state in evaluated.visible_inputs() for text in control.list_search_texts(state.value)
        ],
        document_ids={document_id for _path, document_id in evaluated.list_documents()},
        hidden=tuple(_list_hidden(evaluated)),
        size=len(serialization.encode(values).encode()),
        proposed=list_proposed_values(evaluated, accepted),
    )


def build_office_content(for_reviewers: EvaluatedForm, earlier: OfficeContent | None = None) -> OfficeContent:
    values = serialization.to_plain(for_reviewers.values())["controls"]
    old, new = earlier.labels if earlier else {}, for_reviewers.list_labels_to_keep()
    labels = {name: old.get(name, {}) | new.get(name, {}) for name in old | new}
    return OfficeContent(for_reviewers.given, values, tuple(_list_hidden(for_reviewers)), labels)


def evaluate_for_reviewers(
    definition: Definition,
    context: ExpressionContext,
    values: StoredValues,
    hidden: Iterable[str] | None,
    entered: Mapping[str, Any],
) -> EvaluatedForm:
    """Evaluate the reviewers' controls beside a submitter's values, which stay exactly as they were stored."""
    submitted = SubmittedControls(values["controls"], frozenset(hidden or ()))
    context = context._replace(variables=values["variables"], submitted=submitted)
    return EvaluatedForm(definition, Values(dict(entered)), context)


def _list_hidden(evaluated: EvaluatedForm) -> Iterator[str]:
    for name in filter(evaluated.is_own, evaluated.definition.value_controls):
        repeat = evaluated.definition.placed[name].repeat
        states = (evaluated.control_state(name, row) for row in (evaluated.rows(repeat) if repeat else [None]))
        yield from (state.path for state in states if not state.visible)
