"""Stores the Copilot's change, and the decision on it, in an editor's one conversation about a form's design."""

from msgspec import structs
from sqlalchemy import Connection, select

from formside import serialization
from formside.accounts.users import User
from formside.audit import log
from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.designing.change import DESIGNER, DesignChange
from formside.chat.designing.instructions import EDIT_TOOL
from formside.chat.events import answer_id
from formside.db import for_update
from formside.db.optimistic import Outdated
from formside.forms.store import Form


def find_conversation_id(connection: Connection, user: User, form: Form) -> str | None:
    query = select(conversations.conversations.c.id).filter_by(user_id=user.id, form_id=form.id, control=DESIGNER)
    return connection.execute(query).scalar_one_or_none()


def find_change(connection: Connection, conversation_id: str | None, *, lock: bool = False) -> DesignChange | None:
    query = select(conversations.conversations.c.design_change).filter_by(id=conversation_id)
    return connection.scalar(for_update(query) if lock else query) if conversation_id else None


def record_decision(connection: Connection, user: User, form: Form, change: DesignChange, *, is_accepted: bool) -> None:
    """Store and audit a decision. Raises `Outdated` if the change is no longer the one that was decided on."""
    conversation_id = find_conversation_id(connection, user, form)
    if not conversation_id or find_change(connection, conversation_id, lock=True) != change:
        raise Outdated
    conversation = conversations.get(connection, user, conversation_id)
    state = "accepted" if is_accepted else "rejected"
    conversations.change(connection, conversation, design_change=structs.replace(change, state=state, edits=()))
    if (run := conversations.find_run_of_answer(connection, conversation, answer_id(change.run))) and run.audited:
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        record = ChatRecord("proposal", serialization.encode(change.edits), outcome=state, tool=EDIT_TOOL)
        log.record(connection, audited, record)
