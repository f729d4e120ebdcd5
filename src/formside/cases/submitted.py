"""Links a case to the submissions that opened it or added to it.

Such a case stores none of their values. It shows them as they are when it is read, so it follows each decision and
correction, and keeps nothing of a submission that has been deleted.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, ForeignKeyConstraint, Select, Table, Text, and_, select

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import metadata, owner_column
from formside.forms import access, versions
from formside.forms import store as forms
from formside.forms.design.definition import Definition
from formside.i18n import _
from formside.submissions import store as submissions
from formside.submissions.answers import SubmittedValue, list_answers
from formside.submissions.history import Revision
from formside.submissions.states import EVENT_NAMES, STATE_NAMES, map_step_titles
from formside.submissions.store import Submission

links = Table(
    "case_submissions",
    metadata,
    Column("form_id", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
    owner_column("case_id", "cases.id", index=True),
    ForeignKeyConstraint(["form_id", "submission_id"], ["submissions.form_id", "submissions.id"], ondelete="CASCADE"),
)

_LINKED = links.join(submissions.submissions)


class CaseSubmission(NamedTuple):
    """A submission as its submitter sees it, with its form at that version."""

    form: str  # its key
    definition: Definition
    submission: Submission
    user_id: str | None

    @property
    def status(self) -> str:
        return ": ".join(filter(None, [_(STATE_NAMES[self.submission.state]), self._name_step(self.submission.step)]))

    @property
    def details(self) -> dict[str, Any]:
        wanted = self.definition.case.details if self.definition.case else ()
        answers = list_answers(self.definition, self.submission)
        return dict(_label_answers([each for each in answers if each.name in wanted]))

    def describe_revision(self, revision: Revision) -> tuple[str, str]:
        """Give the activity and the text of a line in the case's history."""
        event = f"{self.definition.title} {self.submission.reference}: {_(EVENT_NAMES[revision.event])}"
        return self._name_step(revision.step), ". ".join(filter(None, [event, revision.comment]))

    def _name_step(self, name: str | None) -> str:
        return map_step_titles(self.definition).get(name, "")


def list_of_case(connection: Connection, workspace: str, case_id: str) -> list[CaseSubmission]:
    """List a case's submissions, oldest first. A case that staff or a program made has none."""
    query = select(forms.forms.c.key, links.c.submission_id).where(links.c.form_id == forms.forms.c.id)
    found = []
    for key, submission_id in connection.execute(query.where(links.c.case_id == case_id).order_by("submission_id")):
        form = forms.get(connection, workspace, key)
        stored = submissions.get(connection, form, submission_id)
        definition = versions.get_definition(connection, form, stored.submission.version)
        found.append(CaseSubmission(key, definition, stored.for_submitter, stored.user_id))
    return found


def select_case_ids_of(user_id: str | None) -> Select[str]:
    """Select the cases that a user has opened."""
    return select(links.c.case_id).select_from(_LINKED).where(submissions.submissions.c.user_id == user_id)


def is_submitted(case_id: ColumnElement[str], *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(links).where(links.c.case_id == case_id, *conditions).exists()


def is_readable(connection: Connection, user: User, case_id: ColumnElement[str]) -> ColumnElement[bool]:
    """Test that a user opened a case, or may read the submissions of each form that has added to it."""
    is_own = case_id.in_(select_case_ids_of(user.id))
    if user.only_form or not user.may(Permission.SUBMISSIONS_READ):
        return is_own
    closed = [id for id, rights in access.list_rights(connection, user).items() if not rights.may_read_submissions]
    return is_own | and_(is_submitted(case_id), ~is_submitted(case_id, links.c.form_id.in_(closed)))


def _label_answers(answers: Sequence[SubmittedValue]) -> Iterator[tuple[str, Any]]:
    labels = [each.label for each in answers]
    for answer in answers:
        label = answer.label if labels.count(answer.label) == 1 else f"{answer.label} ({answer.name})"
        if answer.rows:
            yield label[:200], [dict(_label_answers(row)) for row in answer.rows]
        elif answer.text and not answer.document_ids:
            yield label[:200], answer.text
