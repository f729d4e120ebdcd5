"""Finds, erases and copies the mails that went to a person, or that tell them of their submissions."""

from collections.abc import Iterator

from sqlalchemy import Connection, and_, select

from formside.db import split_into_batches
from formside.i18n import _, translate
from formside.mail import outbox
from formside.mail.outbox import mails
from formside.workflows.personal_data import subjects
from formside.workflows.personal_data.subjects import HeldItem, Subject
from formside.workflows.zip_stream import ZipMember


def find_mails(connection: Connection, subject: Subject) -> list[HeldItem]:
    """Find a subject's own mails. Those to staff about their submissions go with the submissions."""
    submitted = [each.key for each in subjects.list_submissions(connection, subject)]
    wanted = [and_(mails.c.submission_id.in_(each), ~mails.c.is_for_staff) for each in split_into_batches(submitted)]
    wanted += [mails.c.user_id == subject.person.id] if subject.person else []
    rows = (row for each in wanted for row in connection.execute(select(mails.c.id, mails.c.form_id).where(each)))
    return sorted({HeldItem(*row) for row in rows})


def erase_mails(connection: Connection, _subject: Subject, items: list[HeldItem]) -> None:
    for batch in split_into_batches([each.key for each in items]):
        outbox.remove(connection, mails.c.id.in_(batch))


def copy_mail(connection: Connection, _subject: Subject, item: HeldItem) -> Iterator[ZipMember]:
    """Copy a mail. One that they got as staff is about someone else, so its text is left out."""
    if mail := outbox.find(connection, item.key):
        lines = [f"{mail.time:%Y-%m-%d %H:%M} UTC", _("To") + f": {mail.recipient}"]
        lines.append(f"{translate(outbox.KINDS[mail.kind])}: {translate(outbox.STATES[mail.state])}")
        if not mail.is_for_staff:
            content = mail.content.at_site("")
            lines += ["", content.subject, "", content.text]
        yield ZipMember.from_lines(f"e-mails/{mail.id}.txt", lines)
