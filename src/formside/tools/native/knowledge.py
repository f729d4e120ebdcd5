"""All the collections that a user may read, as one knowledge base."""

from typing import Annotated

from msgspec import Meta
from sqlalchemy import or_

from formside.i18n import N_
from formside.search import collections, matching, records, words
from formside.search.collections import Collection
from formside.search.tables import records as record_rows
from formside.tools.interface import ToolFailure
from formside.tools.native import sites
from formside.tools.native.definition import QueryContext, Start, ToolGroup, slice_text

GROUP = ToolGroup("knowledge-base", N_("Knowledge Base"))

AnySite = Annotated[str, Meta(description="Only this site; leave it out for all")]

FILES_PER_PAGE = 100


@GROUP.tool
def search_knowledge_base(
    context: QueryContext,
    query: Annotated[str, Meta(min_length=1, max_length=2000, description="A question, or words")],
    max_results: sites.Rows = 5,
    site: AnySite = "",
) -> object:
    """Find the passages of the knowledge base that answer a question. Cite those that you use by their links."""
    best = matching.search_collections(context.connection, _list_sites(context, site), query, limit=max_results)
    return [{"site": match.collection, **sites.summarize_match(match), "link": match.path} for match in best]


@GROUP.tool
def list_knowledge_base_files(
    context: QueryContext, site: AnySite = "", page: Annotated[int, Meta(ge=1, le=10_000)] = 1
) -> object:
    """List the files and records of the knowledge base, 100 a page."""
    files: list[object] = []
    total, skipped = 0, FILES_PER_PAGE * (page - 1)
    for each in _list_sites(context, site):
        room, offset = FILES_PER_PAGE - len(files), max(skipped - total, 0)
        listed = records.list_newest(context.connection, each, limit=room, offset=offset)
        files += [{"site": each.key, "id": record.id, "name": record.title} for record in listed]
        total += records.count(context.connection, each)
    return {"total": total, "page": page, "files": files}


@GROUP.tool
def get_file_content(
    context: QueryContext,
    name: Annotated[str, Meta(min_length=1, description="Its name or id")],
    site: AnySite = "",
    start: Start = 0,
) -> object:
    """Read a file or record of the knowledge base."""
    searched, title = _list_sites(context, site), record_rows.c.folded_title
    exactly = or_(record_rows.c.key == name, title == words.fold(name))
    for named in (exactly, title.contains(words.fold(name), autoescape=True)):
        found = [
            (each, record)
            for each in searched
            for record in records.list_newest(context.connection, each, named, limit=9)
        ]
        found = [(each, record) for each, record in found if record.id == name] or found
        if len(found) > 1:
            choices = "; ".join(f"{record.title} (site {each.key}, id {record.id})" for each, record in found[:10])
            raise ToolFailure(f"Several files fit. Give the site and the id of one: {choices}.")
        if found:
            ((each, listed),) = found
            record = records.get(context.connection, each, str(listed.id))
            if record.state != "ready":
                raise ToolFailure(record.failure or "The file is still being read. Try again later.")
            return {"site": each.key, **sites.summarize_record(record), **slice_text(record.text, start)}
    raise ToolFailure("There is no such file. list_knowledge_base_files gives their names.")


@GROUP.tool
def knowledge_base_stats(context: QueryContext, site: AnySite = "") -> object:
    """Count the records, uploaded documents and passages of each site, and say when it last changed."""
    sizes = {each.key: records.get_size(context.connection, each) for each in _list_sites(context, site)}
    return {
        "records": sum(size.records for size in sizes.values()),
        "passages": sum(size.passages for size in sizes.values()),
        "sites": {key: size._asdict() for key, size in sizes.items()},
    }


def _list_sites(context: QueryContext, key: str) -> list[Collection]:
    return [sites.get_site(context, key)] if key else collections.list_readable(context.connection, context.user)
