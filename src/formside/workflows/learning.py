"""Learns from a member's submission where its documents hold each value, so that Fill from document does better.

Visitors and other sites' users teach nothing, since no one has checked what they submit.
"""

import asyncio
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat.proposals import learned_labels
from formside.chat.proposals.finding import describe_control
from formside.chat.proposals.learned_labels import Learned
from formside.db import Database
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.documents import store as documents
from formside.documents.reading.words import ReadPage
from formside.expressions import ExpressionError, from_json
from formside.extraction.learning import FieldLearner
from formside.extraction.reading import DocumentReading
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.controls import EditableInput
from formside.forms.design.definition import Definition, label_of
from formside.forms.store import Form
from formside.forms.versions import FormAtVersion
from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobWorker
from formside.submissions import store as submissions
from formside.submissions.store import Submission

LEARN_LABELS = JobKind("learn_labels", N_("Learning from a submission"))
MAX_DOCUMENTS = 5  # of one submission
_REMEMBERED_TEACHERS = 30


class _LearningInput(NamedTuple):
    form: Form
    definition: Definition
    submission: Submission
    documents: list[list[ReadPage]]
    learned: dict[str, Learned]


def register_job(worker: JobWorker, db: Database) -> None:
    worker.register(LEARN_LABELS, partial(_learn, db))


def enqueue(
    connection: Connection,
    user: User,
    opened: FormAtVersion,
    submission: Submission,
    document_ids: Collection[str],
    used_chats: Collection[str],
) -> None:
    """Queue the job that learns from a submission, if a member filled it in from documents with a chat."""
    is_filled = any(chat.name in used_chats and chat.fills_from_document for chat in opened.definition.chats)
    if is_filled and document_ids and not (user.only_form or user.external_id):
        key = f"{opened.form.key} {submission.id}"
        queue.enqueue(connection, LEARN_LABELS, key, workspace=user.workspace, document_id=min(document_ids))


async def _learn(db: Database, job: Job) -> None:
    async def attempt() -> None:
        if loaded := await db.read(_load, job):
            await db.write(_save, loaded, await asyncio.to_thread(_compute_lessons, loaded))

    await retry_if_outdated(attempt)


def _load(connection: Connection, job: Job) -> _LearningInput | None:
    form_key, submission_id = job.key.split()
    form = forms.find(connection, str(job.workspace), form_key)
    if not (form and (stored := submissions.find(connection, form, submission_id))):
        return None
    submission = stored.submission
    files = list(submissions.list_files(connection, form, submission).values())[:MAX_DOCUMENTS]
    read = [pages for file in files if (pages := documents.get_pages(connection, file))]
    definition = versions.get_definition(connection, form, submission.version)
    return _LearningInput(
        form, definition, submission, read, learned_labels.get_all(connection, form.workspace, form.key)
    )


def _compute_lessons(loaded: _LearningInput) -> dict[str, Learned]:
    """Give what each control knows once it has seen this submission."""
    submitted = loaded.submission.values["controls"]
    filled = dict(_list_filled_values(loaded.definition, submitted))
    fields = {
        name: describe_control(control, label_of, lambda _control: "") for name, (control, _value) in filled.items()
    }
    names = [name for field in fields.values() for name in field.names]
    readings = {
        zlib.crc32("".join(page.text for page in pages).encode()) % 2**20: DocumentReading(pages, names)
        for pages in loaded.documents
    }
    private = [loaded.submission.submitter or "", *_list_texts(submitted)]
    changed = {}
    for name, field in fields.items() if readings else ():
        learners = {
            checksum: FieldLearner(field, each, filled[name][1], private) for checksum, each in readings.items()
        }
        teacher = max(learners, key=lambda checksum: bool(learners[checksum].holders))
        before = loaded.learned.get(name, Learned())
        lessons = tuple(learners[teacher].update(before.lessons))
        if teacher not in before.teachers and lessons != before.lessons:
            changed[name] = Learned(lessons, (teacher, *before.teachers)[:_REMEMBERED_TEACHERS])
    return changed


def _list_texts(value: object) -> Iterator[str]:
    """List the texts in submitted values, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _list_texts(each)


def _list_filled_values(
    definition: Definition, submitted: Mapping[str, Any]
) -> Iterator[tuple[str, tuple[EditableInput, Any]]]:
    for name in dict.fromkeys(name for chat in definition.chats if chat.fills_from_document for name in chat.fill):
        control = definition.value_controls[name]
        if isinstance(control, EditableInput) and control.value_type in ("string", "number", "date"):
            with suppress(ExpressionError):
                yield name, (control, from_json(submitted.get(name), control.value_type))


def _save(connection: Connection, loaded: _LearningInput, changed: Mapping[str, Learned]) -> None:
    form = loaded.form
    current = forms.find(connection, form.workspace, form.key, lock=True) if changed else None
    if not current or current.id != form.id:
        return
    if learned_labels.get_all(connection, form.workspace, form.key) != loaded.learned:
        raise Outdated
    learned_labels.save(connection, form.id, changed)
