"""A submission's revisions. The first is the submission as it was sent, and each decision or correction adds one."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from msgspec import structs
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    Table,
    Text,
    insert,
    select,
)

from formside.db import Json, Timestamp, metadata
from formside.serialization import JsonStruct

RevisionEvent = Literal["created", "advanced", "returned", "corrected", "approved", "rejected"]
SubmissionEvent = Literal[RevisionEvent, "deleted"]
StoredValues = dict[str, dict[str, Any]]  # of the controls and of the variables, and any `labels`


class Revision(JsonStruct, frozen=True):
    revision: int
    event: RevisionEvent
    time: datetime
    step: str | None = None  # at which it was decided
    by: str | None = None  # the reviewer's name
    comment: str | None = None

    @property
    def for_submitter(self) -> "Revision":
        """The revision without its reviewer, and with a comment only where that explains a return or a rejection."""
        return structs.replace(self, by=None, comment=self.comment if self.event in ("returned", "rejected") else None)


class ReplacedValues(JsonStruct, frozen=True):
    """What a submission held until a revision changed it. Each part is None if that revision left it as it was."""

    values: StoredValues | None = None
    hidden: tuple[str, ...] | None = None
    office: dict[str, Any] | None = None


revisions = Table(
    "submission_revisions",
    metadata,
    Column("form_id", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),  # from 2
    Column("event", Text, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("step", Text),
    Column("reviewer_id", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),
    Column("reviewer", Text),
    Column("comment", Text),
    Column("audit_sequence", BigInteger),  # of a decision's entry
    Column("replaced", Json(ReplacedValues), nullable=False),
    ForeignKeyConstraint(["form_id", "submission_id"], ["submissions.form_id", "submissions.id"], ondelete="CASCADE"),
)


def add(
    connection: Connection,
    form_id: str,
    submission_id: str,
    revision: Revision,
    replaced: ReplacedValues,
    *,
    reviewer_id: str | None = None,
    audit_sequence: int | None = None,
) -> None:
    row = structs.asdict(revision) | {"form_id": form_id, "submission_id": submission_id, "replaced": replaced}
    row |= {"reviewer": row.pop("by"), "reviewer_id": reviewer_id, "audit_sequence": audit_sequence}
    connection.execute(insert(revisions), row)


def list_later(connection: Connection, form_id: str, submission_ids: Collection[str]) -> dict[str, list[Revision]]:
    """List the revisions after the first, oldest first, by the submission's id."""
    found: dict[str, list[Revision]] = defaultdict(list)
    query = select(*revisions.c["submission_id", "revision", "event", "time", "step", "reviewer", "comment"])
    query = query.where(revisions.c.form_id == form_id, revisions.c.submission_id.in_(submission_ids))
    for submission_id, *fields in connection.execute(query.order_by(revisions.c.revision)):
        found[submission_id].append(Revision(*fields))
    return found


def list_replaced(connection: Connection, form_id: str, submission_id: str, *, after: int = 1) -> list[ReplacedValues]:
    """List what each later revision has replaced, newest first."""
    query = select(revisions.c.replaced).filter_by(form_id=form_id, submission_id=submission_id)
    return list(connection.scalars(query.where(revisions.c.revision > after).order_by(revisions.c.revision.desc())))


def find_replaced(connection: Connection, form_id: str, submission_id: str, revision: int) -> ReplacedValues:
    """Find what a submission held at a revision, as far as later ones have changed it."""
    found = ReplacedValues()
    for each in list_replaced(connection, form_id, submission_id, after=revision):
        found = structs.replace(
            found, **{name: part for name, part in structs.asdict(each).items() if part is not None}
        )
    return found


def list_steps_decided_by(
    connection: Connection, form_id: str, submission_id: str, user_id: str, *, after: int = 1
) -> set[str]:
    """List the steps at which a user has decided on a submission, in the revisions after a given one."""
    query = select(revisions.c.step).filter_by(form_id=form_id, submission_id=submission_id, reviewer_id=user_id)
    return set(connection.scalars(query.where(revisions.c.revision > after)))


def list_audit_sequences(connection: Connection, form_id: str, submission_ids: Collection[str]) -> list[int]:
    """List the numbers of the audit entries that record the decisions on these submissions."""
    query = select(revisions.c.audit_sequence).where(revisions.c.audit_sequence.is_not(None))
    return list(
        connection.scalars(query.filter_by(form_id=form_id).where(revisions.c.submission_id.in_(submission_ids)))
    )
