"""Members, and the workspaces that they belong to."""

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import changes, groups, tokens, users, workspaces
from formside.accounts.permissions import ADMIN, Permission
from formside.accounts.users import Profile, User
from formside.audit import staff
from formside.i18n import _
from formside.lifecycle import configuring, founding, identities
from formside.problems import Forbidden
from formside.shapes import Key, Shape, Title
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

MANAGE = Permission.PEOPLE_MANAGE


class NewWorkspace(Shape, frozen=True):
    key: Key
    title: Title
    name: Title
    username: Title


@get("/admin/people", needs=MANAGE)
async def people_page(request: Request, db: Db, user: Me) -> Html:
    people, known = await db.read(users.members, user.workspace), await db.read(groups.every, user.workspace)
    connected = await db.read(identities.connected, user.workspace)
    return await page(request, "admin/people.html", people=people, groups=known, connected=connected)


@get("/admin/people/new", needs=MANAGE)
async def new_person_page(request: Request, db: Db, user: Me) -> Html:
    return await page(request, "admin/person.html", person=None, groups=await db.read(groups.every, user.workspace))


@post("/admin/people/new", needs=MANAGE)
async def add_person(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    return await _invitation(request, db, await db.write(changes.add_person, user, _profile(fields)))


@get("/admin/people/{user_id:str}", needs=MANAGE)
async def person_page(request: Request, db: Db, user: Me, user_id: InPath) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    known, owned = await db.read(groups.every, user.workspace), await db.read(tokens.api_tokens, person.id)
    return await page(request, "admin/person.html", person=person, groups=known, tokens=owned)


@post("/admin/people/{user_id:str}", needs=MANAGE)
async def change_person(request: Request, db: Db, user: Me, fields: Posted, user_id: InPath) -> Html:
    await db.write(changes.change_person, user, user_id, _profile(fields))
    return go_to(request, "/admin/people#saved")


@post("/admin/people/{user_id:str}/invitation", needs=MANAGE)
async def invite_person(request: Request, db: Db, user: Me, user_id: InPath) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    await db.write(changes.note_person, user, "invited", person)
    return await _invitation(request, db, person)


@post("/admin/people/{user_id:str}/delete", needs=MANAGE)
async def delete_person(request: Request, db: Db, user: Me, user_id: InPath) -> Html:
    await db.write(configuring.delete_person, user, user_id)
    return go_to(request, "/admin/people")


@get("/admin/workspaces", needs=MANAGE)
async def workspaces_page(request: Request, db: Db, user: Me) -> Html:
    _require_operator(user)
    return await page(request, "admin/workspaces.html", workspaces=await db.read(workspaces.every))


@post("/admin/workspaces", needs=MANAGE)
async def add_workspace(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    _require_operator(user)
    new = shapes.parse(fields.texts("key", "title", "name", "username"), NewWorkspace)

    def found(connection: Connection) -> User:
        founding.found(connection, new.key, new.title)
        administrator = users.add(connection, new.key, Profile(new.name, new.username, (ADMIN,)))
        staff.did(connection, user, "workspace.added", new.key)
        return administrator

    return await _invitation(request, db, await db.write(found))


def _profile(fields: Fields) -> Profile:
    entered = fields.texts("name", "username") | {"groups": fields.ticked("groups"), "enabled": fields.flag("enabled")}
    return shapes.parse(entered, Profile)


def _require_operator(user: User) -> None:
    if not user.is_operator:
        raise Forbidden(_("Only an administrator of the default workspace manages workspaces."))


async def _invitation(request: Request, db: Db, person: User) -> Html:
    secret = await db.write(tokens.issue, "invitation", person.id)
    return await page(request, "admin/invitation.html", person=person, link=f"/invitation/{secret}")


ROUTES = [
    people_page,
    new_person_page,
    add_person,
    person_page,
    change_person,
    invite_person,
    delete_person,
    workspaces_page,
    add_workspace,
]
