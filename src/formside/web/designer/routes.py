"""The designer's three routes: its page, each edit, and the list that the picker shows."""

from dataclasses import replace
from typing import Any

from litestar import get, post
from sqlalchemy import Connection

from formside import expressions, shapes
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.chat.checks import judging
from formside.documents.library import Library
from formside.expressions import FUNCTIONS, fits
from formside.forms import sharing, store, versions
from formside.forms.controls import Chat, Upload
from formside.forms.settings import field_at
from formside.forms.store import Form
from formside.i18n import _
from formside.lifecycle import configuring
from formside.problems import Conflict, Invalid
from formside.tools import servers
from formside.tools.connections import Connections
from formside.web.designer import checks, commands, studio, typed
from formside.web.designer.commands import Screen
from formside.web.designer.draft import Draft
from formside.web.designer.sample import Sample
from formside.web.fields import Fields
from formside.web.rendering import Html, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheConnections, TheGateway, TheLibrary, TheRounds

DESIGN = Permission.FORMS_DESIGN
MAX_SUGGESTIONS = 50


@get("/design/{key:str}", needs=DESIGN)
async def designer_page(
    request: Request,
    db: Db,
    gateway: TheGateway,
    library: TheLibrary,
    connections: TheConnections,
    user: Me,
    fields: Posted,
    key: InPath,
) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form, screen = store.get(connection, user.workspace, key), Screen.of(fields)
        draft = _shown(connection, form, screen)
        return studio.context(
            connection, gateway, user, form, draft, screen, typed.Typed(), Sample(draft, user, fields)
        )

    return await _draw(request, library, connections, "designer/page.html", await db.read(load))


@post("/design/{key:str}", needs=DESIGN)
async def edit(
    request: Request,
    db: Db,
    gateway: TheGateway,
    library: TheLibrary,
    connections: TheConnections,
    rounds: TheRounds,
    user: Me,
    fields: Posted,
    key: InPath,
) -> Html:
    """Saves what was typed, then runs the command. Text that cannot be saved holds the command back."""

    def apply(connection: Connection) -> dict[str, Any]:
        workspaces.lock(connection, user.workspace)
        form = store.get(connection, user.workspace, key, lock=True)
        screen, command = Screen.of(fields), fields.text("do")
        before = Draft.load(connection, form)
        if fields.under("set.") or command not in ("", "restore", "withdraw", "stop-checks"):
            shapes.require_match(fields.text("etag"), before.definition)

        draft, entered = typed.take(before, fields)
        if entered.unsaved:  # stay where the text is
            screen, command = Screen.of(Fields({name: texts[:1] for name, texts in fields.items()})), ""
            screen.focus = None
        if draft is not before:
            sharing.check(connection, user, draft.definition, replaces=before.definition)
            form = store.revise(connection, form, draft.definition, topic=" ".join(entered.parts))
            screen.selected = _same_control(before, draft, screen.selected)
            fields["name"] = [_same_control(before, draft, fields.text("name")) or ""]
        if command:
            form, draft = _run(connection, form, draft, command, screen, fields, user=user)
        if screen.version:
            draft = _shown(connection, form, screen)
        return studio.context(connection, gateway, user, form, draft, screen, entered, Sample(draft, user, fields))

    if fields.flag("relist") and (server := await db.read(servers.find, user.workspace, fields.text("dialog"))):
        await connections.relisted(server)
    context = await db.write(apply)
    if begun := context["screen"].round:
        rounds.start(begun)
    return await _draw(request, library, connections, "designer/studio.html", context)


@get("/design/{key:str}/names", needs=DESIGN)
async def suggest_names(request: Request, db: Db, user: Me, fields: Posted, key: InPath) -> Html:
    """For the picker, the sources that fit a setting. While an expression is typed, any source, and the functions."""

    def load(connection: Connection) -> Draft:
        return Draft.load(connection, store.get(connection, user.workspace, key))

    draft, search, is_typing = await db.read(load), fields.text("q").casefold(), fields.flag("typing")
    path, setting_key = draft.locate(fields.text("path"))
    owner = draft.owners[path]
    setting = found.setting if (found := field_at(owner, setting_key)) else None
    wanted = draft.scope.wanted(owner, setting) if setting and not is_typing else "any"
    wanted = "any" if setting and setting.template and wanted == "string" else wanted  # text takes anything
    sources = [
        (name, source)
        for reference, source in draft.scope.sources.items()
        if search in f"{(name := expressions.spell(reference))} {source.label}".casefold()
        and fits(source.type_within(draft.repeat_of(owner)), wanted)
    ]
    if isinstance(owner, Chat) and not is_typing:
        sources = [(name, source) for name, source in sources if source.reference[:2] != ("controls", owner.name)]
    if setting and setting.widget == "document" and not is_typing:
        sources = [(name, source) for name, source in sources if _may_hold_a_document(draft, source.reference)]
    functions = [each for name, each in FUNCTIONS.items() if is_typing and name.casefold().startswith(search)]
    return await page(
        request, "designer/names.html", sources=sources[:MAX_SUGGESTIONS], functions=functions, is_typing=is_typing
    )


async def _draw(
    request: Request, library: Library, connections: Connections, template: str, context: dict[str, Any]
) -> Html:
    if context["inspection"] and context["inspection"].unread:
        library.start_reading(context["inspection"].unread)
    for shown in context["toolsets"].values():
        if shown.server and shown.server.tools is None and not shown.server.last_error:
            connections.start_listing(shown.server)
    return await page(request, template, **context)


def _may_hold_a_document(draft: Draft, reference: expressions.Reference) -> bool:
    space, name, *_rest = reference
    return space in ("variables", "globals") or (
        space == "controls" and isinstance(draft.definition.find(name), Upload)
    )


def _shown(connection: Connection, form: Form, screen: Screen) -> Draft:
    return Draft.load(
        connection, form, versions.definition(connection, form, screen.version) if screen.version else None
    )


def _same_control(before: Draft, after: Draft, name: str | None) -> str | None:
    """Its name now, for a control that may have been renamed."""
    placed = before.definition.placed.get(name or "")
    return getattr(after.owners.get(placed.path), "name", None) if placed else name


def _run(
    connection: Connection, form: Form, draft: Draft, command: str, screen: Screen, fields: Fields, *, user: User
) -> tuple[Form, Draft]:
    match command:
        case "undo" | "redo":
            form = store.travel(connection, form, -1 if command == "undo" else 1)
            before, draft = draft, Draft.load(connection, form)
            if screen.selected not in draft.definition.placed and len(before.owners) == len(draft.owners):
                screen.selected = _same_control(before, draft, screen.selected)
            screen.announcement = _("Undone") if command == "undo" else _("Redone")
        case "publish" if not draft.problems and any(
            judging.doubts(judging.results(connection, form, draft.definition))
        ):
            screen.notice = screen.focus = "doubts"
        case "publish" | "publish-anyway" if not draft.problems:
            form = configuring.publish_form(connection, user, form.key)
            screen.notice = screen.focus = "published"
        case "publish" | "publish-anyway" | "problems":
            screen.notice = screen.focus = "problems"
        case "run-checks" | "compare-checks" | "stop-checks":
            checks.command(connection, user, form, draft, command, screen, fields)
        case "withdraw":
            form = configuring.withdraw_form(connection, user, form.key)
        case "restore":
            draft = Draft.load(connection, form, versions.definition(connection, form, fields.whole("number") or 0))
            form = store.revise(connection, form, draft.definition)
            screen.tab, screen.version, screen.announcement = "design", None, _("Restored as the draft")
        case _:
            edited = commands.run(command, draft.definition, screen, fields)
            try:
                draft = draft.edited(edited)
            except Invalid as refusal:
                after = replace(draft, definition=edited)
                fault = refusal.faults[0]
                raise Conflict(f"{after.describe(after.locate(fault.path)[0])}: {fault.message}") from None
            form = store.revise(connection, form, draft.definition)
    return form, draft


ROUTES = [designer_page, edit, suggest_names]
