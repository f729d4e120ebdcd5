"""Reading a form's submissions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.audit import readings
from formside.audit.readings import ReadItem
from formside.expressions import from_json
from formside.forms import access, locale_input, policies, versions
from formside.forms.controls import AnyControl, Input, Repeat, ValueControl
from formside.forms.design.definition import Definition, label_of, walk
from formside.submissions import reading
from formside.submissions import store as submissions
from formside.submissions.columns import SubmissionColumns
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
    headings: tuple[str, ...] = ()  # the titles of the page and the sections that it is in
    was_asked: bool | None = True  # None if it may have been hidden, which an older submission does not say


@get("/submissions/{key:str}", needs=READ)
async def submissions_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    form, found = await reading.list_submissions(db, user, key, fields.get_text("cursor"), fields.get_text("q"))

    def load(connection: Connection) -> dict[str, Any]:
        numbers = [form.version or 0, *(each.version for each in found.items)]
        definitions = versions.get_definitions(connection, form, range(min(numbers), max(numbers) + 1))
        all_columns = SubmissionColumns(definitions)

        def texts(submission: Submission) -> dict[str, str]:
            answers = _list_answers(definitions[submission.version].controls, submission.values["controls"], ())
            return all_columns.arrange(submission.version, {each.name: each.text for each in answers})

        columns = _list_table_columns(definitions[max(definitions)]) if definitions else []
        rights = access.get_rights(user, policies.get(connection, form.id))
        return {"form": form, "found": found, "columns": columns, "texts": texts, "rights": rights}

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
    form, submission = await reading.open_submission(db, user, key, submission_id)

    def load(connection: Connection) -> dict[str, Any]:
        definition = versions.get_definition(connection, form, submission.version)
        hidden = None if submission.hidden is None else set(submission.hidden)
        answers = _list_answers(definition.controls, submission.values["controls"], hidden)
        asked = (each for each in answers if each.was_asked is not False)
        return {
            "form": form,
            "submission": submission,
            "groups": [(headings, list(group)) for headings, group in groupby(asked, lambda each: each.headings)],
            "variables": dict(_list_changed_variables(definition, submission)),
            "provenance": {
                name: [each for each in submission.copilot if each.control == name] for name in definition.placed
            },
            "files": submissions.list_files(connection, form, submission),
            "readers": readings.list_readers(connection, user.workspace, ReadItem(form.key, submission.id)),
        }

    return await render_page(request, "submissions/detail.html", **await db.read(load))


def _list_changed_variables(definition: Definition, submission: Submission) -> Iterator[tuple[str, str]]:
    """List the variables that differ from their defaults, each with its value as text."""
    for each in definition.variables:
        value = from_json(submission.values["variables"].get(each.name), each.type)
        if value != from_json(each.default, each.type):
            yield each.name, locale_input.format_value(value)


def _list_table_columns(definition: Definition) -> list[SubmittedValue]:
    inputs = {
        name for name, each in definition.value_controls.items() if isinstance(each, Input) and not each.holds_documents
    }
    return [each for each in _list_answers(definition.controls, {}, ()) if each.name in inputs][:TABLE_COLUMNS]


def _list_answers(
    controls: Sequence[AnyControl], values: Mapping[str, Any], hidden: Collection[str] | None, path: str = "controls"
) -> Iterator[SubmittedValue]:
    """List the answers of a submission, or of one row. `hidden` is None where the submission does not have it."""
    for control, _path, ancestors, repeat in walk(controls):
        if repeat or not isinstance(control, ValueControl):
            continue
        here, stored = f"{path}.{control.name}", values.get(control.name)
        is_certain = stored is not None or all(each.visible is True for each in (control, *ancestors))
        answer = SubmittedValue(
            control.name,
            label_of(control),
            headings=tuple(label_of(each) for each in ancestors if getattr(each, "label", None)),
            was_asked=(is_certain or None) if hidden is None else here not in hidden,
        )
        if isinstance(control, Repeat):
            rows = enumerate(stored or ())
            yield answer._replace(
                rows=[list(_list_answers(control.controls, row, hidden, f"{here}[{at}]")) for at, row in rows]
            )
        else:
            value = from_json(stored, control.value_type)
            yield answer._replace(text=control.display(value), document_ids=control.list_document_ids(value))


ROUTES = [submissions_page, submission_page]
