"""The one list of what can be held about a person. A feature that stores personal data adds an entry to `HOLDINGS`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import CompoundSelect, Connection, Table, delete, select

from formside import serialization
from formside.accounts.users import User
from formside.audit import index, links, log
from formside.cases import store as cases
from formside.cases import submitted
from formside.chat.conversations import conversations, events, runs
from formside.chat.tool_files import tool_files
from formside.checks import authors, outcomes
from formside.db import split_into_batches
from formside.db.files import chunks, stored_files
from formside.documents import store as documents
from formside.forms import store as forms
from formside.forms.form_uploads import form_uploads
from formside.forms.runtime.form_states import form_states
from formside.forms.store import Form
from formside.forms.versions import pinned_versions, versions
from formside.i18n import N_
from formside.mail import outbox
from formside.search.tables import document_embeddings, embeddings, passages, record_values, records
from formside.submissions import history
from formside.submissions.results import blocks
from formside.submissions.store import files, submissions
from formside.submissions.webhooks.deliveries import deliveries
from formside.workflows import deletion, document_references
from formside.workflows.former_owners import former_submitters, former_uploaders
from formside.workflows.personal_data import copies, mails, subjects
from formside.workflows.personal_data.subjects import HeldItem, Subject
from formside.workflows.zip_stream import ZipMember

Finder = Callable[[Connection, Subject], list[HeldItem]]


class Holding(NamedTuple):
    """One kind of thing that is held: how to find a subject's items, erase them, and copy one of them."""

    name: str
    title: str
    tables: tuple[Table, ...]  # that it is stored in, which a test compares with the schema
    find: Finder
    erase: Callable[[Connection, Subject, list[HeldItem]], None]
    copy: Callable[[Connection, Subject, HeldItem], Iterable[ZipMember]]


def find_all(connection: Connection, subject: Subject) -> dict[str, list[HeldItem]]:
    """Find all that is held about a subject, by the names of the holdings."""
    return {holding.name: holding.find(connection, subject) for holding in HOLDINGS}


def group_by_form(connection: Connection, subject: Subject, items: list[HeldItem]) -> Iterator[tuple[Form, list[str]]]:
    for form in forms.list_all(connection, subject.workspace):
        if keys := [each.key for each in items if each.form_id == form.id]:
            yield form, keys


def _of_person(find: Callable[[Connection, User], Iterable[HeldItem]]) -> Finder:
    """Make a finder for what only a whole person has, and a submission alone does not."""
    return lambda connection, subject: list(find(connection, subject.person)) if subject.person else []


def _split_keys(items: list[HeldItem]) -> Iterator[Sequence[str]]:
    return split_into_batches([each.key for each in items])


def _find_conversations(connection: Connection, subject: Subject) -> list[HeldItem]:
    """Find all of a person's conversations, or else those that go with the submissions."""
    if subject.person:
        query = select(conversations.c.id, conversations.c.form_id).filter_by(user_id=subject.person.id)
        return [HeldItem(*row) for row in connection.execute(query.order_by(conversations.c.used))]
    return [
        HeldItem(each, form.id)
        for form, ids in group_by_form(connection, subject, list(subject.matched))
        for each in deletion.list_visitor_chats(connection, form, ids)
    ]


def _erase_conversations(connection: Connection, _subject: Subject, items: list[HeldItem]) -> None:
    for batch in _split_keys(items):
        connection.execute(delete(conversations).where(conversations.c.id.in_(batch)))


def _find_drafts(connection: Connection, person: User) -> Iterator[HeldItem]:
    form_ids = select(form_states.c.form_id).filter_by(user_id=person.id).distinct()
    return (HeldItem(form_id, form_id) for form_id in connection.scalars(form_ids))


def _erase_drafts(connection: Connection, subject: Subject, _items: list[HeldItem]) -> None:
    if subject.person:
        connection.execute(delete(form_states).filter_by(user_id=subject.person.id))
        connection.execute(delete(pinned_versions).filter_by(user_id=subject.person.id))


def _find_checks(connection: Connection, person: User) -> Iterator[HeldItem]:
    if not (person.is_visitor or person.external_id):
        for form in forms.list_all(connection, person.workspace):
            yield from (
                HeldItem(str(at), form.id) for at in range(len(authors.list_checks(connection, form, person.id)))
            )


def _erase_checks(connection: Connection, subject: Subject, items: list[HeldItem]) -> None:
    """Delete a person's checks, and the answers of anyone's that may quote one of their documents."""
    if not (person := subject.person):
        return
    for form, _keys in group_by_form(connection, subject, items):
        authors.remove_checks(connection, form, person.id)
    uploads = _select_uploads(person)
    collections = select(records.c.collection_id).where(records.c.document_id.in_(uploads))
    sources = {person.id, *connection.scalars(uploads), *connection.scalars(collections)}
    for form in forms.list_all(connection, person.workspace):
        outcomes.remove_made_from(connection, form, sources)


def _erase_submissions(connection: Connection, subject: Subject, items: list[HeldItem]) -> None:
    for form, ids in group_by_form(connection, subject, items):
        deletion.delete_submissions(connection, form, ids)


def _select_uploads(person: User) -> CompoundSelect[str]:
    former = select(former_uploaders.c.document_id).filter_by(user_id=person.id)
    return select(documents.documents.c.id).filter_by(owner=person.id).union(former)


def _find_documents(connection: Connection, subject: Subject) -> list[HeldItem]:
    """Find all that a person uploaded, and those files of the submissions that nothing else refers to."""
    found: dict[str, str | None] = {}
    if person := subject.person:
        stored = documents.documents
        query = select(stored.c.id, form_uploads.c.form_id).outerjoin_from(stored, form_uploads)
        rows = connection.execute(query.where(stored.c.id.in_(_select_uploads(person))))
        found = {row.id: row.form_id or person.only_form for row in rows}
    submitted = subjects.list_submissions(connection, subject)
    going = {each.key for each in submitted}
    for form, ids in group_by_form(connection, subject, submitted):
        for batch in split_into_batches(ids):
            held = select(files.c.document_id).where(files.c.form_id == form.id, files.c.submission_id.in_(batch))
            among = set(connection.scalars(held)) - found.keys()
            found |= dict.fromkeys(
                document_references.find_unreferenced(connection, form, among, ignoring=going), form.id
            )
    return [HeldItem(*each) for each in sorted(found.items())]


def _erase_documents(connection: Connection, subject: Subject, items: list[HeldItem]) -> None:
    if subject.person:  # otherwise they have gone with their submissions
        for batch in _split_keys(items):
            documents.remove(connection, batch)


def _find_records(connection: Connection, person: User) -> Iterator[HeldItem]:
    """Find the records of collections that hold the text of a person's documents."""
    query = select(records.c.id).where(records.c.document_id.in_(_select_uploads(person)))
    return (HeldItem(str(each)) for each in connection.scalars(query))


def _erase_records(connection: Connection, _subject: Subject, items: list[HeldItem]) -> None:
    for batch in _split_keys(items):
        connection.execute(delete(records).where(records.c.id.in_([int(each) for each in batch])))


def _find_audit_texts(connection: Connection, person: User) -> Iterator[HeldItem]:
    """Find the entries of a person's conversations that still have their texts. A key is an entry's number."""
    form_ids = {form.key: form.id for form in forms.list_all(connection, person.workspace)}
    query = select(log.entries.c.sequence, log.entries.c.entry).where(
        log.entries.c.workspace == person.workspace,
        log.entries.c.reference.in_(subjects.select_references(person)),
        log.entries.c.salt.is_not(None),
    )
    for sequence, entry in connection.execute(query.order_by(log.entries.c.sequence)):
        yield HeldItem(str(sequence), form_ids.get(serialization.load(entry, log.Entry).form or ""))


def _erase_audit_links(connection: Connection, subject: Subject, _items: list[HeldItem]) -> None:
    """Delete the way from a person to their entries. The texts go with the entry that records the erasure."""
    if subject.person:
        references = links.select_references(subject.workspace, "user", subject.person.id)
        links.remove(connection, subject.workspace, references)


AUDIT_TEXTS = Holding(
    "auditEntries",
    N_("Audit texts"),
    (log.entries, links.links, index.entry_words, index.turns),
    _of_person(_find_audit_texts),
    _erase_audit_links,
    copies.copy_audit_text,
)

# In the order of erasing: a file stays for as long as a draft or a check refers to it.
HOLDINGS = (
    Holding(
        "conversations",
        N_("Conversations"),
        (conversations, runs, events, tool_files),
        _find_conversations,
        _erase_conversations,
        copies.copy_conversation,
    ),
    Holding(
        "drafts",
        N_("Unfinished forms"),
        (form_states, pinned_versions),
        _of_person(_find_drafts),
        _erase_drafts,
        copies.copy_drafts,
    ),
    Holding(
        "checks",
        N_("Saved checks"),
        (forms.revisions, versions, outcomes.outcomes),
        _of_person(_find_checks),
        _erase_checks,
        copies.copy_check,
    ),
    Holding("mails", N_("E-mails"), (outbox.mails,), mails.find_mails, mails.erase_mails, mails.copy_mail),
    Holding(
        "submissions",
        N_("Submissions"),
        (
            submissions,
            history.revisions,
            files,
            former_submitters,
            cases.cases,
            submitted.links,
            deliveries,
            *blocks.TABLES,
        ),
        subjects.list_submissions,
        _erase_submissions,
        copies.copy_submission,
    ),
    Holding(
        "records",
        N_("Records of collections"),
        (records, record_values, passages, embeddings),
        _of_person(_find_records),
        _erase_records,
        copies.copy_record,
    ),
    Holding(
        "documents",
        N_("Documents"),
        (
            documents.documents,
            documents.pages,
            document_embeddings,
            stored_files,
            chunks,
            form_uploads,
            former_uploaders,
        ),
        _find_documents,
        _erase_documents,
        copies.copy_document,
    ),
    AUDIT_TEXTS,
)
