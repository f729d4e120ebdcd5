"""The workspace's settings, and its built-in model."""

from babel import Locale, UnknownLocaleError
from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import people_admin, workspaces
from formside.accounts.permissions import Permission
from formside.accounts.workspaces import Workspace, send_modes
from formside.i18n import _, current_language
from formside.problems import FieldError, Invalid
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE
from formside.providers.types import BUILTIN_KEY
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, ModelsDep, PostedFields, Request, VaultDep
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.AI_MANAGE


@get("/admin/settings", needs=MANAGE)
async def settings_page(
    request: Request, db: Db, document_service: DocumentServiceDep, models: ModelsDep, user: CurrentUser
) -> Html:
    workspace, model = await db.read(_load_settings, user.workspace)
    languages = sorted({*workspace.ocr_languages, *(await document_service.list_ocr_languages() or ())} - {"osd"})
    context = {"workspace": workspace, "model": model, "catalogue": CATALOGUE, "progress": models.progress(model)}
    context |= {"languages": {code: _get_language_name(code) for code in languages}, "send_modes": send_modes()}
    return await render_page(
        request,
        "admin/settings.html",
        lack=await document_service.describe_missing_ocr(workspace.ocr_languages),
        **context,
    )


@post("/admin/settings", needs=MANAGE)
async def change_settings(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    entered = {"title": fields.get_text("title"), "responsibleAiUrl": fields.get_text("responsibleAiUrl") or None}
    sending = {
        "sendMode": fields.get_text("sendMode") or "off",
        "mayChooseSendMode": fields.get_bool("mayChooseSendMode"),
    }
    workspace = serialization.parse(entered | sending | {"ocrLanguages": fields.get_list("ocrLanguages")}, Workspace)
    if not workspace.ocr_languages:
        raise Invalid(FieldError("ocrLanguages", _("Choose at least one language.")))

    def change(connection: Connection) -> None:
        people_admin.change_workspace(connection, user, workspace)
        builtin = providers.get(connection, user.workspace, BUILTIN_KEY).provider
        model = fields.get_text("catalogued") or fields.get_text("model")
        providers.save(connection, vault, user, BUILTIN_KEY, structs.replace(builtin, model=model))

    await editing.save_unless_stale(
        db, user, fields, load=lambda connection: _load_settings(connection, user.workspace), save=change
    )
    return redirect(request, "/admin/settings#saved")


@post("/admin/model", needs=MANAGE)
async def start_model(request: Request, db: Db, models: ModelsDep, user: CurrentUser) -> Html:
    model = await db.read(providers.get_builtin_model, user.workspace)
    models.start(model)
    return await render_page(request, "model-progress.html", progress=models.progress(model))


@get("/model-progress", needs=MEMBERSHIP)
async def model_progress(request: Request, db: Db, models: ModelsDep, user: CurrentUser) -> Html:
    progress = models.progress(await db.read(providers.get_builtin_model, user.workspace))
    return await render_page(request, "model-progress.html", progress=progress)


def _load_settings(connection: Connection, workspace: str) -> tuple[Workspace, str]:
    return workspaces.get(connection, workspace), providers.get_builtin_model(connection, workspace)


def _get_language_name(code: str) -> str:
    try:
        return Locale.parse(code).get_language_name(current_language()) or code
    except (ValueError, UnknownLocaleError):  # Tesseract also has scripts and variants
        return code


ROUTES = [settings_page, change_settings, start_model, model_progress]
