"""Entries, numbered without gaps in each workspace. Nothing here changes or deletes one."""

from datetime import datetime
from typing import Literal

from msgspec import structs
from sqlalchemy import BigInteger, Column, Connection, Index, Table, Text, insert, update

from formside.db import Json, Timestamp, metadata, now, workspace_column
from formside.shapes import Shape

Kind = Literal["prompt", "response"]
RETRIED = "retried"  # the outcome of a call that was made again


class Usage(Shape, frozen=True):
    input_tokens: int
    output_tokens: int
    estimated: bool = False


class Subject(Shape, frozen=True, kw_only=True, omit_defaults=True):
    """What all the entries of one run share."""

    form: str
    form_version: int | None = None  # a preview of the draft has none
    control: str
    reference: str
    provider: str
    model: str | None = None


class Entry(Subject, frozen=True, kw_only=True, omit_defaults=True):
    v: int
    sequence: int
    time: datetime
    kind: Kind
    text: str | None = None
    outcome: str | None = None
    error: str | None = None
    usage: Usage | None = None


heads = Table(
    "audit_heads",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, nullable=False),
)

entries = Table(
    "audit_entries",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("time", Timestamp, nullable=False),
    Column("kind", Text, nullable=False),
    Column("form", Text),
    Column("reference", Text),
    Column("outcome", Text),
    Column("entry", Json(Entry), nullable=False),
    Column("text", Text),  # kept beside the entry, so that it can be searched, and erased, by itself
    Index(None, "workspace", "reference", "sequence"),
)


def begin(connection: Connection, workspace: str) -> None:
    connection.execute(insert(heads).values(workspace=workspace, sequence=0))


def record(
    connection: Connection,
    workspace: str,
    subject: Subject,
    kind: Kind,
    *,
    text: str | None,
    outcome: str | None = None,
    error: str | None = None,
    usage: Usage | None = None,
) -> None:
    advance = update(heads).where(heads.c.workspace == workspace).values(sequence=heads.c.sequence + 1)
    sequence = connection.execute(advance.returning(heads.c.sequence)).scalar_one()
    entry = Entry(
        **structs.asdict(subject),
        v=1,
        sequence=sequence,
        time=now(),
        kind=kind,
        outcome=outcome,
        error=error,
        usage=usage,
    )
    columns = {name: getattr(entry, name) for name in ("sequence", "time", "kind", "form", "reference", "outcome")}
    connection.execute(insert(entries), {"workspace": workspace, "entry": entry, "text": text, **columns})
