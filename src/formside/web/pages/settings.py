"""The workspace's settings, and its built-in model."""

from babel import Locale, UnknownLocaleError
from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import changes, workspaces
from formside.accounts.permissions import Permission
from formside.accounts.workspaces import Workspace, send_modes
from formside.i18n import _, language
from formside.problems import Fault, Invalid
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE
from formside.providers.kinds import BUILTIN_KEY
from formside.web.access import MEMBERSHIP
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, Me, Posted, Request, TheLibrary, TheModels, TheVault

MANAGE = Permission.AI_MANAGE


@get("/admin/settings", needs=MANAGE)
async def settings_page(request: Request, db: Db, library: TheLibrary, models: TheModels, user: Me) -> Html:
    workspace, model = (
        await db.read(workspaces.get, user.workspace),
        await db.read(providers.builtin_model, user.workspace),
    )
    languages = sorted({*workspace.ocr_languages, *(await library.languages() or ())} - {"osd"})
    context = {"workspace": workspace, "model": model, "catalogue": CATALOGUE, "progress": models.progress(model)}
    context |= {"languages": {code: _language_name(code) for code in languages}, "send_modes": send_modes()}
    return await page(request, "admin/settings.html", lack=await library.lacking(workspace.ocr_languages), **context)


@post("/admin/settings", needs=MANAGE)
async def change_settings(request: Request, db: Db, vault: TheVault, user: Me, fields: Posted) -> Html:
    entered = {"title": fields.text("title"), "responsibleAiUrl": fields.text("responsibleAiUrl") or None}
    sending = {"sendMode": fields.text("sendMode") or "off", "mayChooseSendMode": fields.flag("mayChooseSendMode")}
    workspace = shapes.parse(entered | sending | {"ocrLanguages": fields.ticked("ocrLanguages")}, Workspace)
    if not workspace.ocr_languages:
        raise Invalid(Fault("ocrLanguages", _("Choose at least one language.")))

    def change(connection: Connection) -> None:
        changes.change_workspace(connection, user, workspace)
        builtin = providers.get(connection, user.workspace, BUILTIN_KEY).provider
        model = fields.text("catalogued") or fields.text("model")
        providers.save(connection, vault, user, BUILTIN_KEY, structs.replace(builtin, model=model))

    await db.write(change)
    return go_to(request, "/admin/settings#saved")


@post("/admin/model", needs=MANAGE)
async def start_model(request: Request, db: Db, models: TheModels, user: Me) -> Html:
    model = await db.read(providers.builtin_model, user.workspace)
    models.start(model)
    return await page(request, "model-progress.html", progress=models.progress(model))


@get("/model-progress", needs=MEMBERSHIP)
async def model_progress(request: Request, db: Db, models: TheModels, user: Me) -> Html:
    progress = models.progress(await db.read(providers.builtin_model, user.workspace))
    return await page(request, "model-progress.html", progress=progress)


def _language_name(code: str) -> str:
    try:
        return Locale.parse(code).get_language_name(language()) or code
    except (ValueError, UnknownLocaleError):  # Tesseract also has scripts and variants
        return code


ROUTES = [settings_page, change_settings, start_model, model_progress]
