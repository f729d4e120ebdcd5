"""Submitting a form, and reading what was submitted."""

from collections.abc import AsyncIterator
from itertools import chain

from litestar import get, post
from litestar.response import Stream
from sqlalchemy import Connection

from formside import shapes
from formside.accounts.permissions import Permission
from formside.audit import links
from formside.chat import surroundings
from formside.chat.proposals import decisions
from formside.db import Database, Page
from formside.forms import spreadsheet, store, submissions, versions
from formside.forms.sheet import Sheet, Values
from formside.forms.store import Form
from formside.forms.submissions import Submission
from formside.shapes import Shape, Title
from formside.web.api.reply import attachment
from formside.web.routing import Db, Given, InPath, InQuery, Me

READ = Permission.SUBMISSIONS_READ


class NewSubmission(Shape, frozen=True):
    values: Values = Values()
    version: int | None = None
    client_id: Title | None = None


@post("/api/forms/{key:str}/submissions", needs=Permission.FORMS_SUBMIT)
async def submit(db: Db, user: Me, key: InPath, payload: Given[NewSubmission]) -> Submission:
    """A repeated `clientId` gives the first submission again."""

    def add(connection: Connection) -> Submission:
        form = store.get(connection, user.workspace, key)
        if earlier := submissions.earlier(connection, form, user, payload.client_id):
            return earlier
        opened = versions.begin(connection, user, key, payload.version)
        chats = surroundings.own_chats(connection, user, opened, payload.values.conversations)
        sheet = Sheet(opened.definition, payload.values, surroundings.of_form(connection, user, opened, chats))
        accepted = chain(*decisions.accepted(connection, chats.values()).values())
        submission = submissions.add(connection, user, opened, sheet, payload.client_id, accepted)
        links.add_submission(connection, user.workspace, submission.id, (chat.reference for chat in chats.values()))
        return submission

    return await db.write(add)


@get("/api/forms/{key:str}/submissions", needs=READ)
async def list_submissions(
    db: Db, user: Me, key: InPath, q: InQuery = None, cursor: InQuery = None
) -> Page[Submission]:
    """Newest first."""
    return await db.read(submissions.page, await db.read(store.get, user.workspace, key), cursor, q)


@get("/api/forms/{key:str}/submissions/{submission_id:str}", needs=READ)
async def read_submission(db: Db, user: Me, key: InPath, submission_id: InPath) -> Submission:
    return await db.read(submissions.get, await db.read(store.get, user.workspace, key), submission_id)


@get("/api/forms/{key:str}/submissions.csv", needs=READ, media_type="text/csv")
async def export_submissions_as_csv(db: Db, user: Me, key: InPath, q: InQuery = None) -> Stream:
    form = await db.read(store.get, user.workspace, key)
    names = spreadsheet.columns(await db.read(versions.definitions, form))

    async def lines() -> AsyncIterator[str]:
        yield spreadsheet.header(names)
        async for batch in _batches(db, form, q):
            yield spreadsheet.lines(names, batch)

    return Stream(lines(), media_type="text/csv", headers=await _headers(db, form, q, "csv"))


@get("/api/forms/{key:str}/submissions.json", needs=READ)
async def export_submissions_as_json(db: Db, user: Me, key: InPath, q: InQuery = None) -> Stream:
    """All of them, as one array."""
    form = await db.read(store.get, user.workspace, key)

    async def array() -> AsyncIterator[str]:
        yield "["
        separator = "\n"
        async for batch in _batches(db, form, q):
            yield separator + ",\n".join(map(shapes.encode, batch))
            separator = ",\n"
        yield "\n]\n"

    return Stream(array(), media_type="application/json", headers=await _headers(db, form, q, "json"))


async def _headers(db: Database, form: Form, search: str | None, extension: str) -> dict[str, str]:
    # A submission never changes, so the newest ones and the count, which an erasure lowers, stand for them all.
    newest, counts = (
        await db.read(submissions.page, form, None, search),
        await db.read(submissions.counts, form.workspace),
    )
    etag = shapes.etag([extension, form.version, newest, counts.get(form.id)])
    return attachment(f"{form.key}-submissions.{extension}") | {"ETag": etag}


async def _batches(db: Database, form: Form, search: str | None) -> AsyncIterator[list[Submission]]:
    page = await db.read(submissions.page, form, None, search)
    yield page.items
    while page.next:
        page = await db.read(submissions.page, form, page.next, search)
        yield page.items


ROUTES = [
    submit,
    list_submissions,
    read_submission,
    export_submissions_as_csv,
    export_submissions_as_json,
]
