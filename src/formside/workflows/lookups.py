"""Finds the audited conversations of a person, a case or a submission."""

from typing import Annotated

from msgspec import Meta
from sqlalchemy import Connection, select

from formside.accounts import users
from formside.accounts.users import User
from formside.audit import admin_log, links, masking
from formside.cases import store as cases
from formside.i18n import N_, _
from formside.problems import FieldError, Invalid, NotFound
from formside.serialization import JsonStruct, Title
from formside.workflows import former_owners

Reason = Annotated[str, Meta(max_length=2000, pattern=r"\S", description=N_("Give a reason."))]


class Lookup(JsonStruct, frozen=True, kw_only=True):
    user: Title | None = None  # a member's user name or id
    embed_user: Title | None = None
    case: Title | None = None  # its ref or id
    submission: Title | None = None
    reason: Reason


def look_up(connection: Connection, actor: User, lookup: Lookup) -> list[str]:
    """Find the references of the conversations of a person, a case or a submission, and record the lookup.

    The entry has only the reason and a count. Who was meant, or which references, would tell every auditor.
    """
    by, key = require_exactly_one(
        user=lookup.user, embedUser=lookup.embed_user, case=lookup.case, submission=lookup.submission
    )
    known: dict[str, str] = {}
    if by == "case":
        query = links.select_references(actor.workspace, "case", _resolve_case_ref(connection, actor.workspace, key))
    elif by == "submission":
        query = links.select_references(actor.workspace, "submission", key)
    else:
        person = find_person(connection, actor.workspace, by, key)
        known, query = person.identifiers, links.select_references(actor.workspace, "user", person.id)
    references = sorted(connection.scalars(query))
    reason = masking.mask(lookup.reason, known)
    admin_log.record_access(connection, actor, "log.identified", reason, {"by": by}, {"conversations": len(references)})
    return references


def require_exactly_one(**given: str | None) -> tuple[str, str]:
    match [(name, value.strip()) for name, value in given.items() if value]:
        case [only]:
            return only
    raise Invalid(FieldError("", _("Give exactly one of: %(names)s.", names=", ".join(given))))


def find_person(connection: Connection, workspace: str, by: str, key: str) -> User:
    if by == "embedUser":
        found = users.find_embedded(connection, workspace, key)
    else:
        found = users.find_by_username(connection, workspace, key) or find_person_by_id(connection, workspace, key)
    if not found:
        raise NotFound(_("There is no such person."), code="person_not_found")
    return found


def find_person_by_id(connection: Connection, workspace: str, user_id: str) -> User | None:
    """Find a person by id, even a deleted one.

    Of a deleted account only the id is left, for as long as the log has its texts or it has left something behind.
    """
    for found in users.list_where(connection, users.users.c.workspace == workspace, users.users.c.id == user_id):
        return found
    is_in_log = connection.scalar(links.select_references(workspace, "user", user_id).limit(1))
    if is_in_log or former_owners.is_known(connection, workspace, user_id):
        return User(
            id=user_id, workspace=workspace, name="", username=None, groups=frozenset(), permissions=frozenset()
        )
    return None


def _resolve_case_ref(connection: Connection, workspace: str, ref_or_id: str) -> str:
    by_id = select(cases.cases.c.key).filter_by(workspace=workspace, id=ref_or_id)
    return connection.scalar(by_id) or ref_or_id
