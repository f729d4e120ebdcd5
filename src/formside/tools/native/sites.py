"""What the tools that read collections have in common. To a model, a collection is a site."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import ColumnElement, Select, select, union

from formside.problems import NotFound
from formside.search import collections, field_values, matching, ranking
from formside.search.collections import Collection
from formside.search.records import Record
from formside.search.tables import passages, records
from formside.search.words import fold
from formside.tools.interface import ToolFailure
from formside.tools.native.definition import QueryContext

Site = Annotated[str, Meta(description="A site's key, from list_sites")]
Query = Annotated[str, Meta(max_length=2000, description="A question, or words; empty for all documents")]
Rows = Annotated[int, Meta(ge=1, le=30)]
Filters = Annotated[
    dict[str, Any],
    Meta(max_length=20, description='By field: a value, a list of values, or a range as {"from": 1, "to": 9}'),
]

SNIPPET_LENGTH = 300  # characters


def get_site(context: QueryContext, key: str) -> Collection:
    try:
        return collections.get(context.connection, context.user, key)
    except NotFound:
        keys = (each.key for each in collections.list_readable(context.connection, context.user))
        raise ToolFailure(f"There is no site “{key[:80]}”. The sites are: {_format_names(keys)}.") from None


def get_fields(context: QueryContext, site: Collection, names: Iterable[str]) -> dict[str, field_values.FieldType]:
    """Map these fields to their types, under the site's own spelling of their names. The letter case may differ."""
    if not (names := list(names)):
        return {}
    known = field_values.list_field_types(context.connection, site.id)
    by_fold = {fold(name): name for name in known}
    found = [name if name in known else by_fold.get(fold(name)) for name in names]
    if None in found:
        unknown = names[found.index(None)]
        raise ToolFailure(f"The site has no field “{unknown[:80]}”. Its fields are: {_format_names(known)}.")
    return {name: known[name] for name in found if name}


def normalize_filters(context: QueryContext, site: Collection, filters: Mapping[str, Any]) -> dict[str, Any]:
    """Put filters under the fields' own names, and drop those that a model left empty."""
    given = {name: value for name, value in filters.items() if value not in (None, "", [], {})}
    return dict(zip(get_fields(context, site, given), given.values(), strict=False))


def build_conditions(
    context: QueryContext, site: Collection, query: str, filters: Mapping[str, Any]
) -> list[ColumnElement[bool]]:
    """Build the conditions on records for a query, and for filters that `normalize_filters` has given."""
    if not has_words(query):
        return field_values.build_conditions(records.c.id, site.id, filters)
    conditions = field_values.build_conditions(passages.c.record_id, site.id, filters)
    return [records.c.id.in_(ranking.select_matching_records(context.connection, site, query, *conditions))]


def find_related(
    context: QueryContext, site: Collection, query: str, filters: Mapping[str, Any]
) -> list[ranking.Match]:
    """Find the records that answer a query by its meaning, whether or not they have its words."""
    within = field_values.build_conditions(passages.c.record_id, site.id, filters)
    return matching.find_related_records(context.connection, site, query, *within) if has_words(query) else []


def add_related(
    site: Collection, conditions: list[ColumnElement[bool]], related: list[ranking.Match]
) -> list[ColumnElement[bool]]:
    """Widen the conditions on records, to let in what `find_related` has found."""
    if not related:
        return conditions
    own = select(records.c.id).filter_by(collection_id=site.id)
    both = union(own.where(*conditions), own.where(records.c.key.in_([match.record for match in related])))
    return [records.c.id.in_(select(both.subquery().c.id))]


def select_records(site: Collection, conditions: list[ColumnElement[bool]]) -> Select[int] | None:
    return select(records.c.id).where(records.c.collection_id == site.id, *conditions) if conditions else None


def has_words(query: str) -> bool:
    return any(map(str.isalnum, query))  # models write * for everything


def summarize_record(record: Record) -> dict[str, object]:
    return {"id": record.id, "title": record.title, "text": record.text[:SNIPPET_LENGTH], "fields": record.fields}


def summarize_match(match: ranking.Match) -> dict[str, object]:
    page = {"page": match.page} if match.page else {}
    return {"id": match.record, "title": match.title, "text": match.text, "fields": match.fields, **page}


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:40]) or "none"
