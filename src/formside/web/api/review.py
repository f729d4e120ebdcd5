"""Reviewing submissions, and correcting those that were sent back."""

from litestar import get, post, put
from litestar.params import FromPath
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.db import ResultPage
from formside.db.optimistic import retry_if_outdated
from formside.forms.runtime.evaluation import Values
from formside.serialization import JsonStruct
from formside.submissions import reading
from formside.submissions import store as submissions
from formside.submissions.history import StoredValues
from formside.submissions.inbox import InboxFilter, InboxItem
from formside.submissions.store import StoredSubmission, Submission
from formside.web.api.submissions import prepare_posted_values
from formside.web.auth import ANY_USER, MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, Injected, PathParam, QueryParam
from formside.workflows import correct, decide
from formside.workflows.decide import ReviewDecision
from formside.workflows.submit import PreparedSubmission


class Correction(JsonStruct, frozen=True):
    values: Values
    revision: int | None = None  # that the submitter saw


class RevisionValues(JsonStruct, frozen=True):
    revision: int
    values: StoredValues


@get("/api/inbox", needs=MEMBERSHIP)
async def list_inbox(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[InboxItem]:
    """List the submissions that wait for your decision, oldest first."""
    return await reading.list_inbox(db, user, cursor, InboxFilter())


@post("/api/forms/{key:str}/submissions/{submission_id:str}/decisions", needs=MEMBERSHIP, status_code=200)
async def decide_on_submission(
    db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam, payload: Injected[ReviewDecision]
) -> Submission:
    """Approve, reject or send back a submission, as a member of its current step's groups.

    A stale `revision` is a 409. So is an approval without one, if you have approved an earlier step.
    """
    return await decide.make_decision(db, user, key, submission_id, payload)


@put("/api/forms/{key:str}/submissions/{submission_id:str}", needs=Permission.FORMS_SUBMIT)
async def correct_submission(
    db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam, payload: Injected[Correction]
) -> Submission:
    """Replace all the values of your own submission, once it has been sent back."""

    def prepare(connection: Connection) -> tuple[PreparedSubmission, StoredSubmission]:
        opened, earlier = correct.open_returned(connection, user, key, submission_id, payload.revision)
        prepared = prepare_posted_values(connection, user, opened, payload.values)
        return correct.prepare_correction(prepared, earlier), earlier

    async def attempt() -> Submission:
        return await db.write(correct.correct, user, *await db.compute(prepare))

    return await retry_if_outdated(attempt)


@get("/api/forms/{key:str}/submissions/{submission_id:str}/revisions/{revision:int}", needs=ANY_USER)
async def read_revision(
    db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam, revision: FromPath[int]
) -> RevisionValues:
    """Read the values that a submission had at one of its revisions."""
    form, stored = await reading.open_submission(db, user, key, submission_id)
    earlier = await db.read(submissions.get_revision, form, stored, revision)
    return RevisionValues(revision, earlier.show_to(user).values)


ROUTES = [list_inbox, decide_on_submission, correct_submission, read_revision]
