"""Groups and their permissions."""

from litestar import get, post

from formside import shapes
from formside.accounts import changes, groups, users
from formside.accounts.groups import Group
from formside.accounts.permissions import DESCRIPTIONS, ROLES, Permission
from formside.i18n import _
from formside.problems import NotFound
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

MANAGE = Permission.PEOPLE_MANAGE


@get("/admin/groups", needs=MANAGE)
async def groups_page(request: Request, db: Db, user: Me) -> Html:
    known, people = await db.read(groups.every, user.workspace), await db.read(users.members, user.workspace)
    sizes = {key: sum(key in person.groups for person in people) for key in known}
    return await page(request, "admin/groups.html", groups=known, sizes=sizes)


@get("/admin/new-group", needs=MANAGE)
async def new_group_page(request: Request) -> Html:
    return await page(request, "admin/group.html", group=None, permissions=DESCRIPTIONS, roles=ROLES)


@post("/admin/new-group", needs=MANAGE)
async def add_group(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    await db.write(changes.save_group, user, _group(fields, fields.text("key")), is_new=True)
    return go_to(request, "/admin/groups#saved")


@get("/admin/groups/{key:str}", needs=MANAGE)
async def group_page(request: Request, db: Db, user: Me, key: InPath) -> Html:
    if not (group := (await db.read(groups.every, user.workspace)).get(key)):
        raise NotFound(_("There is no group “%(key)s”.", key=key))
    return await page(request, "admin/group.html", group=group, permissions=DESCRIPTIONS, roles=ROLES)


@post("/admin/groups/{key:str}", needs=MANAGE)
async def change_group(request: Request, db: Db, user: Me, fields: Posted, key: InPath) -> Html:
    await db.write(changes.save_group, user, _group(fields, key), is_new=False)
    return go_to(request, "/admin/groups#saved")


@post("/admin/groups/{key:str}/delete", needs=MANAGE)
async def delete_group(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(changes.remove_group, user, key)
    return go_to(request, "/admin/groups")


def _group(fields: Fields, key: str) -> Group:
    return shapes.parse({"key": key, "title": fields.text("title"), "permissions": fields.ticked("permissions")}, Group)


ROUTES = [groups_page, new_group_page, add_group, group_page, change_group, delete_group]
