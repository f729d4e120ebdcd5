"""A user's earlier chats with an agent, as the Chat page lists them."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, or_, select

from formside.accounts.users import User
from formside.chat import conversations as stored
from formside.chat.conversations import conversations, runs

MAX_LISTED = 100
MAX_TITLE = 80


class ConversationSummary(NamedTuple):
    id: str
    title: str
    used: datetime


def search(connection: Connection, user: User, agent_id: str, words: str) -> list[ConversationSummary]:
    """Find the latest conversations whose title or messages hold every word."""
    query = select(*(conversations.c[name] for name in ConversationSummary._fields)).filter_by(
        user_id=user.id, agent_id=agent_id
    )
    query = query.where(conversations.c.title.is_not(None), conversations.c.sequence > 0)
    for word in words[:200].lower().split():
        in_title, in_prompt, in_answer = (
            func.lower(column).contains(word, autoescape=True)
            for column in (conversations.c.title, runs.c.prompt, runs.c.text)
        )
        matching_runs = select(runs.c.id).where(runs.c.conversation_id == conversations.c.id, or_(in_prompt, in_answer))
        query = query.where(or_(in_title, matching_runs.exists()))
    return list(
        map(
            ConversationSummary._make, connection.execute(query.order_by(conversations.c.used.desc()).limit(MAX_LISTED))
        )
    )


def rename(connection: Connection, user: User, conversation_id: str, title: str) -> None:
    stored.change(connection, stored.get(connection, user, conversation_id), title=as_title(title))


def as_title(text: str) -> str:
    return " ".join(text[:1000].split())[:MAX_TITLE]
