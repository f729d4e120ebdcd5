"""The outbox: each e-mail with how it went, and a way to try it again."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.audit import admin_log
from formside.mail import outbox
from formside.mail.outbox import SEND_MAIL, MailState
from formside.submissions.notifications import reading
from formside.web.dependencies import CurrentUser, Db, JobWorkerDep, PathParam, PostedFields, Request, SmtpDep
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.PEOPLE_MANAGE

_WORDS = {"states": outbox.STATES, "kinds": outbox.KINDS, "can_retry": outbox.can_retry}


@get("/admin/email", needs=MANAGE)
async def outbox_page(request: Request, db: Db, smtp: SmtpDep, user: CurrentUser, fields: PostedFields) -> Html:
    state = serialization.parse(fields.get_text("state") or None, MailState | None, "state")
    cursor = fields.get_text("cursor") or None
    page = await reading.list_mails(db, user, state, cursor)
    return await render_page(request, "admin/outbox.html", page=page, state=state, cursor=cursor, smtp=smtp, **_WORDS)


@get("/admin/email/{mail_id:str}", needs=MANAGE)
async def mail_page(request: Request, db: Db, smtp: SmtpDep, user: CurrentUser, mail_id: PathParam) -> Html:
    mail, form, _is_readable = await reading.open_mail(db, user, mail_id)
    return await render_page(request, "admin/mail.html", mail=mail, about=form, smtp=smtp, **_WORDS)


@post("/admin/email/{mail_id:str}/retry", needs=MANAGE)
async def retry_mail(
    request: Request, db: Db, job_worker: JobWorkerDep, user: CurrentUser, fields: PostedFields, mail_id: PathParam
) -> Html:
    """Try a mail now, and wait briefly, so that the page can show how it went."""

    def retry(connection: Connection) -> None:
        outbox.retry(connection, outbox.get(connection, user.workspace, mail_id))
        admin_log.record_admin_action(connection, user, "mail.retried", mail_id)

    await db.write(retry)
    await job_worker.wait_briefly(SEND_MAIL.name, mail_id)
    return redirect(request, f"/admin/email/{mail_id}" if fields.get_bool("opened") else "/admin/email")


ROUTES = [outbox_page, mail_page, retry_mail]
