"""Agents. These routes and shapes are those of Viglet Turing ES, so that its clients work."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from itertools import groupby
from typing import Annotated, Any, Literal

from litestar import Response, delete, get, post, put
from litestar.params import QueryParameter
from litestar.response import Stream
from msgspec import Meta

from formside import serialization
from formside.accounts.permissions import Permission
from formside.agents import store
from formside.agents.definition import Agent
from formside.chat import start
from formside.chat.events import Event, escape_line_breaks
from formside.chat.request import plan
from formside.chat.request.prepare import UnattendedOptions
from formside.chat.run.store import Prompt
from formside.chat.turns import Turn
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.evaluation import Values
from formside.i18n import _
from formside.problems import FieldError, Invalid, Problem
from formside.serialization import JsonStruct
from formside.tools.native import GROUPS
from formside.web import auth
from formside.web.api.responses import EVENT_STREAM, event_response
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam, Request, RunnerDep
from formside.workflows import admin_actions

MANAGE = Permission.AI_MANAGE


class NativeTool(JsonStruct, frozen=True):
    name: str
    description: str
    group_id: str


class NativeToolGroup(JsonStruct, frozen=True):
    id: str
    title: str
    tools: list[NativeTool]


class Said(JsonStruct, frozen=True):
    role: Literal["user", "assistant"]
    content: str


class Exchange(JsonStruct, frozen=True):
    messages: Annotated[tuple[Said, ...], Meta(max_length=10_000)]
    llm_instance_id: str | None = None


class ContextInfo(JsonStruct, frozen=True):
    context_window: int
    source: Literal["provider", "config"]


@get("/api/ai-agent", needs=MANAGE)
async def list_agents(db: Db, user: CurrentUser) -> list[Agent]:
    return list((await db.read(store.list_all, user.workspace)).values())


@get("/api/ai-agent/structure", needs=MANAGE)
async def blank_agent() -> Agent:
    return Agent(title="")


@post("/api/ai-agent", needs=MANAGE, status_code=200)
async def add_agent(db: Db, user: CurrentUser, payload: Injected[Agent]) -> Agent:
    return await db.write(store.save, user, None, payload)


@get("/api/ai-agent/{agent_id:str}", needs=MANAGE)
async def read_agent(db: Db, user: CurrentUser, agent_id: PathParam) -> Agent:
    return await db.read(store.get, user.workspace, agent_id)


@put("/api/ai-agent/{agent_id:str}", needs=MANAGE)
async def put_agent(
    db: Db, user: CurrentUser, agent_id: PathParam, payload: Injected[Agent], if_match: IfMatch = None
) -> Agent:
    return await db.write(store.save, user, agent_id, payload, if_match)


@delete("/api/ai-agent/{agent_id:str}", needs=MANAGE, status_code=200)
async def delete_agent(db: Db, user: CurrentUser, agent_id: PathParam) -> bool:
    """Deletes an agent, and everyone's chats with it."""
    await db.write(admin_actions.remove_agent, user, agent_id)
    return True


@get("/api/ai-agent/{agent_id:str}/avatar", needs=auth.MEMBERSHIP, media_type="image/png", response_class=Response)
async def read_avatar(db: Db, user: CurrentUser, agent_id: PathParam) -> Response[bytes]:
    return Response(await db.read(store.get_avatar, user.workspace, agent_id), media_type="image/png")


@get("/api/native-tool", needs=auth.MEMBERSHIP)
async def list_native_tools() -> list[NativeToolGroup]:
    return [
        NativeToolGroup(
            group.id, group.title, [NativeTool(tool.name, tool.description, group.id) for tool in group.tools]
        )
        for group in GROUPS
    ]


@get("/api/v2/ai-agent/{agent_id:str}/chat/context-info", needs=auth.MEMBERSHIP)
async def context_info(
    db: Db,
    user: CurrentUser,
    agent_id: PathParam,
    provider: Annotated[str | None, QueryParameter(name="llmInstanceId")] = None,
) -> ContextInfo:
    """Gives the size of the context window. Only the built-in model reports its own."""
    user.require(Permission.CHAT_USE)
    resources = await db.read(WorkspaceResources.load_for_chat, user.workspace, agent_id=agent_id)
    with _rename_error_paths():
        chosen = plan.resolve_agent(resources, agent_id, provider, {}, "variables").provider.provider
    return ContextInfo(chosen.context_window, "provider" if chosen.knows_context_window else "config")


@post("/api/v2/ai-agent/{agent_id:str}/chat", needs=Permission.CHAT_USE, status_code=200, media_type=EVENT_STREAM)
async def chat_once(
    request: Request, db: Db, runner: RunnerDep, user: CurrentUser, agent_id: PathParam, payload: Injected[Exchange]
) -> Stream:
    """Streams one answer to the messages. It keeps no conversation, and denies any tool that needs permission."""
    *history, last = _group_into_turns(payload.messages)
    last_content = f"messages[{len(payload.messages) - 1}].content"
    with _rename_error_paths(text=last_content):
        prompt = serialization.parse({"text": last.prompt}, Prompt)
        opened = await db.write(
            start.start_with_agent, user, agent_id, payload.llm_instance_id, Values(), is_listed=False
        )

    async def delete_conversation() -> None:
        with suppress(Problem):  # it has gone with its agent or its user, or housekeeping will take it
            await runner.clear(user, opened.id)

    try:
        with _rename_error_paths(text=last_content):
            await runner.send(user, opened.id, prompt, UnattendedOptions(history=history))
    except BaseException:
        await delete_conversation()
        raise

    async def encode_frames() -> AsyncIterator[str]:
        batches = runner.delivery.follow(opened.id, 0, auth.make_access_recheck(request, Permission.CHAT_USE))
        try:
            async with aclosing(batches):
                async for kind, content in _translate_events(batches):
                    data = escape_line_breaks(
                        serialization.encode({"role": "assistant", "type": kind, "content": content})
                    )
                    yield f"data: {data}\n\n" if content else ": waiting\n\n"
        finally:
            await asyncio.shield(delete_conversation())

    return event_response(encode_frames())


@contextmanager
def _rename_error_paths(**paths: str) -> Iterator[None]:
    """Make errors name the fields of these routes, and not those of the conversation behind them."""
    paths["provider"] = "llmInstanceId"
    try:
        yield
    except Invalid as invalid:
        errors = (FieldError(paths.get(error.path, error.path), error.message) for error in invalid.errors)
        raise Invalid(*errors, code=invalid.code) from None


def _group_into_turns(messages: Sequence[Said]) -> list[Turn]:
    if not messages or messages[-1].role != "user":
        raise Invalid(FieldError("messages", _("The last message must be the user’s.")))
    texts = ["\n\n".join(each.content for each in same) for _role, same in groupby(messages, lambda each: each.role)]
    texts = [""] * (messages[0].role == "assistant") + texts + [""]
    return list(map(Turn, texts[::2], texts[1::2]))


async def _translate_events(batches: AsyncIterator[list[Event]]) -> AsyncIterator[tuple[str, str]]:
    """Turn a conversation's events into this route's own, each a type and its content."""
    sent, run = 0, dict[str, Any]()
    async for batch in batches:
        text = ""
        for event in batch:
            match change := serialization.read_json(event.json.encode()):
                case {"type": "append", "part": "text"}:
                    text += change["text"]
                case {"type": "snapshot"}:
                    text, run = change["messages"][-1]["text"][sent:], change["run"]
                case {"type": "run"}:
                    run = change
        sent += len(text)
        yield "token", text
        if run.get("state", "running") != "running":
            break
    if run.get("state") != "complete":  # or the client would take half an answer for a whole one
        yield "error", run["error"]["detail"] if run.get("error") else _("The answer was stopped.")


ROUTES = [
    list_agents,
    blank_agent,
    add_agent,
    read_agent,
    put_agent,
    delete_agent,
    read_avatar,
    list_native_tools,
    context_info,
    chat_once,
]
