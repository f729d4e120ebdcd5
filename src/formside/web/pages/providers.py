"""Adding, changing and testing providers."""

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts.permissions import Permission
from formside.agents import store as agents
from formside.chat import plan
from formside.forms.stock import Stock
from formside.i18n import _
from formside.lifecycle import configuring
from formside.problems import Fault, Invalid
from formside.providers import store
from formside.providers.kinds import BUILTIN_KEY, PRESETS, AgentProvider, Provider
from formside.providers.messages import ProviderError
from formside.shapes import Key
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheGateway, TheModels, TheVault

MANAGE = Permission.AI_MANAGE


@get("/admin/providers", needs=MANAGE)
async def providers_page(request: Request, db: Db, models: TheModels, user: Me) -> Html:
    progress = models.progress(await db.read(store.builtin_model, user.workspace))
    return await page(
        request, "admin/providers.html", providers=await db.read(store.every, user.workspace), progress=progress
    )


@get("/admin/new-provider", needs=MANAGE)
async def new_provider_page(request: Request, db: Db, user: Me) -> Html:
    choices = await db.read(agents.every, user.workspace)
    return await page(request, "admin/provider.html", configured=None, presets=PRESETS, agents=choices)


@post("/admin/new-provider", needs=MANAGE)
async def add_provider(request: Request, db: Db, vault: TheVault, user: Me, fields: Posted) -> Html:
    key = shapes.parse(fields.text("key"), Key, "key")

    def add(connection: Connection) -> None:
        if store.find(connection, user.workspace, key):
            raise Invalid(Fault("key", _("Another provider has this key.")))
        configuring.save_provider(connection, vault, user, key, posted_provider(fields))

    await db.write(add)
    return go_to(request, "/admin/providers#saved")


@get("/admin/providers/{key:str}", needs=MANAGE)
async def provider_page(request: Request, db: Db, user: Me, key: InPath) -> Html:
    configured = await db.read(store.get, user.workspace, key)
    etag, choices = shapes.etag(configured.public), await db.read(agents.every, user.workspace)
    return await page(request, "admin/provider.html", configured=configured, etag=etag, agents=choices)


@post("/admin/providers/{key:str}", needs=MANAGE)
async def change_provider(request: Request, db: Db, vault: TheVault, user: Me, fields: Posted, key: InPath) -> Html:
    await db.write(configuring.save_provider, vault, user, key, posted_provider(fields), fields.text("etag") or None)
    return go_to(request, "/admin/providers#saved")


@post("/admin/providers/{key:str}/delete", needs=MANAGE)
async def delete_provider(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(configuring.remove_provider, user, key)
    return go_to(request, "/admin/providers")


@post("/admin/test-provider", needs=MANAGE)
async def test_provider(
    request: Request, db: Db, vault: TheVault, gateway: TheGateway, user: Me, fields: Posted
) -> Html:
    """Tries the settings as they are typed, without saving them."""
    provider = posted_provider(fields)
    key = BUILTIN_KEY if fields.text("type") == BUILTIN_KEY else fields.text("key")
    configured = await db.read(store.prepare, vault, user, key, provider)
    if isinstance(provider, AgentProvider):
        stock = await db.read(Stock.for_chat, user.workspace, agent_id=provider.agent)
        configured = plan.of_agent(stock, provider.agent, None, {}, "inputs").provider
    try:
        return await page(request, "admin/provider-test.html", model=await gateway.probe(configured), failure=None)
    except ProviderError as error:
        return await page(request, "admin/provider-test.html", failure=error.detail)


def posted_provider(fields: Fields) -> Provider:
    kind = fields.text("type")
    own = {
        "builtin": ("model",),
        "azure": ("url", "visionUrl", "apiKey"),
        "custom": ("url", "apiKey"),
        "agent": ("agent",),
    }.get(kind, ("url", "model", "visionModel", "apiKey"))
    entered: dict[str, object] = {
        name: text for name, text in fields.texts("title", "description", *own).items() if text
    }
    for name in ("contextWindow", "maxTokens"):
        if fields.text(name):
            entered[name] = fields.whole(name) or fields.text(name)
    if fields.flag("forgetKey") and "apiKey" not in entered:
        entered["apiKey"] = None
    provider: Provider = shapes.parse(entered | {"type": kind, "enabled": fields.flag("enabled")}, Provider)
    return provider


ROUTES = [
    providers_page,
    new_provider_page,
    add_provider,
    provider_page,
    change_provider,
    delete_provider,
    test_provider,
]
