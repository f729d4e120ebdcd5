"""What each webhook is sent, and how that went.

A delivery's body is written once, in the transaction of its event. If it holds values, it is deleted with its
submission, and so is its job. A waiting delivery always has a job, which says when its next try is.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, Self

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    ForeignKeyConstraint,
    Index,
    Integer,
    Row,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from formside import serialization
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import ResultPage, Timestamp, for_update, metadata, new_sortable_id, now, owner_column, paginate
from formside.forms import access
from formside.forms import store as forms
from formside.forms.store import Form
from formside.i18n import N_, _
from formside.jobs import queue
from formside.jobs.queue import JobKind, jobs
from formside.problems import Conflict, NotFound
from formside.serialization import JsonStruct
from formside.submissions.history import SubmissionEvent
from formside.submissions.store import StoredSubmission, submissions
from formside.submissions.webhooks import store
from formside.submissions.webhooks.store import StoredWebhook, webhooks

DeliveryEvent = Literal[SubmissionEvent, "test"]
DeliveryState = Literal["waiting", "delivered", "failed"]

DELIVER = JobKind("webhook.deliver", N_("Sending a webhook"), concurrency=8, has_lanes=True)
MAX_FAILURES = 36  # in a row. With the queue's delays, that is over 26 hours
KEEP_BODY = timedelta(days=30)  # after it was delivered
BATCH = 500


class WebhookDelivery(JsonStruct, frozen=True):
    """How a delivery stands. It has none of the submission's values."""

    id: str  # its `webhook-id` header
    webhook: str
    event: DeliveryEvent
    time: datetime  # of the event
    form: str | None
    submission: str | None  # unless it has been deleted
    reference: str | None
    state: DeliveryState
    tries: int
    last_try: datetime | None
    status: int | None  # with which the receiver answered the last try
    cause: str | None  # of the last try's failure: a sentence in English
    next_try: datetime | None  # unless one is under way

    @classmethod
    def from_row(cls, row: Row[*tuple[Any, ...]]) -> Self:
        return cls(*row)


class TryOutcome(NamedTuple):
    status: int | None = None
    cause: str | None = None  # None is a success


deliveries = Table(
    "webhook_deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("webhook_id", "webhooks.id"),
    Column("event", Text, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("form_id", Text),  # these two are null for `deleted`, which must outlive its submission and its form
    Column("submission_id", Text),
    Column("form_key", Text),
    Column("reference", Text),
    Column("state", Text, nullable=False, default="waiting"),
    Column("tries", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),  # since it was queued, or sent again
    Column("last_try", Timestamp),
    Column("status", Integer),
    Column("cause", Text),
    Column("expires", Timestamp, index=True),  # when its body goes
    Column("body", Text),
    ForeignKeyConstraint(["form_id", "submission_id"], ["submissions.form_id", "submissions.id"], ondelete="CASCADE"),
    Index(None, "form_id", "submission_id"),
    Index(None, "webhook_id", "id"),
    Index(None, "webhook_id", "state", "id"),
)

_LISTED = (
    select(
        deliveries.c.id,
        webhooks.c.key,
        *deliveries.c["event", "time", "form_key", "submission_id", "reference"],
        *deliveries.c["state", "tries", "last_try", "status", "cause"],
        jobs.c.due,
    )
    .join_from(deliveries, webhooks)
    .outerjoin(jobs, (jobs.c.delivery_id == deliveries.c.id) & jobs.c.worker.is_(None))
)


def enqueue_revision(connection: Connection, form: Form, stored: StoredSubmission) -> None:
    """Queue a submission, as it is now, for each webhook that takes its latest event."""
    latest = stored.submission.history[-1]
    if subscribers := _list_subscribers(connection, form, latest.event):
        data = {"form": form.key, **serialization.to_plain(stored.for_staff)}
        row = _build_row(latest.event, latest.time, data) | {"form_id": form.id, "submission_id": data["id"]}
        for webhook in subscribers:
            _enqueue(connection, webhook, [row])


def enqueue_deletions(connection: Connection, form: Form, ids: Sequence[str]) -> None:
    """Queue a `deleted` event, which has no values, for each of these submissions. Call it before they go."""
    if subscribers := _list_subscribers(connection, form, "deleted"):
        going = select(submissions.c.id, submissions.c.reference).filter_by(form_id=form.id)
        rows = [
            _build_row("deleted", now(), {"form": form.key, **each._asdict()})
            for each in connection.execute(going.where(submissions.c.id.in_(ids)))
        ]
        for webhook in subscribers if rows else ():
            _enqueue(connection, webhook, rows)


def enqueue_test(connection: Connection, user: User, key: str) -> str:
    """Queue a test, which is tried once, and return its id."""
    [delivery_id] = _enqueue(connection, store.get(connection, user.workspace, key), [_build_row("test", now(), {})])
    admin_log.record_admin_action(connection, user, "webhook.tested", key)
    return delivery_id


def send_again(connection: Connection, user: User, key: str, delivery_id: str) -> None:
    """Try a delivery now, whatever its state. One that has values needs a reader of its form."""
    webhook = store.get(connection, user.workspace, key)
    delivery = get(connection, webhook, delivery_id)
    if delivery.submission and delivery.form:
        access.get_for_reading_submissions(connection, user, delivery.form)
    if not _restart(connection, webhook, deliveries.c.id == delivery_id):
        detail = _("This was delivered over %(days)d days ago, so its body is no longer kept.", days=KEEP_BODY.days)
        raise Conflict(detail, code="body_expired")
    admin_log.record_admin_action(connection, user, "webhook.resent", key, delivery_id)


def send_failed_again(connection: Connection, user: User, key: str, after: str) -> str | None:
    """Restart a batch of the failed deliveries that this user may send, and return its last id to go on `after`."""
    webhook = store.get(connection, user.workspace, key)
    rights = access.list_rights(connection, user)
    readable = [form.id for form in forms.list_all(connection, user.workspace) if rights[form.id].may_read_submissions]
    restarted = _restart(
        connection,
        webhook,
        deliveries.c.state == "failed",
        deliveries.c.event != "test",
        deliveries.c.id > after,
        deliveries.c.form_id.is_(None) | deliveries.c.form_id.in_(readable),
    )
    if not restarted:
        return None
    admin_log.record_admin_action(connection, user, "webhook.resent", key, f"deliveries: {len(restarted)}")
    return restarted[-1]


def record_try(connection: Connection, delivery_id: str, outcome: TryOutcome) -> timedelta | None:
    """Store how a try went, and return the wait until the next, if there is to be one."""
    waiting = select(*deliveries.c["event", "tries", "failures"]).filter_by(id=delivery_id, state="waiting")
    if not (row := connection.execute(for_update(waiting)).first()):
        return None
    failures, is_test = row.failures + bool(outcome.cause), row.event == "test"
    state = "delivered" if not outcome.cause else "failed" if is_test or failures >= MAX_FAILURES else "waiting"
    changes = {"state": state, "tries": row.tries + 1, "failures": failures, "last_try": now()}
    expires = now() + KEEP_BODY if state == "delivered" or is_test else None
    connection.execute(
        update(deliveries).filter_by(id=delivery_id).values(**changes, **outcome._asdict(), expires=expires)
    )
    return queue.retry_delay(failures) if state == "waiting" else None


def remove_expired(connection: Connection, moment: datetime) -> int:
    """Drop a batch of old bodies, and count them. A delivery itself stays for as long as its submission."""
    ids = connection.scalars(
        for_update(select(deliveries.c.id).where(deliveries.c.expires < moment).limit(BATCH))
    ).all()
    connection.execute(delete(deliveries).where(deliveries.c.id.in_(ids), deliveries.c.submission_id.is_(None)))
    connection.execute(update(deliveries).where(deliveries.c.id.in_(ids)).values(body=None, expires=None))
    return len(ids)


def find_waiting(connection: Connection, delivery_id: str) -> tuple[StoredWebhook, str] | None:
    """Find the webhook and the body of a delivery that is still to be sent."""
    query = select(webhooks, deliveries.c.body).join_from(deliveries, webhooks)
    row = connection.execute(query.where(deliveries.c.id == delivery_id, deliveries.c.state == "waiting")).first()
    return (StoredWebhook(*row[:-1]), row.body) if row else None


def get(connection: Connection, webhook: StoredWebhook, delivery_id: str) -> WebhookDelivery:
    query = _LISTED.where(deliveries.c.webhook_id == webhook.id, deliveries.c.id == delivery_id)
    if row := connection.execute(query).first():
        return WebhookDelivery.from_row(row)
    raise NotFound(_("There is no such delivery. It may have been deleted with its submission."))


def find_body(connection: Connection, delivery_id: str) -> str | None:
    """Find a delivery's body. If it has a submission, only that one's readers may see it."""
    body: str | None = connection.scalar(select(deliveries.c.body).filter_by(id=delivery_id))
    return body


def list_page(
    connection: Connection, workspace: str, key: str, cursor: str | None, state: str | None = None
) -> ResultPage[WebhookDelivery]:
    """List a webhook's deliveries, newest first."""
    query = _LISTED.where(deliveries.c.webhook_id == store.get(connection, workspace, key).id)
    if state:
        query = query.where(deliveries.c.state == serialization.parse(state, DeliveryState, "state"))
    return paginate(connection, query, WebhookDelivery.from_row, by=deliveries.c.id, cursor=cursor, descending=True)


def list_for_submission(connection: Connection, form: Form, submission_id: str) -> list[WebhookDelivery]:
    """List a submission's deliveries to all webhooks, oldest first."""
    query = _LISTED.where(deliveries.c.form_id == form.id, deliveries.c.submission_id == submission_id)
    return [WebhookDelivery.from_row(row) for row in connection.execute(query.order_by(deliveries.c.id))]


def count_undelivered(connection: Connection, workspace: str) -> dict[str, Counter[str]]:
    """Count the events that are waiting and that have failed, by the webhook's key and then by state."""
    query = select(webhooks.c.key, deliveries.c.state, func.count()).join_from(webhooks, deliveries)
    query = query.where(webhooks.c.workspace == workspace, deliveries.c.state.in_(["waiting", "failed"]))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key, state, count in connection.execute(
        query.where(deliveries.c.event != "test").group_by(webhooks.c.key, deliveries.c.state)
    ):
        counts[key][state] = count
    return counts


def _list_subscribers(connection: Connection, form: Form, event: SubmissionEvent) -> list[StoredWebhook]:
    return [each for each in store.list_all(connection, form.workspace) if each.is_subscribed_to(form, event)]


def _build_row(event: DeliveryEvent, moment: datetime, data: dict[str, Any]) -> dict[str, Any]:
    body = {"type": "webhook.test" if event == "test" else f"submission.{event}", "timestamp": moment, "data": data}
    row = {"event": event, "time": moment, "form_key": data.get("form"), "reference": data.get("reference")}
    return {**row, "body": serialization.encode(body)}


def _enqueue(connection: Connection, webhook: StoredWebhook, rows: Sequence[dict[str, Any]]) -> list[str]:
    ids = [f"msg_{new_sortable_id()}" for _row in rows]
    own_rows = [row | {"id": each, "webhook_id": webhook.id} for each, row in zip(ids, rows, strict=True)]
    connection.execute(insert(deliveries), own_rows)
    _enqueue_jobs(connection, webhook, ids)
    return ids


def _restart(connection: Connection, webhook: StoredWebhook, *where: ColumnElement[bool]) -> Sequence[str]:
    """Give a batch of deliveries all their tries again, beginning now, and return their ids in order."""
    wanted = select(deliveries.c.id).filter_by(webhook_id=webhook.id).where(deliveries.c.body.is_not(None), *where)
    if ids := connection.scalars(for_update(wanted.order_by(deliveries.c.id).limit(BATCH))).all():
        restarted = update(deliveries).values(state="waiting", failures=0, expires=None)
        connection.execute(restarted.where(deliveries.c.id.in_(ids)))
        _enqueue_jobs(connection, webhook, ids)
    return ids


def _enqueue_jobs(connection: Connection, webhook: StoredWebhook, ids: Sequence[str]) -> None:
    owners = {"workspace": webhook.workspace, "lane": webhook.id}
    queue.enqueue_many(connection, DELIVER, {each: {**owners, "delivery_id": each} for each in ids})
