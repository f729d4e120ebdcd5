"""A submission's page."""

from itertools import groupby
from typing import Any

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.audit import readings
from formside.audit.readings import ReadItem
from formside.forms import access, versions
from formside.submissions import reading
from formside.submissions import store as submissions
from formside.submissions.answers import list_answers, list_changed_variables
from formside.web.dependencies import CurrentUser, Db, PathParam, Request
from formside.web.rendering import Html, render_page

READ = Permission.SUBMISSIONS_READ


@get("/submissions/{key:str}/{submission_id:str}", needs=READ)
async def submission_page(
    request: Request, db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam
) -> Html:
    await db.read(access.get_for_reading_submissions, user, key)
    form, stored = await reading.open_submission(db, user, key, submission_id)
    submission = stored.show_to(user)

    def load(connection: Connection) -> dict[str, Any]:
        definition = versions.get_definition(connection, form, submission.version)
        hidden = None if submission.hidden is None else set(submission.hidden)
        answers = list_answers(definition.controls, submission.values["controls"], hidden)
        asked = (each for each in answers if each.was_asked is not False)
        return {
            "form": form,
            "submission": submission,
            "groups": [(headings, list(group)) for headings, group in groupby(asked, lambda each: each.headings)],
            "variables": dict(list_changed_variables(definition, submission)),
            "provenance": {
                name: [each for each in submission.copilot if each.control == name] for name in definition.placed
            },
            "files": submissions.list_files(connection, form, submission),
            "readers": readings.list_readers(connection, user.workspace, ReadItem(form.key, submission.id)),
        }

    return await render_page(request, "submissions/detail.html", **await db.read(load))


ROUTES = [submission_page]
