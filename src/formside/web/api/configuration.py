"""Providers and globals."""

from litestar import delete, get, put

from formside.accounts.permissions import Permission
from formside.db import ResultPage
from formside.forms import globals as global_variables
from formside.forms.globals import Global
from formside.providers import store as providers
from formside.providers.types import Provider
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam, QueryParam, VaultDep
from formside.workflows import admin_actions


@get("/api/providers", needs=Permission.AI_MANAGE)
async def list_providers(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[Provider]:
    return await db.read(providers.list_page, user.workspace, cursor)


@get("/api/providers/{key:str}", needs=Permission.AI_MANAGE)
async def read_provider(db: Db, user: CurrentUser, key: PathParam) -> Provider:
    return (await db.read(providers.get, user.workspace, key)).public


@put("/api/providers/{key:str}", needs=Permission.AI_MANAGE)
async def put_provider(
    db: Db, vault: VaultDep, user: CurrentUser, key: PathParam, payload: Injected[Provider], if_match: IfMatch = None
) -> Provider:
    """Adds or replaces a provider. Without `apiKey`, the stored key is kept, unless the address has another origin."""
    return (await db.write(admin_actions.save_provider, vault, user, key, payload, if_match)).public


@delete("/api/providers/{key:str}", needs=Permission.AI_MANAGE)
async def delete_provider(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(admin_actions.remove_provider, user, key)


@get("/api/globals", needs=Permission.FORMS_DESIGN)
async def list_globals(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[Global]:
    return await db.read(global_variables.list_page, user.workspace, cursor)


@get("/api/globals/{key:str}", needs=Permission.FORMS_DESIGN)
async def read_global(db: Db, user: CurrentUser, key: PathParam) -> Global:
    return await db.read(global_variables.get, user.workspace, key)


@put("/api/globals/{key:str}", needs=Permission.FORMS_DESIGN)
async def put_global(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[Global], if_match: IfMatch = None
) -> Global:
    return await db.write(admin_actions.save_global, user, key, payload, if_match)


@delete("/api/globals/{key:str}", needs=Permission.FORMS_DESIGN)
async def delete_global(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(admin_actions.remove_global, user, key)


ROUTES = [
    list_providers,
    read_provider,
    put_provider,
    delete_provider,
    list_globals,
    read_global,
    put_global,
    delete_global,
]
