"""Gathers all that the designer's screen shows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.chat.proposals import learned_labels
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms import access, blocks, policies, undo, versions
from formside.forms.branding.store import resolve_brand
from formside.forms.controls import KINDS, AnyControl, Chat, Control, ValueControl
from formside.forms.controls.base import MORE
from formside.forms.controls.static import Image
from formside.forms.controls.toolsets import DOCUMENT_PARTS, Pin
from formside.forms.design import publishing
from formside.forms.design.definition import EVENTS, VERBS, Action, Variable, label_of
from formside.forms.design.notifications import Notification
from formside.forms.design.ready_blocks import READY_BLOCKS
from formside.forms.design.review_steps import ReviewStep
from formside.forms.property_schema import find_field
from formside.forms.store import Form
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import FieldError
from formside.providers.gateway import ProviderGateway
from formside.serialization import join_path
from formside.submissions import store as submissions
from formside.web.designer import checks, copilot, email_tab, toolsets
from formside.web.designer.canvas import Canvas, Outline
from formside.web.designer.chips import with_chips
from formside.web.designer.commands import DesignerScreen
from formside.web.designer.draft import Draft
from formside.web.designer.inspector import inspect
from formside.web.designer.panel import PropertyPanel, setting_id
from formside.web.designer.panel_input import PanelInput
from formside.web.designer.sample import SampleValues
from formside.web.fragments import INSIDE, Drawing

PALETTE = {
    first.group: {kind: struct for kind, struct in KINDS.items() if struct.group == first.group}
    for first in KINDS.values()
}


class ProblemLink(NamedTuple):
    """A problem, and the way to its setting."""

    where: str
    message: str
    screen: dict[str, str]


def build_context(
    connection: Connection,
    gateway: ProviderGateway,
    user: User,
    form: Form,
    draft: Draft,
    screen: DesignerScreen,
    typed: PanelInput,
    sample: SampleValues,
) -> dict[str, Any]:
    definition = draft.definition
    placed = definition.placed.get(screen.selected or "")
    screen.selected = placed.control.name if placed else None
    links = list(_list_links(draft, draft.publishing_errors))
    selected_chat = placed.control if placed and isinstance(placed.control, Chat) else None
    selected_image = placed.control if placed and isinstance(placed.control, Image) else None
    inspection = None
    if selected_chat and screen.tab == "design" and not draft.validation_errors:
        opened, is_fill = FormAtVersion(form, None, definition), screen.inspected == "fill"
        inspection = inspect(connection, gateway, user, opened, selected_chat, sample, is_fill=is_fill)
    used = toolsets.build_server_views(selected_chat, draft.resources.servers) if selected_chat else {}
    if not (selected_chat and screen.tab == "design" and screen.dialog in ("*", *used)):
        screen.dialog = ""
    screen.check = min(max(screen.check, 0), max(len(definition.checks) - 1, 0))
    checks_tab = (
        checks.ChecksTab(connection, user, form, draft, screen) if screen.tab == "checks" or screen.notice else None
    )
    shown = _load_documents(
        connection,
        user,
        [definition.variables, selected_chat or selected_image, checks_tab and checks_tab.selected],
        sample,
    )
    return {
        "form": form,
        "rights": access.get_rights(user, policies.get(connection, form.id)),
        "has_submissions": not placed and submissions.has_any(connection, form),
        "definition": definition,
        "etag": serialization.etag(draft.encoded),
        "screen": screen,
        "placed": placed,
        "typed": typed,
        "sample": sample,
        "problems": links,
        "warnings": list(_list_links(draft, draft.warnings)),
        "inspection": inspection,
        "panel": PropertyPanel(draft, typed, sample, shown),
        "checks_tab": checks_tab,
        "mail_previews": email_tab.list_previews(form, draft, sample) if screen.tab == "email" else [],
        "canvas": Canvas(screen.selected, {link.screen.get("selected", "") for link in links}),
        "outline": Outline(screen.selected),
        "drawing": Drawing(),
        "inside": INSIDE,
        "split_chats": _split_chats,
        "checked": draft.to_checked(),
        "copilot": copilot.build_context(connection, user, form, draft, screen, typed),
        "brand": resolve_brand(connection, form.workspace, definition),
        "workspace": workspaces.get(connection, form.workspace),
        "has_inputs": any(isinstance(each.control, ValueControl) for each in definition.outline),
        "history": undo.get_undo_range(connection, form),
        "is_published": form.online and draft.is_published,
        "versions": versions.list_all(connection, form) if screen.tab == "versions" else [],
        "learned": learned_labels.get_all(connection, form.workspace, form.key),
        "has_provider": any(each.provider.enabled for each in draft.resources.providers.values()),
        "documents": shown,
        "processes": draft.processes,
        "servers": draft.resources.servers,
        "toolsets": used,
        "document_parts": DOCUMENT_PARTS,
        "publish_messages": publishing.list_warnings(definition, draft.resources) if screen.notice else [],
        "palette": PALETTE,
        "ready_blocks": READY_BLOCKS,
        "own_blocks": blocks.list_titles(connection, form.workspace),
        "drawn_controls": draft.with_options.controls,
        "folded_group": MORE,
        "events": EVENTS,
        "verbs": VERBS,
        "label_of": label_of,
        "with_chips": with_chips,
        "setting_id": setting_id,
    }


def _split_chats(controls: Sequence[AnyControl]) -> tuple[list[AnyControl], list[AnyControl]]:
    """Split the top-level controls into the form's own and the chats, which stand beside it."""
    return [each for each in controls if type(each) is not Chat], [each for each in controls if type(each) is Chat]


def _load_documents(connection: Connection, user: User, settings: object, sample: SampleValues) -> dict[str, Document]:
    fixed = documents.get_metadata(connection, documents.find_ids(settings))
    return fixed | documents.get_metadata(connection, sample.document_ids, owner=user)


def _list_links(draft: Draft, errors: list[FieldError]) -> Iterator[ProblemLink]:
    for error in errors:
        path, key = draft.locate(error.path)
        owner = draft.owners[path]
        setting = found.setting if (found := find_field(owner, key)) else None
        screen = {"tab": "design", "selected": "", "focus": setting_id(join_path(path, key))}
        if isinstance(owner, Control):
            screen |= {"selected": owner.name, "panel": setting.tab if setting else "settings"}
            screen["dialog"] = found.server if isinstance(found, Pin) else ""
        elif isinstance(owner, Variable | Action):
            screen["tab"] = "variables" if isinstance(owner, Variable) else "actions"
        elif isinstance(owner, ReviewStep) or (setting and setting.tab == "review"):
            screen["tab"] = "review"
        elif isinstance(owner, Notification):
            screen["tab"] = "email"
        yield ProblemLink(draft.describe(path) + (f" · {_(setting.label)}" if setting else ""), error.message, screen)
