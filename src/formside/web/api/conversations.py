"""Chatting."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from litestar import Response, delete, get, post, put
from litestar.params import HeaderParameter, QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.chat import conversations, feedback, opening, turn
from formside.chat.checks import recording
from formside.chat.events import Event, Feedback, Snapshot
from formside.chat.opening import Opening
from formside.chat.proposals import decisions
from formside.chat.proposals.decisions import Settled, Verdict
from formside.chat.runs import Prompt
from formside.documents import store as documents
from formside.forms.sheet import Values
from formside.forms.versions import Wanted
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.shapes import Shape
from formside.web import access
from formside.web.api.reply import EVENT_STREAM, Reply, event_response, wants_events
from formside.web.routing import Db, Given, InPath, Me, Request, TheRunner


class NewConversation(Shape, frozen=True):
    """With a form's control, or with an agent."""

    form: str | None = None
    control: str | None = None
    version: Wanted = None
    agent: str | None = None
    provider: str | None = None  # one of the agent's
    values: Values = Values()


class ContextUse(Shape, frozen=True):
    tokens: int
    context_window: int


class NewCheck(Shape, frozen=True):
    values: Values | None = None  # without them, those that the conversation began with


class SavedCheck(Shape, frozen=True):
    position: int  # in the draft's `checks`


class Accepted(Shape, frozen=True):
    run: str


@post("/api/conversations", needs=Permission.CHAT_USE)
async def start_conversation(db: Db, user: Me, payload: Given[NewConversation]) -> Opening:
    """A designer can ask for the version `draft`."""
    match payload:
        case NewConversation(form=str(form), control=str(control), agent=None, provider=None):
            return await db.write(opening.with_control, user, form, payload.version, control, payload.values)
        case NewConversation(agent=str(agent), form=None, control=None, version=None):
            return await db.write(opening.with_agent, user, agent, payload.provider, payload.values)
    raise Invalid(Fault("control" if payload.form else "form", _("Give either a form and a control, or an agent.")))


@get("/api/conversations/{conversation_id:str}", needs=Permission.CHAT_READ)
async def read_conversation(db: Db, user: Me, conversation_id: InPath) -> Snapshot:
    def snapshot(connection: Connection) -> Snapshot:
        return conversations.snapshot(connection, conversations.get(connection, user, conversation_id))

    return await db.read(snapshot)


@get("/api/conversations/{conversation_id:str}/opening", needs=Permission.CHAT_READ)
async def read_opening(db: Db, user: Me, conversation_id: InPath) -> Opening:
    """What starting it gave, for a window that opens it again."""
    return await db.read(opening.again, user, conversation_id)


@get("/api/conversations/{conversation_id:str}/context", needs=Permission.CHAT_READ)
async def measure_context(db: Db, user: Me, conversation_id: InPath) -> ContextUse:
    """About how much of the model's context window the next request would fill, before its prompt."""

    def measure(connection: Connection) -> ContextUse:
        assembled = turn.prepare(connection, user, conversations.get(connection, user, conversation_id), Prompt(""))
        pages: list[str] = []
        for document in assembled.material.to_read:
            with suppress(Invalid):  # it cannot be read, so it takes no room
                pages += documents.texts(connection, document) or ()
        return ContextUse(assembled.refitted(pages=pages).tokens, assembled.plan.provider.provider.context_window)

    return await db.read(measure)


@post("/api/conversations/{conversation_id:str}/messages", needs=Permission.CHAT_USE, status_code=202)
async def send_message(
    request: Request, runner: TheRunner, user: Me, conversation_id: InPath, payload: Given[Prompt]
) -> Response[Accepted]:
    """With `Accept: text/event-stream`, the reply is the run's events, up to its end."""
    if wants_events(request):
        user.require(Permission.CHAT_READ)
    run = await runner.send(user, conversation_id, payload)
    if not wants_events(request):
        return Reply(Accepted(run.id))
    batches = runner.delivery.follow(
        conversation_id, run.base_sequence, access.still_holds(request, Permission.CHAT_READ)
    )
    return _event_stream(batches, one_run=True)  # type: ignore[return-value]


@get(
    "/api/conversations/{conversation_id:str}/events", needs=Permission.CHAT_READ, media_type=EVENT_STREAM, events=True
)
async def follow_conversation(
    request: Request,
    db: Db,
    runner: TheRunner,
    user: Me,
    conversation_id: InPath,
    cursor: Annotated[int, QueryParameter(ge=0)] = 0,
    last_event_id: Annotated[int | None, HeaderParameter(name="Last-Event-ID", ge=0)] = None,
) -> Stream:
    """All events after the cursor, then live ones."""
    await db.read(conversations.get, user, conversation_id)
    after = cursor if last_event_id is None else last_event_id
    return _event_stream(
        runner.delivery.follow(conversation_id, after, access.still_holds(request, Permission.CHAT_READ)), one_run=False
    )


@post("/api/conversations/{conversation_id:str}/cancel", needs=Permission.CHAT_USE, status_code=204)
async def cancel_run(runner: TheRunner, user: Me, conversation_id: InPath) -> None:
    await runner.cancel(user, conversation_id)


@put(
    "/api/conversations/{conversation_id:str}/messages/{message_id:str}/feedback",
    needs=Permission.CHAT_USE,
    status_code=204,
)
async def give_feedback(
    db: Db, user: Me, conversation_id: InPath, message_id: InPath, payload: Given[Feedback]
) -> None:
    await db.write(feedback.give, user, conversation_id, message_id, payload)


@post(
    "/api/conversations/{conversation_id:str}/messages/{message_id:str}/proposals",
    needs=Permission.CHAT_USE,
    status_code=200,
)
async def decide_on_proposals(
    db: Db, user: Me, conversation_id: InPath, message_id: InPath, payload: Given[Verdict]
) -> Settled:
    """Accepts, dismisses or undoes some of an answer's proposals. The reply has the controls to set."""
    return await db.write(decisions.decide, user, conversation_id, message_id, payload)


@post("/api/conversations/{conversation_id:str}/checks", needs=Permission.FORMS_DESIGN)
async def save_as_check(db: Db, user: Me, conversation_id: InPath, payload: Given[NewCheck]) -> SavedCheck:
    """Adds a preview's conversation to the checks of its form's draft."""
    return SavedCheck(await db.write(recording.record, user, conversation_id, payload.values))


@delete("/api/conversations/{conversation_id:str}", needs=Permission.CHAT_USE)
async def clear_conversation(runner: TheRunner, user: Me, conversation_id: InPath) -> None:
    """Audit entries stay."""
    await runner.clear(user, conversation_id)


def _event_stream(batches: AsyncGenerator[list[Event]], *, one_run: bool) -> Stream:
    async def frames() -> AsyncIterator[str]:
        async with aclosing(batches):
            async for batch in batches:
                ends = [index for index, event in enumerate(batch) if one_run and event.is_last]
                sent = batch[: ends[0] + 1] if ends else batch
                yield "".join(f"id: {event.sequence}\ndata: {event.json}\n\n" for event in sent) or ": waiting\n\n"
                if ends:
                    return

    return event_response(frames())


ROUTES = [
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
