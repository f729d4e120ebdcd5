"""Submitting a form, and reading what was submitted."""

from collections.abc import AsyncIterator
from itertools import chain
from typing import Annotated, TypeAlias

from litestar import get, post
from litestar.di import Provide
from litestar.params import QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.chat.proposals import decisions
from formside.chat.request import form_context
from formside.db import Database, ResultPage
from formside.db.optimistic import retry_if_outdated
from formside.forms import store, versions
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.store import Form
from formside.forms.versions import FormAtVersion
from formside.serialization import JsonStruct, Title
from formside.submissions import closing, csv_export, reading
from formside.submissions import store as submissions
from formside.submissions.columns import SubmissionColumns
from formside.submissions.reading import SubmissionExport
from formside.submissions.store import Submission, SubmissionFilter
from formside.web.api.responses import attachment_header
from formside.web.auth import ANY_USER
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
        opened = versions.open_for_user(connection, user, key, payload.version)
        closing.require_open(connection, form)
        return prepare_posted_values(connection, user, opened, payload.values)

    async def attempt() -> Submission:
        if isinstance(prepared := await db.compute(prepare), Submission):
            return prepared
        return await db.write(workflow.submit, user, prepared, payload.client_id)

    return await retry_if_outdated(attempt)


def prepare_posted_values(
    connection: Connection, user: User, opened: FormAtVersion, values: Values
) -> PreparedSubmission:
    chats = form_context.find_own_conversations(connection, user, opened, values.conversations)
    properties = form_context.load_chat_properties(connection, opened.definition, chats)
    context = load_expression_context(connection, user, opened.definition, properties)
    evaluated = EvaluatedForm(opened.definition, values, context)
    accepted = chain(*decisions.list_accepted(connection, chats.values()).values())
    return workflow.prepare_submission(connection, user, opened, evaluated, values.conversations, accepted)


def parse_filter(
    q: QueryParam = None,
    since: FromParam = None,
    to: QueryParam = None,
    in_state: Annotated[str | None, QueryParameter(name="state")] = None,
    changed_since: Annotated[str | None, QueryParameter(name="changedSince")] = None,
) -> SubmissionFilter:
    return SubmissionFilter.parse(q, since, to, in_state, changed_since)


FILTERED = {"wanted": Provide(parse_filter, sync_to_thread=False)}


@get("/api/forms/{key:str}/submissions", needs=READ, dependencies=FILTERED)
async def list_submissions(
    db: Db, user: CurrentUser, key: PathParam, wanted: Injected[SubmissionFilter], cursor: QueryParam = None
) -> ResultPage[Submission]:
    """Newest first."""
    _form, page = await reading.list_submissions(db, user, key, cursor, wanted)
    return page


@get("/api/forms/{key:str}/submissions/{submission_id:str}", needs=ANY_USER)
async def read_submission(db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> Submission:
    """For the form's readers, the submitter, and a reviewer that it waits for."""
    _form, stored = await reading.open_submission(db, user, key, submission_id)
    return stored.show_to(user)


@get("/api/forms/{key:str}/submissions.csv", needs=READ, media_type="text/csv", dependencies=FILTERED)
async def export_submissions_as_csv(
    db: Db, user: CurrentUser, key: PathParam, wanted: Injected[SubmissionFilter]
) -> Stream:
    export = await reading.begin_export(db, user, key, wanted)
    form = export.form
    columns = SubmissionColumns(await db.read(versions.get_definitions, form, range(1, (form.version or 0) + 1)))

    async def lines() -> AsyncIterator[str]:
        yield csv_export.write_header(csv_export.list_headings(columns))
        async for batch in _read_batches(db, export, wanted):
            definitions = await db.read(versions.get_definitions, form, {each.version for each in batch})
            yield csv_export.write_submissions(columns, batch, definitions)

    return Stream(lines(), media_type="text/csv", headers=await _build_export_headers(db, form, wanted, "csv"))


@get("/api/forms/{key:str}/submissions.json", needs=READ, dependencies=FILTERED)
async def export_submissions_as_json(
    db: Db, user: CurrentUser, key: PathParam, wanted: Injected[SubmissionFilter]
) -> Stream:
    """All of them, as one array."""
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
    etag = serialization.etag([extension, form.version, wanted, await db.read(submissions.summarize_changes, form)])
    return attachment_header(f"{form.key}-submissions.{extension}") | {"ETag": etag}


async def _read_batches(
    db: Database, export: SubmissionExport, wanted: SubmissionFilter
) -> AsyncIterator[list[Submission]]:
    cursor: str | None = export.cursor
    while cursor:
        page = await db.read(submissions.list_page, export.form, cursor, wanted, export.reader)
        yield page.items
        cursor = page.next


ROUTES = [
    submit,
    list_submissions,
    read_submission,
    export_submissions_as_csv,
    export_submissions_as_json,
]
