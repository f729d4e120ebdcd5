"""A submission's values as a person reads them, each with its label."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from formside.expressions import from_json
from formside.forms import locale_input
from formside.forms.controls import AnyControl, Repeat, ValueControl
from formside.forms.design.definition import Definition, label_of, walk
from formside.submissions.store import Submission


class SubmittedValue(NamedTuple):
    name: str
    label: str
    text: str = ""
    document_ids: Sequence[str] = ()
    rows: Sequence[Sequence["SubmittedValue"]] | None = None  # of a repeat
    headings: tuple[str, ...] = ()  # the titles of the page and the sections that it is in
    was_asked: bool | None = True  # None if it may have been hidden, which an older submission does not say
    path: str = ""  # such as controls.lines[0].amount


def list_answers(definition: Definition, submission: Submission) -> list[SubmittedValue]:
    """List a submission's answers in the form's order.

    A control for reviewers is listed only if the submission has it, which a submitter's view does not.
    """
    hidden = None if submission.hidden is None else set(submission.hidden)
    return list(_read_answers(definition.controls, submission.values["controls"], hidden, submission.labels))


def flatten_answers(answers: Iterable[SubmittedValue]) -> Iterator[SubmittedValue]:
    """List answers with the cells of each repeat's rows in its place."""
    for answer in answers:
        yield from [answer] if answer.rows is None else (cell for row in answer.rows for cell in row)


def list_changed_variables(definition: Definition, submission: Submission) -> Iterator[tuple[str, str]]:
    """List the variables that differ from their defaults, each with its value as text."""
    for each in definition.variables:
        value = from_json(submission.values["variables"].get(each.name), each.type)
        if value != from_json(each.default, each.type):
            yield each.name, locale_input.format_value(value)


def _read_answers(
    controls: Sequence[AnyControl],
    values: Mapping[str, Any],
    hidden: Collection[str] | None,
    labels: Mapping[str, Mapping[str, str]],
    path: str = "controls",
) -> Iterator[SubmittedValue]:
    """Read the answers of a submission, or of one row of a repeat."""
    for control, _path, ancestors, repeat in walk(controls):
        is_for_reviewers = any(each.audience == "reviewers" for each in (control, *ancestors))
        if repeat or not isinstance(control, ValueControl) or (is_for_reviewers and control.name not in values):
            continue
        here, stored = f"{path}.{control.name}", values.get(control.name)
        is_certain = stored is not None or all(each.visible is True for each in (control, *ancestors))
        answer = SubmittedValue(
            control.name,
            label_of(control),
            headings=tuple(label_of(each) for each in ancestors if getattr(each, "label", None)),
            was_asked=(is_certain or None) if hidden is None else here not in hidden,
            path=here,
        )
        if isinstance(control, Repeat):
            rows = enumerate(stored or ())
            yield answer._replace(
                rows=[list(_read_answers(control.controls, row, hidden, labels, f"{here}[{at}]")) for at, row in rows]
            )
        else:
            value = from_json(stored, control.value_type)
            text = control.with_labels(labels.get(control.name, {})).display(value)
            yield answer._replace(text=text, document_ids=control.list_document_ids(value))
