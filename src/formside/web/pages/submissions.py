"""Reading a form's submissions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.expressions import from_json
from formside.forms import locale_input, store, versions
from formside.forms.controls import AnyControl, Container, Input, Repeat
from formside.forms.design.definition import Definition, label_of
from formside.submissions import store as submissions
from formside.submissions.store import Submission
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.rendering import Html, render_page

READ = Permission.SUBMISSIONS_READ
TABLE_COLUMNS = 4


class SubmittedValue(NamedTuple):
    name: str
    label: str
    text: str = ""
    document_ids: Sequence[str] = ()
    rows: Sequence[Sequence["SubmittedValue"]] | None = None  # of a repeat


@get("/submissions/{key:str}", needs=READ)
async def submissions_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form = store.get(connection, user.workspace, key)
        found = submissions.list_page(connection, form, fields.get_text("cursor"), fields.get_text("q"))
        definitions = versions.get_definitions(
            connection, form, {form.version or 0, *(each.version for each in found.items)}
        )

        def texts(submission: Submission) -> dict[str, str]:
            answers = _list_answers(definitions[submission.version].controls, submission.values["controls"])
            return {each.name: each.text for each in answers}

        latest = definitions[form.version].submitted_controls.values() if form.version else ()
        inputs = (each for each in latest if isinstance(each, Input) and not each.holds_documents)
        columns = [SubmittedValue(each.name, label_of(each)) for each in inputs][:TABLE_COLUMNS]
        return {"form": form, "found": found, "columns": columns, "texts": texts}

    return await render_page(
        request,
        "submissions/list.html",
        q=fields.get_text("q"),
        cursor=fields.get_text("cursor"),
        **await db.read(load),
    )


@get("/submissions/{key:str}/{submission_id:str}", needs=READ)
async def submission_page(
    request: Request, db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam
) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form = store.get(connection, user.workspace, key)
        submission = submissions.get(connection, form, submission_id)
        definition = versions.get_definition(connection, form, submission.version)
        answers = list(_list_answers(definition.controls, submission.values["controls"]))
        return {
            "form": form,
            "submission": submission,
            "answers": answers,
            "variables": dict(_list_changed_variables(definition, submission)),
            "provenance": {
                name: [each for each in submission.copilot if each.control == name] for name in definition.placed
            },
            "files": submissions.list_files(connection, form, submission),
        }

    return await render_page(request, "submissions/detail.html", **await db.read(load))


def _list_changed_variables(definition: Definition, submission: Submission) -> Iterator[tuple[str, str]]:
    """List the variables that differ from their defaults, each with its value as text."""
    for each in definition.variables:
        value = from_json(submission.values["variables"].get(each.name), each.type)
        if value != from_json(each.default, each.type):
            yield each.name, locale_input.format_value(value)


def _list_answers(controls: Sequence[AnyControl], values: Mapping[str, Any]) -> Iterator[SubmittedValue]:
    for control in controls:
        name, label, stored = control.name, label_of(control), values.get(control.name)
        if isinstance(control, Repeat):
            yield SubmittedValue(name, label, rows=[list(_list_answers(control.controls, row)) for row in stored or ()])
        elif isinstance(control, Container):
            yield from _list_answers(control.controls, values)
        elif isinstance(control, Input):
            value = from_json(stored, control.value_type)
            yield SubmittedValue(name, label, control.display(value), control.list_document_ids(value))


ROUTES = [submissions_page, submission_page]
