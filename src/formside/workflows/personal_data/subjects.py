"""Finds whose data a request is about: a person with all that is theirs, or only some submissions."""

import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, or_, select, tuple_

from formside import serialization
from formside.accounts import users
from formside.accounts.users import User
from formside.audit import links, masking
from formside.audit.references import normalize_reference
from formside.chat.conversations import conversations
from formside.expressions import as_text
from formside.forms import store, versions
from formside.forms.controls import Input
from formside.forms.design.definition import Definition
from formside.forms.store import Form, forms
from formside.i18n import _
from formside.problems import NotFound
from formside.serialization import JsonStruct, Title
from formside.submissions import history
from formside.submissions.history import ReplacedValues
from formside.submissions.store import submissions
from formside.workflows import lookups
from formside.workflows.former_owners import former_submitters
from formside.workflows.lookups import Reason

MAX_MASKED = 2000  # of the subject's personal values, in the reason


class SubjectRequest(JsonStruct, frozen=True, kw_only=True):
    """Names a person in exactly one way."""

    user: Title | None = None  # a member's user name or id
    embed_user: Title | None = None
    reference: Title | None = None  # of any one of their conversations
    submission: Title | None = None  # its id or its reference
    value: Title | None = None  # of a personal control or variable, in any form
    reason: Reason


class HeldItem(NamedTuple):
    """One thing that is held."""

    key: str
    form_id: str | None = None  # of the form whose readers may see it


class Subject(NamedTuple):
    workspace: str
    person: User | None  # None where only the submissions are meant
    matched: tuple[HeldItem, ...] = ()  # the submissions that the request named or matched
    masked_reason: str = ""

    @property
    def fingerprint(self) -> str:
        """A hash of who was found. A confirmation sends it back, so that it erases whom the preview showed."""
        return serialization.etag(self.person.id if self.person else self.matched)


def find_subject(connection: Connection, workspace: str, request: SubjectRequest) -> Subject:
    """Find who is meant. Matching a value reads every submission that could hold it, so run this in `db.compute`."""
    by, key = lookups.require_exactly_one(
        user=request.user,
        embedUser=request.embed_user,
        reference=request.reference,
        submission=request.submission,
        value=request.value,
    )
    match by:
        case "reference":
            subject = Subject(workspace, _find_by_reference(connection, workspace, normalize_reference(key)))
        case "submission":
            subject = _find_by_submission(connection, workspace, key)
        case "value":
            subject = Subject(workspace, None, _match_value(connection, workspace, key))
        case _by:
            subject = Subject(workspace, lookups.find_person(connection, workspace, by, key))
    known = _list_identifiers(connection, subject) | ({key: "PERSONAL"} if by == "value" else {})
    return subject._replace(masked_reason=masking.mask(request.reason, known))


def list_submissions(connection: Connection, subject: Subject) -> list[HeldItem]:
    if not subject.person:
        return list(subject.matched)
    former = select(*former_submitters.c["form_id", "submission_id"]).filter_by(user_id=subject.person.id)
    # Release 1.0.0 noted no former owners, but an audited conversation still leads to its submission.
    linked = select(links.links.c.key).filter_by(workspace=subject.workspace, kind="submission")
    linked = linked.where(links.links.c.reference.in_(select_references(subject.person)))
    is_theirs = or_(
        submissions.c.user_id == subject.person.id,
        tuple_(submissions.c.form_id, submissions.c.id).in_(former),
        and_(submissions.c.user_id.is_(None), submissions.c.id.in_(linked)),
    )
    query = select(submissions.c.id, submissions.c.form_id).where(is_theirs).order_by(submissions.c.id)
    return [HeldItem(*row) for row in connection.execute(query)]


def select_references(person: User) -> Select[str]:
    """Select the references of a person's conversations, and of the audited ones that they have cleared."""
    current = select(conversations.c.reference).filter_by(user_id=person.id)
    return select(current.union(links.select_references(person.workspace, "user", person.id)).subquery().c.reference)


def _find_by_reference(connection: Connection, workspace: str, reference: str) -> User:
    owner = select(conversations.c.user_id).join(users.users, users.users.c.id == conversations.c.user_id)
    owner = owner.where(conversations.c.reference == reference, users.users.c.workspace == workspace)
    user_id = links.find_user_id(connection, workspace, reference) or connection.scalar(owner)
    if person := user_id and lookups.find_person_by_id(connection, workspace, user_id):
        return person
    raise NotFound(_("No conversation has this reference, or it has been erased."), code="reference_not_found")


def _find_by_submission(connection: Connection, workspace: str, id_or_reference: str) -> Subject:
    """Find a submission's visitor or embedded user. A member may be a clerk, so theirs stands for itself alone."""
    query = select(*submissions.c["id", "form_id", "user_id"]).join(forms).where(forms.c.workspace == workspace)
    is_meant = or_(submissions.c.id == id_or_reference, submissions.c.reference == id_or_reference.upper())
    if not (row := connection.execute(query.where(is_meant)).first()):
        raise NotFound(_("There is no such submission. It may have been deleted."), code="submission_not_found")
    submitter = users.get(connection, workspace, row.user_id) if row.user_id else None
    person = submitter if submitter and submitter.username is None else None
    return Subject(workspace, person, (HeldItem(row.id, row.form_id),))


def _match_value(connection: Connection, workspace: str, value: str) -> tuple[HeldItem, ...]:
    wanted = _fold(value)
    found = sorted(
        HeldItem(submission_id, form.id)
        for form in store.list_all(connection, workspace)
        for submission_id, personal in _read_personal_values(connection, form)
        if wanted in map(_fold, personal)
    )
    if not found:
        message = _(
            "No submission has this value in a control that is marked as personal data. If a form asks for it, switch "
            "on “Personal data” in that control’s Rules, and look again. That also covers earlier submissions."
        )
        raise NotFound(message, code="value_not_found")
    return tuple(found)


def _list_identifiers(connection: Connection, subject: Subject) -> dict[str, str]:
    """List what would give the subject away in the audit log, each with the label that masks it."""
    latest = list_submissions(connection, subject)[-MAX_MASKED:]
    is_theirs, form_ids = submissions.c.id.in_([each.key for each in latest]), {each.form_id for each in latest}
    values = {
        value: None
        for form in store.list_all(connection, subject.workspace)
        if form.id in form_ids
        for _id, personal in _read_personal_values(connection, form, is_theirs)
        for value in personal
    }
    known = dict.fromkeys(list(values)[:MAX_MASKED], "PERSONAL")
    if person := subject.person:
        known |= dict.fromkeys(connection.scalars(select_references(person)), "REFERENCE") | person.identifiers
    return known


def _read_personal_values(
    connection: Connection, form: Form, *conditions: ColumnElement[bool]
) -> Iterator[tuple[str, list[str]]]:
    """Give each submission's id with the personal values of all its revisions.

    A mark in any version, or in the draft, holds for all.
    """
    published = versions.get_definitions(connection, form, range(1, (form.version or 0) + 1)).values()
    controls, variables = _list_personal_names([*published, store.get_draft(connection, form)])
    if not (controls or variables):
        return
    query = select(*submissions.c["id", "content", "office", "revision"]).where(
        submissions.c.form_id == form.id, *conditions
    )
    for row in connection.execute(query, execution_options={"yield_per": 10}):
        held = [ReplacedValues(row.content, office=row.office and row.office.values)]
        held += history.list_replaced(connection, form.id, row.id) if row.revision > 1 else []
        yield row.id, [text for each in held for text in _pick_personal_texts(each, controls, variables)]


def _pick_personal_texts(held: ReplacedValues, controls: set[str], variables: set[str]) -> Iterator[str]:
    yield from _pick_texts(held.office or {}, controls)
    if held.values:
        yield from _pick_texts(held.values["controls"], controls)
        yield from _pick_texts(held.values["variables"], variables)


def _list_personal_names(definitions: list[Definition]) -> tuple[set[str], set[str]]:
    controls = (control for each in definitions for control in each.value_controls.values())
    return (
        {control.name for control in controls if isinstance(control, Input) and control.personal},
        {variable.name for each in definitions for variable in each.variables if variable.personal},
    )


def _pick_texts(values: Mapping[str, Any], names: set[str]) -> Iterator[str]:
    for name, value in values.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict) and each is not value:  # a repeat's row, and not a grid's answers
                yield from _pick_texts(each, names)
            elif name in names and type(each) in (str, int, Decimal):
                yield as_text(each)


def _fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
