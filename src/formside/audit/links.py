"""A private index from a person, a case or a submission to the references of conversations.

It is no part of the log or of its exports. It has no foreign keys, since the log outlives what they would point at.
"""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Index, Select, Table, Text, delete, select

from formside.db import insert_missing, metadata, workspace_column

Kind = Literal["user", "case", "submission", "review"]

links = Table(
    "audit_links",
    metadata,
    workspace_column(primary_key=True),
    Column("reference", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Index(None, "workspace", "kind", "key"),
)


class AuditLink(NamedTuple):
    workspace: str
    reference: str
    kind: Kind
    key: str


def add(connection: Connection, added: Iterable[AuditLink]) -> None:
    insert_missing(connection, links, [link._asdict() for link in added])


def add_submission(connection: Connection, workspace: str, submission: str, references: Iterable[str]) -> None:
    """Link a submission to those of its form's conversations that were audited."""
    if candidates := list(references):
        audited = select(links.c.reference).filter_by(workspace=workspace).where(links.c.reference.in_(candidates))
        add(
            connection,
            [AuditLink(workspace, each, "submission", submission) for each in set(connection.scalars(audited))],
        )


def select_references(workspace: str, kind: Kind, *keys: str) -> Select[str]:
    of_kind = select(links.c.reference).filter_by(workspace=workspace, kind=kind)
    return of_kind.where(links.c.key.in_(keys)).correlate(None)


def find_user_id(connection: Connection, workspace: str, reference: str) -> str | None:
    query = select(links.c.key).filter_by(workspace=workspace, reference=reference, kind="user")
    found: str | None = connection.scalar(query)
    return found


def remove(
    connection: Connection, workspace: str, among: Collection[str] | Select[str], *only: ColumnElement[bool]
) -> None:
    connection.execute(delete(links).filter_by(workspace=workspace).where(links.c.reference.in_(among), *only))
