"""A chat for reviewers. It is about one stored submission, and lasts only while its user may read that."""

from collections.abc import Mapping

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.users import User
from formside.forms import globals as global_variables
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.controls.chat import MAX_DOCUMENTS, Source
from formside.forms.design.definition import Definition
from formside.forms.document_access import find_fixed_ids
from formside.forms.property_schema import Expr
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.versions import FormAtVersion
from formside.submissions import reading, review
from formside.submissions import store as submissions
from formside.submissions.content import build_content, evaluate_for_reviewers


def open_submission(connection: Connection, user: User, key: str, submission_id: str) -> FormAtVersion:
    """Load a form at a submission's version, for one of its reviewers or readers. It need not be online."""
    form, stored = reading.get_readable(connection, user, key, submission_id)
    if stored.is_from(user):
        raise submissions.not_found_error()
    version = stored.submission.version
    definition = versions.get_definition(connection, form, version).without_checks
    return FormAtVersion(form, version, definition, submission_id)


def with_defaults(chat: Chat, definition: Definition) -> Chat:
    """Let a reviewer's chat read all the values and all the files, unless its designer has chosen some."""
    holders = [each.control.name for each in definition.outline if each.control.is_default_source]
    files = Source("text", documents=tuple(Expr(f"controls.{name}") for name in holders[:MAX_DOCUMENTS]))
    return structs.replace(
        chat, read=chat.read or tuple(definition.submitted_controls), source=chat.source or (files if holders else None)
    )


def evaluate_submission(
    connection: Connection, user: User, opened: FormAtVersion, entered: Mapping[str, object]
) -> EvaluatedForm:
    """Evaluate the stored submission, with what this reviewer has entered and not saved yet."""
    stored = submissions.get(connection, opened.form, opened.submission_id or "")
    return review.evaluate(connection, user, opened.form, stored, entered)


def evaluate_sample(as_submitter: EvaluatedForm) -> EvaluatedForm:
    """Evaluate a designer's sample values as if they had been submitted."""
    content = build_content(as_submitter, ())
    return evaluate_for_reviewers(as_submitter.definition, as_submitter.context, content.values, content.hidden, {})


def grant_files(connection: Connection, user: User, opened: FormAtVersion) -> User:
    """Let a reviewer's chat use the documents that the form fixes for staff, and the files of its submission."""
    files = find_fixed_ids(opened.definition, global_variables.list_all(connection, user.workspace))
    if opened.submission_id:
        submission = submissions.get(connection, opened.form, opened.submission_id).submission
        files.update(submissions.list_files(connection, opened.form, submission))
    return structs.replace(user, claims=structs.replace(user.claims, documents=(*user.claims.documents, *files)))
