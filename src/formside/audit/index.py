"""What makes the log searchable: the words of each entry, and a row for each turn of a conversation.

It is written after the log, so that no chat waits for it, and it catches up before every search. Each filter is a word
too, its facet, so that one look into the index answers any mixture of words and filters.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Integer,
    Table,
    Text,
    bindparam,
    case,
    insert,
    select,
    update,
)

from formside.audit import log
from formside.audit.log import RETRIED, Entry, entries, heads
from formside.db import for_update, insert_missing, metadata, workspace_column
from formside.db.word_index import split_words

BATCH = 200
MAX_INDEXED = 200_000  # characters of the different words of one entry or turn
LISTED_FACETS = ("form", "agent", "provider", "model", "tool")  # the facets whose values are offered as choices
_FACET_PREFIX = "§"  # in no word of a text
_SEQUENCE_BITS = 40
_Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER makes it SQLite's rowid


class IndexedTurn(Struct, kw_only=True):
    """A prompt and all that followed from it. Its id is the prompt's."""

    id: int
    reference: str
    number: int | None
    day: int  # as `date.toordinal` gives it, in UTC
    model: str | None = None
    outcome: str | None = None  # none while it is being answered
    feedback: str | None = None
    tools: int = 0
    is_denied: bool = False  # one of its tools was
    tokens: int = 0
    first_word_milliseconds: int | None = None
    words: str = ""


positions = Table(
    "audit_index_positions",
    metadata,
    # The high bits of the workspace's ids, which makes them one range.
    Column("number", Integer, primary_key=True, autoincrement=False),
    workspace_column(unique=True),
    Column("sequence", BigInteger, nullable=False),
)

entry_words = Table(
    "audit_entry_words",
    metadata,
    Column("id", _Id, primary_key=True, autoincrement=False),
    Column("turn", BigInteger, index=True),
    Column("words", Text, nullable=False),
)

turns = Table(
    "audit_turns",
    metadata,
    Column("id", _Id, primary_key=True, autoincrement=False),
    Column("reference", Text, nullable=False, index=True),
    Column("number", BigInteger),
    Column("day", Integer, nullable=False),
    Column("model", Text),
    Column("outcome", Text),
    Column("feedback", Text),
    Column("tools", Integer, nullable=False),
    Column("is_denied", Boolean, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("first_word_milliseconds", BigInteger),
    Column("words", Text, nullable=False),
)

choices = Table(
    "audit_choices",
    metadata,
    workspace_column(primary_key=True),
    Column("facet", Text, primary_key=True),
    Column("value", Text, primary_key=True),
)

WITHOUT_DETAILS = select(*(column for column in entries.c if column is not entries.c.details))  # details can be long
# A list shows the details of what staff did, so those are searched. A chat's are not.
_AS_SHOWN = WITHOUT_DETAILS.add_columns(case((entries.c.reference.is_(None), entries.c.details)).label("details"))


def initialize(connection: Connection, workspace: str) -> None:
    last = connection.scalar(select(positions.c.number).order_by(positions.c.number.desc()).limit(1)) or 0
    connection.execute(insert(positions).values(number=last + 1, workspace=workspace, sequence=0))


def get_id_offset(connection: Connection, workspace: str) -> int:
    """Return the number to add to an entry's sequence to get its id in the index."""
    number: int = connection.execute(select(positions.c.number).filter_by(workspace=workspace)).scalar_one()
    return number << _SEQUENCE_BITS


def facet_term(name: str, value: str) -> str:
    return _FACET_PREFIX + sha256(f"{name}={value}".encode()).hexdigest()[:16]


def list_lagging_workspaces(connection: Connection) -> list[str]:
    """List the workspaces that have entries which are not in the index yet."""
    query = select(heads.c.workspace).join(positions, positions.c.workspace == heads.c.workspace)
    return list(connection.scalars(query.where(positions.c.sequence < heads.c.sequence)))


def split_next_batch(connection: Connection, workspace: str) -> dict[str, list[str]]:
    """Split the texts of the next batch into their distinct words, so that `index_next_batch` need only write them.

    They are keyed by the text itself, so the words of a text that is erased in between are never used.
    """
    position = connection.execute(select(positions.c.sequence).filter_by(workspace=workspace)).scalar_one()
    texts = map(_get_searchable_text, _load_entries_after(connection, workspace, position, BATCH))
    return {text: list(dict.fromkeys(split_words(text))) for text in texts}


def index_next_batch(
    connection: Connection, workspace: str, batch: int = BATCH, words_by_text: Mapping[str, list[str]] = {}
) -> bool:
    """Index the next batch of entries, and return whether more may be waiting."""
    id_offset, position = _lock_position(connection, workspace)
    new = _load_entries_after(connection, workspace, position, batch)
    if not new:
        return False
    conversations = _load_turns(connection, id_offset, {entry.reference for entry in new if entry.reference})
    rows, changed_turns = [], {}
    for entry in new:
        text = _get_searchable_text(entry)
        words = words_by_text.get(text) or split_words(text)
        if turn := _find_or_start_turn(entry, id_offset, conversations):
            _add_entry_to_turn(turn, entry, words)
            changed_turns[turn.id] = turn
        facets = [facet_term(*each) for each in _iter_entry_facets(entry)]
        rows.append({"id": id_offset + entry.sequence, "turn": turn and turn.id, "words": _join_terms(facets, words)})

    _insert_rows(connection, entry_words, rows)
    _insert_rows(
        connection, turns, [structs.asdict(turn) for turn in changed_turns.values() if turn.id > id_offset + position]
    )
    _update_rows(
        connection, turns, [structs.asdict(turn) for turn in changed_turns.values() if turn.id <= id_offset + position]
    )
    seen = {
        (name, value) for entry in new if entry.reference for name in LISTED_FACETS if (value := getattr(entry, name))
    }
    insert_missing(
        connection, choices, [{"workspace": workspace, "facet": name, "value": value} for name, value in seen]
    )
    connection.execute(update(positions).filter_by(workspace=workspace).values(sequence=new[-1].sequence))
    return len(new) == batch


def remove_words(connection: Connection, workspace: str, sequences: Sequence[int]) -> None:
    """Drop the words of these entries, whose texts have just been erased, and of their turns.

    The facts stay in the log, so the facets stay here, and so do the words for who of the staff did what.
    """
    id_offset, _position = _lock_position(connection, workspace)
    ids = [id_offset + sequence for sequence in sequences]
    of_staff = WITHOUT_DETAILS.filter_by(workspace=workspace, reference=None).where(entries.c.sequence.in_(sequences))
    kept = {
        id_offset + row.sequence: split_words(_get_searchable_text(log.read_entry(row)))
        for row in connection.execute(of_staff)
    }
    their_turns = select(entry_words.c.turn).where(entry_words.c.id.in_(ids))
    for table, among in ((entry_words, entry_words.c.id.in_(ids)), (turns, turns.c.id.in_(their_turns))):
        found = connection.execute(select(table.c.id, table.c.words).where(among))
        rows = [{"id": id, "words": _join_terms(_split_terms(words)[0], kept.get(id, ()))} for id, words in found]
        _update_rows(connection, table, rows)


def _lock_position(connection: Connection, workspace: str) -> tuple[int, int]:
    """Lock a workspace's index, and return its id offset and the last sequence that it holds.

    Where the log's head is locked too, lock that first.
    """
    row = connection.execute(for_update(select(positions).filter_by(workspace=workspace))).one()
    return row.number << _SEQUENCE_BITS, row.sequence


def _load_entries_after(connection: Connection, workspace: str, position: int, count: int) -> list[Entry]:
    among = entries.c.workspace == workspace, entries.c.sequence.between(position + 1, position + count)
    return list(map(log.read_entry, connection.execute(_AS_SHOWN.where(*among).order_by(entries.c.sequence))))


def _get_searchable_text(entry: Entry) -> str:
    if entry.reference:
        return " ".join(filter(None, [entry.tool, entry.text]))
    pairs = (f"{name} {value}" for table in (entry.details, entry.counts) for name, value in (table or {}).items())
    return " ".join(filter(None, [entry.action, entry.target, entry.actor, entry.form, entry.text, *pairs]))


def _load_turns(connection: Connection, id_offset: int, references: set[str]) -> dict[str, list[IndexedTurn]]:
    found: dict[str, list[IndexedTurn]] = {reference: [] for reference in references}
    for row in connection.execute(select(turns).where(turns.c.reference.in_(references)).order_by(turns.c.id)):
        if row.id >> _SEQUENCE_BITS == id_offset >> _SEQUENCE_BITS:
            found[row.reference].append(IndexedTurn(**row._asdict()))
    return found


def _find_or_start_turn(
    entry: Entry, id_offset: int, conversations: dict[str, list[IndexedTurn]]
) -> IndexedTurn | None:
    if not entry.reference:
        return None
    earlier = conversations[entry.reference]
    if entry.kind == "prompt":
        day = entry.time.toordinal()
        earlier.append(
            IndexedTurn(id=id_offset + entry.sequence, reference=entry.reference, number=entry.turn, day=day)
        )
    return next((turn for turn in reversed(earlier) if entry.turn in (None, turn.number)), None)


def _add_entry_to_turn(turn: IndexedTurn, entry: Entry, new_words: list[str]) -> None:
    facets, words = _split_terms(turn.words)
    if entry.usage:
        turn.tokens += entry.usage.input_tokens + entry.usage.output_tokens
    match entry.kind, entry.outcome:
        case "prompt", _:
            turn.model = entry.model
        case "response", outcome if outcome != RETRIED:
            turn.outcome, turn.model = outcome, entry.model
            turn.first_word_milliseconds = entry.first_word_milliseconds
        case "tool", outcome if outcome != "started":
            turn.tools += 1
            turn.is_denied |= outcome == "denied"
        case "feedback", rating:
            facets = [each for each in facets if each != facet_term("feedback", turn.feedback or "")]
            turn.feedback = rating
    turn.words = _join_terms([*facets, *(facet_term(*each) for each in _iter_turn_facets(entry))], [*words, *new_words])


def _iter_turn_facets(entry: Entry) -> Iterator[tuple[str, str]]:
    yield from ((name, value) for name in (*LISTED_FACETS, "reference") if (value := getattr(entry, name)))
    match entry.kind, entry.outcome:
        case "response", str(outcome):
            yield "outcome", outcome
        case "tool", ("failed" | "denied") as outcome:
            yield "outcome", f"tool_{outcome}"
        case "feedback", str(rating):
            yield "feedback", rating


def _iter_entry_facets(entry: Entry) -> Iterator[tuple[str, str]]:
    names = (*LISTED_FACETS, "reference", "kind", "outcome")
    yield from ((name, value) for name in names if (value := getattr(entry, name)))
    if not entry.reference:
        yield "kind", "staff"


def _split_terms(joined: str) -> tuple[list[str], list[str]]:
    tokens = joined.split()
    count = joined.count(_FACET_PREFIX)
    return tokens[:count], tokens[count:]


def _join_terms(facets: Iterable[str], words: Iterable[str]) -> str:
    return " ".join(dict.fromkeys([*facets, *words]))[:MAX_INDEXED]


def _insert_rows(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:  # RETURNING makes it one statement, and FTS5 writes a segment for each statement
        connection.execute(insert(table).returning(table.c.id), rows)


def _update_rows(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        by_id = update(table).where(table.c.id == bindparam("target"))
        connection.execute(by_id, [{"target": row.pop("id"), **row} for row in rows])
