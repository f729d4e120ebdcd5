"""A submission's way through its form's review: which step it needs next, and who may decide there."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from formside.accounts.users import User, users
from formside.expressions import ExpressionError
from formside.forms import reviewers, versions
from formside.forms.design.review_steps import ReviewStep
from formside.forms.option_lists import load_options
from formside.forms.runtime.context import load_globals
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext
from formside.forms.store import Form, forms
from formside.i18n import _
from formside.submissions import history
from formside.submissions.content import evaluate_for_reviewers
from formside.submissions.history import Revision, revisions
from formside.submissions.states import map_step_titles
from formside.submissions.step_reasons import explain_step
from formside.submissions.store import StoredSubmission, Submission, SubmissionState, submissions


class ReviewStatus(NamedTuple):
    """A submission's state, with the step at which it waits or which sent it back."""

    state: SubmissionState
    step: str | None = None


class StepProgress(NamedTuple):
    title: str
    status: Literal["approved", "rejected", "returned", "current", "coming"]


class OwnDecision(NamedTuple):
    form: str  # its key
    submission_id: str
    reference: str
    revision: Revision


def evaluate(
    connection: Connection, reviewer: User, form: Form, stored: StoredSubmission, entered: Mapping[str, Any] = {}
) -> EvaluatedForm:
    """Evaluate a submission as its reviewers see it, with what one of them has just entered.

    In expressions, `user` is the submitter.
    """
    submission = stored.submission
    definition = versions.get_definition(connection, form, submission.version)
    external_id = connection.scalar(select(users.c.external_id).filter_by(id=stored.user_id))
    submitter = {"name": submission.submitter, "id": external_id or stored.user_id}
    options = load_options(connection, reviewer, definition.option_sources)
    context = ExpressionContext(submitter, load_globals(connection, form.workspace, definition), {}, options=options)
    entries = {**stored.office.entered, **entered}
    return evaluate_for_reviewers(definition, context, submission.values, submission.hidden, entries)


def list_needed_steps(for_reviewers: EvaluatedForm, after: str | None = None) -> Iterator[ReviewStep]:
    """List the steps whose condition holds. One whose condition fails is needed, so that no error skips a review."""
    steps = for_reviewers.definition.review
    start = [step.name for step in steps].index(after) + 1 if after else 0
    for step in steps[start:]:
        try:
            is_needed = for_reviewers.resolve(step, "when")
        except ExpressionError:
            is_needed = True
        if is_needed:
            yield step


def find_next_status(
    for_reviewers: EvaluatedForm, *, after: str | None = None, otherwise: ReviewStatus
) -> ReviewStatus:
    step = next(list_needed_steps(for_reviewers, after), None)
    return ReviewStatus("inReview", step.name) if step else otherwise


def list_progress(submission: Submission, for_reviewers: EvaluatedForm, *, with_coming: bool) -> list[StepProgress]:
    """List the steps since the review last began: those decided, the one at which it waits, and those still needed."""
    titles = map_step_titles(for_reviewers.definition)
    decisions = [*takewhile(lambda each: each.step, reversed(submission.history))][::-1]
    progress = [
        StepProgress(titles[each.step], each.event if each.event in ("rejected", "returned") else "approved")
        for each in decisions
    ]
    if submission.state == "inReview":
        coming = list_needed_steps(for_reviewers, submission.step) if with_coming else ()
        progress.append(StepProgress(titles[submission.step], "current"))
        progress += (StepProgress(_describe_coming(for_reviewers, step), "coming") for step in coming)
    return progress


def _describe_coming(for_reviewers: EvaluatedForm, step: ReviewStep) -> str:
    try:
        for_reviewers.resolve(step, "when")
    except ExpressionError:
        return _("%(step)s, since its condition could not be checked", step=step.label)
    return explain_step(for_reviewers.definition, step)


def find_own_decision(connection: Connection, user: User, submission_id: str, number: int) -> OwnDecision | None:
    """Find the decision that made this revision, if it was this user's."""
    columns = revisions.c["revision", "event", "time", "step", "reviewer", "comment"]
    query = select(forms.c.key, submissions.c.reference, *columns).select_from(revisions.join(submissions).join(forms))
    own = connection.execute(query.where(revisions.c.reviewer_id == user.id, submissions.c.id == submission_id)).all()
    row = next((each for each in own if each.revision == number), None)
    return OwnDecision(row.key, submission_id, row.reference, Revision(*row[2:])) if row else None


def may_decide(connection: Connection, user: User, form: Form, stored: StoredSubmission) -> bool:
    submission = stored.submission
    if submission.state != "inReview" or stored.is_from(user):
        return False
    return submission.step in reviewers.list_steps_of(connection, user, form, submission.version)


def is_reviewer(connection: Connection, user: User, form: Form, stored: StoredSubmission) -> bool:
    """Whether a submission waits for this user, or they have decided on it at a step that they still take."""
    if may_decide(connection, user, form, stored):
        return True
    decided = history.list_steps_decided_by(connection, form.id, stored.submission.id, user.id)
    return not decided.isdisjoint(reviewers.list_steps_of(connection, user, form, stored.submission.version))
