"""Reading a form's submissions."""

from typing import Any

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.forms import access, policies, versions
from formside.forms.controls import Input
from formside.forms.design.definition import Definition
from formside.submissions import reading
from formside.submissions.answers import SubmittedValue, list_answers
from formside.submissions.columns import SubmissionColumns
from formside.submissions.store import Submission, SubmissionFilter
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.rendering import Html, render_page

READ = Permission.SUBMISSIONS_READ
TABLE_COLUMNS = 4


@get("/submissions/{key:str}", needs=READ)
async def submissions_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    filters = fields.get_texts("q", "from", "to")
    wanted = SubmissionFilter.parse(*filters.values())
    form, found = await reading.list_submissions(db, user, key, fields.get_text("cursor"), wanted)

    def load(connection: Connection) -> dict[str, Any]:
        numbers = [form.version or 0, *(each.version for each in found.items)]
        definitions = versions.get_definitions(connection, form, range(min(numbers), max(numbers) + 1))
        all_columns = SubmissionColumns(definitions)

        def texts(submission: Submission) -> dict[str, str]:
            answers = list_answers(definitions[submission.version].controls, submission.values["controls"], ())
            return all_columns.arrange(submission.version, {each.name: each.text for each in answers})

        columns = _list_table_columns(definitions[max(definitions)]) if definitions else []
        rights = access.get_rights(user, policies.get(connection, form.id))
        return {"form": form, "found": found, "columns": columns, "texts": texts, "rights": rights}

    return await render_page(
        request,
        "submissions/list.html",
        filters=filters,
        cursor=fields.get_text("cursor"),
        **await db.read(load),
    )


def _list_table_columns(definition: Definition) -> list[SubmittedValue]:
    inputs = {
        name for name, each in definition.value_controls.items() if isinstance(each, Input) and not each.holds_documents
    }
    return [each for each in list_answers(definition.controls, {}, ()) if each.name in inputs][:TABLE_COLUMNS]


ROUTES = [submissions_page]
