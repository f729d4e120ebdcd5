"""What the tools that read collections have in common. To a model, a collection is a site."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import ColumnElement, Select, select

from formside.problems import NotFound
from formside.search import collections, field_values, ranking
from formside.search.collections import Collection
from formside.search.records import Record
from formside.search.tables import passages, records
from formside.search.words import fold
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import QueryContext

Site = Annotated[str, Meta(description="A site's key, from list_sites")]
Query = Annotated[str, Meta(max_length=2000, description="Words to search for; empty for all documents")]
Rows = Annotated[int, Meta(ge=1, le=30)]
Filters = Annotated[
    dict[str, Any],
    Meta(max_length=20, description='By field: a value, a list of values, or a range as {"from": 1, "to": 9}'),
]

SNIPPET = 300  # characters


def get_site(reader: QueryContext, key: str) -> Collection:
    try:
        return collections.get(reader.connection, reader.user, key)
    except NotFound:
        keys = (each.key for each in collections.list_readable(reader.connection, reader.user))
        raise ToolFailure(f"There is no site “{key[:80]}”. The sites are: {_some(keys)}.") from None


def get_fields(reader: QueryContext, site: Collection, names: Iterable[str]) -> dict[str, field_values.FieldType]:
    """These fields, by their own names, whichever case they were written in."""
    if not (names := list(names)):
        return {}
    known = field_values.list_field_types(reader.connection, site.id)
    by_fold = {fold(name): name for name in known}
    found = [name if name in known else by_fold.get(fold(name)) for name in names]
    if None in found:
        unknown = names[found.index(None)]
        raise ToolFailure(f"The site has no field “{unknown[:80]}”. Its fields are: {_some(known)}.")
    return {name: known[name] for name in found if name}


def normalize_filters(reader: QueryContext, site: Collection, filters: Mapping[str, Any]) -> dict[str, Any]:
    """Filters under the fields' own names, without those that a model left empty."""
    given = {name: value for name, value in filters.items() if value not in (None, "", [], {})}
    return dict(zip(get_fields(reader, site, given), given.values(), strict=False))


def build_conditions(
    reader: QueryContext, site: Collection, query: str, filters: Mapping[str, Any]
) -> list[ColumnElement[bool]]:
    """Conditions on records, for a query and filters that are already `spelled`."""
    if not has_words(query):
        return field_values.build_conditions(records.c.id, site.id, filters)
    conditions = field_values.build_conditions(passages.c.record_id, site.id, filters)
    return [records.c.id.in_(ranking.select_matching_records(reader.connection, site, query, *conditions))]


def select_records(site: Collection, conditions: list[ColumnElement[bool]]) -> Select[int] | None:
    return select(records.c.id).where(records.c.collection_id == site.id, *conditions) if conditions else None


def has_words(query: str) -> bool:
    return any(map(str.isalnum, query))  # models write * for everything


def summarize_record(record: Record) -> dict[str, object]:
    return {"id": record.id, "title": record.title, "text": record.text[:SNIPPET], "fields": record.fields}


def summarize_match(match: ranking.Match) -> dict[str, object]:
    page = {"page": match.page} if match.page else {}
    return {"id": match.record, "title": match.title, "text": match.text, "fields": match.fields, **page}


def _some(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:40]) or "none"
