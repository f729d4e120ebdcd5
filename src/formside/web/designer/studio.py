"""Gathers all that the designer's screen shows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection

from formside import shapes
from formside.accounts.users import User
from formside.cases import processes
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms import publishing, store, versions
from formside.forms.controls import KINDS, Chat, Control
from formside.forms.controls.toolsets import DOCUMENT_PARTS, Pin
from formside.forms.definition import EVENTS, VERBS, Action, Variable, label_of
from formside.forms.settings import field_at
from formside.forms.store import Form
from formside.forms.versions import Opened
from formside.i18n import _
from formside.providers.gateway import Gateway
from formside.shapes import join_path
from formside.web.designer import checks, toolsets
from formside.web.designer.canvas import Canvas
from formside.web.designer.chips import with_chips
from formside.web.designer.commands import Screen
from formside.web.designer.draft import Draft
from formside.web.designer.inspector import inspect
from formside.web.designer.panel import Panel, setting_id
from formside.web.designer.sample import Sample
from formside.web.designer.typed import Typed

PALETTE = {
    first.group: {kind: struct for kind, struct in KINDS.items() if struct.group == first.group}
    for first in KINDS.values()
}


class Link(NamedTuple):
    """A problem, and the way to its setting."""

    where: str
    message: str
    screen: dict[str, str]


def context(
    connection: Connection,
    gateway: Gateway,
    user: User,
    form: Form,
    draft: Draft,
    screen: Screen,
    typed: Typed,
    sample: Sample,
) -> dict[str, Any]:
    definition = draft.definition
    placed = definition.placed.get(screen.selected or "")
    screen.selected = placed.control.name if placed else None
    links = list(_links(draft))
    chats = [each.control for each in ([placed] if placed else definition.outline) if isinstance(each.control, Chat)]
    inspection = None
    if chats and screen.tab == "design" and not draft.faults:
        inspection = inspect(connection, gateway, user, Opened(form, None, definition), chats[0], sample)
    selected_chat = chats[0] if chats and placed else None
    used = toolsets.shown(selected_chat, draft.stock.servers) if selected_chat else {}
    if not (selected_chat and screen.tab == "design" and screen.dialog in ("*", *used)):
        screen.dialog = ""
    screen.check = min(max(screen.check, 0), max(len(definition.checks) - 1, 0))
    board = checks.Board(connection, form, draft, screen) if screen.tab == "checks" or screen.notice else None
    shown = _documents(connection, user, [definition.variables, selected_chat, board and board.selected], sample)
    return {
        "form": form,
        "definition": definition,
        "etag": shapes.etag(definition),
        "screen": screen,
        "placed": placed,
        "typed": typed,
        "sample": sample,
        "problems": links,
        "inspection": inspection,
        "panel": Panel(draft, typed, sample, shown),
        "board": board,
        "canvas": Canvas(screen.selected, {link.screen.get("selected", "") for link in links}),
        "history": store.history(connection, form),
        "is_published": form.online and draft.published and draft.published.without_checks == definition.without_checks,
        "versions": versions.every(connection, form) if screen.tab == "versions" else [],
        "has_provider": any(each.provider.enabled for each in draft.stock.providers.values()),
        "documents": shown,
        "processes": processes.every(connection, form.workspace) if selected_chat and selected_chat.case else {},
        "servers": draft.stock.servers,
        "toolsets": used,
        "document_parts": DOCUMENT_PARTS,
        "warnings": publishing.warnings(definition, draft.stock) if screen.notice == "published" else [],
        "palette": PALETTE,
        "events": EVENTS,
        "verbs": VERBS,
        "label_of": label_of,
        "with_chips": with_chips,
        "setting_id": setting_id,
    }


def _documents(connection: Connection, user: User, settings: object, sample: Sample) -> dict[str, Document]:
    fixed = documents.described(connection, documents.ids_in(settings))
    return fixed | documents.described(connection, sample.document_ids, owner=user)


def _links(draft: Draft) -> Iterator[Link]:
    for fault in draft.problems:
        path, key = draft.locate(fault.path)
        owner = draft.owners[path]
        setting = found.setting if (found := field_at(owner, key)) else None
        screen = {"tab": "design", "selected": "", "focus": setting_id(join_path(path, key))}
        if isinstance(owner, Control):
            screen |= {"selected": owner.name, "panel": setting.tab if setting else "settings"}
            screen["dialog"] = found.server if isinstance(found, Pin) else ""
        elif isinstance(owner, Variable | Action):
            screen["tab"] = "variables" if isinstance(owner, Variable) else "actions"
        yield Link(draft.describe(path) + (f" · {_(setting.label)}" if setting else ""), fault.message, screen)
