"""The designer's three routes: its page, each edit, and the list that the picker shows."""

from dataclasses import replace
from typing import Any

from litestar import get, post
from sqlalchemy import Connection

from formside import expressions, serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.checks import assertions
from formside.documents.service import DocumentService
from formside.expressions import FUNCTIONS, is_assignable
from formside.forms import document_access, store, versions
from formside.forms.controls import Chat, Upload
from formside.forms.property_schema import find_field
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict, Invalid
from formside.tools import servers
from formside.tools.connections import McpConnections
from formside.web.dependencies import (
    ConnectionsDep,
    CurrentUser,
    Db,
    DocumentServiceDep,
    GatewayDep,
    PathParam,
    PostedFields,
    Request,
    SuiteRunnerDep,
)
from formside.web.designer import checks, commands, panel_input, view_model
from formside.web.designer.commands import DesignerScreen
from formside.web.designer.draft import Draft
from formside.web.designer.sample import SampleValues
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, render_page
from formside.workflows import admin_actions

DESIGN = Permission.FORMS_DESIGN
MAX_SUGGESTIONS = 50


@get("/design/{key:str}", needs=DESIGN)
async def designer_page(
    request: Request,
    db: Db,
    gateway: GatewayDep,
    document_service: DocumentServiceDep,
    connections: ConnectionsDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form, screen = store.get(connection, user.workspace, key), DesignerScreen.from_fields(fields)
        draft = _shown(connection, form, screen)
        return view_model.build_context(
            connection, gateway, user, form, draft, screen, panel_input.PanelInput(), SampleValues(draft, user, fields)
        )

    return await _draw(request, document_service, connections, "designer/page.html", await db.read(load))


@post("/design/{key:str}", needs=DESIGN)
async def edit(
    request: Request,
    db: Db,
    gateway: GatewayDep,
    document_service: DocumentServiceDep,
    connections: ConnectionsDep,
    suite_runner: SuiteRunnerDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    """Saves what was typed, then runs the command. Text that cannot be saved holds the command back."""

    def apply(connection: Connection) -> dict[str, Any]:
        workspaces.lock(connection, user.workspace)
        form = store.get(connection, user.workspace, key, lock=True)
        screen, command = DesignerScreen.from_fields(fields), fields.get_text("do")
        before = Draft.load(connection, form)
        if fields.with_prefix("set.") or command not in ("", "restore", "withdraw", "stop-checks"):
            serialization.require_etag_match(fields.get_text("etag"), before.definition)

        draft, entered = panel_input.apply_panel_input(before, fields)
        if entered.unsaved:  # stay where the text is
            screen, command = (
                DesignerScreen.from_fields(FormFields({name: texts[:1] for name, texts in fields.items()})),
                "",
            )
            screen.focus = None
        if draft is not before:
            document_access.require_own_documents(connection, user, draft.definition, replaces=before.definition)
            form = store.add_revision(connection, form, draft.definition, topic=" ".join(entered.parts))
            screen.selected = _same_control(before, draft, screen.selected)
            fields["name"] = [_same_control(before, draft, fields.get_text("name")) or ""]
        if command:
            form, draft = _run(connection, form, draft, command, screen, fields, user=user)
        if screen.version:
            draft = _shown(connection, form, screen)
        return view_model.build_context(
            connection, gateway, user, form, draft, screen, entered, SampleValues(draft, user, fields)
        )

    if fields.get_bool("relist") and (server := await db.read(servers.find, user.workspace, fields.get_text("dialog"))):
        await connections.list_tools_quickly(server)
    context = await db.write(apply)
    if begun := context["screen"].round:
        suite_runner.start(begun)
    return await _draw(request, document_service, connections, "designer/studio.html", context)


@get("/design/{key:str}/names", needs=DESIGN)
async def suggest_names(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    """For the picker, the sources that fit a setting. While an expression is typed, any source, and the functions."""

    def load(connection: Connection) -> Draft:
        return Draft.load(connection, store.get(connection, user.workspace, key))

    draft, search, is_typing = await db.read(load), fields.get_text("q").casefold(), fields.get_bool("typing")
    path, setting_key = draft.locate(fields.get_text("path"))
    owner = draft.owners[path]
    setting = found.setting if (found := find_field(owner, setting_key)) else None
    wanted = draft.scope.expected_type(owner, setting) if setting and not is_typing else "any"
    wanted = "any" if setting and setting.template and wanted == "string" else wanted  # text takes anything
    sources = [
        (name, source)
        for reference, source in draft.scope.sources.items()
        if search in f"{(name := expressions.format_reference(reference))} {source.label}".casefold()
        and is_assignable(source.type_within(draft.repeat_of(owner)), wanted)
    ]
    if isinstance(owner, Chat) and not is_typing:
        sources = [(name, source) for name, source in sources if source.reference[:2] != ("controls", owner.name)]
    if setting and setting.widget == "document" and not is_typing:
        sources = [(name, source) for name, source in sources if _may_hold_a_document(draft, source.reference)]
    functions = [each for name, each in FUNCTIONS.items() if is_typing and name.casefold().startswith(search)]
    return await render_page(
        request, "designer/names.html", sources=sources[:MAX_SUGGESTIONS], functions=functions, is_typing=is_typing
    )


async def _draw(
    request: Request,
    document_service: DocumentService,
    connections: McpConnections,
    template: str,
    context: dict[str, Any],
) -> Html:
    if context["inspection"] and context["inspection"].unread:
        document_service.start_reading(context["inspection"].unread)
    for shown in context["toolsets"].values():
        if shown.server and shown.server.tools is None and not shown.server.last_error:
            connections.start_listing(shown.server)
    return await render_page(request, template, **context)


def _may_hold_a_document(draft: Draft, reference: expressions.Reference) -> bool:
    space, name, *_rest = reference
    return space in ("variables", "globals") or (
        space == "controls" and isinstance(draft.definition.find(name), Upload)
    )


def _shown(connection: Connection, form: Form, screen: DesignerScreen) -> Draft:
    return Draft.load(
        connection, form, versions.get_definition(connection, form, screen.version) if screen.version else None
    )


def _same_control(before: Draft, after: Draft, name: str | None) -> str | None:
    """Its name now, for a control that may have been renamed."""
    placed = before.definition.placed.get(name or "")
    return getattr(after.owners.get(placed.path), "name", None) if placed else name


def _run(
    connection: Connection,
    form: Form,
    draft: Draft,
    command: str,
    screen: DesignerScreen,
    fields: FormFields,
    *,
    user: User,
) -> tuple[Form, Draft]:
    match command:
        case "undo" | "redo":
            form = store.undo_redo(connection, form, -1 if command == "undo" else 1)
            before, draft = draft, Draft.load(connection, form)
            if screen.selected not in draft.definition.placed and len(before.owners) == len(draft.owners):
                screen.selected = _same_control(before, draft, screen.selected)
            screen.announcement = _("Undone") if command == "undo" else _("Redone")
        case "publish" if not draft.publishing_errors and any(
            assertions.list_publish_warnings(assertions.load_results(connection, form, draft.definition))
        ):
            screen.notice = screen.focus = "doubts"
        case "publish" | "publish-anyway" if not draft.publishing_errors:
            form = admin_actions.publish_form(connection, user, form.key)
            screen.notice = screen.focus = "published"
        case "publish" | "publish-anyway" | "problems":
            screen.notice = screen.focus = "problems"
        case "run-checks" | "compare-checks" | "stop-checks":
            checks.run_command(connection, user, form, draft, command, screen, fields)
        case "withdraw":
            form = admin_actions.withdraw_form(connection, user, form.key)
        case "restore":
            draft = Draft.load(
                connection, form, versions.get_definition(connection, form, fields.get_int("number") or 0)
            )
            form = store.add_revision(connection, form, draft.definition)
            screen.tab, screen.version, screen.announcement = "design", None, _("Restored as the draft")
        case _:
            edited = commands.run(command, draft.definition, screen, fields)
            try:
                draft = draft.apply_edit(edited)
            except Invalid as refusal:
                after = replace(draft, definition=edited)
                error = refusal.errors[0]
                raise Conflict(f"{after.describe(after.locate(error.path)[0])}: {error.message}") from None
            form = store.add_revision(connection, form, draft.definition)
    return form, draft


ROUTES = [designer_page, edit, suggest_names]
