"""A member's own submissions, and where each stands."""

from litestar import get

from formside.submissions import my_submissions
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request
from formside.web.rendering import Html, render_page


@get("/my-submissions", needs=MEMBERSHIP)
async def my_submissions_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    cursor, only_returned = fields.get_text("cursor"), fields.get_text("state") == "returned"
    return await render_page(
        request,
        "forms/my-submissions.html",
        page=await db.read(my_submissions.list_page, user, cursor, only_returned=only_returned),
        returned=await db.read(my_submissions.count_returned, user),
        cursor=cursor,
        only_returned=only_returned,
    )


ROUTES = [my_submissions_page]
