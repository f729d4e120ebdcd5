"""The submitter's correction of a submission that was sent back. It is made on that submission's own version."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.users import User
from formside.db import now
from formside.documents import store as documents
from formside.expressions import from_json
from formside.forms import versions
from formside.forms.controls import Input, Repeat
from formside.forms.design.definition import Definition
from formside.forms.runtime import form_states
from formside.forms.runtime.form_states import FormState
from formside.forms.store import Form
from formside.forms.versions import FormAtVersion
from formside.i18n import _, current_locale
from formside.problems import Conflict, Forbidden
from formside.submissions import history, review
from formside.submissions import store as submissions
from formside.submissions.content import SubmissionContent, build_office_content, evaluate_for_reviewers
from formside.submissions.history import ReplacedValues, Revision
from formside.submissions.results import blocks
from formside.submissions.review import ReviewStatus
from formside.submissions.store import StoredSubmission, Submission
from formside.workflows import evidence, submission_events, submit
from formside.workflows.submit import PreparedSubmission


def open_returned(
    connection: Connection, user: User, key: str, submission_id: str, seen_revision: int | None = None
) -> tuple[FormAtVersion, StoredSubmission]:
    """Load a submission that this user may correct now, with the form at its version."""
    form = versions.open_for_user(connection, user, key).form
    stored = submissions.get(connection, form, submission_id)
    _require_correctable(user, stored, seen_revision)
    version = stored.submission.version
    return FormAtVersion(form, version, versions.get_definition(connection, form, version).without_checks), stored


def build_form_state(definition: Definition, submission: Submission) -> FormState:
    """Fill in a form with a submission's values, as if they had been typed. What was not asked keeps its default."""
    values, variables = submission.values["controls"], submission.values["variables"]
    hidden, typed = set(submission.hidden or ()), dict[str, list[str]]()

    def enter(controls: Iterable[Input | Repeat], given: Mapping[str, Any], path: str, suffix: str = "") -> None:
        for control in controls:
            if isinstance(control, Input) and not control.is_calculated and f"{path}.{control.name}" not in hidden:
                value = from_json(given.get(control.name), control.value_type)
                as_sent = control.with_labels(submission.labels.get(control.name, {}))
                typed[control.name + suffix] = as_sent.format_input(value)

    enter(definition.for_submitters.submitted_controls.values(), values, "controls")
    for name, repeat in definition.repeats.items():
        if name in values and f"controls.{name}" not in hidden:
            rows = values[name] or ()
            typed[name] = [f"row{at}" for at in range(len(rows))]
            for at, row in enumerate(rows):
                enter(repeat.columns, row, f"controls.{name}[{at}]", f"@row{at}")
    return FormState(
        version=submission.version,
        locale=str(current_locale.get()),
        typed=dict(typed),
        variables={each.name: variables.get(each.name) for each in definition.variables if each.writable},
        begun=True,
        corrects=submission.id,
        sent_documents=documents.find_ids(values),
    )


def lock_returned(connection: Connection, user: User, form: Form, seen: Submission) -> None:
    """Hold a submission until the transaction ends, and raise unless it still waits for this correction."""
    _require_correctable(user, submissions.get(connection, form, seen.id, lock=True), seen.revision)


def prepare_correction(prepared: PreparedSubmission, earlier: StoredSubmission) -> PreparedSubmission:
    """Turn prepared values into a correction, which keeps what reviewers entered and where the values came from.

    Its review begins again, since earlier approvals were of other values. If no step is needed any more, it goes to the
    one that sent it back, so that no correction escapes a review.
    """
    content = _carry_provenance(prepared.content, earlier.submission)
    for_reviewers = evaluate_for_reviewers(
        prepared.opened.definition, prepared.context, content.values, content.hidden, earlier.office.entered
    )
    status = review.find_next_status(for_reviewers, otherwise=ReviewStatus("inReview", earlier.submission.step))
    return prepared._replace(content=content, office=build_office_content(for_reviewers, earlier.office), status=status)


def correct(connection: Connection, user: User, prepared: PreparedSubmission, earlier: StoredSubmission) -> Submission:
    """Store a correction as a new revision. Raises `Outdated` if the values must be prepared anew."""
    form, before = prepared.opened.form, earlier.submission
    users.lock(connection, user)
    submit.recheck_and_charge(connection, user, prepared)
    lock_returned(connection, user, form, before)

    revision = Revision(before.revision + 1, "corrected", now())
    replaced = ReplacedValues(before.values, before.hidden or (), earlier.office.values)
    history.add(connection, form.id, before.id, revision, replaced)
    submissions.replace_content(connection, form, before, prepared.content)
    after = submissions.revise(connection, form, before.id, revision, *prepared.status, prepared.office)
    form_states.discard_corrections(connection, form, [before.id])
    submit.link_conversations(connection, user, prepared, before.id)
    evidence.restart_search(connection, form, after.submission, prepared.content, corrected=before)
    blocks.enqueue_if_due(connection, form)
    submission_events.announce_revision(connection, form, after)
    return after.for_submitter


def _require_correctable(user: User, stored: StoredSubmission, seen_revision: int | None) -> None:
    if not stored.is_from(user):
        raise Forbidden(_("Only the person who sent a submission can correct it."), code="not_the_submitter")
    if stored.submission.state != "returned":
        raise Conflict(_("This submission is not waiting for a correction."), code="not_returned")
    if seen_revision not in (None, stored.submission.revision):
        detail = _("This submission has changed since you opened it. Your correction was not saved.")
        raise Conflict(detail, code="stale_revision")


def _carry_provenance(content: SubmissionContent, earlier: Submission) -> SubmissionContent:
    proposed_again = {each.control for each in content.provenance}
    old, new = earlier.values["controls"], content.values["controls"]
    carried = (
        each if old[each.control] == new[each.control] else structs.replace(each, row=None, changed=True)
        for each in earlier.copilot
        if each.control not in proposed_again and new[each.control] is not None
    )
    return content._replace(provenance=(*carried, *content.provenance))
