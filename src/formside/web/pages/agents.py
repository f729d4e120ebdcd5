"""Adding and changing agents."""

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.agents import store
from formside.agents.definition import BUILT_IN_INPUTS, DEFAULT_PROMPT, Agent
from formside.agents.templates import TEMPLATES
from formside.agents.tool_labels import labels
from formside.db import Database
from formside.documents import intake
from formside.forms.definition import TYPES
from formside.lifecycle import configuring
from formside.providers import store as providers
from formside.providers.kinds import Azure, Provider, model_for, model_name
from formside.providers.store import Configured
from formside.tools import servers
from formside.tools.native import GROUPS
from formside.web.fields import Fields
from formside.web.pages.grants import grantable, posted_grants
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheLibrary
from formside.web.uploads import uploaded

MANAGE = Permission.AI_MANAGE
AVATAR_PIXELS = 128


@get("/admin/agents", needs=MANAGE)
async def agents_page(request: Request, db: Db, user: Me) -> Html:
    return await page(request, "admin/agents.html", agents=await db.read(store.every, user.workspace))


@get("/admin/new-agent", needs=MANAGE)
async def new_agent_page(request: Request, db: Db, user: Me) -> Html:
    usable = await db.read(_providers, user.workspace)
    titles = {key: each.title for key, each in usable.items()}
    return await page(request, "admin/new-agent.html", templates=TEMPLATES, providers=titles)


@post("/admin/new-agent", needs=MANAGE)
async def start_agent(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    title, provider = fields.text("title"), fields.text("provider")
    template = TEMPLATES.get(fields.text("template"))
    entered = shapes.as_builtins(template.agent(title, provider)) if template else None
    agent = shapes.parse(entered or {"title": title, "llmInstances": [{"id": provider}]}, Agent)
    return go_to(request, f"/admin/agents/{(await db.write(store.save, user, None, agent)).id}")


@get("/admin/agents/{agent_id:str}", needs=MANAGE)
async def agent_page(request: Request, db: Db, user: Me, agent_id: InPath) -> Html:
    usable = await db.read(_providers, user.workspace)
    return await page(
        request,
        "admin/agent.html",
        agent=await db.read(store.get, user.workspace, agent_id),
        providers=usable,
        models={key: _model(each.provider) for key, each in usable.items()},
        servers=await db.read(servers.every, user.workspace),
        groups=grantable(await db.read(groups.every, user.workspace)),
        tool_groups=GROUPS,
        tool_labels=labels,
        types=TYPES,
        default_prompt=DEFAULT_PROMPT,
        built_in_inputs=BUILT_IN_INPUTS,
    )


@post("/admin/agents/{agent_id:str}", needs=MANAGE)
async def change_agent(request: Request, db: Db, user: Me, fields: Posted, agent_id: InPath) -> Html:
    stored = await db.read(store.get, user.workspace, agent_id)
    await db.write(store.save, user, agent_id, _posted(fields, stored), fields.text("etag") or None)
    return go_to(request, f"/admin/agents/{agent_id}#saved")


@post("/admin/agents/{agent_id:str}/delete", needs=MANAGE)
async def remove_agent(request: Request, db: Db, user: Me, agent_id: InPath) -> Html:
    await db.write(configuring.remove_agent, user, agent_id)
    return go_to(request, "/admin/agents")


@post("/admin/agents/{agent_id:str}/avatar", needs=MANAGE, request_max_body_size=intake.MAX_BYTES)
async def upload_avatar(request: Request, db: Db, library: TheLibrary, user: Me, agent_id: InPath) -> Html:
    _name, content = await uploaded(request)
    await db.write(store.set_avatar, user, agent_id, await library.thumbnail(content, AVATAR_PIXELS))
    return await _avatar_field(request, db, agent_id)


@post("/admin/agents/{agent_id:str}/avatar/delete", needs=MANAGE)
async def remove_avatar(request: Request, db: Db, user: Me, agent_id: InPath) -> Html:
    await db.write(store.set_avatar, user, agent_id, None)
    return await _avatar_field(request, db, agent_id)


async def _avatar_field(request: Request, db: Database, agent_id: str) -> Html:
    agent = await db.read(store.get, request.user.workspace, agent_id)
    return await page(request, "admin/avatar-field.html", agent=agent)


def _providers(connection: Connection, workspace: str) -> dict[str, Configured]:
    return {key: each for key, each in providers.every(connection, workspace).items() if each.provider.serves_agents}


def _model(provider: Provider) -> str:
    if isinstance(provider, Azure):  # whose address names the deployment
        return provider.url.partition("/deployments/")[2].partition("/")[0]
    return model_name(provider, model_for(provider) or "")


def _posted(fields: Fields, stored: Agent) -> Agent:
    first = fields.text("firstProvider")
    entered = {
        **fields.texts("title", "description", "systemPrompt"),
        "avatarUrl": stored.avatar_url,
        "enabled": fields.flag("enabled"),
        "audit": fields.flag("audit"),
        "nativeTools": fields.ticked("nativeTools"),
        "llmInstances": [{"id": key} for key in sorted(fields.ticked("llmInstances"), key=first.__ne__)],
        "mcpServers": [{"id": key} for key in fields.ticked("mcpServers")],
        "inputs": _variables(fields.under("inputs.")),
        "outputs": _variables(fields.under("outputs.")),
        "grants": posted_grants(fields),
    }
    return shapes.parse(entered, Agent)


def _variables(rows: Fields) -> list[dict[str, str]]:
    columns = (rows.get(name, []) for name in ("name", "type", "description"))
    return [
        {"name": name.strip(), "type": type or "string", "description": description.strip()}
        for name, type, description in zip(*columns, strict=False)
        if name.strip() or description.strip()
    ]


ROUTES = [
    agents_page,
    new_agent_page,
    start_agent,
    agent_page,
    change_agent,
    remove_agent,
    upload_avatar,
    remove_avatar,
]
