"""An editor's conversation about a form's design, of which they have one, and the change that it holds."""

from sqlalchemy import Connection, select

from formside.accounts.users import User
from formside.chat.conversations import conversations
from formside.chat.designing.change import DESIGNER, DesignChange
from formside.db import for_update
from formside.forms.store import Form


def find_conversation_id(connection: Connection, user: User, form: Form) -> str | None:
    query = select(conversations.c.id).filter_by(user_id=user.id, form_id=form.id, control=DESIGNER)
    return connection.execute(query).scalar_one_or_none()


def find_change(connection: Connection, conversation_id: str | None, *, lock: bool = False) -> DesignChange | None:
    query = select(conversations.c.design_change).filter_by(id=conversation_id)
    return connection.scalar(for_update(query) if lock else query) if conversation_id else None
