"""A workspace's webhooks. Their secrets are stored encrypted, and are never read back out to anyone."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, NamedTuple

from msgspec import UNSET, Meta, UnsetType, structs
from sqlalchemy import Boolean, Column, Connection, Table, Text, UniqueConstraint, bindparam, delete, select

from formside import outbound, serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, metadata, new_id, paginate, upsert, workspace_column
from formside.forms.store import Form, forms
from formside.i18n import _
from formside.jobs import scrub
from formside.problems import Conflict, FieldError, NotFound, raise_if_errors
from formside.serialization import JsonStruct, Key, Paragraph, ShortString
from formside.submissions.history import SubmissionEvent
from formside.vault import Vault

MAX_WEBHOOKS = 50  # in a workspace, since each adds to the transaction of every submission
SECRET_PREFIX = "whsec_"
SECRET_BYTES = range(16, 65)


class Webhook(JsonStruct, frozen=True):
    url: Paragraph
    forms: Annotated[tuple[Key, ...], Meta(max_length=1000)] | None = None  # None is all, and so are later ones
    events: tuple[SubmissionEvent, ...] | None = None
    secret: ShortString | UnsetType | None = UNSET
    key: str | UnsetType = UNSET  # only in replies


class StoredWebhook(NamedTuple):
    id: str
    workspace: str
    key: str
    url: str
    form_ids: tuple[str, ...] | None
    events: tuple[SubmissionEvent, ...] | None
    sealed_secret: str
    allow_private: bool

    def is_subscribed_to(self, form: Form, event: SubmissionEvent) -> bool:
        return (self.form_ids is None or form.id in self.form_ids) and (self.events is None or event in self.events)


webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("key", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("form_ids", Json(tuple[str, ...])),  # not keys, which a later form can take over
    Column("events", Json(tuple[SubmissionEvent, ...])),
    Column("sealed_secret", Text, nullable=False),
    Column("allow_private", Boolean, nullable=False),  # an operator chose its address
    UniqueConstraint("workspace", "key"),
)

_ALL = select(webhooks).filter_by(workspace=bindparam("workspace")).order_by(webhooks.c.key)


def list_all(connection: Connection, workspace: str) -> list[StoredWebhook]:
    return [StoredWebhook(*row) for row in connection.execute(_ALL, {"workspace": workspace})]


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[Webhook]:
    query = select(webhooks).filter_by(workspace=workspace)
    page = paginate(connection, query, lambda row: StoredWebhook(*row), by=webhooks.c.key, cursor=cursor)
    return ResultPage([describe(connection, each) for each in page.items], page.next)


def find(connection: Connection, workspace: str, key: str) -> StoredWebhook | None:
    row = connection.execute(select(webhooks).filter_by(workspace=workspace, key=key)).first()
    return StoredWebhook(*row) if row else None


def get(connection: Connection, workspace: str, key: str) -> StoredWebhook:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no webhook “%(key)s”.", key=key))


def get_public(connection: Connection, workspace: str, key: str) -> Webhook:
    return describe(connection, get(connection, workspace, key))


def describe(connection: Connection, stored: StoredWebhook) -> Webhook:
    """Give a webhook as replies show it: without its secret, and without the forms that have been deleted."""
    keys = None
    if stored.form_ids is not None:
        key_of = {form_id: key for key, form_id in _map_form_ids(connection, stored.workspace).items()}
        keys = tuple(key_of[each] for each in stored.form_ids if each in key_of)
    return Webhook(stored.url, keys, stored.events, key=stored.key)


def save(
    connection: Connection, vault: Vault, user: User, key: str, wanted: Webhook, if_match: str | None = None
) -> Webhook:
    """Add or replace a webhook. The result has a `secret` only if one was made for it just now."""
    serialization.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before and describe(connection, before))
    form_ids = _map_form_ids(connection, user.workspace)
    raise_if_errors(_validate(wanted, form_ids))
    if not before and len(list_all(connection, user.workspace)) >= MAX_WEBHOOKS:
        raise Conflict(_("A workspace can have up to %(limit)d webhooks.", limit=MAX_WEBHOOKS), code="too_many")
    allow_private = user.is_operator or bool(before and before.allow_private and before.url == wanted.url)
    if not allow_private:
        outbound.refuse_private_urls({"url": wanted.url})

    secret = wanted.secret or make_secret()
    stored = StoredWebhook(
        id=before.id if before else new_id(),
        workspace=user.workspace,
        key=key,
        url=wanted.url,
        form_ids=wanted.forms and tuple(form_ids[each] for each in dict.fromkeys(wanted.forms)),
        events=wanted.events and tuple(dict.fromkeys(wanted.events)),
        sealed_secret=before.sealed_secret if before and not wanted.secret else vault.encrypt(secret),
        allow_private=allow_private,
    )
    upsert(connection, webhooks, **stored._asdict())
    old, new = before and _describe_for_audit(connection, before), _describe_for_audit(connection, stored)
    admin_log.record_change(connection, user, "webhook", key, old, new)
    return structs.replace(new, secret=UNSET if before or wanted.secret else secret)


def replace_secret(connection: Connection, vault: Vault, user: User, key: str) -> str:
    """Give a webhook a new secret, and return that."""
    workspaces.lock(connection, user.workspace)
    secret = make_secret()
    save(connection, vault, user, key, structs.replace(get_public(connection, user.workspace, key), secret=secret))
    return secret


def remove(connection: Connection, user: User, key: str) -> None:
    """Delete a webhook with its deliveries, also those that are waiting."""
    workspaces.lock(connection, user.workspace)
    connection.execute(delete(webhooks).filter_by(id=get(connection, user.workspace, key).id))
    scrub.enqueue(connection)
    admin_log.record_admin_action(connection, user, "webhook.deleted", key)


def make_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def _map_form_ids(connection: Connection, workspace: str) -> dict[str, str]:
    return {
        row.key: row.id for row in connection.execute(select(forms.c.key, forms.c.id).filter_by(workspace=workspace))
    }


def _describe_for_audit(connection: Connection, stored: StoredWebhook) -> Webhook:
    return structs.replace(describe(connection, stored), secret=stored.sealed_secret)


def _validate(webhook: Webhook, form_ids: dict[str, str]) -> Iterator[FieldError]:
    yield from outbound.validate_urls({"url": webhook.url})
    for index, key in enumerate(webhook.forms or ()):
        if key not in form_ids:
            yield FieldError(f"forms[{index}]", _("There is no form “%(key)s”.", key=key))
    if webhook.secret and not _is_secret(webhook.secret):
        message = _(
            "A secret is “whsec_” and then %(least)d to %(most)d random bytes in base64.",
            least=min(SECRET_BYTES),
            most=max(SECRET_BYTES),
        )
        yield FieldError("secret", message)


def _is_secret(text: str) -> bool:
    encoded = text.removeprefix(SECRET_PREFIX)
    with suppress(ValueError):
        padded = encoded + "=" * (-len(encoded) % 4)
        return text.startswith(SECRET_PREFIX) and len(b64decode(padded, validate=True)) in SECRET_BYTES
    return False
