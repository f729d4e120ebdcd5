"""Adding, changing, testing and authorising MCP servers."""

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import outbound, serialization
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound, Problem, raise_if_errors
from formside.serialization import Key
from formside.tools import servers
from formside.tools.connections import McpConnections
from formside.tools.server_types import APPROVALS, Command, McpServer
from formside.tools.servers import StoredServer
from formside.vault import Vault
from formside.web.dependencies import ConnectionsDep, CurrentUser, Db, PathParam, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.pages.grants import list_grantable_groups, parse_grants
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions, breakages

MANAGE = Permission.AI_MANAGE


@get("/admin/mcp-servers", needs=MANAGE)
async def servers_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(request, "admin/servers.html", servers=await db.read(servers.list_all, user.workspace))


@get("/admin/new-mcp-server", needs=MANAGE)
async def new_server_page(request: Request) -> Html:
    return await render_page(request, "admin/server.html", stored=None, approvals=APPROVALS)


@post("/admin/new-mcp-server", needs=MANAGE)
async def add_server(
    request: Request, db: Db, vault: VaultDep, connections: ConnectionsDep, user: CurrentUser, fields: PostedFields
) -> Html:
    key = serialization.parse(fields.get_text("key"), Key, "key")

    def add(connection: Connection) -> StoredServer:
        if servers.find(connection, user.workspace, key):
            raise Invalid(FieldError("key", _("Another server has this key.")))
        return _save_server(connection, vault, user, key, fields)

    return await _test_and_redirect(request, connections, await db.write(add))


@get("/admin/mcp-servers/{key:str}", needs=MANAGE)
async def server_page(request: Request, db: Db, connections: ConnectionsDep, user: CurrentUser, key: PathParam) -> Html:
    stored = await db.read(servers.get, user.workspace, key)
    authorisation = await connections.get_authorisation(stored)
    return await render_page(
        request,
        "admin/server.html",
        stored=stored,
        approvals=APPROVALS,
        groups=list_grantable_groups(await db.read(groups.list_all, user.workspace)),
        breakages=await db.compute(breakages.find_caused_by_server, user.workspace, stored),
        is_authorised=authorisation and await authorisation.is_authorised(),
    )


@post("/admin/mcp-servers/{key:str}", needs=MANAGE)
async def change_server(
    request: Request,
    db: Db,
    vault: VaultDep,
    connections: ConnectionsDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    changed = structs.replace(await db.read(servers.get, user.workspace, key), settings=_parse_server(fields))
    if warning := await editing.warn_of_breakages(request, db, fields, key, changed):
        return warning
    saved = await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: servers.get(connection, user.workspace, key).public,
        save=lambda connection: _save_server(connection, vault, user, key, fields),
    )
    return await _test_and_redirect(request, connections, saved)


@post("/admin/mcp-servers/{key:str}/delete", needs=MANAGE)
async def delete_server(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(admin_actions.remove_server, user, key)
    return redirect(request, "/admin/mcp-servers")


@post("/admin/mcp-servers/{key:str}/authorise", needs=MANAGE)
async def authorise_server(
    request: Request, db: Db, connections: ConnectionsDep, user: CurrentUser, key: PathParam
) -> Html:
    if not (authorisation := await connections.get_authorisation(await db.read(servers.get, user.workspace, key))):
        raise NotFound(_("This server does not use OAuth."))
    callback = f"{request.url.scheme}://{request.url.netloc}/admin/mcp-servers/{key}/authorised/{{issuer_hash}}"
    if not outbound.parse_origin(consent := await authorisation.start(callback, user.id)):
        raise Problem(_("The server did not give a web address to sign in at."), code="oauth_failed")
    return redirect(request, consent)


@get("/admin/mcp-servers/{key:str}/authorised/{issuer:str}", needs=MANAGE)
async def finish_authorising(
    request: Request, db: Db, connections: ConnectionsDep, user: CurrentUser, key: PathParam
) -> Html:
    stored = await db.read(servers.get, user.workspace, key)
    if authorisation := await connections.get_authorisation(stored):
        await authorisation.finish(str(request.url), user.id)
        await db.write(admin_log.record_admin_action, user, "mcp-server.authorised", key)
    return await _test_and_redirect(request, connections, stored)


async def _test_and_redirect(request: Request, connections: McpConnections, server: StoredServer) -> Html:
    await connections.list_tools(server)  # which stores how it went
    return redirect(request, f"/admin/mcp-servers/{server.key}#saved")


def _save_server(connection: Connection, vault: Vault, user: User, key: str, fields: FormFields) -> StoredServer:
    """Save the editor's fields. A row that would be dropped for want of a value is refused instead."""
    server = _parse_server(fields)
    part = "env" if isinstance(server, Command) else "headers"
    names = [name.strip() for name in fields.get(f"{part}.name", [])]
    stored_as = {name: old for name, old in zip(names, fields.get(f"{part}.storedAs", []), strict=False) if old}
    saved = servers.save(connection, vault, user, key, server, stored_as=stored_as)
    message = _("Enter this value. A stored one is not sent to another host.")
    raise_if_errors(
        FieldError(f"{part}[{row}].value", message)
        for row, name in enumerate(names)
        if name and name not in getattr(saved.settings, part)
    )
    return saved


def _parse_server(fields: FormFields) -> McpServer:
    entered: dict[str, object] = {
        **fields.get_texts("type", "title", "description", "approval"),
        "timeout": fields.get_int("timeout") or fields.get_text("timeout"),
        "grants": parse_grants(fields),
    }
    if entered["type"] == "command":
        args = [line.strip() for line in fields.get_text("args").splitlines() if line.strip()]
        entered |= {"command": fields.get_text("command"), "args": args, "env": _parse_secrets(fields, "env")}
    else:
        client = {
            name: text for name in ("issuer", "clientId", "clientSecret") if (text := fields.get_text(f"oauth.{name}"))
        }
        oauth = client if fields.get_text("signIn") == "oauth" else None
        entered |= {"url": fields.get_text("url"), "headers": _parse_secrets(fields, "headers"), "oauth": oauth}
    server: McpServer = serialization.parse(entered, McpServer)
    return server


def _parse_secrets(fields: FormFields, name: str) -> dict[str, str | None]:
    """Read the posted rows of a name and a secret. An empty value becomes None, which keeps the stored one."""
    rows = zip(fields.get(f"{name}.name", []), fields.get(f"{name}.value", []), strict=False)
    filled = [(key.strip(), value.strip() or None) for key, value in rows if key.strip() or value.strip()]
    if len(dict(filled)) < len(filled):
        raise Invalid(FieldError(f"{name}.name", _("Give each row a name of its own.")))
    return dict(filled)


ROUTES = [
    servers_page,
    new_server_page,
    add_server,
    server_page,
    change_server,
    delete_server,
    authorise_server,
    finish_authorising,
]
