"""Finding entries, and the turns of conversations."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Self, get_args

from msgspec import Struct, structs
from sqlalchemy import Connection, Table, bindparam, func, select

from formside.audit import actions, index, log, readings
from formside.audit.index import IndexedTurn, entry_words, turns
from formside.audit.log import Entry, StaffKind, entries
from formside.audit.readings import ReadItem
from formside.audit.references import normalize_reference
from formside.db import ResultPage, word_index
from formside.db.paging import PAGE_SIZE, parse_numeric_cursor
from formside.db.time_range import parse_time_range
from formside.db.word_index import SHORTEST_PREFIX, WordQuery, split_words

MAX_WORDS = 20
MAX_CHOICES = 500
_MATCHES_NOTHING = index.facet_term("nothing", "")


class AuditFilter(Struct, frozen=True):
    text: str = ""  # every word of it must occur, or it is a reference
    facets: dict[str, str] = {}
    since: datetime | None = None
    until: datetime | None = None
    before: int | None = None  # the entry that records this very search
    read_item: ReadItem | None = None  # what the text names, whose readings match too
    titles: dict[str, str] = {}  # that rows show in the place of these targets

    @classmethod
    def parse(cls, given: Mapping[str, str | None]) -> Self:
        """Build a filter from `q`, `from`, `to` and facets. Each end is a time or a day in UTC, and is included."""
        facets = {name: value.strip() for name, value in given.items() if value and value.strip()}
        if "reference" in facets:
            facets["reference"] = normalize_reference(facets["reference"])
        since, until = parse_time_range(facets.pop("from", ""), facets.pop("to", ""))
        return cls(facets.pop("q", ""), facets, since, until)

    @property
    def words(self) -> list[str]:
        return split_words(self.text[:2000])[:MAX_WORDS]

    @property
    def is_about_staff(self) -> bool:
        return self.facets.get("kind") in ("staff", *get_args(StaffKind))

    @property
    def audit_details(self) -> dict[str, str]:
        """The filter, for the entry that records a search.

        Its words are only counted, since they could bring back what was masked or erased.
        """
        ends = {name: end.isoformat() for name, end in (("from", self.since), ("to", self.until)) if end}
        facets = {name: value[: log.MAX_NAME] for name, value in self.facets.items()}
        return facets | ends | ({"words": str(len(self.words))} if self.text else {})


class TurnMatch(NamedTuple):
    prompt: Entry
    turn: IndexedTurn


def search_entries(
    connection: Connection, workspace: str, audit_filter: AuditFilter, cursor: str | None, size: int = PAGE_SIZE
) -> ResultPage[Entry]:
    """Find a page of the entries that match, newest first."""
    found, next_cursor = _find_page(connection, workspace, entry_words, audit_filter, cursor, size)
    return ResultPage(_load_entries(connection, workspace, found), next_cursor)


def search_turns(
    connection: Connection, workspace: str, audit_filter: AuditFilter, cursor: str | None, size: int = PAGE_SIZE
) -> ResultPage[TurnMatch]:
    """Find a page of the turns that match, newest first.

    Each word or filter may be met by another of a turn's entries.
    """
    found, next_cursor = _find_page(connection, workspace, turns, audit_filter, cursor, size)
    id_offset = index.get_id_offset(connection, workspace)
    facts = select(*(each for each in turns.c if each is not turns.c.words))
    rows = connection.execute(facts.where(turns.c.id.in_([id_offset + each for each in found])))
    by_sequence = {row.id - id_offset: IndexedTurn(**row._asdict()) for row in rows}
    prompts = connection.execute(
        index.WITHOUT_DETAILS.where(entries.c.workspace == workspace, entries.c.sequence.in_(found))
    )
    newest_first = sorted(map(log.read_entry, prompts), key=lambda prompt: -prompt.sequence)
    return ResultPage([TurnMatch(prompt, by_sequence[prompt.sequence]) for prompt in newest_first], next_cursor)


def search_turn_entries(
    connection: Connection, workspace: str, audit_filter: AuditFilter, cursor: str | None, size: int
) -> ResultPage[Entry]:
    """Find all the entries of a page of matching turns: the newest turn first, and each in its own order."""
    found, next_cursor = _find_page(connection, workspace, turns, audit_filter, cursor, size)
    id_offset = index.get_id_offset(connection, workspace)
    members = select(entry_words.c.id, entry_words.c.turn).where(entry_words.c.turn.in_([id_offset + n for n in found]))
    turn_of = {row.id - id_offset: row.turn for row in connection.execute(members)}
    whole = _load_entries(connection, workspace, list(turn_of))
    return ResultPage(sorted(whole, key=lambda entry: (-turn_of[entry.sequence], entry.sequence)), next_cursor)


def load_transcript(connection: Connection, workspace: str, reference: str) -> list[Entry]:
    query = select(entries).filter_by(workspace=workspace, reference=reference).order_by(entries.c.sequence)
    return [log.read_entry(row) for row in connection.execute(query)]


def load_first_entries(connection: Connection, workspace: str, references: Sequence[str]) -> list[Entry]:
    """Load the first entry of each of these conversations, newest first."""
    first = select(func.min(entries.c.sequence)).filter_by(workspace=workspace, reference=bindparam("reference"))
    found = (connection.scalar(first, {"reference": each}) for each in references)
    return _load_entries(connection, workspace, list(filter(None, found)))


def find_reference(connection: Connection, workspace: str, text: str) -> str | None:
    """Find the conversation reference that this text spells."""
    query = select(entries.c.reference).filter_by(workspace=workspace, reference=normalize_reference(text))
    found: str | None = connection.scalar(query.limit(1))
    return found


def list_facet_values(connection: Connection, workspace: str) -> dict[str, list[str]]:
    """List the values that the log has seen of each listed facet."""
    known = select(index.choices.c.value).filter_by(workspace=workspace).order_by(index.choices.c.value)
    return {
        name: list(connection.scalars(known.filter_by(facet=name).limit(MAX_CHOICES))) for name in index.LISTED_FACETS
    }


def to_word_query(connection: Connection, workspace: str, audit_filter: AuditFilter) -> WordQuery:
    """Translate a filter into the terms and the range of ids that the index is searched by."""
    facets = [index.facet_term(name, value) for name, value in audit_filter.facets.items()]
    words = audit_filter.words
    if audit_filter.text and (reference := find_reference(connection, workspace, audit_filter.text)):
        facets, words = [*facets, index.facet_term("reference", reference)], []
    elif audit_filter.text and not words:
        facets.append(_MATCHES_NOTHING)

    first, last = 1, log.get_head(connection, workspace).sequence
    if audit_filter.before:
        last = min(last, audit_filter.before - 1)
    times = select(entries.c.sequence).filter_by(workspace=workspace).limit(1)
    if audit_filter.since:
        earlier = times.where(entries.c.time < audit_filter.since).order_by(
            entries.c.time.desc(), entries.c.sequence.desc()
        )
        first = (connection.scalar(earlier) or 0) + 1
    if audit_filter.until:
        later = times.where(entries.c.time > audit_filter.until).order_by(entries.c.time, entries.c.sequence)
        last = min(last, (connection.scalar(later) or last + 1) - 1)
    id_offset = index.get_id_offset(connection, workspace)
    return _with_words(WordQuery(facets, (), id_offset + first, id_offset + last), words)


def _with_words(query: WordQuery, words: Sequence[str]) -> WordQuery:
    short = [word for word in words if len(word) < SHORTEST_PREFIX]
    return query._replace(whole=[*query.whole, *short], beginnings=[word for word in words if word not in short])


def _find_staff_entries(connection: Connection, workspace: str, audit_filter: AuditFilter, limit: int) -> set[int]:
    """Find the ids of entries that match by what their rows show, or by what they say was read."""
    filtered = to_word_query(connection, workspace, structs.replace(audit_filter, text=""))
    of_staff = filtered._replace(whole=[*filtered.whole, index.facet_term("kind", "staff")])
    found: set[int] = set()
    for words in actions.list_wordings(audit_filter.words, audit_filter.titles)[1:]:
        found.update(word_index.find_newest(connection, entry_words, _with_words(of_staff, words), limit))
    if audit_filter.read_item:
        sequence = readings.readings.c.sequence
        id_offset = index.get_id_offset(connection, workspace)
        query = (
            readings.select_sequences(workspace, audit_filter.read_item)
            .join(entry_words, entry_words.c.id == sequence + id_offset)
            .where(entry_words.c.id.between(filtered.first, filtered.last))
            .where(*(entry_words.c.words.contains(term) for term in filtered.whole))
        )
        found.update(id_offset + each for each in connection.scalars(query.order_by(sequence.desc()).limit(limit)))
    return found


def _find_page(
    connection: Connection, workspace: str, table: Table, audit_filter: AuditFilter, cursor: str | None, size: int
) -> tuple[list[int], str | None]:
    """Find the sequences on one page, newest first, and the cursor of the next page."""
    if cursor:
        next_cursor = max(parse_numeric_cursor(cursor), 1)
        audit_filter = structs.replace(audit_filter, before=min(next_cursor, audit_filter.before or next_cursor))
    id_offset = index.get_id_offset(connection, workspace)
    ids = word_index.find_newest(connection, table, to_word_query(connection, workspace, audit_filter), size + 1)
    if table is entry_words and audit_filter.text:
        ids = sorted(_find_staff_entries(connection, workspace, audit_filter, size + 1).union(ids), reverse=True)
    return [each - id_offset for each in ids[:size]], str(ids[size - 1] - id_offset) if len(ids) > size else None


def _load_entries(connection: Connection, workspace: str, sequences: list[int]) -> list[Entry]:
    query = select(entries).where(entries.c.workspace == workspace, entries.c.sequence.in_(sequences))
    return sorted(map(log.read_entry, connection.execute(query)), key=lambda entry: -entry.sequence)
