"""Writes each kind of personal data as files that a person can read. What has gone meanwhile gives no file."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from sqlalchemy import Connection, select

from formside import serialization
from formside.audit import log
from formside.cases import store as cases
from formside.chat.conversations import conversations, runs
from formside.chat.tool_files import tool_files
from formside.checks import authors
from formside.documents import store as documents
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.controls.choices import without_markers
from formside.forms.design.definition import label_of
from formside.forms.runtime.form_states import form_states
from formside.forms.store import Form
from formside.i18n import _
from formside.search.tables import records
from formside.submissions import store as submissions
from formside.submissions.answers import SubmittedValue, list_answers, list_changed_variables
from formside.workflows.personal_data.subjects import HeldItem, Subject
from formside.workflows.zip_stream import ZipMember, clean_file_name


def copy_submission(connection: Connection, _subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    """Copy a submission as text and as JSON, with its files."""
    form = _find_form(connection, item)
    if not form or not (stored := submissions.find(connection, form, item.key)):
        return
    submission = stored.for_submitter
    definition, folder = versions.get_definition(connection, form, submission.version), f"submissions/{item.key}"
    files = submissions.list_files(connection, form, submission)
    paths = {each.id: f"files/{at}-{clean_file_name(each.name)}" for at, each in enumerate(files.values(), 1)}
    lines = [
        definition.title,
        _format_time(submission.time),
        "",
        *_write_answers(list_answers(definition, submission), paths),
        *(f"{name}: {text}" for name, text in list_changed_variables(definition, submission)),
    ]
    yield ZipMember.from_lines(f"{folder}/submission.txt", lines)
    yield ZipMember.from_lines(f"{folder}/submission.json", [serialization.encode_indented(submission)])
    if case := cases.find_of_submission(connection, form.id, submission.id):
        yield ZipMember.from_lines(f"{folder}/case.json", [serialization.encode_indented(case)])
    for each in submission.history:
        if each.event == "corrected":
            earlier = submissions.get_revision(connection, form, stored, each.revision - 1).submission.values
            path = f"{folder}/values-before-revision-{each.revision}.json"
            yield ZipMember.from_lines(path, [serialization.encode_indented(earlier)])
    yield from (ZipMember(f"{folder}/{paths[each.id]}", each.id) for each in files.values())


def copy_document(connection: Connection, _subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    """Copy a document, unless it was submitted: it then comes with its submission, for that form's readers alone."""
    if not connection.execute(select(submissions.files).filter_by(document_id=item.key)).first():
        for document in documents.get_metadata(connection, [item.key]).values():
            yield ZipMember(f"documents/{document.id}/{clean_file_name(document.name)}", document.id)


def copy_conversation(connection: Connection, _subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    about = select(*conversations.c["reference", "title", "used", "first_values"]).filter_by(id=item.key)
    if not (conversation := connection.execute(about).first()):
        return
    form, folder = _find_form(connection, item), f"conversations/{conversation.reference}"
    lines = [form.title if form else conversation.title or "", _format_time(conversation.used)]
    values = conversation.first_values.controls | conversation.first_values.variables
    lines += [f"{name}: {serialization.encode(value)}" for name, value in values.items()]
    turns = select(runs.c.prompt, runs.c.text, runs.c.feedback).filter_by(conversation_id=item.key)
    for prompt, answer, feedback in connection.execute(turns.order_by(runs.c.base_sequence)):
        lines += ["", _("Prompt") + f": {prompt}", "", _("Answer") + f": {answer}"]
        if feedback:
            rating = _("Rated helpful") if feedback.rating == "up" else _("Rated not helpful")
            lines += ["", f"{rating}: {feedback.comment}" if feedback.comment else rating]
    yield ZipMember.from_lines(f"{folder}/conversation.txt", lines)
    given = select(tool_files).filter_by(conversation_id=item.key)
    for at, file in enumerate(connection.execute(given), 1):
        yield ZipMember(f"{folder}/files/{at}-{clean_file_name(file.name)}", file.id)


def copy_drafts(connection: Connection, subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    """Copy what a person has typed into a form, its preview and their corrections."""
    if not (subject.person and (form := _find_form(connection, item))):
        return
    for row in connection.execute(select(form_states).filter_by(form_id=form.id, user_id=subject.person.id)).all():
        state = row.filling
        definition = (
            versions.get_definition(connection, form, state.version)
            if state.version
            else forms.get_draft(connection, form)
        )
        lines = [definition.title, _format_time(row.updated), ""]
        for field, texts in state.typed.items():
            control = definition.find(name := field.partition("@")[0])
            if name not in definition.repeats and any(without_markers(texts)):
                lines.append(f"{label_of(control) if control else name}: {', '.join(without_markers(texts))}")
        lines += [f"{name}: {serialization.encode(value)}" for name, value in state.variables.items()]
        kind = "preview" if row.is_preview else f"correction-{row.corrects}" if row.corrects else "form"
        yield ZipMember.from_lines(f"unfinished-forms/{form.key}/{kind}.txt", lines)


def copy_check(connection: Connection, subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    if subject.person and (form := _find_form(connection, item)):
        position = int(item.key)
        for check in authors.list_checks(connection, form, subject.person.id)[position : position + 1]:
            yield ZipMember.from_lines(f"checks/{form.key}/{position + 1}.json", [serialization.encode_indented(check)])


def copy_record(connection: Connection, _subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    for title, text in connection.execute(select(records.c.title, records.c.text).filter_by(id=int(item.key))):
        yield ZipMember.from_lines(f"records/{item.key}.txt", [title, "", text])


def copy_audit_text(connection: Connection, subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    """Copy an entry's text. Its context is left out, since instructions and cases are not the person's to read."""
    query = select(log.entries).filter_by(workspace=subject.workspace, sequence=int(item.key))
    for entry in map(log.read_entry, connection.execute(query)):
        lines = [_format_time(entry.time), "", entry.text or ""]
        yield ZipMember.from_lines(f"audit/{entry.reference}/{entry.sequence}-{entry.kind}.txt", lines)


def _find_form(connection: Connection, item: HeldItem) -> Form | None:
    return forms.find_by_id(connection, item.form_id) if item.form_id else None


def _write_answers(answers: Iterable[SubmittedValue], paths: dict[str, str], indent: str = "") -> Iterator[str]:
    for answer in answers:
        label = " › ".join((*answer.headings, answer.label))
        if answer.rows:
            for number, row in enumerate(answer.rows, 1):
                yield f"{label}, " + _("Row %(number)d", number=number) + ":"
                yield from _write_answers(row, paths, "  ")
        elif answer.was_asked is not False:
            files = ", ".join(paths[each] for each in answer.document_ids if each in paths)
            yield f"{indent}{label}: {files or answer.text}"


def _format_time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
