"""A user's thumb up or down on an answer."""

from msgspec import structs
from sqlalchemy import Connection, update

from formside.accounts import users
from formside.accounts.users import User
from formside.audit import log
from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.conversations import runs
from formside.chat.events import Feedback
from formside.i18n import _
from formside.problems import NotFound
from formside.usage import quotas


def save(connection: Connection, user: User, conversation_id: str, message_id: str, feedback: Feedback) -> None:
    users.lock(connection, user)
    conversation = conversations.get(connection, user, conversation_id)
    if not (run := conversations.find_run_of_answer(connection, conversation, message_id)):
        raise NotFound(_("There is no such answer."))
    connection.execute(update(runs).filter_by(id=run.id).values(feedback=feedback))
    if run.audited and feedback != run.feedback:
        quotas.charge_visitor(connection, user, quotas.Amount(len((feedback.comment or "").encode())))  # each is kept
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        log.record(connection, audited, ChatRecord("feedback", feedback.comment, outcome=feedback.rating))
