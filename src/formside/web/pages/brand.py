"""The editor of the workspace's brand, and the two files of a brand that a visitor loads: its tokens and its logo."""

from functools import partial

from litestar import Response, get, post
from litestar.datastructures import CacheControlHeader

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.forms.branding import store
from formside.forms.branding.brand import DEFAULT_RADIUS, FONT_CHOICES, FOOTER_HELP, MAX_RADIUS, Brand
from formside.forms.branding.stylesheet import write_stylesheet
from formside.i18n import _
from formside.web.auth import ANYONE
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.AI_MANAGE


@get("/admin/brand", needs=MANAGE)
async def brand_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(
        request,
        "admin/brand.html",
        brand=await db.read(store.get, user.workspace),
        workspace=await db.read(workspaces.get, user.workspace),
        fonts={key: _(name) for key, name in FONT_CHOICES.items() if key != "system"},
        footer_help=_(FOOTER_HELP),
        default_radius=DEFAULT_RADIUS,
        max_radius=MAX_RADIUS,
    )


@post("/admin/brand", needs=MANAGE)
async def change_brand(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    load, save = partial(store.get, workspace=user.workspace), partial(store.save, user=user, brand=_parse(fields))
    await editing.save_unless_stale(db, user, fields, load=load, save=save)
    return redirect(request, "/admin/brand#saved")


@post("/admin/brand/preview", needs=MANAGE)
async def preview_brand(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    workspace = await db.read(workspaces.get, user.workspace)
    return await render_page(request, "admin/brand-preview.html", brand=_parse(fields), workspace=workspace)


@get("/brand/tokens.css", needs=ANYONE, cache_control=CacheControlHeader(max_age=3600))
async def serve_tokens(fields: PostedFields) -> Response[str]:
    """Serve the styles of the settings in the address. So a draft's, and an unsaved brand's, need no other route."""
    return Response(write_stylesheet(_parse(fields)), media_type="text/css")


@get(
    "/brand/logos/{logo_id:str}",
    needs=ANYONE,
    cache_control=CacheControlHeader(public=True, max_age=365 * 24 * 3600, immutable=True),
)
async def serve_logo(db: Db, logo_id: PathParam) -> Response[bytes]:
    return Response(await db.read(store.get_logo, logo_id), media_type="image/png")


def _parse(fields: FormFields) -> Brand:
    entered = {name: text for name, text in fields.get_texts(*Brand.__struct_fields__).items() if text}
    radius = fields.get_int("radius")
    return serialization.parse(entered if radius is None else entered | {"radius": radius}, Brand)


ROUTES = [brand_page, change_brand, preview_brand, serve_tokens, serve_logo]
