"""Plans a message to the designer's Copilot: its provider, and the draft as the model is shown it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Self

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat.conversations import Conversation
from formside.chat.designing import instructions, outline, store
from formside.chat.designing.change import DesignChange, apply_edits
from formside.chat.request.plan import Plan
from formside.forms import versions
from formside.forms.design.copilot_edits import CopilotEdit
from formside.forms.design.definition import Definition
from formside.forms.published_names import PublishedNames
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.evaluation import Values
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.providers.store import StoredProvider

MAX_DRAFT_TOKENS = 8000  # or a fifth of a small context window

_LAST_CHANGE = {
    "waiting": "This includes your change, which the user has not decided on. Further edits add to it.",
    "accepted": "The user accepted your last change, and may have edited the draft since.",
    "rejected": "The user rejected your last change, so it is not in this draft.",
    "unfit": "The user has edited the draft, and your last change no longer fits. It is not in this draft.",
}


class DraftWithChange(NamedTuple):
    """A form's draft, with the change that waits on it and all that checking more edits needs."""

    draft: Definition
    resources: WorkspaceResources
    published_names: PublishedNames
    change: DesignChange | None
    edits: tuple[CopilotEdit, ...]  # those of the change, while it waits and fits
    edited: Definition

    @classmethod
    def load(cls, connection: Connection, user: User, conversation: Conversation) -> Self:
        opened = versions.open_for_user(connection, user, conversation.form or "", "draft")
        draft, change = opened.definition, store.find_change(connection, conversation.id)
        resources = WorkspaceResources.load(connection, user.workspace)
        current = cls(draft, resources, PublishedNames.load(connection, opened.form), change, (), draft)
        if change and change.state == "waiting":
            with suppress(Invalid):
                return current.with_edits(change.edits)
        return current

    def with_edits(self, more: tuple[CopilotEdit, ...]) -> Self:
        edits = (*self.edits, *more)
        edited = apply_edits(self.draft, edits, self.resources.globals, self.published_names)
        return self._replace(edits=edits, edited=edited)


def list_designing_providers(providers: Mapping[str, StoredProvider]) -> dict[str, StoredProvider]:
    """List the enabled providers that can design. The default starter model was measured, and cannot."""
    return {
        key: stored
        for key, stored in providers.items()
        if (provider := stored.provider).enabled
        and provider.calls_tools
        and "tools" not in provider.lacks
        and not (provider.agent_id or provider.is_starter_model(None))
    }


def plan_message(connection: Connection, user: User, conversation: Conversation, values: Values, text: str) -> Plan:
    """Plan a message. Its variable `provider` names the provider, and without it the first that can design answers."""
    current = DraftWithChange.load(connection, user, conversation)
    able = list_designing_providers(current.resources.providers)
    if not (chosen := able.get(str(values.variables.get("provider") or next(iter(able), "")))):
        message = _("Designing needs an enabled provider whose model calls tools. Choose another, or add one.")
        raise Invalid(FieldError("provider", message), code="unresolved")
    room = min(MAX_DRAFT_TOKENS, chosen.provider.context_window // 5)
    draft = outline.describe_draft(current.edited, current.resources, text, room)
    if change := current.change:
        draft += "\n" + _LAST_CHANGE["unfit" if change.state == "waiting" and not current.edits else change.state]
    return Plan(
        provider=chosen,
        fallback=able.get(chosen.provider.fallback or ""),
        system={"instructions": instructions.write_instructions()},
        is_audited=True,
        draft=draft,
        design_tool=instructions.build_edit_tool(),
    )
