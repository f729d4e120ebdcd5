"""A reviewer's decision on a submission, from its page or through the API.

`prepare_decision` applies the rules, in a read transaction. `decide` then only writes.
"""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta
from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.users import User
from formside.audit import decision_log, masking
from formside.db import Database, now
from formside.forms import reviewers
from formside.forms import store as forms
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict, FieldError, Forbidden, raise_if_errors
from formside.serialization import JsonStruct
from formside.submissions import history, review
from formside.submissions import store as submissions
from formside.submissions.content import OfficeContent, build_office_content
from formside.submissions.history import ReplacedValues, Revision, RevisionEvent
from formside.submissions.results import blocks
from formside.submissions.review import ReviewStatus
from formside.submissions.store import StoredSubmission, Submission
from formside.workflows import submission_events

MAX_COMMENT = 5000

_EVENTS = {"approve": ("approved", "advanced"), "reject": ("rejected",), "return": ("returned",)}


class ReviewDecision(JsonStruct, frozen=True):
    decision: Literal["approve", "reject", "return"]
    comment: Annotated[str, Meta(max_length=MAX_COMMENT)] | None = None
    revision: int | None = None  # that the reviewer saw
    controls: dict[str, Any] = {}  # new values for the controls that are for reviewers


class PreparedDecision(NamedTuple):
    form: Form
    before: StoredSubmission
    office: OfficeContent
    status: ReviewStatus
    comment: str | None
    masked_comment: str | None


async def make_decision(db: Database, user: User, key: str, submission_id: str, wanted: ReviewDecision) -> Submission:
    return await db.write(decide, user, await db.compute(prepare_decision, user, key, submission_id, wanted))


def prepare_decision(
    connection: Connection, user: User, key: str, submission_id: str, wanted: ReviewDecision
) -> PreparedDecision:
    form = forms.get(connection, user.workspace, key)
    stored = submissions.get(connection, form, submission_id)
    require_decidable(connection, user, form, stored, wanted.revision)
    if wanted.decision == "approve" and wanted.revision is None:
        _refuse_possible_repeat(connection, user, form, stored.submission)
    evaluated = review.evaluate(connection, user, form, stored, wanted.controls)
    raise_if_errors(validate_office_controls(evaluated, is_approval=wanted.decision == "approve"))

    step = stored.submission.step
    match wanted.decision:
        case "approve":
            status = review.find_next_status(evaluated, after=step, otherwise=ReviewStatus("approved"))
        case "reject":
            status = ReviewStatus("rejected")
        case "return":
            status = ReviewStatus("returned", step)
    comment = (wanted.comment or "").strip() or None
    known = dict.fromkeys(evaluated.personal_values(), "PERSONAL") | {stored.submission.submitter or "": "NAME"}
    masked = comment and masking.mask(comment, known)
    return PreparedDecision(form, stored, build_office_content(evaluated, stored.office), status, comment, masked)


def decide(connection: Connection, user: User, prepared: PreparedDecision) -> Submission:
    """Store a decision as a new revision, with its audit entry."""
    form, before, office, status = prepared.form, prepared.before.submission, prepared.office, prepared.status
    users.lock(connection, user)
    current = submissions.get(connection, form, before.id, lock=True)
    require_decidable(connection, user, form, current, before.revision)

    event: RevisionEvent = "advanced" if status.state in ("inReview", "received") else status.state
    revision = Revision(before.revision + 1, event, now(), before.step, user.name, prepared.comment)
    sequence = decision_log.record_decision(
        connection,
        user,
        event,
        prepared.masked_comment,
        decision_log.DecidedSubmission(
            form.key,
            before.version,
            before.id,
            before.reference,
            str(before.step),
            revision.revision,
            current._replace(office=office).for_staff.values,
        ),
    )
    replaced = ReplacedValues(office=current.office.values if current.office.values != office.values else None)
    history.add(connection, form.id, before.id, revision, replaced, reviewer_id=user.id, audit_sequence=sequence)
    after = submissions.revise(connection, form, before.id, revision, *status, office)
    blocks.enqueue_if_due(connection, form)
    submission_events.announce_revision(connection, form, after)
    return after.for_staff


def is_repeat(connection: Connection, user: User, key: str, submission_id: str, wanted: ReviewDecision) -> bool:
    """Whether this user has made this very decision on the revision that it names, as after a reply that was lost."""
    made = review.find_own_decision(connection, user, submission_id, (wanted.revision or 0) + 1)
    if not made or made.form != key:
        return False
    stored = submissions.get(connection, forms.get(connection, user.workspace, key), submission_id)
    is_latest = stored.submission.revision == made.revision.revision  # later reviewers may have entered other values
    return (
        made.revision.event in _EVENTS[wanted.decision]
        and (made.revision.comment or "") == (wanted.comment or "").strip()
        and (not is_latest or stored.office.entered == stored.office.entered | wanted.controls)
    )


def require_decidable(
    connection: Connection, user: User, form: Form, stored: StoredSubmission, seen_revision: int | None
) -> None:
    """Raise unless this user may decide now. If another reviewer was quicker, the error says so, at any step."""
    submission = stored.submission
    steps = reviewers.list_steps_of(connection, user, form, submission.version)
    if stored.is_from(user):
        raise Forbidden(_("You sent this submission, so someone else must decide on it."), code="own_submission")
    if steps and seen_revision not in (None, submission.revision):
        detail = _("This submission has changed since you opened it. Your decision was not saved.")
        raise Conflict(detail, code="stale_revision")
    if steps and submission.state != "inReview":
        raise Conflict(_("This submission is not waiting for a decision."), code="not_in_review")
    if submission.step not in steps:
        raise Forbidden(_("Your groups do not review this submission at its current step."), code="not_a_reviewer")


def validate_office_controls(evaluated: EvaluatedForm, *, is_approval: bool) -> list[FieldError]:
    """Validate what reviewers have entered. Only an approval needs what is required."""
    if is_approval:
        return evaluated.validate()
    empty = {state.path for state in evaluated.visible_states() if not (state.value or state.malformed)}
    return [error for error in evaluated.validate() if error.path not in empty]


def _refuse_possible_repeat(connection: Connection, user: User, form: Form, submission: Submission) -> None:
    """Refuse an approval that names no revision, from someone who has approved an earlier step of the same values.

    It may be that approval, sent again after its reply was lost.
    """
    began = max(each.revision for each in submission.history if each.event in ("created", "corrected"))
    if history.list_steps_decided_by(connection, form.id, submission.id, user.id, after=began):
        detail = _(
            "You have already approved an earlier step of this submission. "
            "To approve this step too, send the revision that you have read, which is now %(revision)d.",
            revision=submission.revision,
        )
        raise Conflict(detail, code="revision_required")
