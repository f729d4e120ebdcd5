"""Conversations: starting one, sending it messages, and following its events."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from litestar import Response, delete, get, post, put
from litestar.params import HeaderParameter, QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside.accounts import preferences
from formside.accounts.permissions import Permission
from formside.accounts.preferences import Preferences
from formside.chat import conversations, feedback, start
from formside.chat.designing.change import DESIGNER
from formside.chat.events import Event, Feedback, Snapshot
from formside.chat.proposals import decisions
from formside.chat.proposals.decisions import DecisionResult, ProposalDecision
from formside.chat.request import prepare
from formside.chat.run.runner import ChatRunner
from formside.chat.run.store import Prompt
from formside.chat.start import Opening
from formside.checks import recording
from formside.documents import store as documents
from formside.forms import embed_tokens
from formside.forms.runtime.evaluation import Values
from formside.forms.versions import RequestedVersion
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct
from formside.web import auth
from formside.web.api.responses import EVENT_STREAM, JsonResponse, event_response, wants_events
from formside.web.dependencies import CurrentUser, Db, Injected, PathParam, Request, RunnerDep
from formside.workflows import design_attachments


class NewConversation(JsonStruct, frozen=True):
    """Names either a form's chat control or an agent."""

    form: str | None = None
    control: str | None = None
    version: RequestedVersion = None
    submission: str | None = None  # the id of the one that a chat for reviewers is about
    agent: str | None = None
    provider: str | None = None  # one of the agent's
    values: Values = Values()


class ContextUse(JsonStruct, frozen=True):
    tokens: int
    context_window: int


class NewCheck(JsonStruct, frozen=True):
    values: Values | None = None  # without them, those that the last prompt was sent with


class SavedCheck(JsonStruct, frozen=True):
    position: int  # in the draft's `checks`


class Accepted(JsonStruct, frozen=True):
    run: str


class ChatUser(JsonStruct, frozen=True):
    id: str
    expires_in: int | None  # seconds, of an embed token
    preferences: Preferences


@get("/api/chat-user", needs=auth.ANY_USER)
async def read_chat_user(request: Request, db: Db, user: CurrentUser) -> ChatUser:
    """Says whose token this is, so that a chat window can tell a renewed token from another user's."""
    credential = auth.read_credential(request)

    def describe(connection: Connection) -> ChatUser:
        seconds_left = embed_tokens.find_seconds_left(connection, credential.secret) if credential else None
        return ChatUser(user.id, seconds_left, preferences.get(connection, user))

    return await db.read(describe)


@post("/api/conversations", needs=Permission.CHAT_USE)
async def start_conversation(db: Db, user: CurrentUser, payload: Injected[NewConversation]) -> Opening:
    """Starts a conversation. A designer can ask for the version `draft`."""
    match payload:
        case NewConversation(form=str(form), agent=None, provider=None, submission=None) if payload.control == DESIGNER:
            return await db.write(start.start_with_designer, user, form)
        case NewConversation(form=str(form), control=str(control), agent=None, provider=None):
            return await start.start_with_control(
                db, user, form, payload.version, control, payload.values, payload.submission
            )
        case NewConversation(agent=str(agent), form=None, control=None, version=None, submission=None):
            return await db.write(start.start_with_agent, user, agent, payload.provider, payload.values)
    raise Invalid(
        FieldError("control" if payload.form else "form", _("Give either a form and a control, or an agent."))
    )


@get("/api/conversations/{conversation_id:str}", needs=Permission.CHAT_READ)
async def read_conversation(db: Db, user: CurrentUser, conversation_id: PathParam) -> Snapshot:
    def snapshot(connection: Connection) -> Snapshot:
        return conversations.load_snapshot(connection, conversations.get(connection, user, conversation_id))

    return await db.read(snapshot)


@get("/api/conversations/{conversation_id:str}/opening", needs=Permission.CHAT_READ)
async def read_opening(db: Db, user: CurrentUser, conversation_id: PathParam) -> Opening:
    """Gives the same reply as starting the conversation did, for a window that opens it again."""
    return await db.read(start.reopen, user, conversation_id)


@get("/api/conversations/{conversation_id:str}/context", needs=Permission.CHAT_READ)
async def measure_context(db: Db, user: CurrentUser, conversation_id: PathParam) -> ContextUse:
    """Estimates how much of the model's context window the next request would fill, before its prompt."""

    def measure(connection: Connection) -> ContextUse:
        prepared = prepare.prepare_request(
            connection, user, conversations.get(connection, user, conversation_id), Prompt("")
        )
        pages: list[str] = []
        for document in prepared.context.to_read:
            with suppress(Invalid):  # it cannot be read, so it takes no room
                pages += documents.get_page_texts(connection, document) or ()
        return ContextUse(prepared.rebuild(pages=pages).tokens, prepared.plan.provider.provider.context_window)

    return await db.read(measure)


@post("/api/conversations/{conversation_id:str}/messages", needs=Permission.CHAT_USE, status_code=202)
async def send_message(request: Request, conversation_id: PathParam, payload: Injected[Prompt]) -> Response[Accepted]:
    """Sends a message. With `Accept: text/event-stream`, the reply is the run's events, up to its end."""
    runner: ChatRunner = request.app.state.runner  # Litestar would start a task for each further dependency
    user = request.user
    if wants_events(request):
        user.require(Permission.CHAT_READ)
    run = await runner.send(user, conversation_id, payload)
    if not wants_events(request):
        return JsonResponse(Accepted(run.id))
    batches = runner.delivery.follow(
        conversation_id, run.base_sequence, auth.make_access_recheck(request, Permission.CHAT_READ)
    )
    return _stream_events(batches, one_run=True)  # type: ignore[return-value]


@get(
    "/api/conversations/{conversation_id:str}/events", needs=Permission.CHAT_READ, media_type=EVENT_STREAM, events=True
)
async def follow_conversation(
    request: Request,
    db: Db,
    runner: RunnerDep,
    user: CurrentUser,
    conversation_id: PathParam,
    cursor: Annotated[int, QueryParameter(ge=0)] = 0,
    last_event_id: Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0)] = None,
) -> Stream:
    """Streams all events after the cursor, then live ones."""
    await db.read(conversations.get, user, conversation_id)
    after = cursor if last_event_id is None else last_event_id
    return _stream_events(
        runner.delivery.follow(conversation_id, after, auth.make_access_recheck(request, Permission.CHAT_READ)),
        one_run=False,
    )


@post("/api/conversations/{conversation_id:str}/cancel", needs=Permission.CHAT_USE, status_code=204)
async def cancel_run(runner: RunnerDep, user: CurrentUser, conversation_id: PathParam) -> None:
    await runner.cancel(user, conversation_id)


@put(
    "/api/conversations/{conversation_id:str}/messages/{message_id:str}/feedback",
    needs=Permission.CHAT_USE,
    status_code=204,
)
async def give_feedback(
    db: Db, user: CurrentUser, conversation_id: PathParam, message_id: PathParam, payload: Injected[Feedback]
) -> None:
    await db.write(feedback.save, user, conversation_id, message_id, payload)


@post(
    "/api/conversations/{conversation_id:str}/messages/{message_id:str}/proposals",
    needs=Permission.CHAT_USE,
    status_code=200,
)
async def decide_on_proposals(
    db: Db, user: CurrentUser, conversation_id: PathParam, message_id: PathParam, payload: Injected[ProposalDecision]
) -> DecisionResult:
    """Accepts, dismisses or undoes some of an answer's proposals. The reply has the controls to set."""
    return await decisions.decide(db, user, conversation_id, message_id, payload)


@post("/api/conversations/{conversation_id:str}/checks", needs=Permission.FORMS_DESIGN)
async def save_as_check(
    db: Db, user: CurrentUser, conversation_id: PathParam, payload: Injected[NewCheck]
) -> SavedCheck:
    """Adds a preview's conversation to the checks of its form's draft."""
    return SavedCheck(await recording.record_check(db, user, conversation_id, payload.values))


@delete("/api/conversations/{conversation_id:str}", needs=Permission.CHAT_USE)
async def clear_conversation(db: Db, runner: RunnerDep, user: CurrentUser, conversation_id: PathParam) -> None:
    """Deletes a conversation. Its audit entries stay."""
    if (await db.read(conversations.get, user, conversation_id)).control == DESIGNER:
        await runner.cancel(user, conversation_id)
        await db.write(design_attachments.remove, [conversation_id])
    await runner.clear(user, conversation_id)


def _stream_events(batches: AsyncGenerator[list[Event]], *, one_run: bool) -> Stream:
    async def encode_frames() -> AsyncIterator[str]:
        async with aclosing(batches):
            async for batch in batches:
                ends = [index for index, event in enumerate(batch) if one_run and event.is_last]
                sent = batch[: ends[0] + 1] if ends else batch
                yield "".join(f"id: {event.sequence}\ndata: {event.json}\n\n" for event in sent) or ": waiting\n\n"
                if ends:
                    return

    return event_response(encode_frames())


ROUTES = [
    read_chat_user,
    start_conversation,
    read_conversation,
    read_opening,
    measure_context,
    give_feedback,
    decide_on_proposals,
    save_as_check,
    send_message,
    follow_conversation,
    cancel_run,
    clear_conversation,
]
