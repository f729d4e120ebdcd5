"""What a submission's page shows."""

from itertools import groupby
from typing import Any

from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import readings
from formside.audit.readings import ReadItem
from formside.chat.request.prompt_context import name_documents
from formside.forms import access
from formside.forms.design.definition import Definition
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.store import Form
from formside.mail import outbox
from formside.mail.outbox import MailSummary
from formside.submissions import evidence, review
from formside.submissions import store as submissions
from formside.submissions.answers import list_answers, list_changed_variables
from formside.submissions.changes import AnswerChange, list_changes
from formside.submissions.states import map_step_titles
from formside.submissions.store import StoredSubmission, Submission
from formside.submissions.webhooks import deliveries
from formside.submissions.webhooks.deliveries import WebhookDelivery
from formside.web.pages.review.office import open_office
from formside.workflows.evidence import list_files


def load_details(
    connection: Connection, user: User, form: Form, stored: StoredSubmission, revision: int | None
) -> dict[str, Any]:
    """Load the template's context: of the latest revision, or of an earlier one, which has no evidence or decision."""
    latest, is_own = stored.submission.revision, stored.is_from(user)
    revision = latest if revision is None else revision
    submission = submissions.get_revision(connection, form, stored, revision).show_to(user)
    evaluated = review.evaluate(connection, user, form, stored)
    definition = evaluated.definition
    may_decide = revision == latest and review.may_decide(connection, user, form, stored)
    read_only = stored.submission if may_decide else submission  # the office's controls are then fields
    asked = (each for each in list_answers(definition, read_only) if each.was_asked is not False)
    is_reader = access.is_reader(connection, user, form)
    may_see_readers = is_reader and not (is_own and definition.review)  # a submitter learns no reviewer's name
    read_item = ReadItem(form.key, submission.id)
    return {
        "form": form,
        "submission": submission,
        "revision": revision,
        "is_own": is_own,
        "is_reader": is_reader,
        "step_titles": map_step_titles(definition),
        "progress": review.list_progress(submission, evaluated, with_coming=not is_own),
        "office": open_office(stored, evaluated) if may_decide else None,
        "office_names": definition.office_controls,
        "groups": [
            (headings, list(group))
            for (headings, _is_office), group in groupby(
                asked, lambda each: (each.headings, each.name in definition.office_controls)
            )
        ],
        "variables": dict(list_changed_variables(definition, submission)),
        "changes": _list_corrections(connection, form, definition, stored, revision),
        "chats": [] if is_own or not user.may(Permission.CHAT_USE) else _list_reviewer_chats(evaluated),
        "sent": [] if is_own else _list_sent(connection, form, submission),
        "mail_kinds": outbox.KINDS,
        "mail_states": outbox.STATES,
        "files": submissions.list_files(connection, form, submission),
        "readers": readings.list_readers(connection, user.workspace, read_item) if may_see_readers else None,
        **_load_evidence(connection, form, submission, is_latest=revision == latest),
    }


def _list_reviewer_chats(evaluated: EvaluatedForm) -> list[str]:
    names = (chat.name for chat in evaluated.definition.chats)
    return [name for name in names if evaluated.is_own(name) and evaluated.control_state(name).visible]


def _list_sent(connection: Connection, form: Form, submission: Submission) -> list[MailSummary | WebhookDelivery]:
    """List the mails and the webhook deliveries that its events have caused."""
    mails = outbox.list_for_submission(connection, form.id, submission.id)
    return [*mails, *deliveries.list_for_submission(connection, form, submission.id)]


def _list_corrections(
    connection: Connection, form: Form, definition: Definition, stored: StoredSubmission, revision: int
) -> list[AnswerChange] | None:
    """List what the latest correction up to a revision changed, or give None if there was none."""
    corrections = [each.revision for each in stored.submission.history[:revision] if each.event == "corrected"]
    if not corrections:
        return None
    before, after = (
        list_answers(definition, submissions.get_revision(connection, form, stored, number).submission)
        for number in (corrections[-1] - 1, corrections[-1])
    )
    return list(list_changes(before, after))


def _load_evidence(connection: Connection, form: Form, submission: Submission, *, is_latest: bool) -> dict[str, Any]:
    shown = list_files(connection, form, submission)
    names = name_documents(shown)
    found = evidence.list_best(connection, [submission.id])[submission.id] if is_latest else {}
    return {
        "provenance": submission.copilot if is_latest else (),
        "evidence": found,
        "file_names": names,
        "pane": {
            "documents": [serialization.to_plain(each) | {"name": names[each.id]} for each in shown],
            "marks": [
                {"id": path, "document": each.document, "page": each.page, "box": each.box}
                for path, each in found.items()
            ],
        },
    }
