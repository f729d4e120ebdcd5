"""Adding, changing, testing and authorising MCP servers."""

from litestar import get, post
from sqlalchemy import Connection

from formside import outbound, shapes
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.audit import staff
from formside.db import Database
from formside.i18n import _
from formside.lifecycle import configuring
from formside.problems import Fault, Invalid, NotFound, Problem
from formside.shapes import Key
from formside.tools import servers
from formside.tools.connections import Connections
from formside.tools.kinds import APPROVALS, Server
from formside.tools.servers import Configured
from formside.web.fields import Fields
from formside.web.pages.grants import grantable, posted_grants
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheConnections, TheVault

MANAGE = Permission.AI_MANAGE


@get("/admin/mcp-servers", needs=MANAGE)
async def servers_page(request: Request, db: Db, user: Me) -> Html:
    return await page(request, "admin/servers.html", servers=await db.read(servers.every, user.workspace))


@get("/admin/new-mcp-server", needs=MANAGE)
async def new_server_page(request: Request) -> Html:
    return await page(request, "admin/server.html", configured=None, approvals=APPROVALS)


@post("/admin/new-mcp-server", needs=MANAGE)
async def add_server(
    request: Request, db: Db, vault: TheVault, connections: TheConnections, user: Me, fields: Posted
) -> Html:
    key = shapes.parse(fields.text("key"), Key, "key")

    def add(connection: Connection) -> Configured:
        if servers.find(connection, user.workspace, key):
            raise Invalid(Fault("key", _("Another server has this key.")))
        return servers.save(connection, vault, user, key, _posted(fields))

    return await _tested(request, db, connections, await db.write(add))


@get("/admin/mcp-servers/{key:str}", needs=MANAGE)
async def server_page(request: Request, db: Db, connections: TheConnections, user: Me, key: InPath) -> Html:
    configured = await db.read(servers.get, user.workspace, key)
    authorisation = await connections.authorisation(configured)
    return await page(
        request,
        "admin/server.html",
        configured=configured,
        approvals=APPROVALS,
        groups=grantable(await db.read(groups.every, user.workspace)),
        is_authorised=authorisation and await authorisation.is_given(),
    )


@post("/admin/mcp-servers/{key:str}", needs=MANAGE)
async def change_server(
    request: Request, db: Db, vault: TheVault, connections: TheConnections, user: Me, fields: Posted, key: InPath
) -> Html:
    saved = await db.write(servers.save, vault, user, key, _posted(fields), fields.text("etag") or None)
    return await _tested(request, db, connections, saved)


@post("/admin/mcp-servers/{key:str}/delete", needs=MANAGE)
async def delete_server(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(configuring.remove_server, user, key)
    return go_to(request, "/admin/mcp-servers")


@post("/admin/mcp-servers/{key:str}/authorise", needs=MANAGE)
async def authorise_server(request: Request, db: Db, connections: TheConnections, user: Me, key: InPath) -> Html:
    if not (authorisation := await connections.authorisation(await db.read(servers.get, user.workspace, key))):
        raise NotFound(_("This server does not use OAuth."))
    back = f"{request.url.scheme}://{request.url.netloc}/admin/mcp-servers/{key}/authorised/{{issuer_hash}}"
    if not outbound.origin(consent := await authorisation.start(back, user.id)):
        raise Problem(_("The server did not give a web address to sign in at."), code="oauth_failed")
    return go_to(request, consent)


@get("/admin/mcp-servers/{key:str}/authorised/{issuer:str}", needs=MANAGE)
async def finish_authorising(request: Request, db: Db, connections: TheConnections, user: Me, key: InPath) -> Html:
    configured = await db.read(servers.get, user.workspace, key)
    if authorisation := await connections.authorisation(configured):
        await authorisation.finish(str(request.url), user.id)
        await db.write(staff.did, user, "mcp-server.authorised", key)
    return await _tested(request, db, connections, configured)


async def _tested(request: Request, db: Database, connections: Connections, server: Configured) -> Html:
    await db.write(servers.observe, server.revision, last_error=(await connections.listed(server)).last_error)
    return go_to(request, f"/admin/mcp-servers/{server.key}#saved")


def _posted(fields: Fields) -> Server:
    entered: dict[str, object] = {
        **fields.texts("type", "title", "description", "approval"),
        "timeout": fields.whole("timeout") or fields.text("timeout"),
        "grants": posted_grants(fields),
    }
    if entered["type"] == "command":
        args = [line.strip() for line in fields.text("args").splitlines() if line.strip()]
        entered |= {"command": fields.text("command"), "args": args, "env": _secrets(fields, "env")}
    else:
        client = {
            name: text for name in ("issuer", "clientId", "clientSecret") if (text := fields.text(f"oauth.{name}"))
        }
        oauth = client if fields.text("signIn") == "oauth" else None
        entered |= {"url": fields.text("url"), "headers": _secrets(fields, "headers"), "oauth": oauth}
    server: Server = shapes.parse(entered, Server)
    return server


def _secrets(fields: Fields, name: str) -> dict[str, str | None]:
    """A value that is left empty is kept."""
    rows = zip(fields.get(f"{name}.name", []), fields.get(f"{name}.value", []), strict=False)
    return {key.strip(): value.strip() or None for key, value in rows if key.strip() or value.strip()}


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
