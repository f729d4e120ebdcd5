"""Finding entries."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple, Self

from msgspec import Struct, structs
from sqlalchemy import ColumnElement, Connection, FromClause, Row, and_, func, or_, select

from formside.audit.log import RETRIED, Entry, entries
from formside.db import Page, page_of
from formside.i18n import _
from formside.problems import Fault, Invalid

MAX_WORDS = 20


class Filter(Struct, frozen=True):
    text: str | None = None  # every word of it must occur
    kind: str | None = None
    form: str | None = None
    reference: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def between(self, since: str | None, until: str | None) -> Self:
        """Each is a time, or a day in UTC. Both ends are included."""
        return structs.replace(self, since=_moment(since, time.min, "from"), until=_moment(until, time.max, "to"))


class Exchange(NamedTuple):
    prompt: Entry
    response: Entry | None  # while it is being written


def matching(connection: Connection, workspace: str, wanted: Filter, cursor: str | None) -> Page[Entry]:
    """Newest first."""
    query = select(entries).where(*_conditions(workspace, wanted, entries))
    return page_of(connection, query, _entry, by=entries.c.sequence, cursor=cursor, descending=True)


def exchanges(connection: Connection, workspace: str, wanted: Filter, cursor: str | None) -> Page[Exchange]:
    """Each matching prompt with its last response, newest first."""
    later, responses = entries.alias("later"), entries.alias("responses")
    answer = select(func.min(later.c.sequence)).where(
        later.c.workspace == workspace,
        later.c.reference == entries.c.reference,
        later.c.sequence > entries.c.sequence,
        later.c.outcome != RETRIED,
    )
    paired = and_(
        responses.c.workspace == workspace, responses.c.sequence == answer.correlate(entries).scalar_subquery()
    )
    query = (
        select(entries, responses.c.entry.label("response"))
        .outerjoin_from(entries, responses, paired)
        .where(*_conditions(workspace, structs.replace(wanted, kind="prompt"), entries, responses))
    )
    return page_of(
        connection,
        query,
        lambda row: Exchange(_entry(row), row.response),
        by=entries.c.sequence,
        cursor=cursor,
        descending=True,
    )


def transcript(connection: Connection, workspace: str, reference: str) -> list[Entry]:
    query = select(entries).where(*_conditions(workspace, Filter(reference=reference)))
    return [_entry(row) for row in connection.execute(query.order_by(entries.c.sequence))]


def forms(connection: Connection, workspace: str) -> list[str]:
    query = select(entries.c.form).where(entries.c.workspace == workspace).distinct().order_by(entries.c.form)
    return list(connection.scalars(query))


def _conditions(workspace: str, wanted: Filter, *texts: FromClause) -> Iterator[ColumnElement[bool]]:
    yield entries.c.workspace == workspace
    for word in (wanted.text or "").lower().split()[:MAX_WORDS]:
        found = (func.lower(table.c.text).contains(word, autoescape=True) for table in texts)
        yield or_(entries.c.reference == word.upper(), *found)
    if wanted.kind:
        yield entries.c.kind == wanted.kind
    if wanted.form:
        yield entries.c.form == wanted.form
    if wanted.reference:
        yield entries.c.reference == wanted.reference.strip().upper()
    if wanted.since:
        yield entries.c.time >= wanted.since
    if wanted.until:
        yield entries.c.time <= wanted.until


def _moment(text: str | None, of_day: time, path: str) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.combine(date.fromisoformat(text), of_day) if len(text) <= 10 else datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(Fault(path, _("Expected a day or a time, such as 2031-03-09 or 2031-03-09T14:00:00Z."))) from None


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    entry: Entry = row.entry
    return structs.replace(entry, text=row.text)
