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
from formside.submissions import closing
from formside.submissions import store as submissions
from formside.submissions.store import Submission, SubmissionContent
from formside.workflows import learning, storage


class PreparedSubmission(NamedTuple):
    """Valid values, with what they were computed from."""

    opened: FormAtVersion
    context: ExpressionContext
    content: SubmissionContent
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
    return PreparedSubmission(opened, evaluated.context, submissions.build_content(evaluated, accepted), conversations)


def submit(connection: Connection, user: User, prepared: PreparedSubmission, client_id: str | None) -> Submission:
    """Store a submission, with all that must happen in the same transaction.

    A repeated `client_id` gives the first submission again. Raises `Outdated` if the values must be prepared anew.
    """
    opened, content = prepared.opened, prepared.content
    users.lock(connection, user)
    if earlier := submissions.find_by_client_id(connection, opened.form, user, client_id):
        return earlier
    require_unchanged(connection, user, opened, prepared.context)
    closing.require_open(connection, opened.form, lock=True)
    if documents.get_metadata(connection, content.document_ids, owner=user).keys() != content.document_ids:
        raise Outdated
    storage.admit_submission(connection, user, content.size)

    versions.pin(connection, user, opened)
    submission = submissions.add(connection, user, opened, content, client_id)
    chats = form_context.find_own_conversations(connection, user, opened, prepared.conversations).values()
    links.add_submission(connection, user.workspace, submission.id, (chat.reference for chat in chats))
    learning.enqueue(connection, user, opened, submission, content.document_ids, {str(chat.control) for chat in chats})
    return submission
