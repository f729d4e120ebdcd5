"""Erasing what is held about one person."""

from collections.abc import Mapping
from typing import Self

from sqlalchemy import Connection, select

from formside import serialization
from formside.accounts import users, workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log, log, text_erasure
from formside.chat.conversations import conversations
from formside.chat.run import store as runs
from formside.db import Database, for_update
from formside.jobs import scrub
from formside.serialization import JsonStruct
from formside.workflows import admin_actions
from formside.workflows.personal_data import holdings
from formside.workflows.personal_data.holdings import AUDIT_TEXTS, HOLDINGS
from formside.workflows.personal_data.subjects import HeldItem, Subject, SubjectRequest


class Erasure(SubjectRequest, frozen=True, kw_only=True):
    preview: bool = False
    account: bool = False  # deletes it too, with its name and tokens


class Counts(JsonStruct, frozen=True):
    conversations: int
    documents: int
    submissions: int
    audit_entries: int

    @classmethod
    def from_held(cls, held: Mapping[str, list[HeldItem]]) -> Self:
        return cls(*(len(held[name]) for name in cls.__struct_encode_fields__))


async def preview(db: Database, actor: User, subject: Subject) -> dict[str, list[HeldItem]]:
    """Find what an erasure would take. Finding someone among the submissions is a search of them, so it is recorded."""
    if subject.matched:
        counts = {"submissions": len(subject.matched)}
        await db.write(admin_log.record_access, actor, "person.searched", subject.masked_reason, counts=counts)
    return await db.compute(holdings.find_all, subject)


def erase(
    connection: Connection, actor: User, subject: Subject, *, with_account: bool = False
) -> dict[str, list[HeldItem]]:
    """Erase all that is held about a subject, and give what it was, by the names of the holdings."""
    if with_account:
        actor.require(Permission.PEOPLE_MANAGE)
    workspaces.lock(connection, subject.workspace)
    has_account = subject.person and _lock_person(connection, subject.person)

    held = holdings.find_all(connection, subject)
    for holding in HOLDINGS:
        holding.erase(connection, subject, held[holding.name])
    if subject.person and has_account and with_account:
        admin_actions.delete_person(connection, actor, subject.person.id)

    text_erasure.erase(
        connection,
        subject.workspace,
        [int(each.key) for each in held[AUDIT_TEXTS.name]],
        text=subject.masked_reason,
        actor=admin_log.describe_actor(actor),
        action="person.erased",
        counts=serialization.to_plain(Counts.from_held(held)),
    )
    scrub.enqueue(connection)
    return held


def _lock_person(connection: Connection, person: User) -> bool:
    """Keep a person from adding anything until the transaction ends, and give whether they still have an account."""
    has_account = users.lock_if_present(connection, person)
    theirs = select(conversations.c.id).filter_by(user_id=person.id).order_by(conversations.c.id)
    connection.execute(for_update(theirs)).all()
    runs.cancel_all(connection, user_id=person.id)  # which writes their last entries
    log.get_head(connection, person.workspace, lock=True)
    return has_account
