"""Finding entries, and the turns of conversations."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import NamedTuple, Self

from msgspec import Struct, structs
from sqlalchemy import Connection, Table, bindparam, func, select

from formside.audit import index, log
from formside.audit.index import IndexedTurn, entry_words, turns
from formside.audit.log import Entry, entries
from formside.db import ResultPage, word_index
from formside.db.paging import PAGE_SIZE, parse_numeric_cursor
from formside.db.word_index import SHORTEST_PREFIX, WordQuery, split_words
from formside.i18n import _
from formside.problems import FieldError, Invalid

MAX_WORDS = 20
MAX_CHOICES = 500
_NOTHING = index.facet_term("nothing", "")


class AuditFilter(Struct, frozen=True):
    text: str = ""  # every word of it must occur, or it is a reference
    facets: dict[str, str] = {}
    since: datetime | None = None
    until: datetime | None = None
    before: int | None = None  # the entry that records this very search

    @classmethod
    def parse(cls, given: Mapping[str, str | None]) -> Self:
        """From `q`, `from`, `to` and facets. An end is a time or a day in UTC, and is included."""
        facets = {name: value.strip() for name, value in given.items() if value and value.strip()}
        if "reference" in facets:
            facets["reference"] = facets["reference"].upper()
        since, until = _moment(facets.pop("from", ""), time.min, "from"), _moment(facets.pop("to", ""), time.max, "to")
        return cls(facets.pop("q", ""), facets, since, until)

    @property
    def words(self) -> list[str]:
        return split_words(self.text[:2000])[:MAX_WORDS]

    @property
    def audit_details(self) -> dict[str, str]:
        """For the entry that records a search. Not its words: they could bring back what was masked or erased."""
        ends = {name: end.isoformat() for name, end in (("from", self.since), ("to", self.until)) if end}
        facets = {name: value[: log.MAX_NAME] for name, value in self.facets.items()}
        return facets | ends | ({"words": str(len(self.words))} if self.text else {})


class TurnMatch(NamedTuple):
    prompt: Entry
    turn: IndexedTurn


def search_entries(
    connection: Connection, workspace: str, wanted: AuditFilter, cursor: str | None, size: int = PAGE_SIZE
) -> ResultPage[Entry]:
    """Newest first."""
    found, following = _newest(connection, workspace, entry_words, wanted, cursor, size)
    return ResultPage(_entries(connection, workspace, found), following)


def search_turns(
    connection: Connection, workspace: str, wanted: AuditFilter, cursor: str | None, size: int = PAGE_SIZE
) -> ResultPage[TurnMatch]:
    """The turns that match, newest first. Each word or filter may be met by another of a turn's entries."""
    found, following = _newest(connection, workspace, turns, wanted, cursor, size)
    base = index.get_id_offset(connection, workspace)
    facts = select(*(each for each in turns.c if each is not turns.c.words))
    rows = connection.execute(facts.where(turns.c.id.in_([base + each for each in found])))
    by_sequence = {row.id - base: IndexedTurn(**row._asdict()) for row in rows}
    prompts = connection.execute(index.BRIEF.where(entries.c.workspace == workspace, entries.c.sequence.in_(found)))
    newest_first = sorted(map(log.read_entry, prompts), key=lambda prompt: -prompt.sequence)
    return ResultPage([TurnMatch(prompt, by_sequence[prompt.sequence]) for prompt in newest_first], following)


def search_turn_entries(
    connection: Connection, workspace: str, wanted: AuditFilter, cursor: str | None, size: int
) -> ResultPage[Entry]:
    """All the entries of the turns that match: the newest turn first, and each in its own order."""
    found, following = _newest(connection, workspace, turns, wanted, cursor, size)
    base = index.get_id_offset(connection, workspace)
    members = select(entry_words.c.id, entry_words.c.turn).where(entry_words.c.turn.in_([base + n for n in found]))
    turn_of = {row.id - base: row.turn for row in connection.execute(members)}
    whole = _entries(connection, workspace, list(turn_of))
    return ResultPage(sorted(whole, key=lambda entry: (-turn_of[entry.sequence], entry.sequence)), following)


def load_transcript(connection: Connection, workspace: str, reference: str) -> list[Entry]:
    query = select(entries).filter_by(workspace=workspace, reference=reference).order_by(entries.c.sequence)
    return [log.read_entry(row) for row in connection.execute(query)]


def load_first_entries(connection: Connection, workspace: str, references: Sequence[str]) -> list[Entry]:
    """The first entry of each of these conversations, newest first."""
    first = select(func.min(entries.c.sequence)).filter_by(workspace=workspace, reference=bindparam("reference"))
    found = (connection.scalar(first, {"reference": each}) for each in references)
    return _entries(connection, workspace, list(filter(None, found)))


def find_reference(connection: Connection, workspace: str, text: str) -> str | None:
    """The reference that this is, in whichever letter case it was typed."""
    query = select(entries.c.reference).filter_by(workspace=workspace, reference=text.strip().upper()[:100])
    found: str | None = connection.scalar(query.limit(1))
    return found


def list_facet_values(connection: Connection, workspace: str) -> dict[str, list[str]]:
    """The values that the log has seen of each listed facet."""
    known = select(index.choices.c.value).filter_by(workspace=workspace).order_by(index.choices.c.value)
    return {name: list(connection.scalars(known.filter_by(facet=name).limit(MAX_CHOICES))) for name in index.LISTED}


def to_word_query(connection: Connection, workspace: str, wanted: AuditFilter) -> WordQuery:
    """A filter in the terms of the index."""
    facets = [index.facet_term(name, value) for name, value in wanted.facets.items()]
    words = wanted.words
    if wanted.text and (reference := find_reference(connection, workspace, wanted.text)):
        facets, words = [*facets, index.facet_term("reference", reference)], []
    elif wanted.text and not words:
        facets.append(_NOTHING)

    first, last = 1, log.get_head(connection, workspace).sequence
    if wanted.before:
        last = min(last, wanted.before - 1)
    times = select(entries.c.sequence).filter_by(workspace=workspace).limit(1)
    if wanted.since:
        earlier = times.where(entries.c.time < wanted.since).order_by(entries.c.time.desc(), entries.c.sequence.desc())
        first = (connection.scalar(earlier) or 0) + 1
    if wanted.until:
        later = times.where(entries.c.time > wanted.until).order_by(entries.c.time, entries.c.sequence)
        last = min(last, (connection.scalar(later) or last + 1) - 1)
    base = index.get_id_offset(connection, workspace)
    short = [word for word in words if len(word) < SHORTEST_PREFIX]
    return WordQuery([*facets, *short], [word for word in words if word not in short], base + first, base + last)


def _newest(
    connection: Connection, workspace: str, table: Table, wanted: AuditFilter, cursor: str | None, size: int
) -> tuple[list[int], str | None]:
    """The sequences on one page, and the cursor of the next."""
    if cursor:
        following = max(parse_numeric_cursor(cursor), 1)
        wanted = structs.replace(wanted, before=min(following, wanted.before or following))
    base = index.get_id_offset(connection, workspace)
    ids = word_index.find_newest(connection, table, to_word_query(connection, workspace, wanted), size + 1)
    return [each - base for each in ids[:size]], str(ids[size - 1] - base) if len(ids) > size else None


def _entries(connection: Connection, workspace: str, sequences: list[int]) -> list[Entry]:
    query = select(entries).where(entries.c.workspace == workspace, entries.c.sequence.in_(sequences))
    return sorted(map(log.read_entry, connection.execute(query)), key=lambda entry: -entry.sequence)


def _moment(text: str, of_day: time, path: str) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.combine(date.fromisoformat(text), of_day) if len(text) <= 10 else datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(
            FieldError(path, _("Expected a day or a time, such as 2031-03-09 or 2031-03-09T14:00:00Z."))
        ) from None
