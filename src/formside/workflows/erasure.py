"""Erasing what is held about one person."""

from sqlalchemy import Connection, Select, delete, func, select

from formside import serialization
from formside.accounts import users, workspaces
from formside.accounts.users import User
from formside.audit import admin_log, links, log, masking, text_erasure
from formside.audit.references import normalize_reference
from formside.chat.conversations import conversations
from formside.chat.run import store as runs
from formside.db import for_update
from formside.documents import store as documents
from formside.forms.runtime.form_states import form_states
from formside.i18n import _
from formside.jobs import scrub
from formside.problems import NotFound
from formside.search.tables import records
from formside.serialization import JsonStruct, Title
from formside.submissions.store import submissions
from formside.workflows import lookups
from formside.workflows.lookups import Reason


class Erasure(JsonStruct, frozen=True, kw_only=True):
    user: Title | None = None  # a member's user name or id
    embed_user: Title | None = None
    reference: Title | None = None  # of any one of their conversations
    reason: Reason
    preview: bool = False


class Counts(JsonStruct, frozen=True):
    conversations: int
    documents: int
    submissions: int
    audit_entries: int


def preview(connection: Connection, actor: User, erasure: Erasure) -> Counts:
    person = _find_subject(connection, actor.workspace, erasure)
    return _count_data(
        connection,
        person,
        text_erasure.find_entries_with_text(connection, person.workspace, _list_references(connection, person)),
    )


def erase(connection: Connection, actor: User, erasure: Erasure, *, with_account: bool = False) -> Counts:
    workspace = actor.workspace
    workspaces.lock(connection, workspace)
    person = _find_subject(connection, workspace, erasure)
    users.lock_if_present(connection, person)  # a deleted account can still have texts in the log
    connection.execute(for_update(_select_conversations(person).order_by(conversations.c.id))).all()
    runs.cancel_all(connection, user_id=person.id)  # which writes their last entries
    log.get_head(connection, workspace, lock=True)

    references = _list_references(connection, person)
    sequences = text_erasure.find_entries_with_text(connection, workspace, references)
    counts = _count_data(connection, person, sequences)
    for table in (conversations, submissions, form_states):
        connection.execute(delete(table).filter_by(user_id=person.id))
    connection.execute(
        delete(records).where(records.c.document_id.in_(_select_documents(person)))
    )  # they hold its text
    documents.remove(connection, _select_documents(person))
    links.remove(connection, workspace, links.select_references(workspace, "user", person.id))
    if with_account:
        users.remove(connection, workspace, person.id)

    reason = masking.mask(erasure.reason, dict.fromkeys(references, "REFERENCE") | person.identifiers)
    facts = {
        "actor": admin_log.describe_actor(actor),
        "action": "person.erased",
        "counts": serialization.to_plain(counts),
    }
    text_erasure.erase(connection, workspace, sequences, text=reason, **facts)
    scrub.enqueue(connection)
    return counts


def _find_subject(connection: Connection, workspace: str, erasure: Erasure) -> User:
    by, key = lookups.require_exactly_one(user=erasure.user, embedUser=erasure.embed_user, reference=erasure.reference)
    if by != "reference":
        return lookups.find_person(connection, workspace, by, key)
    reference = normalize_reference(key)
    owner = select(conversations.c.user_id).join(users.users, users.users.c.id == conversations.c.user_id)
    owner = owner.where(conversations.c.reference == reference, users.users.c.workspace == workspace)
    user_id = links.find_user_id(connection, workspace, reference) or connection.scalar(owner)
    if person := user_id and lookups.find_person_by_id(connection, workspace, user_id):
        return person
    raise NotFound(_("No conversation has this reference, or it has been erased."), code="reference_not_found")


def _list_references(connection: Connection, person: User) -> list[str]:
    """List the references of a person's conversations, and of the audited ones that they have cleared."""
    current = select(conversations.c.reference).filter_by(user_id=person.id)
    return list(connection.scalars(current.union(links.select_references(person.workspace, "user", person.id))))


def _count_data(connection: Connection, person: User, sequences: list[int]) -> Counts:
    def count(query: Select[str]) -> int:
        return connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()

    submitted = select(submissions.c.id).filter_by(user_id=person.id)
    return Counts(
        count(_select_conversations(person)), count(_select_documents(person)), count(submitted), len(sequences)
    )


def _select_conversations(person: User) -> Select[str]:
    return select(conversations.c.id).filter_by(user_id=person.id)


def _select_documents(person: User) -> Select[str]:
    return select(documents.documents.c.id).filter_by(owner=person.id)
