"""Searches a submission's files for its values: in a job if it is to be reviewed, or else when it is opened."""

import asyncio
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from formside.db import Database
from formside.documents import store as documents
from formside.documents.reading.words import ReadPage
from formside.documents.service import DocumentService
from formside.documents.store import Document
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.controls.uploads import Signature
from formside.forms.store import Form
from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobWorker
from formside.problems import Invalid, NotFound
from formside.submissions import evidence
from formside.submissions import store as submissions
from formside.submissions.answers import flatten_answers, list_answers
from formside.submissions.content import SubmissionContent
from formside.submissions.provenance import ValueEvidence
from formside.submissions.store import Submission
from formside.workflows.evidence_search import search_file

FIND_EVIDENCE = JobKind("find_evidence", N_("Looking for a submission’s values in its files"))
MAX_FILES = 50  # of one submission


def register_job(worker: JobWorker, db: Database, document_service: DocumentService) -> None:
    worker.register(FIND_EVIDENCE, partial(_search_once_read, db, document_service))


def restart_search(
    connection: Connection,
    form: Form,
    submission: Submission,
    content: SubmissionContent,
    corrected: Submission | None = None,
) -> None:
    """Forget earlier evidence and queue the search, in the transaction that stores first or corrected values."""
    if corrected:
        earlier = evidence.list_proposed(connection, form, submission.id)
        carried = evidence.carry_proposed(earlier, content.proposed, corrected.values, content.values)
        evidence.save_proposed(connection, form, submission.id, carried)
    elif content.proposed:
        evidence.save_proposed(connection, form, submission.id, content.proposed)
    if submission.state == "inReview" and content.document_ids:
        key = f"{form.key} {submission.id}"
        queue.enqueue(connection, FIND_EVIDENCE, key, workspace=form.workspace, document_id=min(content.document_ids))


def list_files(connection: Connection, form: Form, submission: Submission) -> list[Document]:
    """List the files that a submission's values hold, in the form's order. A signature is not one."""
    definition = versions.get_definition(connection, form, submission.version)
    answers = flatten_answers(list_answers(definition, submission))
    ids = [id for each in answers if not isinstance(definition.find(each.name), Signature) for id in each.document_ids]
    stored = submissions.list_files(connection, form, submission)
    return [stored[each] for each in dict.fromkeys(ids) if each in stored]


async def search_files(db: Database, form: Form, submission: Submission) -> list[Document]:
    """Search each file that has been read and not searched yet. Gives those that are still being read."""
    unread = []
    for file in await db.read(_list_unsearched, form, submission):
        with suppress(NotFound):  # it has just been deleted
            if (pages := await db.read(_load_pages, file)) is None:
                unread.append(file)
                continue
            definition = await db.read(versions.get_definition, form, submission.version)
            proposed = (await db.read(evidence.list_proposed, form, submission.id)).get(file.id, ())
            found = await asyncio.to_thread(list, search_file(definition, submission, file.id, pages, proposed))
            await db.write(_save, form, submission, file, found)
    return unread


async def _search_once_read(db: Database, document_service: DocumentService, job: Job) -> None:
    form_key, submission_id = job.key.split()
    form = await db.read(forms.find, str(job.workspace), form_key)
    if form and (stored := await db.read(submissions.find, form, submission_id)):
        for file in await search_files(db, form, stored.submission):
            with suppress(Invalid, NotFound):
                await document_service.wait_for_text(file)
        await search_files(db, form, stored.submission)


def _list_unsearched(connection: Connection, form: Form, submission: Submission) -> list[Document]:
    searched = evidence.list_searched(connection, form, submission.id)
    return [each for each in list_files(connection, form, submission)[:MAX_FILES] if each.id not in searched]


def _load_pages(connection: Connection, file: Document) -> list[ReadPage] | None:
    """Load all that can be read of a file, or give None while it is being read."""
    return None if documents.list_unread_pages(connection, file) else documents.get_pages(connection, file)


def _save(connection: Connection, form: Form, searched: Submission, file: Document, found: list[ValueEvidence]) -> None:
    current = submissions.find(connection, form, searched.id, lock=True)
    if current and current.submission.values == searched.values:  # or a correction has come between
        evidence.save(connection, form, searched.id, file.id, found)
