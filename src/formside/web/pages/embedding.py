"""The designer's Embed dialog, and a sample of a site that hosts a form or its chat."""

import re
from contextlib import suppress
from typing import Any

import httpx2
from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import access, embed_tokens, origins, store, versions
from formside.forms.branding.store import resolve_brand
from formside.forms.controls import Input
from formside.forms.design.definition import MAX_ORIGINS, Definition, Origin, label_of
from formside.forms.embed_tokens import EmbedTokenRequest, EndUser
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.embed_snippets import EmbedSnippet
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, render_page

DESIGN = Permission.FORMS_DESIGN

_WHOLE_FORM = ""  # in place of a chat's name
_BETWEEN_ORIGINS = re.compile(r"[\n,;]|\s(?=https?://)")


@get("/design/{key:str}/embed", needs=DESIGN)
async def embed_dialog(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    return await render_page(request, "designer/embed.html", **await db.read(_build_dialog_context, user, key, fields))


@post("/design/{key:str}/embed", needs=DESIGN)
async def change_origins(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    typed = [each for part in _BETWEEN_ORIGINS.split(fields.get_text("allowedOrigins")) if (each := part.strip())]
    if len(typed) > MAX_ORIGINS:
        raise Invalid(FieldError("allowedOrigins", _("There can be at most %(limit)s of these.", limit=MAX_ORIGINS)))
    allowed = tuple(dict.fromkeys(map(_parse_origin, typed)))

    def change(connection: Connection) -> None:
        workspaces.lock(connection, user.workspace)
        form = access.get_for_editing(connection, user, key, lock=True)
        draft = store.get_draft(connection, form)
        if draft.allowed_origins != allowed:
            serialization.require_etag_match(fields.get_text("originsEtag") or None, draft.allowed_origins)
            store.add_revision(connection, form, structs.replace(draft, allowed_origins=allowed))

    await db.write(change)
    context = await db.read(_build_dialog_context, user, key, fields) | {"is_saved": True}
    return await render_page(request, "designer/embed-steps.html", **context)


@get("/sample-site/{key:str}", needs=MEMBERSHIP)
async def sample_site(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    definition = await db.read(_load_published, user, key)
    control = _get_choice(fields, "control", _list_parts(definition))
    recipe = EmbedSnippet(
        server=str(request.base_url).rstrip("/"),
        workspace=user.workspace,
        form=key,
        control=control,
        display="floating" if control else _get_choice(fields, "display", _list_displays(control)),
        is_anonymous=definition.access == "public",
    )
    token = None
    if not (control or recipe.is_anonymous) and user.may(Permission.EMBED_ISSUE):  # a frame never uses the cookie
        wanted = EmbedTokenRequest(key, EndUser(f"sample-site-{user.id}", _("Sample user")))
        token = await db.write(embed_tokens.issue, user, wanted, ())
    brand = await db.read(resolve_brand, user.workspace, definition)
    return await render_page(
        request, "sample-site.html", recipe=recipe, definition=definition, token=token, brand=brand
    )


def _load_published(connection: Connection, user: User, key: str) -> Definition:
    user.require(Permission.CHAT_USE)
    return versions.open_for_user(connection, user, key).definition


def _parse_origin(typed: str) -> str:
    """Read a typed origin. People paste the address of a page, or leave out the scheme."""
    with suppress(Invalid, ValueError, httpx2.InvalidURL):
        url = httpx2.URL(typed if "://" in typed else f"https://{typed}")  # it writes accents as a browser sends them
        is_only_a_word = "://" not in typed and "." not in url.host and url.host not in ("localhost", "::1")
        if not (is_only_a_word or url.userinfo or re.search(r"\s", typed)):
            origin: str = serialization.parse(origins.normalize(f"{url.scheme}://{url.netloc.decode()}"), Origin)
            return origin
    message = _("“%(text)s” is not a site’s address. Write it in full, with no wildcard.", text=typed[:100])
    raise Invalid(FieldError("allowedOrigins", message))


def _build_dialog_context(connection: Connection, user: User, key: str, fields: FormFields) -> dict[str, Any]:
    form = access.get_for_editing(connection, user, key)
    draft = store.get_draft(connection, form)
    parts = _list_parts(draft)
    control = _get_choice(fields, "control", parts)
    displays = _list_displays(control)
    audiences = {"visitors": _("Anonymous visitors")} if draft.access == "public" else {}
    audiences["own"] = _("The site’s own users")
    recipe = EmbedSnippet(
        server=fields.get_text("server"),
        workspace=form.workspace,
        form=form.key,
        control=control,
        display=_get_choice(fields, "display", displays),
        is_anonymous=_get_choice(fields, "users", audiences) == "visitors",
    )
    online = versions.get_definition(connection, form, form.version) if form.version and form.online else None
    return {
        "recipe": recipe,
        "parts": parts,
        "displays": displays,
        "audiences": audiences,
        "origins": draft.allowed_origins,
        "origins_etag": serialization.etag(draft.allowed_origins),
        "is_online": bool(online and recipe.control in _list_parts(online)),
        "is_live": online and _embedding_settings(online) == _embedding_settings(draft),
        "is_saved": False,
    }


def _embedding_settings(definition: Definition) -> object:
    return definition.allowed_origins, definition.access, _list_parts(definition).keys()


def _list_parts(definition: Definition) -> dict[str, str]:
    """List what can be embedded, with the likeliest first: the whole form, or a chat if there is nothing to fill in."""
    whole = {_WHOLE_FORM: _("The whole form")}
    chats = {chat.name: _("Only the chat “%(name)s”", name=label_of(chat)) for chat in definition.chats}
    return whole | chats if any(isinstance(each.control, Input) for each in definition.outline) else chats | whole


def _list_displays(control: str) -> dict[str, str]:
    if control == _WHOLE_FORM:
        return {"": _("In the page"), "button": _("Opened by a button")}
    return {"": _("As designed"), "inline": _("Inline"), "floating": _("Floating"), "page": _("Full page")}


def _get_choice(fields: FormFields, name: str, choices: dict[str, str]) -> str:
    return fields.get_text(name) if name in fields and fields.get_text(name) in choices else next(iter(choices))


ROUTES = [embed_dialog, change_origins, sample_site]
