"""Who may read a mail of the outbox. One about a form keeps that form's readers, and its reading is recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from formside.accounts.users import User
from formside.audit import access_log
from formside.audit.readings import ReadItem
from formside.db import Database, ResultPage
from formside.forms import access
from formside.forms import store as forms
from formside.forms.store import Form
from formside.i18n import _
from formside.mail import outbox
from formside.mail.outbox import Mail, MailState
from formside.problems import Forbidden
from formside.submissions.store import submissions


class ListedMail(NamedTuple):
    mail: Mail
    form: Form | None
    is_readable: bool  # or else only its kind, time, state and cause may be shown


async def list_mails(db: Database, user: User, state: MailState | None, cursor: str | None) -> ResultPage[ListedMail]:
    page = await db.read(outbox.list_page, user.workspace, state, cursor)
    listed = await db.read(_check_access, user, page.items)
    await _record_reading(db, user, "mails.listed", listed)
    return ResultPage(listed, page.next)


async def open_mail(db: Database, user: User, mail_id: str) -> ListedMail:
    (listed,) = await db.read(_check_access, user, [await db.read(outbox.get, user.workspace, mail_id)])
    if not listed.is_readable:
        detail = _("This e-mail is for those who may read its form’s submissions, apart from the submitter.")
        raise Forbidden(detail, code="not_a_reader")
    await _record_reading(db, user, "mail.read", [listed])
    return listed


def _check_access(connection: Connection, user: User, mails: Sequence[Mail]) -> list[ListedMail]:
    rights = access.list_rights(connection, user)
    by_id = {form.id: form for form in forms.list_all(connection, user.workspace)}
    sent = select(submissions.c.id).filter_by(user_id=user.id)
    own = set(connection.scalars(sent.where(submissions.c.id.in_({each.submission_id for each in mails}))))

    def may_read(mail: Mail) -> bool:
        is_reader = not mail.form_id or rights[mail.form_id].may_read_submissions
        return is_reader and not (mail.is_for_staff and mail.submission_id in own)

    return [ListedMail(each, by_id.get(each.form_id or ""), may_read(each)) for each in mails]


async def _record_reading(db: Database, user: User, action: str, listed: Sequence[ListedMail]) -> None:
    read = [
        ReadItem(form.key, mail.submission_id)
        for mail, form, is_readable in listed
        if form and is_readable and mail.submission_id
    ]
    if read:
        await db.write(access_log.record_each_read, user, action, read)
