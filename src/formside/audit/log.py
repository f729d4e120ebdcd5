"""Entries, numbered without gaps in each workspace. Nothing here changes or deletes one."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, structs
from sqlalchemy import BigInteger, Column, Connection, Index, Table, Text, insert, update

from formside.audit import masking
from formside.db import Json, Timestamp, metadata, now, workspace_column
from formside.shapes import Shape

Kind = Literal["prompt", "response", "tool", "approval", "feedback"]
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
    tool: str | None = None
    server: str | None = None
    milliseconds: int | None = None


class Note(Struct, frozen=True):
    """Something that happened in a chat, with its texts not yet masked."""

    kind: Kind
    text: str | None = None
    details: dict[str, str] = {}  # more texts, such as the context that was sent
    outcome: str | None = None
    error: str | None = None
    model: str | None = None  # the one that really answered
    usage: Usage | None = None
    tool: str | None = None
    server: str | None = None
    milliseconds: int | None = None


class Audited(Struct, frozen=True):
    """What it takes to write a run's entries, kept with the run in case another server must end it."""

    workspace: str
    subject: Subject
    known: dict[str, str]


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


def record(connection: Connection, audited: Audited, note: Note) -> None:
    advance = update(heads).where(heads.c.workspace == audited.workspace).values(sequence=heads.c.sequence + 1)
    sequence = connection.execute(advance.returning(heads.c.sequence)).scalar_one()
    facts = {name: value for name, value in structs.asdict(note).items() if value and name not in ("text", "details")}
    entry = Entry(**structs.asdict(audited.subject) | facts, v=1, sequence=sequence, time=now())
    columns = {name: getattr(entry, name) for name in ("sequence", "time", "kind", "form", "reference", "outcome")}
    text = note.text and masking.mask(note.text, audited.known)
    connection.execute(insert(entries), {"workspace": audited.workspace, "entry": entry, "text": text, **columns})
