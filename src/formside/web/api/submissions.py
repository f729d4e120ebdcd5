"""Submitting a form, and reading what was submitted."""

from itertools import chain
from typing import Annotated, Any, TypeAlias

from litestar import Response, get, post
from litestar.di import Provide
from litestar.params import QueryParameter
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.chat.proposals import decisions
from formside.chat.request import form_context
from formside.db import ResultPage
from formside.db.optimistic import retry_if_outdated
from formside.forms import store, versions
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.translations import choosing
from formside.forms.versions import FormAtVersion
from formside.serialization import JsonStruct, Title
from formside.submissions import closing, pdf_copy, proof_of_work, reading
from formside.submissions import store as submissions
from formside.submissions.pdf_copy import PdfCopy
from formside.submissions.results.query import ResultQuery
from formside.submissions.store import Submission, SubmissionFilter
from formside.web.api.responses import attachment_header
from formside.web.auth import ANY_USER
from formside.web.dependencies import (
    CurrentUser,
    Db,
    DocumentServiceDep,
    Injected,
    PathParam,
    PostedFields,
    QueryParam,
    VaultDep,
)
from formside.workflows import submit as workflow
from formside.workflows.submit import PreparedSubmission

READ = Permission.SUBMISSIONS_READ

FromParam: TypeAlias = Annotated[str | None, QueryParameter(name="from")]


class NewSubmission(JsonStruct, frozen=True):
    values: Values = Values()
    version: int | None = None
    client_id: Title | None = None
    proof: str | None = None


@post("/api/forms/{key:str}/challenges", needs=Permission.FORMS_SUBMIT)
async def create_challenge(db: Db, vault: VaultDep, user: CurrentUser, key: PathParam) -> dict[str, Any]:
    """Make an ALTCHA challenge. On a form with `proofOfWork`, a visitor submits its solution as `proof`."""
    opened = await db.read(versions.open_for_user, user, key)
    return proof_of_work.create_challenge(vault, opened.form)


@post("/api/forms/{key:str}/submissions", needs=Permission.FORMS_SUBMIT)
async def submit(
    db: Db, vault: VaultDep, user: CurrentUser, key: PathParam, payload: Injected[NewSubmission]
) -> Submission:
    """Submit a form's values. A repeated `clientId` gives the first submission again."""
    solved = proof_of_work.verify(vault, user, payload.proof)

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
        return await db.write(workflow.submit, user, prepared, payload.client_id, solved)

    return await retry_if_outdated(attempt)


def prepare_posted_values(
    connection: Connection, user: User, opened: FormAtVersion, values: Values
) -> PreparedSubmission:
    opened = choosing.localize(opened)
    i18n.use_form_language(opened.language)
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


async def open_results(
    db: Db, user: CurrentUser, key: PathParam, wanted: Injected[SubmissionFilter], fields: PostedFields
) -> ResultQuery:
    return await reading.open_results(db, user, key, wanted, fields)


FILTERED = {"wanted": Provide(parse_filter, sync_to_thread=False), "results": Provide(open_results)}


@get("/api/forms/{key:str}/submissions", needs=READ, dependencies=FILTERED)
async def list_submissions(db: Db, results: Injected[ResultQuery], cursor: QueryParam = None) -> ResultPage[Submission]:
    """List a form's submissions, newest first unless `sort` says otherwise."""
    return await reading.list_submissions(db, results, cursor)


@get("/api/forms/{key:str}/submissions/{submission_id:str}", needs=ANY_USER)
async def read_submission(db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> Submission:
    """Read a submission, as its submitter, its reviewer or one of the form's readers."""
    _form, stored = await reading.open_submission(db, user, key, submission_id)
    return stored.show_to(user)


@get("/api/forms/{key:str}/submissions/{submission_id:str}/pdf", needs=ANY_USER, media_type=pdf_copy.MEDIA_TYPE)
async def read_pdf_copy(
    db: Db, document_service: DocumentServiceDep, user: CurrentUser, key: PathParam, submission_id: PathParam
) -> Response[bytes]:
    """Make a PDF copy, for whoever may read the submission. The submitter's has no control that is for reviewers."""
    form, stored = await reading.open_submission(db, user, key, submission_id)
    return pdf_response(await pdf_copy.render(db, document_service, form, stored, for_staff=not stored.is_from(user)))


def pdf_response(copy: PdfCopy) -> Response[bytes]:
    headers = attachment_header(copy.name) | {"ETag": serialization.etag(copy.content.hex())}
    return Response(copy.content, media_type=pdf_copy.MEDIA_TYPE, headers=headers)


ROUTES = [create_challenge, submit, list_submissions, read_submission, read_pdf_copy]
