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

MAX_SIMILAR = 5
DATE_RANGE_ROWS = 20
MAX_VALUES = 100
MAX_COMPARED = 2000  # of each field's values, the commonest


@GROUP.tool
def list_sites(context: QueryContext) -> object:
    """List the sites (collections of documents) that can be searched. Start here to get a site's key."""
    return [
        {
            "site": site.key,
            "title": site.title,
            "description": site.description,
            "documents": records.count(context.connection, site),
        }
        for site in collections.list_readable(context.connection, context.user)
    ]


@GROUP.tool
def search_site(
    context: QueryContext,
    site: Site,
    query: Query = "",
    rows: Rows = 5,
    page: Annotated[int, Meta(ge=1, le=100)] = 1,
    filters: Filters = {},
) -> object:
    """Search a site. Gives the total, and a page of the best documents, each with its best passage."""
    found = sites.get_site(context, site)
    filters = sites.normalize_filters(context, found, filters)
    related, skipped = sites.find_related(context, found, query, filters), rows * (page - 1)
    conditions = sites.add_related(found, sites.build_conditions(context, found, query, filters), related)
    if sites.has_words(query):
        within = field_values.build_conditions(passages.c.record_id, found.id, filters)
        best = {match.record: match for match in related}
        if len(best) < skipped + rows:
            for match in ranking.rank_records(context.connection, found, query, *within, limit=skipped + rows):
                best.setdefault(match.record, match)
        results = [sites.summarize_match(match) for match in [*best.values()][skipped : skipped + rows]]
    else:
        listed = records.list_newest(context.connection, found, *conditions, limit=rows, offset=skipped)
        results = [sites.summarize_record(record) for record in listed]
    return {"total": records.count(context.connection, found, *conditions), "page": page, "results": results}


@GROUP.tool
def get_document_details(context: QueryContext, site: Site, id: Id, start: Start = 0) -> object:
    """Read one document: its fields and its text."""
    record = records.get(context.connection, sites.get_site(context, site), id)
    link = f"/collections/{site}/records/{id}"
    return sites.summarize_record(record) | {"updated": record.updated, "link": link} | slice_text(record.text, start)


@GROUP.tool
def get_search_suggestions(
    context: QueryContext, site: Site, term: Annotated[str, Meta(min_length=1, max_length=200)]
) -> object:
    """Complete a partly typed search with titles and words that a site has, or mend its spelling."""
    found, typed = sites.get_site(context, site), words.fold(term)
    titled = record_rows.c.folded_title.contains(typed, autoescape=True)
    titles = [record.title for record in records.list_newest(context.connection, found, titled, limit=10)]
    last = typed.rpartition(" ")[2]
    vocabulary = ranking.complete_word(context.connection, found, last[:3])
    completed = [word for word in vocabulary if word.startswith(last)] or get_close_matches(last, vocabulary, 5, 0.7)
    return {"titles": titles, "words": completed[:10]}


@GROUP.tool
def find_similar_documents(context: QueryContext, site: Site, id: Id) -> object:
    """Find the documents that are most like a given one, by the words that set it apart."""
    found = sites.get_site(context, site)
    record = records.get(context.connection, found, id)
    stems = ranking.find_distinctive_terms(context.connection, found, f"{record.title} {record.text}", limit=15)
    best = ranking.rank_passages(context.connection, found, stems, limit=MAX_SIMILAR + 1, one_per_record=True)
    return [sites.summarize_match(match) for match in best if match.record != id][:MAX_SIMILAR]


@GROUP.tool
def get_document_highlights(
    context: QueryContext, site: Site, id: Id, terms: Annotated[str | list[str], Meta(description="Words to look for")]
) -> object:
    """Give the passages of one document that have the terms, which are marked with **."""
    found = sites.get_site(context, site)
    records.get(context.connection, found, id)
    stems = set(words.stem_question(terms if isinstance(terms, str) else " ".join(terms), found.language))
    record_id = select(record_rows.c.id).filter_by(collection_id=found.id, key=id).scalar_subquery()
    highlights = []
    for match in ranking.rank_passages(
        context.connection, found, list(stems), passages.c.record_id == record_id, limit=8
    ):
        pieces = list(words.highlight(match.text, stems, found.language))
        if len(pieces) > 1:  # else only its title has them
            text = "".join(f"**{piece}**" if is_term else piece for piece, is_term in pieces)
            highlights.append({"text": text} | ({"page": match.page} if match.page else {}))
    return highlights


@GROUP.tool
def compare_items(
    context: QueryContext,
    site: Site,
    ids: Annotated[list[str], Meta(min_length=2, max_length=10)],
    fields: Annotated[list[str], Meta(description="Empty for all fields")] = [],
) -> object:
    """Put the fields of several documents side by side, and say which differ."""
    found = sites.get_site(context, site)
    items = {id: records.get(context.connection, found, id) for id in ids}
    names = list(sites.get_fields(context, found, fields)) or [name for each in items.values() for name in each.fields]
    table = {name: {id: record.fields.get(name) for id, record in items.items()} for name in names}
    differing = [name for name, row in table.items() if any(value != row[ids[0]] for value in row.values())]
    return {"titles": {id: record.title for id, record in items.items()}, "fields": table, "differing": differing}


@GROUP.tool
def search_recent_updates(
    context: QueryContext, site: Site, query: Query = "", rows: Rows = 5, filters: Filters = {}
) -> object:
    """List the documents that were added or changed last."""
    found = sites.get_site(context, site)
    filters = sites.normalize_filters(context, found, filters)
    related = sites.find_related(context, found, query, filters)
    conditions = sites.add_related(found, sites.build_conditions(context, found, query, filters), related)
    listed = records.list_newest(context.connection, found, *conditions, limit=rows)
    return [sites.summarize_record(record) | {"updated": record.updated} for record in listed]


@GROUP.tool
def search_by_date_range(
    context: QueryContext,
    site: Site,
    *,
    query: Query = "",
    field: Annotated[str, Meta(description="A date field, from get_site_fields")],
    start: Annotated[str, Meta(description="The first day, as YYYY-MM-DD")] = "",
    end: Annotated[str, Meta(description="The last day, as YYYY-MM-DD")] = "",
) -> object:
    """Search among the documents whose date field lies in a range. Either end can be left out."""
    ((name, type),) = sites.get_fields(context, sites.get_site(context, site), [field]).items()
    if type != "date":
        raise ToolFailure(f"“{name}” is a {type} field, not a date field.")
    try:
        first, last = date.fromisoformat(start[:10] or "0001-01-01"), date.fromisoformat(end[:10] or "9999-12-31")
    except ValueError:
        raise ToolFailure("Write start and end as YYYY-MM-DD.") from None
    within = {"from": first.isoformat(), "to": last.isoformat()}
    return search_site(context, site, query, DATE_RANGE_ROWS, filters={name: within})


@GROUP.tool
def get_site_fields(context: QueryContext, site: Site) -> object:
    """List the fields of a site's documents, with their types. Each can be a filter."""
    fields = field_values.list_field_types(context.connection, sites.get_site(context, site).id)
    return [{"name": name, "type": type} for name, type in fields.items()]


@GROUP.tool
def get_valid_filter_values(context: QueryContext, site: Site, field: Field) -> object:
    """List the values of a field, the commonest first, each with its number of documents."""
    found = sites.get_site(context, site)
    (name,) = sites.get_fields(context, found, [field])
    counts = field_values.count_values(
        context.connection, found.id, None, record_values.c.name == name, limit=MAX_VALUES + 1
    )
    return {"field": name, "values": _to_counts_by_value(counts[:MAX_VALUES]), "hasMore": len(counts) > MAX_VALUES}


@GROUP.tool
def get_aggregated_stats(
    context: QueryContext, site: Site, *, query: Query = "", field: Field, filters: Filters = {}
) -> object:
    """Count the matching documents by a field's values. For numbers, also give the least, most, sum and mean."""
    found = sites.get_site(context, site)
    ((name, type),) = sites.get_fields(context, found, [field]).items()
    conditions = sites.build_conditions(context, found, query, sites.normalize_filters(context, found, filters))
    scope = found.id, sites.select_records(found, conditions), record_values.c.name == name
    return {
        "documents": records.count(context.connection, found, *conditions),
        "field": name,
        "values": _to_counts_by_value(field_values.count_values(context.connection, *scope, limit=30)),
        **field_values.compute_statistics(context.connection, type, *scope),
    }


@GROUP.tool
def get_facet_summary(context: QueryContext, site: Site, query: Query = "") -> object:
    """For the matching documents, give the commonest values of every field, with counts."""
    found = sites.get_site(context, site)
    conditions = sites.build_conditions(context, found, query, {})
    facets: dict[str, dict[str, int]] = {}
    for count in field_values.count_values(
        context.connection, found.id, sites.select_records(found, conditions), limit=8
    ):
        facets.setdefault(count.field, {})[count.value[:200]] = count.records
    return {"documents": records.count(context.connection, found, *conditions), "facets": facets}


@GROUP.tool
def lookup_facet_value(
    context: QueryContext, site: Site, term: Annotated[str, Meta(min_length=1, max_length=200)]
) -> object:
    """Find which field has a value like the term, and how it is spelled, to use it as a filter."""
    collection_id, typed = sites.get_site(context, site).id, words.fold(term)
    having = record_values.c.folded.contains(typed, autoescape=True)
    if counts := field_values.count_values(context.connection, collection_id, None, having, limit=10):
        return sorted(counts, key=lambda count: words.fold(count.value) != typed)
    all_values = field_values.count_values(context.connection, collection_id, None, limit=MAX_COMPARED)
    close = get_close_matches(typed, {words.fold(count.value[:200]) for count in all_values}, 5, 0.75)
    return [count for count in all_values if words.fold(count.value[:200]) in close]


@GROUP.tool
def discover_facet_values(context: QueryContext, site: Site, text: Annotated[str, Meta(max_length=2000)]) -> object:
    """Find the field values that a sentence mentions, to turn a user's request into filters."""
    found = sites.get_site(context, site)

    def to_stemmed_phrase(of: str) -> str:
        return f" {' '.join(words.stem_words(of[:2000], found.language))} "

    sentence = to_stemmed_phrase(text)
    all_values = field_values.count_values(context.connection, found.id, None, limit=MAX_COMPARED)
    named = [count for count in all_values if (value := to_stemmed_phrase(count.value)).strip() and value in sentence]
    return named[:MAX_VALUES]


def _to_counts_by_value(counts: Iterable[ValueCount]) -> dict[str, int]:
    return {count.value[:200]: count.records for count in counts}
