"""Entries, numbered without gaps in each workspace, each bound to the one before.

An entry is stored as the very bytes that were hashed. Its texts sit beside it, so that they can be erased.
"""

import secrets
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Struct, UnsetType, structs
from sqlalchemy import BigInteger, Column, Connection, Index, Row, Table, Text, bindparam, insert, select, update

from formside import storable
from formside.audit import chain, masking
from formside.db import Timestamp, for_update, metadata, now, workspace_column
from formside.serialization import JsonStruct

ChatKind = Literal["prompt", "response", "tool", "approval", "proposal", "feedback"]
StaffKind = Literal["config", "access", "erasure", "decision"]
RETRIED = "retried"  # the outcome of a call that was made again
MAX_NAME = 200  # a provider or a model can make up the name of a model or a tool


class Usage(JsonStruct, frozen=True):
    input_tokens: int
    output_tokens: int
    estimated: bool = False
    cached_tokens: int | UnsetType = UNSET  # those of the input that the vendor had cached
    reasoning_tokens: int | UnsetType = UNSET  # those of the output that were reasoning


class AuditSubject(JsonStruct, frozen=True, kw_only=True, omit_defaults=True):
    """What all the entries of one run share. A chat is either a form's control, or is with an agent."""

    form: str | None = None
    form_version: int | None = None  # a preview of the draft has none
    control: str | None = None
    agent: str | None = None
    reference: str | None = None
    turn: int | None = None  # tells the runs of one conversation apart; without it, the latest is meant
    provider: str | None = None
    model: str | None = None


class Entry(AuditSubject, frozen=True, kw_only=True, omit_defaults=True):
    v: int
    sequence: int
    time: datetime
    kind: ChatKind | StaffKind
    outcome: str | None = None
    error: str | None = None
    usage: Usage | None = None
    tool: str | None = None
    server: str | None = None
    milliseconds: int | None = None
    first_word_milliseconds: int | None = None
    # What a member of staff did.
    actor: str | None = None
    action: str | None = None
    target: str | None = None
    counts: dict[str, int] | None = None
    # What binds texts to the chain: this entry's own, and those that an erasure took.
    text_hash: str | None = None
    erased_hash: str | None = None
    # Beside the hashed bytes.
    text: str | None = None
    details: dict[str, str] | None = None
    erased_by: int | None = None


class ChatRecord(Struct, frozen=True):
    """Something that happened in a chat, with its texts not yet masked."""

    kind: ChatKind
    text: str | None = None
    details: dict[str, str] = {}  # more texts, such as the context that was sent
    outcome: str | None = None
    error: str | None = None
    provider: str | None = None  # the one that was called, which may be a fallback
    model: str | None = None  # the one that really answered
    usage: Usage | None = None
    tool: str | None = None
    server: str | None = None
    milliseconds: int | None = None
    first_word_milliseconds: int | None = None


class AuditContext(Struct, frozen=True):
    """What it takes to write a run's entries, kept with the run in case another server must end it."""

    workspace: str
    subject: AuditSubject
    known: dict[str, str]


class LogHead(NamedTuple):
    sequence: int
    hash: str
    time: datetime


heads = Table(
    "audit_heads",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
    Column("time", Timestamp, nullable=False),
)

entries = Table(
    "audit_entries",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("time", Timestamp, nullable=False),
    Column("reference", Text),
    Column("entry", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("erased_by", BigInteger),
    Column("salt", Text),
    Column("text", Text),
    Column("details", Text),  # JSON
    Index(None, "workspace", "reference", "sequence"),
    Index(None, "workspace", "time", "sequence"),
)

_HEAD = select(heads.c.sequence, heads.c.hash, heads.c.time).where(heads.c.workspace == bindparam("key"))
_LOCKED_HEAD = for_update(_HEAD)
_INSERT = insert(entries)
_UPDATE_HEAD = update(heads).where(heads.c.workspace == bindparam("key"))
_entry_decoder = msgspec.json.Decoder(Entry)


def initialize(connection: Connection, workspace: str) -> None:
    connection.execute(insert(heads).values(workspace=workspace, sequence=0, hash=chain.GENESIS, time=now()))


def get_head(connection: Connection, workspace: str, *, lock: bool = False) -> LogHead:
    return LogHead(*connection.execute(_LOCKED_HEAD if lock else _HEAD, {"key": workspace}).one())


def record(connection: Connection, audited: AuditContext, note: ChatRecord) -> None:
    append(connection, audited.workspace, **mask_record(audited, note))


def mask_record(audited: AuditContext, note: ChatRecord) -> dict[str, Any]:
    """Mask a record's texts, and return its entry's fields for `append`.

    A long text takes a while, so mask it before the write transaction opens.
    """
    facts = {name: value for name, value in structs.asdict(note).items() if value is not None}
    facts["text"] = note.text and masking.mask(note.text, audited.known)
    facts["details"] = {name: masking.mask(text, audited.known) for name, text in note.details.items()}
    return structs.asdict(audited.subject) | facts


def append(connection: Connection, workspace: str, **facts: Any) -> int:
    """Add an entry with these fields, and return its number. The head stays locked until the transaction ends."""
    return _append_to_chain(connection, workspace, [facts]).sequence


def append_all(connection: Connection, added: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
    """Add entries, each given as its workspace and its fields. The heads are locked in one fixed order."""
    for workspace, same in groupby(sorted(added, key=itemgetter(0)), itemgetter(0)):
        _append_to_chain(connection, workspace, [facts for _workspace, facts in same])


def _append_to_chain(connection: Connection, workspace: str, added: Iterable[Mapping[str, Any]]) -> LogHead:
    head, rows = get_head(connection, workspace, lock=True), []
    for facts in added:
        rows.append(row := {"workspace": workspace, **build_next_row(head, now(), **facts)})
        head = LogHead(row["sequence"], row["hash"], row["time"])
    connection.execute(_INSERT, rows)
    connection.execute(_UPDATE_HEAD, {"key": workspace, **head._asdict()})
    return head


def build_next_row(
    last: LogHead, time: datetime, text: str | None = None, details: Mapping[str, str] = {}, **facts: Any
) -> dict[str, Any]:
    """Build the row of the entry that follows `last`.

    Its time never goes back, so a span of time is a span of entries.
    """
    texts: dict[str, Any] = {"text": storable.clean_text(text)} if text else {}
    if details:
        texts["details"] = {name: storable.clean_text(each) for name, each in details.items()}
    salt = secrets.token_hex(16) if texts else None
    facts |= {name: storable.clean_text(fact[:MAX_NAME]) for name, fact in facts.items() if isinstance(fact, str)}
    entry = Entry(
        **facts,
        v=chain.VERSION,
        sequence=last.sequence + 1,
        time=max(time, last.time),
        text_hash=salt and chain.hash_texts(salt, texts),
    )
    hashed = chain.canonical_json(entry)
    return {
        "sequence": entry.sequence,
        "time": entry.time,
        "reference": entry.reference,
        "entry": hashed.decode(),
        "hash": chain.hash_entry(last.hash, hashed),
        "salt": salt,
        "text": texts.get("text"),
        "details": chain.canonical_json(texts["details"]).decode() if details else None,
    }


def read_entry(row: Row[*tuple[Any, ...]]) -> Entry:
    """Decode a row of `entries`, which may lack `details`.

    A damaged row gives a placeholder entry, so that it does not keep auditors from the rest.
    """
    details = row._mapping.get("details")
    try:
        unhashed = {"text": row.text, "details": details and msgspec.json.decode(details), "erased_by": row.erased_by}
        return structs.replace(_entry_decoder.decode(row.entry), **unhashed)
    except msgspec.DecodeError:
        return Entry(v=chain.VERSION, sequence=row.sequence, time=row.time, kind="config", action="entry.damaged")
