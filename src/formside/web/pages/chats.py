"""The Chat page: a tab for each agent, and the user's earlier chats with it. And the floating assistant."""

from urllib.parse import quote

from litestar import get, post
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.agents import store as agents
from formside.chat import conversations, earlier
from formside.providers import store as providers
from formside.web import access
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheRunner


@get("/chat", needs=access.MEMBERSHIP)
async def first_chat_page(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    return await page(request, "chat/page.html", **await db.read(_shown, user, "", fields))


@get("/chat/{agent_id:str}", needs=access.MEMBERSHIP)
async def chat_page(request: Request, db: Db, user: Me, fields: Posted, agent_id: InPath) -> Html:
    template = "chat/earlier.html" if "hx-request" in request.headers else "chat/page.html"
    return await page(request, template, **await db.read(_shown, user, agent_id, fields))


@get("/chat/{agent_id:str}/floating", needs=access.MEMBERSHIP)
async def floating_assistant(request: Request, db: Db, user: Me, fields: Posted, agent_id: InPath) -> Html:
    return await page(request, "chat/floating.html", **await db.read(_shown, user, agent_id, fields))


@post("/chat/{agent_id:str}/{conversation_id:str}/title", needs=Permission.CHAT_USE)
async def rename_chat(
    request: Request, db: Db, user: Me, fields: Posted, agent_id: InPath, conversation_id: InPath
) -> Html:
    await db.write(earlier.rename, user, conversation_id, fields.text("title"))
    return await page(request, "chat/earlier.html", **await db.read(_shown, user, agent_id, fields))


@post("/chat/{agent_id:str}/{conversation_id:str}/delete", needs=Permission.CHAT_USE)
async def delete_chat(
    request: Request, db: Db, runner: TheRunner, user: Me, fields: Posted, agent_id: InPath, conversation_id: InPath
) -> Html:
    await runner.clear(user, conversation_id)
    if fields.text("conversation") == conversation_id:
        return go_to(request, f"/chat/{quote(agent_id)}")
    return await page(request, "chat/earlier.html", **await db.read(_shown, user, agent_id, fields))


def _shown(connection: Connection, user: User, agent_id: str, fields: Fields) -> dict[str, object]:
    user.require(Permission.CHAT_READ)
    enabled = {id: agent for id, agent in agents.every(connection, user.workspace).items() if agent.enabled}
    if not (chosen := agent_id or next(iter(enabled), None)):
        return {"agent": None}
    if not (agent := enabled.get(chosen)):
        raise agents.missing()
    configured = providers.every(connection, user.workspace)
    usable = {key: configured[key].title for key in agent.provider_keys if configured[key].provider.enabled}
    found = conversations.find(connection, user, fields.text("conversation"))
    conversation = found if found and found.agent_id == chosen else None
    wanted = conversation.provider if conversation else fields.text("provider")
    return {
        "agents": enabled,
        "agent": agent,
        "providers": usable,
        "provider": wanted if wanted in usable else next(iter(usable), None),
        "conversation": conversation.id if conversation else fields.text("conversation") and "new",
        "words": fields.text("q"),
        "chats": earlier.search(connection, user, chosen, fields.text("q")),
    }


ROUTES = [first_chat_page, chat_page, floating_assistant, rename_chat, delete_chat]
