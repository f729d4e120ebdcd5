"""The Chat page: a tab for each agent, and the user's earlier chats with it. And the floating assistant."""

from urllib.parse import quote

from litestar import get, post
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.agents import store as agents
from formside.chat import conversations, history
from formside.providers import store as providers
from formside.web import auth
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request, RunnerDep
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, redirect, render_page


@get("/chat", needs=auth.MEMBERSHIP)
async def first_chat_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    return await render_page(request, "chat/page.html", **await db.read(_load_page_context, user, "", fields))


@get("/chat/{agent_id:str}", needs=auth.MEMBERSHIP)
async def chat_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, agent_id: PathParam) -> Html:
    template = "chat/earlier.html" if "hx-request" in request.headers else "chat/page.html"
    return await render_page(request, template, **await db.read(_load_page_context, user, agent_id, fields))


@get("/chat/{agent_id:str}/floating", needs=auth.MEMBERSHIP)
async def floating_assistant(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, agent_id: PathParam
) -> Html:
    return await render_page(request, "chat/floating.html", **await db.read(_load_page_context, user, agent_id, fields))


@post("/chat/{agent_id:str}/{conversation_id:str}/title", needs=Permission.CHAT_USE)
async def rename_chat(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, agent_id: PathParam, conversation_id: PathParam
) -> Html:
    await db.write(history.rename, user, conversation_id, fields.get_text("title"))
    return await render_page(request, "chat/earlier.html", **await db.read(_load_page_context, user, agent_id, fields))


@post("/chat/{agent_id:str}/{conversation_id:str}/delete", needs=Permission.CHAT_USE)
async def delete_chat(
    request: Request,
    db: Db,
    runner: RunnerDep,
    user: CurrentUser,
    fields: PostedFields,
    agent_id: PathParam,
    conversation_id: PathParam,
) -> Html:
    await runner.clear(user, conversation_id)
    if fields.get_text("conversation") == conversation_id:
        return redirect(request, f"/chat/{quote(agent_id)}")
    return await render_page(request, "chat/earlier.html", **await db.read(_load_page_context, user, agent_id, fields))


def _load_page_context(connection: Connection, user: User, agent_id: str, fields: FormFields) -> dict[str, object]:
    user.require(Permission.CHAT_READ)
    enabled = {id: agent for id, agent in agents.list_all(connection, user.workspace).items() if agent.enabled}
    if not (chosen := agent_id or next(iter(enabled), None)):
        return {"agent": None}
    if not (agent := enabled.get(chosen)):
        raise agents.not_found_error()
    stored = providers.list_all(connection, user.workspace)
    usable = {key: each.title for key, each in agent.select_usable_providers(stored).items()}
    found = conversations.find(connection, user, fields.get_text("conversation"))
    conversation = found if found and found.agent_id == chosen else None
    wanted = conversation.provider if conversation else fields.get_text("provider")
    return {
        "agents": enabled,
        "agent": agent,
        "providers": usable,
        "provider": wanted if wanted in usable else next(iter(usable), None),
        "conversation": conversation.id if conversation else fields.get_text("conversation") and "new",
        "words": fields.get_text("q"),
        "chats": history.search(connection, user, chosen, fields.get_text("q")),
    }


ROUTES = [first_chat_page, chat_page, floating_assistant, rename_chat, delete_chat]
