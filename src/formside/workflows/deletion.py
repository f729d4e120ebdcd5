"""Deleting submissions with their files. Every way of deleting one ends in `delete_submissions`."""

from collections.abc import Sequence, Set
from typing import Any

from sqlalchemy import Connection, delete, exists, select

from formside import serialization
from formside.accounts.users import User, users
from formside.audit import access_log, admin_log, decision_log, links, log, text_erasure
from formside.chat.conversations import conversations
from formside.chat.run import store as runs
from formside.db import Database, for_update, split_into_batches
from formside.documents import store as documents
from formside.forms import access
from formside.forms import store as forms
from formside.forms.runtime import form_states
from formside.forms.store import Form
from formside.i18n import _
from formside.jobs import scrub
from formside.problems import FieldError, Invalid, NotFound, Stale
from formside.serialization import JsonStruct
from formside.submissions import history
from formside.submissions.results import blocks
from formside.submissions.store import MAX_SEARCH_WORDS, SubmissionFilter, files, submissions
from formside.workflows import document_references, submission_events


class SubmissionSelection(JsonStruct, frozen=True):
    """How many submissions a filter selected, and a text that stands for exactly those."""

    count: int
    selection: str


def delete_submissions(connection: Connection, form: Form, ids: Sequence[str]) -> int:
    """Delete submissions, with the files and visitors' chats that nothing else needs, and give how many there were.

    Their decisions lose their texts in the audit log. The caller writes the audit entry.
    """
    count = 0
    for batch in split_into_batches(ids):
        # Locked first, so that a decision that is being made just now is seen.
        rows = select(submissions.c.id).where(submissions.c.form_id == form.id, submissions.c.id.in_(batch))
        connection.execute(rows.order_by(submissions.c.id).with_for_update())
        submission_events.announce_deletion(connection, form, batch)
        _erase_reviewer_chats(connection, form, batch)
        blocks.unpack_holders(connection, form, batch)
        decisions = history.list_audit_sequences(connection, form.id, batch)
        for chats in split_into_batches(list_visitor_chats(connection, form, batch)):
            connection.execute(delete(conversations).where(conversations.c.id.in_(chats)))
        form_states.discard_corrections(connection, form, batch)
        gone = delete(submissions).where(submissions.c.form_id == form.id, submissions.c.id.in_(batch))
        count += connection.execute(gone).rowcount
        detached = delete(files).where(files.c.form_id == form.id, files.c.submission_id.in_(batch))
        delete_unreferenced_documents(
            connection, form, connection.scalars(detached.returning(files.c.document_id)).all()
        )
        decision_log.erase_decisions(connection, form.workspace, form.key, decisions)
    if count:
        scrub.enqueue(connection)
        blocks.enqueue_if_due(connection, form)
    return count


def list_visitor_chats(connection: Connection, form: Form, ids: Sequence[str]) -> list[str]:
    """List the visitors' chats that are deleted with these submissions.

    A chat holds the form's values, and a visitor has no name, so only a submission leads an erasure to it. A chat
    stays while its visitor has another submission that was sent after it.
    """
    going, found = set(ids), set[str]()
    is_visitors = exists().where(users.c.id == conversations.c.user_id, users.c.only_form == form.id)
    sent_after = (submissions.c.user_id == conversations.c.user_id) & (submissions.c.time >= conversations.c.used)
    for batch in split_into_batches(ids):
        senders = select(submissions.c.user_id).where(submissions.c.form_id == form.id, submissions.c.id.in_(batch))
        pairs = select(conversations.c.id, submissions.c.id).join_from(conversations, submissions, sent_after)
        pairs = pairs.where(conversations.c.user_id.in_(senders), is_visitors)
        rows = connection.execute(pairs).all()
        found |= {chat for chat, _sent in rows} - {chat for chat, sent in rows if sent not in going}
    return sorted(found)


def delete_unreferenced_documents(connection: Connection, form: Form, among: Sequence[str]) -> None:
    for batch in split_into_batches(among):
        # Locked first, so that a submission that is taking one of them just now is seen.
        rows = select(documents.documents.c.id).where(documents.documents.c.id.in_(batch)).order_by("id")
        present = connection.scalars(rows.with_for_update()).all()
        documents.remove(connection, document_references.find_unreferenced(connection, form, present))


def delete_one(connection: Connection, actor: User, key: str, submission_id: str) -> None:
    form = forms.get(connection, actor.workspace, key)
    if not delete_submissions(connection, form, [submission_id]):
        raise NotFound(_("There is no such submission."))
    _record_deletion(connection, actor, form, 1, action="submission.deleted", target=submission_id)


def delete_all(connection: Connection, actor: User, form: Form) -> None:
    if count := delete_submissions(connection, form, list_ids(connection, form, SubmissionFilter())):
        _record_deletion(connection, actor, form, count, action="submissions.deleted")


async def open_form(db: Database, actor: User, key: str, wanted: SubmissionFilter) -> Form:
    """Get the form to delete from. Filtering by words needs a reader, since it tells what the submissions hold."""
    if not wanted.search:
        return await db.read(forms.get, actor.workspace, key)
    if len(wanted.search.split()) > MAX_SEARCH_WORDS:  # a list ignores the rest, which here would delete too much
        raise Invalid(FieldError("q", _("Give at most %(limit)d words.", limit=MAX_SEARCH_WORDS)))
    form = await db.read(access.get_for_reading_submissions, actor, key)
    await db.write(access_log.record_submissions_read, actor, "submissions.searched", form.key, ())
    return form


def list_ids(connection: Connection, form: Form, wanted: SubmissionFilter, among: Set[str] | None = None) -> list[str]:
    """List the ids of the submissions that a filter selects, oldest first. `among` narrows them further."""
    query = select(submissions.c.id).where(submissions.c.form_id == form.id, *wanted.conditions)
    return sorted(each for each in connection.scalars(query) if among is None or each in among)


def preview_selection(
    connection: Connection, form: Form, wanted: SubmissionFilter, among: Set[str] | None = None
) -> SubmissionSelection:
    return _describe_selection(list_ids(connection, form, wanted, among))


async def delete_selection(
    db: Database, actor: User, form: Form, wanted: SubmissionFilter, selection: str, among: Set[str] | None = None
) -> SubmissionSelection:
    """Delete what a preview selected, in short transactions. What has been submitted since then stays."""
    newest = selection.partition(".")[0]
    ids = [each for each in await db.compute(list_ids, form, wanted, among) if each <= newest]
    if _describe_selection(ids).selection != selection:
        raise Stale(_("These submissions have changed since they were counted. Nothing was deleted. Count them again."))

    def delete_batch(connection: Connection, batch: Sequence[str]) -> int:
        if count := delete_submissions(connection, form, batch):
            _record_deletion(connection, actor, form, count, action="submissions.deleted")
        return count

    return SubmissionSelection(sum([await db.write(delete_batch, each) for each in split_into_batches(ids)]), selection)


def _erase_reviewer_chats(connection: Connection, form: Form, submission_ids: Sequence[str]) -> None:
    """Delete reviewers' chats about these submissions, and erase their audit texts, also of chats that were cleared."""
    about = conversations.c.form_id == form.id, conversations.c.submission_id.in_(submission_ids)
    if ids := connection.scalars(for_update(select(conversations.c.id).where(*about).order_by("id"))).all():
        for conversation_id in ids:
            runs.cancel_all(connection, id=conversation_id)  # which writes its last entry
        connection.execute(delete(conversations).where(*about))

    audited = links.select_references(form.workspace, "review", *submission_ids)
    if connection.scalar(audited.limit(1)):
        of_chats = log.entries.c.reference.in_(audited)
        text_erasure.erase_matching(connection, form.workspace, of_chats, action="chats.erased", form=form.key)
        links.remove(connection, form.workspace, audited)


def _describe_selection(ids: list[str]) -> SubmissionSelection:
    digest = serialization.etag(ids).strip('"')
    return SubmissionSelection(len(ids), f"{max(ids, default='')}.{digest}")


def _record_deletion(connection: Connection, actor: User, form: Form, count: int, **facts: Any) -> None:
    facts |= {"actor": admin_log.describe_actor(actor), "form": form.key, "counts": {"submissions": count}}
    log.append(connection, form.workspace, kind="erasure", **facts)
