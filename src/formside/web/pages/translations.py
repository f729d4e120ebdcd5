"""The designer's Translations tab. Each change is a revision of the draft, so Undo reaches it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

from babel import localedata
from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import i18n, language_tags, serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import access, store
from formside.forms.design.definition import Definition
from formside.forms.translations import editing
from formside.forms.translations.rows import Part, TranslationRow, list_rows
from formside.i18n import _
from formside.problems import FieldError, Invalid, Stale
from formside.providers import store as providers
from formside.serialization import JsonStruct, LanguageTag
from formside.web.dependencies import CurrentUser, Db, GatewayDep, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.list_pages import select_page
from formside.web.rendering import Html, query_string, redirect, render_page
from formside.workflows import translation_drafts
from formside.workflows.translation_drafts import DraftProgress

DESIGN = Permission.FORMS_DESIGN
PATH = "/design/{key:str}/translations"

_LONGEST_TRANSLATION = 100_000


class _LanguageChoice(JsonStruct, frozen=True):
    language: LanguageTag


@get(PATH, needs=DESIGN)
async def translations_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form = access.get_for_editing(connection, user, key)
        definition = store.get_draft(connection, form)
        design = definition.language or "en"
        tags = list(dict.fromkeys([design, *definition.translations]))
        tag = wanted if (wanted := fields.get_text("language")) in tags else tags[:2][-1]
        rows = list_rows(definition, tag)
        part = _read_part(fields) if any(row.part == "form" for row in rows) or fields.get_text("part") else "words"
        in_part, state = [row for row in rows if row.part == part], fields.get_text("state")
        shown = (row for row in in_part if state in ("", row.state))
        offered = providers.list_all(connection, user.workspace)
        return {
            "form": form,
            "design": design,
            "tags": tags,
            "tag": tag,
            "direction": language_tags.get_direction(tag),
            "is_first_visit": len(tags) == 1 and not wanted,
            "part": part,
            "state": state,
            "sizes": Counter(row.part for row in rows),
            "counts": Counter(row.state for row in in_part),
            "page": select_page(shown, fields, lambda row: f"{row.text} {row.translation or row.shipped} {row.where}"),
            "is_model_translated": bool(i18n.load_runtime_words(tag)),
            "draftable": sum(map(translation_drafts.needs_draft, in_part)),
            "providers": {
                name: each.provider.title or name
                for name, each in offered.items()
                if translation_drafts.can_draft(each)
            },
            "known_languages": _list_known_languages(),
            "reader": i18n.current_locale.get(),
        }

    return await render_page(request, "translations/page.html", **await db.compute(load))


@post(PATH + "/languages", needs=DESIGN)
async def change_languages(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    """Add a language, remove one, or say which the design is in."""
    await db.read(access.get_for_editing, user, key)
    command, language = fields.get_text("do"), _read_language(fields)

    def edit(definition: Definition) -> Definition:
        if command == "design":
            return structs.replace(definition, language=language)
        return (editing.remove_language if command == "remove" else editing.add_language)(definition, language)

    await db.write(_edit_draft, user, key, edit)
    return redirect(
        request, f"/design/{key}/translations" + (query_string(language=language) if not command else "#saved")
    )


@post(PATH + "/texts", needs=DESIGN)
async def save_translation(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    """Save one translation, which then counts as checked. `seen` is the ETag of the one that it replaces."""
    language, translation = fields.get_text("language"), fields.get_text("translation")
    if len(translation) > _LONGEST_TRANSLATION:
        limit = i18n.format_number(_LONGEST_TRANSLATION)
        raise Invalid(FieldError("translation", _("This is over the limit of %(limit)s characters.", limit=limit)))

    def find_row(connection: Connection) -> TranslationRow | None:
        definition = store.get_draft(connection, access.get_for_editing(connection, user, key))
        return next((row for row in list_rows(definition, language[:35]) if row.id == fields.get_text("id")), None)

    if not (row := await db.compute(find_row)):
        raise Stale(_("This text has been changed or removed. Copy your translation, and reload the page."))

    def edit(definition: Definition) -> Definition:
        current = definition.translations.get(language, {}).get(row.key, "")
        if current != translation and serialization.etag(current) != fields.get_text("seen"):
            raise Stale(_("Someone else has changed this translation. Copy yours, and reload the page."))
        return editing.set_translations(definition, language, {row.key: translation})

    await db.write(_edit_draft, user, key, edit, f"{language} {row.id}")
    fault = saved.fault if (saved := await db.compute(find_row)) and saved.translation == translation else None
    written = TranslationRow(row.key, row.text, row.part, translation=translation, fault=fault, shipped=row.shipped)
    return await render_page(request, "translations/status.html", row=written)


@post(PATH + "/drafts", needs=DESIGN, status_code=200, include_in_schema=False)
async def draft_translations(
    db: Db, gateway: GatewayDep, user: CurrentUser, fields: PostedFields, key: PathParam
) -> DraftProgress:
    language, provider, cursor = fields.get_text("language"), fields.get_text("provider"), fields.get_int("cursor") or 0
    return await translation_drafts.draft_batch(db, gateway, user, key, language, _read_part(fields), provider, cursor)


def _edit_draft(
    connection: Connection, user: User, key: str, edit: Callable[[Definition], Definition], topic: str | None = None
) -> None:
    form = access.get_for_editing(connection, user, key, lock=True)
    store.add_revision(connection, form, edit(store.get_draft(connection, form)), topic)


def _read_part(fields: FormFields) -> Part:
    parts: tuple[Part, ...] = get_args(Part)
    return next((part for part in parts if part == fields.get_text("part")), "form")


def _read_language(fields: FormFields) -> str:
    """Read a language that was typed as its tag, or as its name."""
    typed = fields.get_text("language")
    by_name = {name.casefold(): tag for tag, name in _list_known_languages().items()}
    is_tag = typed.islower() and len(typed) <= 3  # Ga is a language, and ga is the tag of Irish
    return serialization.parse(
        {"language": typed if is_tag else by_name.get(typed.casefold(), typed)}, _LanguageChoice
    ).language


def _list_known_languages() -> dict[str, str]:
    names = i18n.current_locale.get().languages
    return {
        code.replace("_", "-"): names[code] for code in sorted(names, key=names.__getitem__) if localedata.exists(code)
    }


ROUTES = [translations_page, change_languages, save_translation, draft_translations]
