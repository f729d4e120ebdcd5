"""The designer's three routes: its page, each edit, and the list that the picker shows."""

from typing import Any

from litestar import get, post
from sqlalchemy import Connection

from formside import expressions
from formside.accounts.permissions import Permission
from formside.db import Database
from formside.db.optimistic import retry_if_outdated
from formside.documents.service import enqueue_reading
from formside.expressions import FUNCTIONS, is_assignable
from formside.forms import access, versions
from formside.forms.controls import Chat
from formside.forms.property_schema import find_field
from formside.tools import servers
from formside.tools.connections import McpConnections
from formside.web.dependencies import (
    ConnectionsDep,
    CurrentUser,
    Db,
    GatewayDep,
    PathParam,
    PostedFields,
    QuestionEmbedderDep,
    Request,
    SuiteRunnerDep,
)
from formside.web.designer import editing, last_drawn, panel_input, view_model
from formside.web.designer.commands import DesignerScreen
from formside.web.designer.draft import Draft
from formside.web.designer.editing import DesignerEdit
from formside.web.designer.sample import SampleValues
from formside.web.rendering import Html, render_page

DESIGN = Permission.FORMS_DESIGN
MAX_SUGGESTIONS = 50


@get("/design/{key:str}", needs=DESIGN)
async def designer_page(
    request: Request,
    db: Db,
    gateway: GatewayDep,
    connections: ConnectionsDep,
    question_embedder: QuestionEmbedderDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form, screen = access.get_for_editing(connection, user, key), DesignerScreen.from_fields(fields)
        version = versions.get_definition(connection, form, screen.version) if screen.version else None
        draft = Draft.load(connection, form, version)
        return view_model.build_context(
            connection, gateway, user, form, draft, screen, panel_input.PanelInput(), SampleValues(draft, user, fields)
        )

    context = await question_embedder.run(user.workspace, lambda: db.compute(load))
    return await _draw(request, db, connections, "designer/page.html", context)


@post("/design/{key:str}", needs=DESIGN)
async def edit(
    request: Request,
    db: Db,
    gateway: GatewayDep,
    connections: ConnectionsDep,
    question_embedder: QuestionEmbedderDep,
    suite_runner: SuiteRunnerDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    """Saves what was typed, then runs the command. Text that cannot be saved holds the command back."""

    async def attempt() -> DesignerEdit:
        planned = await db.read(editing.plan_edit, user, key, fields, last.checked if last else None)
        if planned.must_write:
            await db.write(editing.store_edit, user, planned, fields)
        return planned

    def load(connection: Connection, done: DesignerEdit) -> dict[str, Any]:
        access.get_for_editing(connection, user, key)  # it may have been deleted since
        draft = done.shown
        return view_model.build_context(
            connection, gateway, user, done.form, draft, done.screen, done.typed, SampleValues(draft, user, fields)
        )

    if fields.get_bool("relist") and (server := await db.read(servers.find, user.workspace, fields.get_text("dialog"))):
        await connections.list_tools_quickly(server)
    last = last_drawn.find(user, key)
    done = await retry_if_outdated(attempt, queue=(user.workspace, key))
    if done.screen.suite_run:
        suite_runner.start(done.screen.suite_run)
    context = await question_embedder.run(user.workspace, lambda: db.compute(load, done))
    if last:
        last.hand_over(context, fields)
    return await _draw(request, db, connections, "designer/screen.html", context)


@get("/design/{key:str}/names", needs=DESIGN)
async def suggest_names(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    """For the picker, the sources that fit a setting. While an expression is typed, any source, and the functions."""

    def load(connection: Connection) -> Draft:
        return Draft.load(connection, access.get_for_editing(connection, user, key))

    draft, search, is_typing = await db.read(load), fields.get_text("q").casefold(), fields.get_bool("typing")
    path, setting_key = draft.locate(fields.get_text("path"))
    owner = draft.owners[path]
    setting = found.setting if (found := find_field(owner, setting_key)) else None
    wanted = draft.scope.expected_type(owner, setting) if setting and not is_typing else "any"
    wanted = "any" if setting and setting.template and wanted == "string" else wanted  # text takes anything
    sources = [
        (name, source)
        for reference, source in draft.scope.for_owner(owner).sources.items()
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
    db: Database,
    connections: McpConnections,
    template: str,
    context: dict[str, Any],
) -> Html:
    if context["inspection"] and context["inspection"].unread:
        await db.write(enqueue_reading, context["inspection"].unread)
    for shown in context["toolsets"].values():
        if shown.server and shown.server.tools is None and not shown.server.last_error:
            connections.start_listing(shown.server)
    response = await render_page(request, template, smtp=request.app.state.smtp, **context)
    last_drawn.remember(request.user, context["form"].key, context)
    return response


def _may_hold_a_document(draft: Draft, reference: expressions.Reference) -> bool:
    space, name, *_rest = reference
    control = draft.definition.find(name) if space == "controls" else None
    return control.holds_documents if control else space in ("variables", "globals")


ROUTES = [designer_page, edit, suggest_names]
