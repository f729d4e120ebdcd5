"""An editor's decision on the Copilot's change."""

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.audit import log
from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.designing import store
from formside.chat.designing.change import DesignChange
from formside.chat.designing.instructions import EDIT_TOOL
from formside.chat.events import answer_id
from formside.db.optimistic import Outdated
from formside.forms.store import Form


def record_decision(connection: Connection, user: User, form: Form, change: DesignChange, *, is_accepted: bool) -> None:
    """Store and audit a decision. Raises `Outdated` if the change is no longer the one that was decided on."""
    conversation_id = store.find_conversation_id(connection, user, form)
    if not conversation_id or store.find_change(connection, conversation_id, lock=True) != change:
        raise Outdated
    conversation = conversations.get(connection, user, conversation_id)
    state = "accepted" if is_accepted else "rejected"
    conversations.change(connection, conversation, design_change=structs.replace(change, state=state, edits=()))
    if (run := conversations.find_run_of_answer(connection, conversation, answer_id(change.run))) and run.audited:
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        record = ChatRecord("proposal", serialization.encode(change.edits), outcome=state, tool=EDIT_TOOL)
        log.record(connection, audited, record)
