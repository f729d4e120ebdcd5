"""Members, and the workspaces that they belong to."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups, people_admin, tokens, users, workspaces
from formside.accounts.permissions import ADMIN, Permission
from formside.accounts.users import Profile, User
from formside.audit import admin_log
from formside.i18n import _
from formside.ops import bootstrap
from formside.problems import Forbidden
from formside.serialization import JsonStruct, Key, Title
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions, sso_identities

MANAGE = Permission.PEOPLE_MANAGE


class NewWorkspace(JsonStruct, frozen=True):
    key: Key
    title: Title
    name: Title
    username: Title


@get("/admin/people", needs=MANAGE)
async def people_page(request: Request, db: Db, user: CurrentUser) -> Html:
    people, all_groups = (
        await db.read(users.list_members, user.workspace),
        await db.read(groups.list_all, user.workspace),
    )
    connected = await db.read(sso_identities.list_connected_users, user.workspace)
    return await render_page(request, "admin/people.html", people=people, groups=all_groups, connected=connected)


@get("/admin/people/new", needs=MANAGE)
async def new_person_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(
        request, "admin/person.html", person=None, groups=await db.read(groups.list_all, user.workspace)
    )


@post("/admin/people/new", needs=MANAGE)
async def add_person(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    return await _issue_invitation(request, db, await db.write(people_admin.add_person, user, _parse_profile(fields)))


@get("/admin/people/{user_id:str}", needs=MANAGE)
async def person_page(request: Request, db: Db, user: CurrentUser, user_id: PathParam) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    all_groups, api_tokens = (
        await db.read(groups.list_all, user.workspace),
        await db.read(tokens.list_api_tokens, person.id),
    )
    return await render_page(request, "admin/person.html", person=person, groups=all_groups, tokens=api_tokens)


@post("/admin/people/{user_id:str}", needs=MANAGE)
async def change_person(request: Request, db: Db, user: CurrentUser, fields: PostedFields, user_id: PathParam) -> Html:
    profile = _parse_profile(fields)
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: users.get(connection, user.workspace, user_id).profile,
        save=lambda connection: people_admin.change_person(connection, user, user_id, profile),
    )
    return redirect(request, "/admin/people#saved")


@post("/admin/people/{user_id:str}/invitation", needs=MANAGE)
async def invite_person(request: Request, db: Db, user: CurrentUser, user_id: PathParam) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    await db.write(people_admin.record_person_change, user, "invited", person)
    return await _issue_invitation(request, db, person)


@post("/admin/people/{user_id:str}/delete", needs=MANAGE)
async def delete_person(request: Request, db: Db, user: CurrentUser, user_id: PathParam) -> Html:
    await db.write(admin_actions.delete_person, user, user_id)
    return redirect(request, "/admin/people")


@get("/admin/workspaces", needs=MANAGE)
async def workspaces_page(request: Request, db: Db, user: CurrentUser) -> Html:
    _require_operator(user)
    return await render_page(request, "admin/workspaces.html", workspaces=await db.read(workspaces.list_all))


@post("/admin/workspaces", needs=MANAGE)
async def add_workspace(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    _require_operator(user)
    new = serialization.parse(fields.get_texts("key", "title", "name", "username"), NewWorkspace)

    def create(connection: Connection) -> User:
        bootstrap.create_workspace(connection, new.key, new.title)
        administrator = users.add(connection, new.key, Profile(new.name, new.username, (ADMIN,)))
        admin_log.record_admin_action(connection, user, "workspace.added", new.key)
        return administrator

    return await _issue_invitation(request, db, await db.write(create))


def _parse_profile(fields: FormFields) -> Profile:
    entered = fields.get_texts("name", "username") | {
        "groups": fields.get_list("groups"),
        "enabled": fields.get_bool("enabled"),
    }
    return serialization.parse(entered, Profile)


def _require_operator(user: User) -> None:
    if not user.is_operator:
        raise Forbidden(_("Only an administrator of the default workspace manages workspaces."))


async def _issue_invitation(request: Request, db: Db, person: User) -> Html:
    secret = await db.write(tokens.issue, "invitation", person.id)
    return await render_page(request, "admin/invitation.html", person=person, link=f"/invitation/{secret}")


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
