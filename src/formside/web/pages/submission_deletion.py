"""Deleting one submission, or those that a filter selects."""

from litestar import get, post

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.submissions import reading
from formside.submissions.results.columns import ResultColumn
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.rendering import Html, redirect, render_page
from formside.web.results_address import ResultsAddress
from formside.workflows import deletion

ERASE = Permission.DATA_ERASE


@get("/submissions/{key:str}/delete", needs=ERASE)
async def deletion_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    address = ResultsAddress.from_fields(fields)
    form = await deletion.open_form(db, user, key, address.parse_filter())
    filtered, among = await _apply_value_filters(db, user, key, address)
    selected = await db.compute(deletion.preview_selection, form, address.parse_filter(), among)
    context = {"form": form, "address": address, "filtered": filtered, "selected": selected}
    return await render_page(request, "submissions/delete.html", **context)


@post("/submissions/{key:str}/delete", needs=ERASE)
async def delete_selected(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    address = ResultsAddress.from_fields(fields)
    form = await deletion.open_form(db, user, key, wanted := address.parse_filter())
    _filtered, among = await _apply_value_filters(db, user, key, address)
    deleted = await deletion.delete_selection(db, user, form, wanted, fields.get_text("selection"), among)
    return await render_page(request, "submissions/deleted.html", form=form, count=deleted.count)


@post("/submissions/{key:str}/{submission_id:str}/delete", needs=ERASE)
async def delete_one(request: Request, db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> Html:
    await db.write(deletion.delete_one, user, key, submission_id)
    return redirect(request, f"/submissions/{key}")


async def _apply_value_filters(
    db: Database, user: User, key: str, address: ResultsAddress
) -> tuple[list[ResultColumn], set[str] | None]:
    """Give the filtered columns and the ids that the list shows. That tells what they hold, so it is for readers."""
    if not address.has_value_filters:
        return [], None
    query = await reading.open_results(db, user, key, address.parse_filter(), address)
    return [each.column for each in query.value_filters], await reading.list_ids(db, query)


ROUTES = [deletion_page, delete_selected, delete_one]
