"""Adding, changing and testing providers."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.agents import store as agents
from formside.chat.request import plan
from formside.forms.resources import WorkspaceResources
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.providers import probes, store
from formside.providers.messages import ProviderError
from formside.providers.presets import PRESETS
from formside.providers.store import StoredProvider
from formside.providers.types import DEFAULT_MODEL, PROVIDER_TYPES, Provider
from formside.serialization import Key
from formside.web.dependencies import CurrentUser, Db, GatewayDep, ModelsDep, PathParam, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions, provider_advice

MANAGE = Permission.AI_MANAGE


@get("/admin/providers", needs=MANAGE)
async def providers_page(request: Request, db: Db, models: ModelsDep, user: CurrentUser) -> Html:
    progress = models.progress(await db.read(store.get_builtin_model, user.workspace))
    return await render_page(
        request, "admin/providers.html", providers=await db.read(store.list_all, user.workspace), progress=progress
    )


@get("/admin/new-provider", needs=MANAGE)
async def new_provider_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await _render_editor(request, db, user.workspace, None)


@post("/admin/new-provider", needs=MANAGE)
async def add_provider(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    key = serialization.parse(fields.get_text("key"), Key, "key")

    def add(connection: Connection) -> None:
        if store.find(connection, user.workspace, key):
            raise Invalid(FieldError("key", _("Another provider has this key.")))
        admin_actions.save_provider(connection, vault, user, key, parse_provider(fields))

    await db.write(add)
    return redirect(request, "/admin/providers#saved")


@get("/admin/providers/{key:str}", needs=MANAGE)
async def provider_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    return await _render_editor(request, db, user.workspace, await db.read(store.get, user.workspace, key))


@post("/admin/providers/{key:str}", needs=MANAGE)
async def change_provider(
    request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields, key: PathParam
) -> Html:
    provider = parse_provider(fields)
    if warning := await editing.warn_of_breakages(request, db, fields, key, StoredProvider(key, provider)):
        return warning
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: store.get(connection, user.workspace, key).public,
        save=lambda connection: admin_actions.save_provider(connection, vault, user, key, provider),
    )
    return redirect(request, "/admin/providers#saved")


@post("/admin/providers/{key:str}/delete", needs=MANAGE)
async def delete_provider(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(admin_actions.remove_provider, user, key)
    return redirect(request, "/admin/providers")


@post("/admin/test-provider", needs=MANAGE)
async def test_provider(
    request: Request, db: Db, vault: VaultDep, gateway: GatewayDep, user: CurrentUser, fields: PostedFields
) -> Html:
    """Tries the settings as they are typed, without saving them."""
    provider = parse_provider(fields)
    key = provider.fixed_key or fields.get_text("key")
    stored = await db.read(store.prepare, vault, user, key, provider)
    if provider.agent_id:
        resources = await db.read(WorkspaceResources.load_for_chat, user.workspace, agent_id=provider.agent_id)
        stored = plan.resolve_agent(resources, provider.agent_id, None, {}, "inputs").provider
    try:
        model = await probes.probe_answer(gateway, stored)
    except ProviderError as error:
        return await render_page(request, "admin/provider-test.html", failure=provider_advice.describe_failure(error))
    results = [
        each._replace(reason=provider_advice.reword(each.reason))
        async for each in probes.probe_abilities(gateway, stored)
    ]
    lacks = None if provider.agent_id else probes.list_lacks(results, provider.lacks)
    return await render_page(
        request, "admin/provider-test.html", failure=None, model=model, results=results, lacks=lacks
    )


@post("/admin/provider-models", needs=MANAGE)
async def list_models(
    request: Request, db: Db, vault: VaultDep, gateway: GatewayDep, user: CurrentUser, fields: PostedFields
) -> Html:
    """Lists the models at the address as it is typed."""
    provider = parse_provider(fields, model=DEFAULT_MODEL)  # none need be chosen yet
    if not provider.lists_models:
        raise Invalid(FieldError("type", _("This type of provider has no list of models.")))
    stored = await db.read(store.prepare, vault, user, fields.get_text("key"), provider)
    try:
        models = await gateway.list_models(stored)
    except ProviderError as error:
        return await render_page(request, "admin/provider-models.html", failure=provider_advice.describe_failure(error))
    listed = {name for model in models for name in (model.name, model.name.removesuffix(":latest"))}  # Ollama's tag
    chosen = fields.get_texts("model", "visionModel")
    unlisted = {field: name for field, name in chosen.items() if name and name not in listed}
    return await render_page(request, "admin/provider-models.html", failure=None, models=models, unlisted=unlisted)


def parse_provider(fields: FormFields, **replaced: str) -> Provider:
    type_name = fields.get_text("type")
    own = PROVIDER_TYPES[type_name].list_own_settings() if type_name in PROVIDER_TYPES else []
    entered: dict[str, object] = {
        name: text for name, text in fields.get_texts("title", "description", "fallback", *own).items() if text
    }
    entered |= {name: value for name, value in replaced.items() if name in own}
    for name in ("contextWindow", "maxTokens"):
        if fields.get_text(name):
            entered[name] = fields.get_int(name) or fields.get_text(name)
    if fields.get_bool("forgetKey") and "apiKey" not in entered:
        entered["apiKey"] = None
    entered["maskOutgoing"] = fields.get_bool("maskOutgoing")
    provider: Provider = serialization.parse(
        entered | {"type": type_name, "enabled": fields.get_bool("enabled"), "lacks": fields.get_list("lacks")},
        Provider,
    )
    return provider


async def _render_editor(request: Request, db: Db, workspace: str, stored: StoredProvider | None) -> Html:
    others = (each for each in (await db.read(store.list_all, workspace)).values() if each != stored)
    return await render_page(
        request,
        "admin/provider.html",
        for_embeddings=await db.read(store.find_for_embeddings, workspace),
        stored=stored,
        presets=PRESETS,
        types=PROVIDER_TYPES,
        agents=await db.read(agents.list_all, workspace),
        fallbacks={each.key: each.title for each in others if not each.provider.agent_id},
    )


ROUTES = [
    providers_page,
    new_provider_page,
    add_provider,
    provider_page,
    change_provider,
    delete_provider,
    test_provider,
    list_models,
]
