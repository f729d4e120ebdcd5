"""Hands one mail to the mail server, and tells a refusal for good from one that may pass."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from ssl import SSLContext, SSLError

import aiosmtplib

from formside.db import now
from formside.i18n import N_
from formside.mail.content import Letterhead, MailContent
from formside.mail.outbox import Mail
from formside.settings import SmtpSettings

TIMEOUT_SECONDS = 30
MAX_REPLY = 300

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_SIGN_IN_REQUIRED = 530


class SmtpFailure(Exception):
    def __init__(self, cause: str, reply: str | None = None, *, is_final: bool = False) -> None:
        super().__init__(cause)
        self.cause = cause  # a fixed sentence
        self.reply = reply
        self.is_final = is_final  # the server refuses this mail, and would again


def build_message(
    settings: SmtpSettings, mail: Mail, content: MailContent, pdf: bytes | None, head: Letterhead | None = None
) -> bytes:
    message = EmailMessage(_POLICY)
    # Set raw, since the parser would decode what looks like an encoded word, and so let a value write any text.
    charset = "us-ascii" if content.subject.isascii() and "=?" not in content.subject else "utf-8"
    message.set_raw("Subject", Header(content.subject, charset, header_name="Subject").encode())
    message.set_raw("From", formataddr((settings.sender_name, settings.sender)))
    message.set_raw("To", mail.recipient)
    message.set_raw("Date", format_datetime(now()))
    message.set_raw("Message-ID", f"<{mail.id}@{settings.sender.rpartition('@')[2]}>")  # the same on each try
    message.set_raw("Auto-Submitted", "auto-generated")
    message.set_content(content.render_text(head))
    logo_id = f"logo.{mail.id}@{settings.sender.rpartition('@')[2]}"
    message.add_alternative(content.render_page(head, logo_id), subtype="html")
    if head and head.logo and (page := message.get_body(["html"])):
        page.add_related(head.logo, "image", "png", cid=f"<{logo_id}>", disposition="inline", filename="logo.png")
    if mail.attachment and pdf:
        message.add_attachment(pdf, maintype="application", subtype="pdf", filename=mail.attachment.name)
    return message.as_bytes()


async def send(settings: SmtpSettings, tls: SSLContext, recipient: str, message: bytes) -> None:
    async with _connect(settings, tls) as client:
        await client.sendmail(settings.sender, [recipient], message)


async def check_server(settings: SmtpSettings, tls: SSLContext) -> None:
    """Connect, sign in and name the sender, but send nothing."""
    async with _connect(settings, tls) as client:
        await client.mail(settings.sender)


@asynccontextmanager
async def _connect(settings: SmtpSettings, tls: SSLContext) -> AsyncIterator[aiosmtplib.SMTP]:
    client = aiosmtplib.SMTP(
        hostname=settings.host,
        port=settings.port,
        username=settings.username,
        password=settings.password,
        use_tls=settings.scheme == "smtps",
        start_tls=settings.scheme == "smtp+starttls",
        tls_context=tls,
        local_hostname=settings.sender.rpartition("@")[2],
        timeout=TIMEOUT_SECONDS,
    )
    try:
        await client.connect()
        yield client
        with suppress(aiosmtplib.SMTPException, OSError):  # the mail has been taken, and must not be sent again
            await client.quit(timeout=2)
    except (aiosmtplib.SMTPException, OSError) as error:
        raise _explain(error) from None
    finally:
        client.close()


def _explain(error: Exception) -> SmtpFailure:
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        error = error.recipients[0]
    code, words = getattr(error, "code", None), getattr(error, "message", str(error))
    reply = "".join(filter(str.isprintable, " ".join(f"{code or ''} {words}".split())))[:MAX_REPLY]
    match error:
        case _ if isinstance(error, aiosmtplib.SMTPAuthenticationError) or code == _SIGN_IN_REQUIRED:
            return SmtpFailure(N_("The mail server wants another user name and password, or encryption."), reply)
        case aiosmtplib.SMTPSenderRefused(code=552):  # a mail's size is announced with its sender
            return SmtpFailure(N_("The mail is too large for the mail server."), reply, is_final=True)
        case aiosmtplib.SMTPSenderRefused():
            return SmtpFailure(N_("The mail server refused the sender."), reply)
        case aiosmtplib.SMTPRecipientRefused() if error.code >= 500:
            return SmtpFailure(N_("The mail server refused the recipient."), reply, is_final=True)
        case aiosmtplib.SMTPDataError() if error.code >= 500:
            return SmtpFailure(N_("The mail server refused the mail."), reply, is_final=True)
        case aiosmtplib.SMTPRecipientRefused() | aiosmtplib.SMTPDataError():
            return SmtpFailure(N_("The mail server asked for another try later."), reply)
        case _ if isinstance(error, SSLError) or isinstance(error.__cause__, SSLError):
            return SmtpFailure(N_("The mail server’s certificate or encryption was not accepted."), reply)
        case OSError():
            return SmtpFailure(N_("The mail server could not be reached."), reply)
    return SmtpFailure(N_("The mail server does not work as FORMSIDE_SMTP_URL says."), reply)
