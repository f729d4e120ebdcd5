"""Deleting one submission, or those that a filter selects."""

from litestar import get, post

from formside.accounts.permissions import Permission
from formside.submissions.store import SubmissionFilter
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import deletion

ERASE = Permission.DATA_ERASE


@get("/submissions/{key:str}/delete", needs=ERASE)
async def deletion_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    filters = fields.get_texts("q", "from", "to")
    wanted = SubmissionFilter.parse(*filters.values())
    form = await deletion.open_form(db, user, key, wanted)
    selected = await db.compute(deletion.preview_selection, form, wanted)
    return await render_page(request, "submissions/delete.html", form=form, filters=filters, selected=selected)


@post("/submissions/{key:str}/delete", needs=ERASE)
async def delete_selected(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    wanted = SubmissionFilter.parse(*fields.get_texts("q", "from", "to").values())
    form = await deletion.open_form(db, user, key, wanted)
    deleted = await deletion.delete_selection(db, user, form, wanted, fields.get_text("selection"))
    return await render_page(request, "submissions/deleted.html", form=form, count=deleted.count)


@post("/submissions/{key:str}/{submission_id:str}/delete", needs=ERASE)
async def delete_one(request: Request, db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> Html:
    await db.write(deletion.delete_one, user, key, submission_id)
    return redirect(request, f"/submissions/{key}")


ROUTES = [deletion_page, delete_selected, delete_one]
