"""The job that sends a queued mail. Each mail has its own, so one that is refused holds up no other."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import cached_property
from ssl import SSLContext

from sqlalchemy import Connection

from formside import outbound, serialization
from formside.accounts import users
from formside.db import Database, now
from formside.i18n import N_
from formside.jobs.queue import Job
from formside.jobs.worker import JobError, JobWorker
from formside.lazy_import import import_in_thread
from formside.mail import outbox
from formside.mail.content import Letterhead, MailContent
from formside.mail.outbox import SEND_MAIL, Mail
from formside.settings import Settings, SmtpSettings
from formside.vault import Vault

TRIED_FOR = timedelta(days=3)

# Makes a mail's attachment. It gives None if that can never be made.
AttachmentMaker = Callable[[Mail], Awaitable[bytes | None]]
LetterheadLoader = Callable[[Connection, Mail], Letterhead | None]


class MailSender:
    def __init__(
        self,
        settings: Settings,
        db: Database,
        vault: Vault,
        worker: JobWorker,
        make_attachment: AttachmentMaker,
        load_letterhead: LetterheadLoader,
    ) -> None:
        self._settings = settings
        self._db = db
        self._vault = vault
        self._make_attachment = make_attachment
        self._load_letterhead = load_letterhead
        worker.register(SEND_MAIL, self._run)

    async def catch_up(self) -> None:
        """Send the mails that have waited for a mail server."""
        if self._settings.smtp:
            await self._db.write(outbox.enqueue_waiting)

    @cached_property
    def _tls(self) -> SSLContext:
        return outbound.load_ssl_context(self._settings.network)

    async def _run(self, job: Job) -> None:
        mail = await self._db.read(outbox.find, job.key)
        if not (self._settings.smtp and mail and mail.state == "waiting"):
            return
        if cause := await self._db.read(_find_reason_not_to_send, mail):
            await self._db.write(outbox.record_outcome, mail.id, "failed", cause, mail.reply)
        elif mail.content.has_own_link and not self._settings.public_url:
            cause = N_("It has a link to this server, so it waits until FORMSIDE_PUBLIC_URL is set.")
            await self._db.write(outbox.record_outcome, mail.id, "waiting", cause)
        else:
            await self._send(self._settings.smtp, mail)

    async def _send(self, server: SmtpSettings, mail: Mail) -> None:
        await import_in_thread("formside.mail.smtp")
        from formside.mail import smtp

        pdf = await self._make_attachment(mail) if mail.attachment else None
        if mail.attachment and not pdf:
            await self._db.write(outbox.record_outcome, mail.id, "failed", N_("Its PDF copy could not be made."))
            return
        content = serialization.load(self._vault.decrypt(mail.sealed), MailContent) if mail.sealed else mail.content
        content = content.at_site(self._settings.public_url or "")
        head = await self._db.read(self._load_letterhead, mail)
        message = await asyncio.to_thread(smtp.build_message, server, mail, content, pdf, head)
        try:
            await smtp.send(server, self._tls, mail.recipient, message)
        except smtp.SmtpFailure as failure:
            state: outbox.MailState = "failed" if failure.is_final else "waiting"
            await self._db.write(outbox.record_outcome, mail.id, state, failure.cause, failure.reply)
            if not failure.is_final:
                raise JobError(failure.cause) from None
        else:
            await self._db.write(outbox.record_outcome, mail.id, "sent")


def _find_reason_not_to_send(connection: Connection, mail: Mail) -> str | None:
    if now() - mail.queued > TRIED_FOR:
        return N_("It could not be sent within 3 days.")
    person = users.get(connection, mail.workspace, mail.user_id) if mail.user_id else None
    if person and person.username and not (person.enabled and person.email == mail.recipient):
        return N_("Its recipient has since been disabled, or has another address.")
    return None
