"""Each mail that was queued, with how it went. One about a submission is deleted with that, and others in time."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKeyConstraint,
    Index,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from formside import serialization
from formside.db import (
    Json,
    ResultPage,
    Timestamp,
    metadata,
    new_sortable_id,
    now,
    owner_column,
    paginate,
    workspace_column,
)
from formside.email_addresses import MAX_LENGTH, normalize_address
from formside.i18n import N_, _
from formside.jobs import queue
from formside.jobs.queue import JobKind
from formside.mail import limits
from formside.mail.content import MailContent
from formside.mail.limits import MailLimit
from formside.problems import Conflict, NotFound
from formside.serialization import JsonStruct
from formside.vault import Vault

MailState = Literal["waiting", "sent", "failed", "held"]

SEND_MAIL = JobKind("mail.send", N_("Sending an e-mail"), concurrency=4)
KEPT_FOR = timedelta(days=30)  # a mail that is about no stored submission
PAGE_SIZE = 50

STATES: dict[MailState, str] = {
    "waiting": N_("Waiting"),
    "sent": N_("Sent"),
    "failed": N_("Not sent"),
    "held": N_("Held back"),
}
KINDS = {
    "notification": N_("Notification"),
    "review": N_("Request to review"),
    "password": N_("Password link"),
    "resume": N_("Link to finish later"),
    "test": N_("Test"),
}
NOT_AN_ADDRESS = N_("The recipient is not one plain e-mail address.")


class MailAttachment(JsonStruct, frozen=True):
    """A PDF that is made as the mail is sent, so that the outbox holds no copy."""

    name: str
    source: str  # tells the feature that queued the mail what to make


class NewMail(NamedTuple):
    workspace: str
    kind: str  # one of `KINDS`
    recipient: str
    content: MailContent
    user_id: str | None = None  # whom it is for. It is deleted with them
    form_id: str | None = None  # whose readers may read it
    submission_id: str | None = None
    is_for_staff: bool = False  # it may say what its submission's submitter must not read
    attachment: MailAttachment | None = None
    origin: str | None = None  # what caused it, so that a job that runs twice can tell
    limits: Sequence[MailLimit] = ()
    failure: str | None = None  # why it cannot be sent, marked with `N_`
    sealed: str | None = None  # see `with_secret`

    def with_secret(self, vault: Vault, secret: str) -> "NewMail":
        """Keep a secret in the content from those who read the outbox. It is stored encrypted, until it is sent."""
        sealed = vault.encrypt(serialization.encode(self.content))
        return self._replace(content=self.content.with_replaced(secret, "********"), sealed=sealed)


class Mail(NamedTuple):
    id: str
    workspace: str
    time: datetime
    kind: str
    recipient: str
    content: MailContent
    sealed: str | None
    attachment: MailAttachment | None
    user_id: str | None
    form_id: str | None
    submission_id: str | None
    is_for_staff: bool
    state: MailState
    queued: datetime  # when it was last put in line
    tried: datetime | None
    cause: str | None  # a fixed sentence, in English
    reply: str | None  # the mail server's own words, which can quote the recipient


class MailSummary(NamedTuple):
    """What can be said of a mail without telling anything that is in it."""

    id: str
    kind: str
    time: datetime
    state: MailState
    is_for_staff: bool


mails = Table(
    "mails",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("time", Timestamp, nullable=False),
    Column("kind", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("content", Json(MailContent), nullable=False),
    Column("sealed", Text),
    Column("attachment", Json(MailAttachment)),
    owner_column("user_id", "users.id", nullable=True, index=True),
    owner_column("form_id", "forms.id", nullable=True),
    Column("submission_id", Text),
    Column("is_for_staff", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("queued", Timestamp, nullable=False),
    Column("tried", Timestamp),
    Column("cause", Text),
    Column("reply", Text),
    Column("origin", Text, index=True),
    ForeignKeyConstraint(
        ["form_id", "submission_id"],
        ["submissions.form_id", "submissions.id"],
        name="fk_mails_submission_id",
        ondelete="CASCADE",
    ),
    Index(None, "form_id", "submission_id"),
    Index(None, "submission_id", "time"),
    Index(None, "workspace", "id"),
    Index(None, "state", "id"),
)

_MAILS = select(*mails.c[Mail._fields])


def queue_mail(connection: Connection, new: NewMail) -> Mail:
    """Store a mail, which is sent once this transaction commits, unless its address or a limit forbids that."""
    address = normalize_address(new.recipient)
    state: MailState = "failed"
    if not (cause := new.failure or (None if address else NOT_AN_ADDRESS)):
        cause = limits.count_mail(connection, new.limits)
        state = "held" if cause else "waiting"
    row: dict[str, Any] = {name: value for name, value in new._asdict().items() if name in mails.c}
    row |= {"id": new_sortable_id(), "time": now(), "queued": now()}
    row |= {"recipient": address or new.recipient[:MAX_LENGTH], "state": state, "cause": cause}
    connection.execute(insert(mails), row)
    if state == "waiting":
        queue.enqueue(connection, SEND_MAIL, row["id"], workspace=new.workspace)
    return Mail(*map(row.get, Mail._fields))  # type: ignore[arg-type]


def has_origin(connection: Connection, origin: str) -> bool:
    return bool(connection.scalar(select(mails.c.id).filter_by(origin=origin).limit(1)))


def find(connection: Connection, mail_id: str) -> Mail | None:
    row = connection.execute(_MAILS.filter_by(id=mail_id)).first()
    return Mail(*row) if row else None


def get(connection: Connection, workspace: str, mail_id: str) -> Mail:
    if (mail := find(connection, mail_id)) and mail.workspace == workspace:
        return mail
    raise NotFound(_("There is no such e-mail. It may have been deleted with its submission."))


def list_page(connection: Connection, workspace: str, state: MailState | None, cursor: str | None) -> ResultPage[Mail]:
    """List a workspace's mails, newest first."""
    query = _MAILS.filter_by(workspace=workspace, **{"state": state} if state else {})
    return paginate(connection, query, Mail._make, by=mails.c.id, cursor=cursor, descending=True, size=PAGE_SIZE)


def list_for_submission(connection: Connection, form_id: str, submission_id: str) -> list[MailSummary]:
    """List the mails about a submission, oldest first."""
    query = select(*mails.c[MailSummary._fields]).filter_by(form_id=form_id, submission_id=submission_id)
    return [MailSummary(*row) for row in connection.execute(query.order_by(mails.c.id))]


def record_outcome(
    connection: Connection, mail_id: str, state: MailState, cause: str | None = None, reply: str | None = None
) -> None:
    changes = {"state": state, "cause": cause, "reply": reply, "tried": now()}
    row = update(mails).where(mails.c.id == mail_id, mails.c.state != "sent")
    connection.execute(row.values(changes | ({"sealed": None} if state == "sent" else {})))


def can_retry(mail: Mail) -> bool:
    """Whether another try could end differently. A mail that could not be written has no subject."""
    return mail.state != "sent" and bool(mail.content.subject and normalize_address(mail.recipient))


def retry(connection: Connection, mail: Mail) -> None:
    """Put a mail in line again, whatever its age and the limits."""
    row = update(mails).where(mails.c.id == mail.id, mails.c.state != "sent")
    if not (can_retry(mail) and connection.execute(row.values(state="waiting", queued=now(), cause=None)).rowcount):
        raise Conflict(_("This e-mail has been sent, or can never be. Reload the page."), code="not_retryable")
    queue.enqueue(connection, SEND_MAIL, mail.id, workspace=mail.workspace)


def enqueue_waiting(connection: Connection) -> None:
    """Give each waiting mail a job, as is needed once a mail server has been set."""
    for mail_id, workspace in connection.execute(select(*mails.c["id", "workspace"]).filter_by(state="waiting")).all():
        queue.enqueue(connection, SEND_MAIL, mail_id, workspace=workspace)


def remove(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(delete(mails).where(*conditions)).rowcount


def remove_expired(connection: Connection, moment: datetime) -> int:
    return remove(connection, mails.c.submission_id.is_(None), mails.c.time < moment - KEPT_FOR)
