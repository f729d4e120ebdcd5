"""Groups and their permissions."""

from litestar import get, post

from formside import serialization
from formside.accounts import groups, people_admin, users
from formside.accounts.groups import Group
from formside.accounts.permissions import DESCRIPTIONS, ROLES, Permission
from formside.submissions import stuck_steps
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import group_grants

MANAGE = Permission.PEOPLE_MANAGE


@get("/admin/groups", needs=MANAGE)
async def groups_page(request: Request, db: Db, user: CurrentUser) -> Html:
    known, people = await db.read(groups.list_all, user.workspace), await db.read(users.list_members, user.workspace)
    sizes = {key: sum(key in person.groups for person in people) for key in known}
    stuck = await db.read(stuck_steps.list_all, user.workspace, with_idle=True)
    return await render_page(request, "admin/groups.html", groups=known, sizes=sizes, stuck_steps=stuck)


@get("/admin/new-group", needs=MANAGE)
async def new_group_page(request: Request) -> Html:
    return await render_page(request, "admin/group.html", group=None, permissions=DESCRIPTIONS, roles=ROLES)


@post("/admin/new-group", needs=MANAGE)
async def add_group(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    await group_grants.add_group(db, user, _parse_group(fields, fields.get_text("key")))
    return redirect(request, "/admin/groups#saved")


@get("/admin/groups/{key:str}", needs=MANAGE)
async def group_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    if not (group := (await db.read(groups.list_all, user.workspace)).get(key)):
        raise groups.not_found_error(key)
    stored = await db.read(groups.find_untranslated, user.workspace, key)
    return await render_page(
        request, "admin/group.html", group=group, drawn_from=stored, permissions=DESCRIPTIONS, roles=ROLES
    )


@post("/admin/groups/{key:str}", needs=MANAGE)
async def change_group(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    group = _parse_group(fields, key)
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: groups.find_untranslated(connection, user.workspace, key),
        save=lambda connection: people_admin.save_group(connection, user, group, is_new=False),
    )
    return redirect(request, "/admin/groups#saved")


@post("/admin/groups/{key:str}/delete", needs=MANAGE)
async def delete_group(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(group_grants.delete_group, user, key)
    return redirect(request, "/admin/groups")


def _parse_group(fields: FormFields, key: str) -> Group:
    return serialization.parse(
        {"key": key, "title": fields.get_text("title"), "permissions": fields.get_list("permissions")}, Group
    )


ROUTES = [groups_page, new_group_page, add_group, group_page, change_group, delete_group]
