"""Submitting a form, from its page or through the API.

`prepare_submission` applies the rules, in a read transaction. `submit` then only writes.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.users import User
from formside.audit import links
from formside.chat.request import form_context
from formside.db.optimistic import Outdated
from formside.documents import store as documents
from formside.forms import versions
from formside.forms.runtime.context import require_unchanged
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext
from formside.forms.runtime.form_states import AcceptedProposal
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors
from formside.submissions import closing, proof_of_work, review
from formside.submissions import store as submissions
from formside.submissions.content import (
    OfficeContent,
    SubmissionContent,
    build_content,
    build_office_content,
    evaluate_for_reviewers,
)
from formside.submissions.results import blocks
from formside.submissions.review import ReviewStatus
from formside.submissions.store import Submission
from formside.workflows import evidence, learning, storage, submission_events


class PreparedSubmission(NamedTuple):
    """Valid values, with what they were computed from."""

    opened: FormAtVersion
    context: ExpressionContext
    content: SubmissionContent
    office: OfficeContent
    status: ReviewStatus
    conversations: dict[str, str]  # ids, by chat control


def prepare_submission(
    connection: Connection,
    user: User,
    opened: FormAtVersion,
    evaluated: EvaluatedForm,
    conversations: dict[str, str],
    accepted: Iterable[AcceptedProposal],
) -> PreparedSubmission:
    """Validate a form's values, and work out all that will be stored. Raises `Invalid`."""
    uploads = evaluated.list_documents()
    owned = documents.get_metadata(connection, {document_id for _path, document_id in uploads}, owner=user)
    missing = dict.fromkeys(path for path, document_id in uploads if document_id not in owned)
    message = _("You have no such document. Upload it again.")
    refused = evaluated.validate_documents({each.id: each.type for each in owned.values()})
    raise_if_errors([*evaluated.validate(), *refused, *(FieldError(path, message) for path in missing)])
    if designed := opened.designed:  # what is stored and searched must not depend on the submitter's language
        opened, evaluated = opened._replace(definition=designed), evaluated.with_definition(designed)
    content, context = build_content(evaluated, accepted), evaluated.context
    office, status = OfficeContent(), ReviewStatus("received")
    if opened.definition.review or opened.definition.office_controls:
        for_reviewers = evaluate_for_reviewers(opened.definition, context, content.values, content.hidden, {})
        office = build_office_content(for_reviewers)
        status = review.find_next_status(for_reviewers, otherwise=status)
    return PreparedSubmission(opened, context, content, office, status, conversations)


def submit(
    connection: Connection,
    user: User,
    prepared: PreparedSubmission,
    client_id: str | None,
    solved_challenge: str | None = None,
) -> Submission:
    """Store a submission, with all that must happen in the same transaction.

    A repeated `client_id` gives the first submission again. Raises `Outdated` if the values must be prepared anew.
    """
    opened, content = prepared.opened, prepared.content
    users.lock(connection, user)
    if earlier := submissions.find_by_client_id(connection, opened.form, user, client_id):
        return earlier
    recheck_and_charge(connection, user, prepared)
    proof_of_work.spend(connection, user, opened.form, solved_challenge)
    closing.require_open(connection, opened.form, lock=True)

    versions.pin(connection, user, opened)
    stored = submissions.add(connection, user, opened, content, client_id, *prepared.status, prepared.office)
    used_chats = link_conversations(connection, user, prepared, stored.submission.id)
    learning.enqueue(connection, user, opened, stored.submission, content.document_ids, used_chats)
    evidence.restart_search(connection, opened.form, stored.submission, content)
    blocks.enqueue_if_due(connection, opened.form)
    submission_events.announce_revision(connection, opened.form, stored)
    return stored.for_submitter


def recheck_and_charge(connection: Connection, user: User, prepared: PreparedSubmission) -> None:
    """Check that what the values were prepared from still holds, and count them against the quotas."""
    document_ids = prepared.content.document_ids
    require_unchanged(connection, user, prepared.opened, prepared.context)
    if documents.get_metadata(connection, document_ids, owner=user).keys() != document_ids:
        raise Outdated
    storage.admit_submission(connection, user, prepared.content.size + prepared.office.size)


def link_conversations(
    connection: Connection, user: User, prepared: PreparedSubmission, submission_id: str
) -> set[str]:
    """Link a submission to the conversations that it was filled in with, and give the names of their chat controls."""
    chats = form_context.find_own_conversations(connection, user, prepared.opened, prepared.conversations)
    links.add_submission(connection, user.workspace, submission_id, (chat.reference for chat in chats.values()))
    return set(chats)
