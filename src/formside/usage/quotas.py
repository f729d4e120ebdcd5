"""How much a workspace may store, and how much its visitors may add in a day.

A visitor can become a new one at will, so the visitors at one address also share a quota.
"""

import hashlib
from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta
from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, delete, select

from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, counters, for_update, metadata, now, upsert, workspace_column
from formside.i18n import _, format_number
from formside.problems import Throttled
from formside.serialization import JsonStruct
from formside.usage.budgets import count_seconds_to_midnight

MEGABYTE = 1_000_000

Limit = Annotated[int, Meta(ge=1, le=10**9)] | None


class Quotas(JsonStruct, frozen=True):
    """A workspace's quotas. None is no limit."""

    storage_megabytes: Limit = None
    visitor_megabytes: Limit = 250
    visitor_submissions: Limit = 200
    address_megabytes: Limit = 3000
    address_submissions: Limit = 2000


class Amount(NamedTuple):
    size: int = 0  # in bytes
    submissions: int = 0


class OverQuota(Throttled):
    code = "quota_exceeded"


quotas = Table("quotas", metadata, workspace_column(primary_key=True), Column("limits", Json(Quotas), nullable=False))

visitor_totals = Table(
    "visitor_totals",
    metadata,
    Column("day", Integer, primary_key=True),  # in UTC, as an ordinal
    Column("bucket", Text, primary_key=True),  # a hash that stands for a visitor or an address, on that day alone
    Column("size", BigInteger, nullable=False),
    Column("submissions", Integer, nullable=False),
)


def get(connection: Connection, workspace: str) -> Quotas:
    return connection.scalar(select(quotas.c.limits).filter_by(workspace=workspace)) or Quotas()


def change(connection: Connection, user: User, wanted: Quotas) -> None:
    before = get(connection, user.workspace)
    upsert(connection, quotas, workspace=user.workspace, limits=wanted)
    admin_log.record_change(connection, user, "workspace", user.workspace, before, wanted)


def lock(connection: Connection, workspace: str) -> None:
    """Make all that counts against a workspace's storage take turns. A quota on storage must have been set."""
    connection.execute(for_update(select(quotas.c.workspace).filter_by(workspace=workspace)))


def check_visitor(connection: Connection, user: User, amount: Amount) -> None:
    """Raise `OverQuota` if this is a visitor who may not add this much today. It only reads."""
    if user.is_visitor:
        _refuse_if_over(connection, user, amount, now())


def charge_visitor(connection: Connection, user: User, amount: Amount) -> None:
    """Count what a visitor adds, or raise `OverQuota`. Nobody else is counted."""
    if user.is_visitor and any(amount):
        moment = now()
        keys = [{"day": moment.toordinal(), "bucket": bucket} for bucket in _hash_buckets(user, moment)]
        counters.increment(connection, visitor_totals, (key | Amount()._asdict() for key in keys))  # locks the rows
        _refuse_if_over(connection, user, amount, moment)
        counters.increment(connection, visitor_totals, (key | amount._asdict() for key in keys))


def remove_past_totals(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(visitor_totals).where(visitor_totals.c.day < moment.toordinal()))


def _refuse_if_over(connection: Connection, user: User, amount: Amount, moment: datetime) -> None:
    limits = get(connection, user.workspace)
    own, shared = (_get_total(connection, bucket, moment) for bucket in _hash_buckets(user, moment))

    def is_over(used: int, added: int, limit: int, unit: int = 1) -> bool:
        return added > 0 and used + added > limit * unit

    if (limit := limits.visitor_megabytes) and is_over(own.size, amount.size, limit, MEGABYTE):
        rule = _("You can add up to %(limit)s MB a day.", limit=format_number(limit))
    elif (limit := limits.visitor_submissions) and is_over(own.submissions, amount.submissions, limit):
        rule = _(
            "You have reached your limit of submissions for a day, which is %(limit)s.", limit=format_number(limit)
        )
    elif (limit := limits.address_megabytes) and is_over(shared.size, amount.size, limit, MEGABYTE):
        rule = _("Visitors on your network can together add up to %(limit)s MB a day.", limit=format_number(limit))
    elif (limit := limits.address_submissions) and is_over(shared.submissions, amount.submissions, limit):
        rule = _(
            "Visitors on your network have reached their limit of submissions for a day, which is %(limit)s.",
            limit=format_number(limit),
        )
    else:
        return
    advice = _("Try again after midnight UTC.")
    raise OverQuota(f"{rule} {advice}", retry_after=count_seconds_to_midnight(moment))


def _get_total(connection: Connection, bucket: str, moment: datetime) -> Amount:
    query = select(visitor_totals.c.size, visitor_totals.c.submissions).filter_by(day=moment.toordinal(), bucket=bucket)
    return Amount(*connection.execute(query).first() or ())


def _hash_buckets(user: User, moment: datetime) -> list[str]:
    """Give the buckets of a visitor and of their address."""
    names = (f"visitor:{user.id}", f"address:{user.workspace}:{user.caller.address}")
    return [hashlib.sha256(f"{moment.date()}:{name}".encode()).hexdigest() for name in names]
