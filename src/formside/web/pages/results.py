"""A form's results: the list of its submissions, and their Summary."""

from typing import Any

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.db.paging import PAGE_SIZE
from formside.forms import access, policies
from formside.forms.controls import Input
from formside.i18n import ngettext
from formside.submissions import reading
from formside.submissions.results.columns import ResultColumn, RowCount, flatten, read_value
from formside.submissions.results.query import MAX_VALUE_FILTERS, NEWEST_FIRST, ResultQuery
from formside.submissions.store import Submission
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, render_page
from formside.web.results_address import ResultsAddress

READ = Permission.SUBMISSIONS_READ
DEFAULT_COLUMNS = 4
QUESTIONS_A_PAGE = 20


@get("/submissions/{key:str}", needs=READ)
async def submissions_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    query, context = await _open(db, user, key, fields)
    found = await reading.list_and_count(db, query, fields.get_text("cursor"))
    columns = query.chosen or _list_default_columns(query)

    def list_cells(submission: Submission) -> list[str]:
        values = flatten(submission.values)
        return [_write_cell(each.get_input(submission), values) for each in columns]

    # Newest first, a cursor leads only forward.
    earlier = 0 if query.sort == NEWEST_FIRST else max(found.start - PAGE_SIZE, 0)
    context |= {"found": found, "total": found.total, "columns": columns, "list_cells": list_cells, "earlier": earlier}
    return await render_page(request, "submissions/list.html", **context)


@get("/submissions/{key:str}/summary", needs=READ)
async def summary_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    query, context = await _open(db, user, key, fields)
    questions = [each for each in query.columns.by_key.values() if not each.is_variable]
    pages = [questions[at : at + QUESTIONS_A_PAGE] for at in range(0, len(questions), QUESTIONS_A_PAGE)] or [[]]
    number = min(max(fields.get_int("page") or 1, 1), len(pages))
    summary = await reading.summarize(db, query, pages[number - 1])
    context |= {"summary": summary, "total": len(summary.ids), "page": number, "last_page": len(pages)}
    return await render_page(request, "submissions/summary.html", **context)


async def _open(db: Database, user: User, key: str, fields: FormFields) -> tuple[ResultQuery, dict[str, Any]]:
    """Read the address, and give what `submissions/results.html` draws around both pages."""
    address = ResultsAddress.from_fields(fields)
    query = await reading.open_results(db, user, key, address.parse_filter(), address)

    def get_rights(connection: Connection) -> access.FormRights:
        return access.get_rights(user, policies.get(connection, query.form.id))

    filtered = {each.column.key: each.column for each in query.value_filters}
    if added := query.columns.by_key.get(fields.get_text("filter")):
        filtered[added.key] = added
    others = [each for each in query.columns.by_key if each not in filtered and len(filtered) < MAX_VALUE_FILTERS]
    return query, {
        "form": query.form,
        "results": query,
        "address": address,
        "rights": await db.read(get_rights),
        "filtered": list(filtered.values()),
        "added": added,
        "unfiltered": [query.columns.by_key[each] for each in others],
    }


def _list_default_columns(query: ResultQuery) -> list[ResultColumn]:
    """List today's first questions, preferring those that everyone is asked, and the column that sorts the list."""

    def can_be_hidden(column: ResultColumn) -> bool:
        placed = query.columns.definitions[max(column.inputs)].placed.get(column.newest.name)
        return bool(placed and placed.can_be_hidden)

    today = (each for each in query.columns.outer if query.form.version in each.inputs and not each.is_variable)
    questions = [each for each in today if each.kind != "files" and not isinstance(each.newest, RowCount)]
    shown = sorted(sorted(questions, key=can_be_hidden)[:DEFAULT_COLUMNS], key=questions.index)
    by = query.columns.by_key.get(query.sort.removeprefix("-"))
    return [*shown, by] if by and by not in shown else shown


def _write_cell(control: Input | None, values: dict[str, Any]) -> str:
    if not control:
        return ""
    value = read_value(control, values)
    if count := len(control.list_document_ids(value)):
        return ngettext("%(num)s file", "%(num)s files", count)
    return control.display(value)


ROUTES = [submissions_page, summary_page]
