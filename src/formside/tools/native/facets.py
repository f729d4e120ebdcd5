"""The fields of a site, their values, and counts of them."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated

from msgspec import Meta

from formside.search import records, values, words
from formside.search.tables import record_values
from formside.search.values import Count
from formside.tools.native import sites
from formside.tools.native.definition import Function, Reader
from formside.tools.native.sites import Filters, Query, Site

Field = Annotated[str, Meta(description="A field's name, from get_site_fields")]

MAX_VALUES = 100
MAX_COMPARED = 2000  # of each field's values, the commonest


def get_site_fields(reader: Reader, site: Site) -> object:
    """List the fields of a site's documents, with their types. Each can be a filter."""
    fields = values.fields(reader.connection, str(sites.site_of(reader, site).id))
    return [{"name": name, "type": type} for name, type in fields.items()]


def get_valid_filter_values(reader: Reader, site: Site, field: Field) -> object:
    """List the values of a field, the commonest first, each with its number of documents."""
    found = sites.site_of(reader, site)
    (name,) = sites.fields_of(reader, found, [field])
    counts = values.counts(reader.connection, str(found.id), None, record_values.c.name == name, limit=MAX_VALUES + 1)
    return {"field": name, "values": _by_value(counts[:MAX_VALUES]), "hasMore": len(counts) > MAX_VALUES}


def get_aggregated_stats(reader: Reader, site: Site, field: Field, query: Query = "", filters: Filters = {}) -> object:
    """Count the matching documents by a field's values. For numbers, also give the least, most, sum and mean."""
    found = sites.site_of(reader, site)
    ((name, type),) = sites.fields_of(reader, found, [field]).items()
    narrowing = sites.narrowing(reader, found, query, sites.spelled(reader, found, filters))
    scope = str(found.id), sites.among(found, narrowing), record_values.c.name == name
    return {
        "documents": records.count(reader.connection, found, *narrowing),
        "field": name,
        "values": _by_value(values.counts(reader.connection, *scope, limit=30)),
        **values.statistics(reader.connection, type, *scope),
    }


def get_facet_summary(reader: Reader, site: Site, query: Query = "") -> object:
    """For the matching documents, give the commonest values of every field, with counts."""
    found = sites.site_of(reader, site)
    narrowing = sites.narrowing(reader, found, query, {})
    facets: dict[str, dict[str, int]] = {}
    for count in values.counts(reader.connection, str(found.id), sites.among(found, narrowing), limit=8):
        facets.setdefault(count.field, {})[count.value[:200]] = count.records
    return {"documents": records.count(reader.connection, found, *narrowing), "facets": facets}


def lookup_facet_value(reader: Reader, site: Site, term: Annotated[str, Meta(min_length=1, max_length=200)]) -> object:
    """Find which field has a value like the term, and how it is spelled, to use it as a filter."""
    collection_id, typed = str(sites.site_of(reader, site).id), words.folded(term)
    having = record_values.c.folded.contains(typed, autoescape=True)
    if counts := values.counts(reader.connection, collection_id, None, having, limit=10):
        return sorted(counts, key=lambda count: words.folded(count.value) != typed)
    every = values.counts(reader.connection, collection_id, None, limit=MAX_COMPARED)
    close = get_close_matches(typed, {words.folded(count.value[:200]) for count in every}, 5, 0.75)
    return [count for count in every if words.folded(count.value[:200]) in close]


def discover_facet_values(reader: Reader, site: Site, text: Annotated[str, Meta(max_length=2000)]) -> object:
    """Find the field values that a sentence mentions, to turn a user's request into filters."""
    found = sites.site_of(reader, site)

    def phrase(of: str) -> str:
        return f" {' '.join(words.stems(of[:2000], found.language))} "

    said = phrase(text)
    every = values.counts(reader.connection, str(found.id), None, limit=MAX_COMPARED)
    return [count for count in every if (value := phrase(count.value)).strip() and value in said][:MAX_VALUES]


def _by_value(counts: Iterable[Count]) -> dict[str, int]:
    return {count.value[:200]: count.records for count in counts}


TOOLS: list[Function] = [
    get_site_fields,
    get_valid_filter_values,
    get_aggregated_stats,
    get_facet_summary,
    lookup_facet_value,
    discover_facet_values,
]
