"""One request of the designer: `plan_edit` applies and validates it in a read, and `store_edit` writes it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.chat.designing.change import DesignChange
from formside.chat.designing.store import record_decision
from formside.chat.proposals import learned_labels
from formside.checks import assertions, authors
from formside.db.optimistic import Outdated
from formside.documents.store import ID_PATTERN
from formside.forms import access, blocks, document_access, store, undo, versions
from formside.forms import globals as global_variables
from formside.forms.controls.tree import Section
from formside.forms.design import block_edits, edits
from formside.forms.design.definition import Definition
from formside.forms.design.ready_blocks import READY_BLOCKS, build_ready_block
from formside.forms.store import Form
from formside.forms.versions import PublishableDraft
from formside.i18n import _
from formside.mail import outbox
from formside.mail.outbox import NewMail
from formside.problems import Conflict, Invalid
from formside.web.designer import checks, commands, copilot, email_tab, panel_input
from formside.web.designer.commands import DesignerScreen
from formside.web.designer.draft import CheckedDraft, Draft
from formside.web.designer.panel_input import PanelInput
from formside.web.designer.sample import SampleValues
from formside.web.form_fields import FormFields
from formside.workflows import admin_actions

_COMMANDS_WITHOUT_ETAG = ("", "restore", "withdraw", "stop-checks", "forget", "remove-block", *copilot.COMMANDS)


class NewRevision(NamedTuple):
    definition: Definition
    topic: str | None = None  # the settings that were typed into; None for a command's


@dataclass
class DesignerEdit:
    form: Form
    before: Definition
    draft: Draft
    screen: DesignerScreen
    typed: PanelInput
    revisions: list[NewRevision] = field(default_factory=list)
    write_command: str | None = None  # one that needs the write transaction, such as undo
    test_mail: NewMail | None = None
    shown_version: Definition | None = None  # a published one, in place of the draft
    block: Section | None = None  # to save
    decided: DesignChange | None = None  # the Copilot's

    @property
    def must_write(self) -> bool:
        return bool(self.revisions or self.write_command)

    @property
    def shown(self) -> Draft:
        return replace(self.draft, definition=self.shown_version) if self.shown_version else self.draft


def plan_edit(
    connection: Connection, user: User, key: str, fields: FormFields, checked: CheckedDraft | None
) -> DesignerEdit:
    """Apply what was typed, and then the command. Text that cannot be saved holds the command back."""
    form = access.get_for_editing(connection, user, key)
    before, command = Draft.load(connection, form, checked=checked), fields.get_text("do")
    if fields.with_prefix("set.") or command not in _COMMANDS_WITHOUT_ETAG:
        serialization.require_etag_match(fields.get_text("etag"), before.encoded)

    draft, typed = panel_input.apply_panel_input(before, fields)
    screen = DesignerScreen.from_fields(fields)
    if typed.unsaved:  # stay where the text is
        screen = DesignerScreen.from_fields(FormFields({name: texts[:1] for name, texts in fields.items()}))
        screen.focus, command = None, ""
    edit = DesignerEdit(form, before.definition, draft, screen, typed)
    if draft is not before:
        signed = authors.sign_new_prompts(before.definition, draft.definition, user.id)
        edit.draft = draft = draft if signed is draft.definition else replace(draft, definition=signed)
        edit.revisions.append(NewRevision(draft.definition, topic=" ".join(typed.parts)))
        screen.selected = _follow_rename(before, draft, screen.selected)
        fields = FormFields(fields, name=[_follow_rename(before, draft, fields.get_text("name")) or ""])
    if command:
        _plan_command(connection, user, edit, command, fields)
    if screen.version:
        edit.shown_version = versions.get_definition(connection, form, screen.version)
    return edit


def store_edit(connection: Connection, user: User, edit: DesignerEdit, fields: FormFields) -> None:
    """Write a planned edit, and bring it up to date. Raises `Outdated` if the form or a global has changed since."""
    workspaces.lock(connection, user.workspace)
    if (
        store.find(connection, user.workspace, edit.form.key, lock=True) != edit.form
        or global_variables.list_all(connection, user.workspace) != edit.draft.resources.globals
    ):
        raise Outdated
    access.require_editor(connection, user, edit.form)
    for definition, topic in edit.revisions:
        if topic is not None and ID_PATTERN.search(store.encode(definition)):  # only typing can name a new document
            document_access.require_own_documents(connection, user, definition, replaces=edit.before)
        edit.form = store.add_revision(connection, edit.form, definition, topic)
    match edit.write_command:
        case "undo" | "redo":
            _undo_redo(connection, edit, is_undo=edit.write_command == "undo")
        case "publish":
            publishable = PublishableDraft(edit.form, edit.draft.definition, edit.draft.resources)
            edit.form = admin_actions.publish_form(connection, user, publishable)
            edit.draft = replace(edit.draft, published=publishable.definition)
        case "withdraw":
            edit.form = admin_actions.withdraw_form(connection, user, edit.form.key)
        case "forget":
            learned_labels.forget(connection, edit.form.id, fields.get_text("name"))
            edit.screen.announcement = _("Cleared")
        case "test-notification" if edit.test_mail:
            if cause := outbox.queue_mail(connection, edit.test_mail).cause:
                raise Conflict(_(cause))
        case "save-block" if edit.block:
            blocks.add(connection, user, edit.block)
            edit.screen.side, edit.screen.announcement = "controls", _("Saved as a block")
        case "remove-block":
            blocks.remove(connection, user, fields.get_text("block"))
            edit.screen.announcement = _("The block is deleted")
        case "accept-change" | "reject-change" if edit.decided:
            is_accepted = edit.write_command == "accept-change"
            record_decision(connection, user, edit.form, edit.decided, is_accepted=is_accepted)
        case str(command):
            checks.run_command(connection, user, edit.form, edit.draft, command, edit.screen, fields)


def _plan_command(connection: Connection, user: User, edit: DesignerEdit, command: str, fields: FormFields) -> None:
    form, draft, screen = edit.form, edit.draft, edit.screen
    match command:
        case "undo" | "redo" | "withdraw" | "forget" | "run-checks" | "compare-checks" | "stop-checks":
            edit.write_command = command
        case "remove-block":
            edit.write_command = command
        case "save-block":
            edit.write_command, edit.block = (
                command,
                block_edits.extract_block(draft.definition, fields.get_text("name")),
            )
        case "publish" | "publish-anyway" if not draft.publishing_errors:
            screen.notice = screen.focus = _choose_publish_notice(connection, user, edit, is_sure=command != "publish")
            edit.write_command = "publish" if screen.notice == "published" else None
        case "publish" | "publish-anyway" | "problems":
            screen.notice = screen.focus = "problems"
        case "test-notification":
            screen.tested = commands.require_index(draft.definition.notifications, fields.get_int("position"))
            edit.test_mail = email_tab.write_test(user, form, draft, SampleValues(draft, user, fields), screen.tested)
            edit.write_command = command
        case "accept-change" | "reject-change":
            if decision := copilot.plan_decision(connection, user, form, draft, screen, fields):
                edit.write_command, (edit.decided, edited) = command, decision
                edit.draft = replace(draft, definition=edited)
                edit.revisions.append(NewRevision(edited))
        case "restore":
            restored = versions.get_definition(connection, form, fields.get_int("number") or 0)
            edit.draft = replace(draft, definition=restored)
            edit.revisions.append(NewRevision(restored))
            screen.tab, screen.version, screen.announcement = "design", None, _("Restored as the draft")
        case _:
            if command == "add" and (block := _find_block(connection, user, fields.get_text("kind"))):
                edited = commands.add_block(draft, block, screen, fields)
            else:
                edited = commands.run(command, draft, screen, fields, author=user.id)
            try:
                edit.draft = draft.apply_edit(edited)
            except Invalid as refusal:
                after, error = replace(draft, definition=edited), refusal.errors[0]
                raise Conflict(f"{after.describe(after.locate(error.path)[0])}: {error.message}") from None
            edit.revisions.append(NewRevision(edit.draft.definition))


def _find_block(connection: Connection, user: User, kind: str) -> Section | None:
    """Find the block that an item of the palette stands for, if it is one."""
    if (key := kind.removeprefix("block:")) == kind:
        return None
    return build_ready_block(key) if key in READY_BLOCKS else blocks.get(connection, user.workspace, key)


def _choose_publish_notice(connection: Connection, user: User, edit: DesignerEdit, *, is_sure: bool) -> str:
    if edit.form.online and edit.draft.is_published:
        return "unchanged"
    results = assertions.load_results(connection, user, edit.form, edit.draft.definition, edit.draft.resources)
    return "warnings" if not is_sure and any(assertions.list_publish_warnings(results)) else "published"


def _undo_redo(connection: Connection, edit: DesignerEdit, *, is_undo: bool) -> None:
    before, screen = edit.draft, edit.screen
    edit.form = undo.undo_redo(connection, edit.form, -1 if is_undo else 1)
    edit.draft = after = replace(before, definition=store.get_draft(connection, edit.form))
    screen.selected = _follow_undo(before, after, screen.selected)
    screen.announcement = _("Undone") if is_undo else _("Redone")


def _follow_undo(before: Draft, after: Draft, selected: str | None) -> str | None:
    """Choose what to select: a control that has come back, or else what is left in the place of the selected one."""
    old, new = before.definition.placed, after.definition.placed
    if len(new) > len(old):
        return next(name for name in new if name not in old)
    if selected is None or selected in new or selected not in old:
        return selected
    if len(new) == len(old):
        return _follow_rename(before, after, selected)
    return edits.find_neighbour(before.definition, selected, after.definition)


def _follow_rename(before: Draft, after: Draft, name: str | None) -> str | None:
    """Give the present name of a control that may have been renamed."""
    placed = before.definition.placed.get(name or "")
    return getattr(after.owners.get(placed.path), "name", None) if placed else name
