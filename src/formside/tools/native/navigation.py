"""Finding and reading the documents of a site, and counting the values of their fields."""

from collections.abc import Iterable
from datetime import date
from difflib import get_close_matches
from typing import Annotated

from msgspec import Meta
from sqlalchemy import select

from formside.i18n import N_
from formside.search import collections, field_values, ranking, records, words
from formside.search.field_values import ValueCount
from formside.search.tables import passages, record_values
from formside.search.tables import records as record_rows
from formside.tools.interface import ToolFailure
from formside.tools.native import sites
from formside.tools.native.definition import QueryContext, Start, ToolGroup, slice_text
from formside.tools.native.sites import Filters, Query, Rows, Site

GROUP = ToolGroup("semantic-navigation", N_("Semantic Navigation"))

Id = Annotated[str, Meta(description="A document's id, from a search")]
Field = Annotated[str, Meta(description="A field's name, from get_site_fields")]

SIMILAR = 5
WITHIN_DATES = 20
MAX_VALUES = 100
MAX_COMPARED = 2000  # of each field's values, the commonest


@GROUP.tool
def list_sites(reader: QueryContext) -> object:
    """List the sites (collections of documents) that can be searched. Start here to get a site's key."""
    return [
        {
            "site": site.key,
            "title": site.title,
            "description": site.description,
            "documents": records.count(reader.connection, site),
        }
        for site in collections.list_readable(reader.connection, reader.user)
    ]


@GROUP.tool
def search_site(
    reader: QueryContext,
    site: Site,
    query: Query = "",
    rows: Rows = 5,
    page: Annotated[int, Meta(ge=1, le=100)] = 1,
    filters: Filters = {},
) -> object:
    """Search a site. Gives the total, and a page of the best documents, each with its best passage."""
    found = sites.get_site(reader, site)
    filters = sites.normalize_filters(reader, found, filters)
    narrowing, skipped = sites.build_conditions(reader, found, query, filters), rows * (page - 1)
    if sites.has_words(query):
        within = field_values.build_conditions(passages.c.record_id, found.id, filters)
        best = ranking.rank_records(reader.connection, found, query, *within, limit=skipped + rows)
        results = [sites.summarize_match(match) for match in best[skipped:]]
    else:
        listed = records.list_newest(reader.connection, found, *narrowing, limit=rows, offset=skipped)
        results = [sites.summarize_record(record) for record in listed]
    return {"total": records.count(reader.connection, found, *narrowing), "page": page, "results": results}


@GROUP.tool
def get_document_details(reader: QueryContext, site: Site, id: Id, start: Start = 0) -> object:
    """Read one document: its fields and its text."""
    record = records.get(reader.connection, sites.get_site(reader, site), id)
    link = f"/collections/{site}/records/{id}"
    return sites.summarize_record(record) | {"updated": record.updated, "link": link} | slice_text(record.text, start)


@GROUP.tool
def get_search_suggestions(
    reader: QueryContext, site: Site, term: Annotated[str, Meta(min_length=1, max_length=200)]
) -> object:
    """Complete a partly typed search with titles and words that a site has, or mend its spelling."""
    found, typed = sites.get_site(reader, site), words.fold(term)
    titled = record_rows.c.folded_title.contains(typed, autoescape=True)
    titles = [record.title for record in records.list_newest(reader.connection, found, titled, limit=10)]
    last = typed.rpartition(" ")[2]
    vocabulary = ranking.complete_word(reader.connection, found, last[:3])
    completed = [word for word in vocabulary if word.startswith(last)] or get_close_matches(last, vocabulary, 5, 0.7)
    return {"titles": titles, "words": completed[:10]}


@GROUP.tool
def find_similar_documents(reader: QueryContext, site: Site, id: Id) -> object:
    """Find the documents that are most like a given one, by the words that set it apart."""
    found = sites.get_site(reader, site)
    record = records.get(reader.connection, found, id)
    stems = ranking.find_distinctive_terms(reader.connection, found, f"{record.title} {record.text}", limit=15)
    best = ranking.rank_passages(reader.connection, found, stems, limit=SIMILAR + 1, one_a_record=True)
    return [sites.summarize_match(match) for match in best if match.record != id][:SIMILAR]


@GROUP.tool
def get_document_highlights(
    reader: QueryContext, site: Site, id: Id, terms: Annotated[str | list[str], Meta(description="Words to look for")]
) -> object:
    """Give the passages of one document that have the terms, which are marked with **."""
    found = sites.get_site(reader, site)
    records.get(reader.connection, found, id)
    stems = set(words.stem_question(terms if isinstance(terms, str) else " ".join(terms), found.language))
    own = select(record_rows.c.id).filter_by(collection_id=found.id, key=id).scalar_subquery()
    highlights = []
    for match in ranking.rank_passages(reader.connection, found, list(stems), passages.c.record_id == own, limit=8):
        pieces = list(words.highlight(match.text, stems, found.language))
        if len(pieces) > 1:  # else only its title has them
            text = "".join(f"**{piece}**" if is_term else piece for piece, is_term in pieces)
            highlights.append({"text": text} | ({"page": match.page} if match.page else {}))
    return highlights


@GROUP.tool
def compare_items(
    reader: QueryContext,
    site: Site,
    ids: Annotated[list[str], Meta(min_length=2, max_length=10)],
    fields: Annotated[list[str], Meta(description="Empty for all fields")] = [],
) -> object:
    """Put the fields of several documents side by side, and say which differ."""
    found = sites.get_site(reader, site)
    items = {id: records.get(reader.connection, found, id) for id in ids}
    names = list(sites.get_fields(reader, found, fields)) or [name for each in items.values() for name in each.fields]
    table = {name: {id: record.fields.get(name) for id, record in items.items()} for name in names}
    differing = [name for name, row in table.items() if any(value != row[ids[0]] for value in row.values())]
    return {"titles": {id: record.title for id, record in items.items()}, "fields": table, "differing": differing}


@GROUP.tool
def search_recent_updates(
    reader: QueryContext, site: Site, query: Query = "", rows: Rows = 5, filters: Filters = {}
) -> object:
    """List the documents that were added or changed last."""
    found = sites.get_site(reader, site)
    narrowing = sites.build_conditions(reader, found, query, sites.normalize_filters(reader, found, filters))
    listed = records.list_newest(reader.connection, found, *narrowing, limit=rows)
    return [sites.summarize_record(record) | {"updated": record.updated} for record in listed]


@GROUP.tool
def search_by_date_range(
    reader: QueryContext,
    site: Site,
    *,
    query: Query = "",
    field: Annotated[str, Meta(description="A date field, from get_site_fields")],
    start: Annotated[str, Meta(description="The first day, as YYYY-MM-DD")] = "",
    end: Annotated[str, Meta(description="The last day, as YYYY-MM-DD")] = "",
) -> object:
    """Search among the documents whose date field lies in a range. Either end can be left out."""
    ((name, type),) = sites.get_fields(reader, sites.get_site(reader, site), [field]).items()
    if type != "date":
        raise ToolFailure(f"“{name}” is a {type} field, not a date field.")
    try:
        first, last = date.fromisoformat(start[:10] or "0001-01-01"), date.fromisoformat(end[:10] or "9999-12-31")
    except ValueError:
        raise ToolFailure("Write start and end as YYYY-MM-DD.") from None
    within = {"from": first.isoformat(), "to": last.isoformat()}
    return search_site(reader, site, query, WITHIN_DATES, filters={name: within})


@GROUP.tool
def get_site_fields(reader: QueryContext, site: Site) -> object:
    """List the fields of a site's documents, with their types. Each can be a filter."""
    fields = field_values.list_field_types(reader.connection, sites.get_site(reader, site).id)
    return [{"name": name, "type": type} for name, type in fields.items()]


@GROUP.tool
def get_valid_filter_values(reader: QueryContext, site: Site, field: Field) -> object:
    """List the values of a field, the commonest first, each with its number of documents."""
    found = sites.get_site(reader, site)
    (name,) = sites.get_fields(reader, found, [field])
    counts = field_values.count_values(
        reader.connection, found.id, None, record_values.c.name == name, limit=MAX_VALUES + 1
    )
    return {"field": name, "values": _by_value(counts[:MAX_VALUES]), "hasMore": len(counts) > MAX_VALUES}


@GROUP.tool
def get_aggregated_stats(
    reader: QueryContext, site: Site, *, query: Query = "", field: Field, filters: Filters = {}
) -> object:
    """Count the matching documents by a field's values. For numbers, also give the least, most, sum and mean."""
    found = sites.get_site(reader, site)
    ((name, type),) = sites.get_fields(reader, found, [field]).items()
    narrowing = sites.build_conditions(reader, found, query, sites.normalize_filters(reader, found, filters))
    scope = found.id, sites.select_records(found, narrowing), record_values.c.name == name
    return {
        "documents": records.count(reader.connection, found, *narrowing),
        "field": name,
        "values": _by_value(field_values.count_values(reader.connection, *scope, limit=30)),
        **field_values.compute_statistics(reader.connection, type, *scope),
    }


@GROUP.tool
def get_facet_summary(reader: QueryContext, site: Site, query: Query = "") -> object:
    """For the matching documents, give the commonest values of every field, with counts."""
    found = sites.get_site(reader, site)
    narrowing = sites.build_conditions(reader, found, query, {})
    facets: dict[str, dict[str, int]] = {}
    for count in field_values.count_values(
        reader.connection, found.id, sites.select_records(found, narrowing), limit=8
    ):
        facets.setdefault(count.field, {})[count.value[:200]] = count.records
    return {"documents": records.count(reader.connection, found, *narrowing), "facets": facets}


@GROUP.tool
def lookup_facet_value(
    reader: QueryContext, site: Site, term: Annotated[str, Meta(min_length=1, max_length=200)]
) -> object:
    """Find which field has a value like the term, and how it is spelled, to use it as a filter."""
    collection_id, typed = sites.get_site(reader, site).id, words.fold(term)
    having = record_values.c.folded.contains(typed, autoescape=True)
    if counts := field_values.count_values(reader.connection, collection_id, None, having, limit=10):
        return sorted(counts, key=lambda count: words.fold(count.value) != typed)
    every = field_values.count_values(reader.connection, collection_id, None, limit=MAX_COMPARED)
    close = get_close_matches(typed, {words.fold(count.value[:200]) for count in every}, 5, 0.75)
    return [count for count in every if words.fold(count.value[:200]) in close]


@GROUP.tool
def discover_facet_values(reader: QueryContext, site: Site, text: Annotated[str, Meta(max_length=2000)]) -> object:
    """Find the field values that a sentence mentions, to turn a user's request into filters."""
    found = sites.get_site(reader, site)

    def phrase(of: str) -> str:
        return f" {' '.join(words.stem_words(of[:2000], found.language))} "

    said = phrase(text)
    every = field_values.count_values(reader.connection, found.id, None, limit=MAX_COMPARED)
    return [count for count in every if (value := phrase(count.value)).strip() and value in said][:MAX_VALUES]


def _by_value(counts: Iterable[ValueCount]) -> dict[str, int]:
    return {count.value[:200]: count.records for count in counts}
