"""Adding and changing agents."""

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.agents import store
from formside.agents.definition import BUILT_IN_INPUTS, DEFAULT_PROMPT, Agent
from formside.agents.templates import TEMPLATES
from formside.agents.tool_labels import translate_labels
from formside.db import Database
from formside.documents import formats
from formside.forms.design.definition import TYPES
from formside.providers import store as providers
from formside.providers.store import StoredProvider
from formside.providers.types import Provider
from formside.tools import servers
from formside.tools.native import GROUPS
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.pages.grants import list_grantable_groups, parse_grants
from formside.web.rendering import Html, redirect, render_page
from formside.web.uploads import receive_file
from formside.workflows import admin_actions

MANAGE = Permission.AI_MANAGE
AVATAR_PIXELS = 128


@get("/admin/agents", needs=MANAGE)
async def agents_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(request, "admin/agents.html", agents=await db.read(store.list_all, user.workspace))


@get("/admin/new-agent", needs=MANAGE)
async def new_agent_page(request: Request, db: Db, user: CurrentUser) -> Html:
    usable = await db.read(_list_usable_providers, user.workspace)
    titles = {key: each.title for key, each in usable.items()}
    suggested = min(usable, key=lambda key: bool(usable[key].provider.local_model))  # a vendor's, if there is one
    return await render_page(
        request, "admin/new-agent.html", templates=TEMPLATES, providers=titles, suggested=suggested
    )


@post("/admin/new-agent", needs=MANAGE)
async def start_agent(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    title, provider = fields.get_text("title"), fields.get_text("provider")
    template = TEMPLATES.get(fields.get_text("template"))
    entered = serialization.to_builtins(template.create_agent(title, provider)) if template else None
    agent = serialization.parse(entered or {"title": title, "llmInstances": [{"id": provider}]}, Agent)
    return redirect(request, f"/admin/agents/{(await db.write(store.save, user, None, agent)).id}")


@get("/admin/agents/{agent_id:str}", needs=MANAGE)
async def agent_page(request: Request, db: Db, user: CurrentUser, agent_id: PathParam) -> Html:
    usable = await db.read(_list_usable_providers, user.workspace)
    agent = await db.read(store.get, user.workspace, agent_id)
    return await render_page(
        request,
        "admin/agent.html",
        agent=agent,
        drawn_from=_without_avatar(agent),
        providers=usable,
        models={key: _describe_model(each.provider) for key, each in usable.items()},
        servers=await db.read(servers.list_all, user.workspace),
        groups=list_grantable_groups(await db.read(groups.list_all, user.workspace)),
        tool_groups=GROUPS,
        tool_labels=translate_labels,
        types=TYPES,
        default_prompt=DEFAULT_PROMPT,
        built_in_inputs=BUILT_IN_INPUTS,
    )


@post("/admin/agents/{agent_id:str}", needs=MANAGE)
async def change_agent(request: Request, db: Db, user: CurrentUser, fields: PostedFields, agent_id: PathParam) -> Html:
    agent = _parse_agent(fields)
    if warning := await editing.warn_of_breakages(request, db, fields, agent_id, agent):
        return warning

    def load(connection: Connection) -> Agent:
        return _without_avatar(store.get(connection, user.workspace, agent_id))

    def save(connection: Connection) -> None:
        avatar_url = store.get(connection, user.workspace, agent_id).avatar_url
        store.save(connection, user, agent_id, structs.replace(agent, avatar_url=avatar_url))

    await editing.save_unless_stale(db, user, fields, load=load, save=save)
    return redirect(request, f"/admin/agents/{agent_id}#saved")


@post("/admin/agents/{agent_id:str}/delete", needs=MANAGE)
async def remove_agent(request: Request, db: Db, user: CurrentUser, agent_id: PathParam) -> Html:
    await db.write(admin_actions.remove_agent, user, agent_id)
    return redirect(request, "/admin/agents")


@post("/admin/agents/{agent_id:str}/avatar", needs=MANAGE, request_max_body_size=formats.MAX_BYTES)
async def upload_avatar(
    request: Request, db: Db, document_service: DocumentServiceDep, user: CurrentUser, agent_id: PathParam
) -> Html:
    async with receive_file(request) as upload:
        avatar = await document_service.render_thumbnail(upload.path, AVATAR_PIXELS)
    await db.write(store.set_avatar, user, agent_id, avatar)
    return await _render_avatar_field(request, db, agent_id)


@post("/admin/agents/{agent_id:str}/avatar/delete", needs=MANAGE)
async def remove_avatar(request: Request, db: Db, user: CurrentUser, agent_id: PathParam) -> Html:
    await db.write(store.set_avatar, user, agent_id, None)
    return await _render_avatar_field(request, db, agent_id)


async def _render_avatar_field(request: Request, db: Database, agent_id: str) -> Html:
    agent = await db.read(store.get, request.user.workspace, agent_id)
    return await render_page(request, "admin/avatar-field.html", agent=agent)


def _list_usable_providers(connection: Connection, workspace: str) -> dict[str, StoredProvider]:
    return {key: each for key, each in providers.list_all(connection, workspace).items() if each.provider.serves_agents}


def _describe_model(provider: Provider) -> str:
    return provider.deployment_name or provider.format_model_name(provider.model or "")


def _without_avatar(agent: Agent) -> Agent:
    """Leave out the avatar, which is saved by itself while the editor stays open."""
    return structs.replace(agent, avatar_url=None)


def _parse_agent(fields: FormFields) -> Agent:
    first = fields.get_text("firstProvider")
    entered = {
        **fields.get_texts("title", "description", "systemPrompt"),
        "enabled": fields.get_bool("enabled"),
        "audit": fields.get_bool("audit"),
        "nativeTools": fields.get_list("nativeTools"),
        "llmInstances": [{"id": key} for key in sorted(fields.get_list("llmInstances"), key=first.__ne__)],
        "mcpServers": [{"id": key} for key in fields.get_list("mcpServers")],
        "inputs": _parse_parameters(fields.with_prefix("inputs.")),
        "outputs": _parse_parameters(fields.with_prefix("outputs.")),
        "grants": parse_grants(fields),
    }
    return serialization.parse(entered, Agent)


def _parse_parameters(rows: FormFields) -> list[dict[str, str]]:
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
