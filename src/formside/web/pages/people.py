"""Members, and the workspaces that they belong to."""

from collections.abc import Callable
from functools import partial

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups, passwords, people_admin, tokens, users, workspaces
from formside.accounts.permissions import ADMIN, Permission
from formside.accounts.users import Profile, User
from formside.audit import admin_log
from formside.db import Database
from formside.i18n import _
from formside.mail import password_links
from formside.mail.outbox import Mail
from formside.ops import bootstrap
from formside.problems import Conflict, Forbidden
from formside.serialization import JsonStruct, Key, Title
from formside.vault import Vault
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request, SmtpDep, VaultDep
from formside.web.form_fields import FormFields
from formside.web.list_pages import select_page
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
async def people_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    members = await db.read(users.list_members, user.workspace)
    people = select_page(members, fields, lambda person: f"{person.name} {person.username} {person.email or ''}")
    all_groups = await db.read(groups.list_all, user.workspace)
    connected = await db.read(sso_identities.list_connected_users, user.workspace)
    return await render_page(request, "admin/people.html", people=people, groups=all_groups, connected=connected)


@get("/admin/people/new", needs=MANAGE)
async def new_person_page(request: Request, db: Db, smtp: SmtpDep, user: CurrentUser) -> Html:
    all_groups = await db.read(groups.list_all, user.workspace)
    return await render_page(request, "admin/person.html", person=None, groups=all_groups, smtp=smtp)


@post("/admin/people/new", needs=MANAGE)
async def add_person(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    person = await db.write(people_admin.add_person, user, _parse_profile(fields))
    if not person.enabled:  # no link would work
        return redirect(request, f"/admin/people/{person.id}#saved")
    if person.email and fields.get_bool("byMail"):
        return await _mail_link(request, db, vault, person, partial(passwords.issue_link, person=person))
    return await _show_link(request, person, await db.write(passwords.issue_link, person))


@get("/admin/people/{user_id:str}", needs=MANAGE)
async def person_page(request: Request, db: Db, smtp: SmtpDep, user: CurrentUser, user_id: PathParam) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    all_groups, api_tokens = (
        await db.read(groups.list_all, user.workspace),
        await db.read(tokens.list_api_tokens, person.id),
    )
    return await render_page(
        request, "admin/person.html", person=person, groups=all_groups, tokens=api_tokens, smtp=smtp
    )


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
    return await _show_link(request, person, await db.write(people_admin.invite_person, user, person))


@post("/admin/people/{user_id:str}/invitation-mail", needs=MANAGE)
async def mail_invitation(request: Request, db: Db, vault: VaultDep, user: CurrentUser, user_id: PathParam) -> Html:
    person = await db.read(users.get, user.workspace, user_id)
    return await _mail_link(request, db, vault, person, partial(people_admin.invite_person, actor=user, person=person))


@post("/admin/people/{user_id:str}/delete", needs=MANAGE)
async def delete_person(request: Request, db: Db, user: CurrentUser, user_id: PathParam) -> Html:
    await db.write(admin_actions.delete_person, user, user_id)
    return redirect(request, "/admin/people")


@get("/admin/workspaces", needs=MANAGE)
async def workspaces_page(request: Request, db: Db, user: CurrentUser) -> Html:
    _require_operator(user)
    known = await db.read(workspaces.list_all)
    invited = await db.read(lambda connection: {key: _find_invited_administrator(connection, key) for key in known})
    return await render_page(request, "admin/workspaces.html", workspaces=known, invited=invited)


@post("/admin/workspaces", needs=MANAGE)
async def add_workspace(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    _require_operator(user)
    new = serialization.parse(fields.get_texts("key", "title", "name", "username"), NewWorkspace)

    def create(connection: Connection) -> User:
        bootstrap.create_workspace(connection, new.key, new.title)
        administrator = users.add(connection, new.key, Profile(new.name, new.username, (ADMIN,)))
        admin_log.record_admin_action(connection, user, "workspace.added", new.key)
        return administrator

    administrator = await db.write(create)
    return await _show_link(request, administrator, await db.write(passwords.issue_link, administrator))


@post("/admin/workspaces/invitation", needs=MANAGE)
async def replace_invitation(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    """Give a new link for a workspace that no administrator can sign in to. One that is in use is not taken over."""
    _require_operator(user)

    def invite(connection: Connection) -> tuple[User, str]:
        key = workspaces.resolve_key(connection, fields.get_text("workspace"))
        if not (administrator := _find_invited_administrator(connection, key)):
            detail = _("An administrator of this workspace can sign in by now, and gives out its links.")
            raise Conflict(detail, code="invitation_accepted")
        secret = passwords.issue_link(connection, administrator)
        admin_log.record_admin_action(connection, user, "workspace.invited", key)
        people_admin.record_person_change(connection, admin_log.SystemActor(key, "Operator"), "invited", administrator)
        return administrator, secret

    return await _show_link(request, *await db.write(invite))


def _find_invited_administrator(connection: Connection, workspace: str) -> User | None:
    """Find a workspace's first administrator, as long as none has a password or single sign-on."""
    administrators = users.list_administrators(connection, workspace)
    connected = sso_identities.list_connected_users(connection, workspace)
    can_sign_in = any(each.has_password or each.id in connected for each in administrators)
    return None if can_sign_in else next(iter(administrators), None)


def _parse_profile(fields: FormFields) -> Profile:
    entered = fields.get_texts("name", "username") | {
        "groups": fields.get_list("groups"),
        "enabled": fields.get_bool("enabled"),
        "email": fields.get_text("email") or None,
    }
    return serialization.parse(entered, Profile)


def _require_operator(user: User) -> None:
    if not user.is_operator:
        raise Forbidden(_("Only an administrator of the default workspace manages workspaces."))


async def _show_link(request: Request, person: User, secret: str) -> Html:
    return await render_page(request, "admin/invitation.html", person=person, link=f"/invitation/{secret}")


async def _mail_link(
    request: Request, db: Database, vault: Vault, person: User, issue_link: Callable[[Connection], str]
) -> Html:
    def queue(connection: Connection) -> Mail:
        return password_links.queue_password_link(connection, vault, person, issue_link(connection))

    return await render_page(request, "admin/invitation-mailed.html", person=person, mail=await db.write(queue))


ROUTES = [
    people_page,
    new_person_page,
    add_person,
    person_page,
    change_person,
    invite_person,
    mail_invitation,
    delete_person,
    workspaces_page,
    add_workspace,
    replace_invitation,
]
