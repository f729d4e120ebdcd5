"""Submitting a form, and reading what was submitted."""

from collections.abc import AsyncIterator
from itertools import chain
from typing import Annotated, TypeAlias

from litestar import get, post
from litestar.params import QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.chat.proposals import decisions
from formside.chat.request import form_context
from formside.db import Database, ResultPage
from formside.db.optimistic import retry_if_outdated
from formside.forms import store, versions
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.store import Form
from formside.serialization import JsonStruct, Title
from formside.submissions import closing, csv_export, reading
from formside.submissions import store as submissions
from formside.submissions.columns import SubmissionColumns
from formside.submissions.reading import SubmissionExport
from formside.submissions.store import Submission, SubmissionFilter
from formside.web.api.responses import attachment_header
from formside.web.dependencies import CurrentUser, Db, Injected, PathParam, QueryParam
from formside.workflows import submit as workflow
from formside.workflows.submit import PreparedSubmission

READ = Permission.SUBMISSIONS_READ

FromParam: TypeAlias = Annotated[str | None, QueryParameter(name="from")]


class NewSubmission(JsonStruct, frozen=True):
    values: Values = Values()
    version: int | None = None
    client_id: Title | None = None


@post("/api/forms/{key:str}/submissions", needs=Permission.FORMS_SUBMIT)
async def submit(db: Db, user: CurrentUser, key: PathParam, payload: Injected[NewSubmission]) -> Submission:
    """A repeated `clientId` gives the first submission again."""

    def prepare(connection: Connection) -> Submission | PreparedSubmission:
        form = store.get(connection, user.workspace, key)
        if earlier := submissions.find_by_client_id(connection, form, user, payload.client_id):
            return earlier
        opened, values = versions.open_for_user(connection, user, key, payload.version), payload.values
        closing.require_open(connection, form)
        chats = form_context.find_own_conversations(connection, user, opened, values.conversations)
        properties = form_context.load_chat_properties(connection, opened.definition, chats)
        context = load_expression_context(connection, user, opened.definition, properties)
        evaluated = EvaluatedForm(opened.definition, values, context)
        accepted = chain(*decisions.list_accepted(connection, chats.values()).values())
        return workflow.prepare_submission(connection, user, opened, evaluated, values.conversations, accepted)

    async def attempt() -> Submission:
        if isinstance(prepared := await db.compute(prepare), Submission):
            return prepared
        return await db.write(workflow.submit, user, prepared, payload.client_id)

    return await retry_if_outdated(attempt)


@get("/api/forms/{key:str}/submissions", needs=READ)
async def list_submissions(
    db: Db,
    user: CurrentUser,
    key: PathParam,
    q: QueryParam = None,
    since: FromParam = None,
    to: QueryParam = None,
    cursor: QueryParam = None,
) -> ResultPage[Submission]:
    """Newest first."""
    _form, page = await reading.list_submissions(db, user, key, cursor, SubmissionFilter.parse(q, since, to))
    return page


@get("/api/forms/{key:str}/submissions/{submission_id:str}", needs=READ)
async def read_submission(db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> Submission:
    _form, submission = await reading.open_submission(db, user, key, submission_id)
    return submission


@get("/api/forms/{key:str}/submissions.csv", needs=READ, media_type="text/csv")
async def export_submissions_as_csv(
    db: Db, user: CurrentUser, key: PathParam, q: QueryParam = None, since: FromParam = None, to: QueryParam = None
) -> Stream:
    wanted = SubmissionFilter.parse(q, since, to)
    export = await reading.begin_export(db, user, key, wanted)
    form = export.form
    columns = SubmissionColumns(await db.read(versions.get_definitions, form, range(1, (form.version or 0) + 1)))

    async def lines() -> AsyncIterator[str]:
        yield csv_export.write_header(csv_export.list_headings(columns))
        async for batch in _read_batches(db, export, wanted):
            definitions = await db.read(versions.get_definitions, form, {each.version for each in batch})
            yield csv_export.write_submissions(columns, batch, definitions)

    return Stream(lines(), media_type="text/csv", headers=await _build_export_headers(db, form, wanted, "csv"))


@get("/api/forms/{key:str}/submissions.json", needs=READ)
async def export_submissions_as_json(
    db: Db, user: CurrentUser, key: PathParam, q: QueryParam = None, since: FromParam = None, to: QueryParam = None
) -> Stream:
    """All of them, as one array."""
    wanted = SubmissionFilter.parse(q, since, to)
    export = await reading.begin_export(db, user, key, wanted)
    form = export.form

    async def array() -> AsyncIterator[str]:
        yield "["
        separator = "\n"
        async for batch in _read_batches(db, export, wanted):
            yield separator + ",\n".join(map(serialization.encode, batch))
            separator = ",\n"
        yield "\n]\n"

    return Stream(array(), media_type="application/json", headers=await _build_export_headers(db, form, wanted, "json"))


async def _build_export_headers(db: Database, form: Form, wanted: SubmissionFilter, extension: str) -> dict[str, str]:
    # A submission never changes, so the newest ones and the count, which an erasure lowers, stand for them all.
    newest, counts = (
        await db.read(submissions.list_page, form, None, wanted),
        await db.read(submissions.count_by_form, form.workspace),
    )
    etag = serialization.etag([extension, form.version, newest, counts.get(form.id)])
    return attachment_header(f"{form.key}-submissions.{extension}") | {"ETag": etag}


async def _read_batches(
    db: Database, export: SubmissionExport, wanted: SubmissionFilter
) -> AsyncIterator[list[Submission]]:
    cursor: str | None = export.cursor
    while cursor:
        page = await db.read(submissions.list_page, export.form, cursor, wanted)
        yield page.items
        cursor = page.next


ROUTES = [
    submit,
    list_submissions,
    read_submission,
    export_submissions_as_csv,
    export_submissions_as_json,
]
