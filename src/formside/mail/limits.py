"""The limits that keep an address from being flooded. A mail over a limit is held back, and stays in the outbox."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection

from formside.accounts.rate_limits import RateLimit
from formside.email_addresses import identify_mailbox
from formside.i18n import N_, _
from formside.problems import Throttled

MailLimit = tuple[RateLimit, str]  # with what it is counted against

_HOUR = timedelta(hours=1)
_CAUSES: dict[RateLimit, str] = {}


def _define_limit(name: str, count: int, window: timedelta, cause: str) -> RateLimit:
    limit = RateLimit(name, count, window, lambda _count: _(cause))
    _CAUSES[limit] = cause
    return limit


_TYPED_HOURLY = _define_limit("mails an hour", 10, _HOUR, N_("This address has had 10 mails within an hour."))
_TYPED_DAILY = _define_limit("mails a day", 30, 24 * _HOUR, N_("This address has had 30 mails within a day."))
_FORM_HOURLY = _define_limit(
    "mails of a form", 1000, _HOUR, N_("This form has sent 1,000 mails to its visitors within an hour.")
)
_STAFF_HOURLY = _define_limit(
    "mails to staff", 200, _HOUR, N_("This address has had 200 mails from this form within an hour.")
)
_TESTS_HOURLY = _define_limit("test mails", 20, _HOUR, N_("One person can send 20 tests an hour."))


def for_typed_address(workspace: str, form_id: str, address: str) -> list[MailLimit]:
    """List the limits on an address that anyone could have typed, and that may not be their own."""
    mailbox = f"{workspace}/{identify_mailbox(address)}"
    return [(_FORM_HOURLY, form_id), (_TYPED_HOURLY, mailbox), (_TYPED_DAILY, mailbox)]


def for_staff_address(form_id: str, address: str) -> list[MailLimit]:
    return [(_STAFF_HOURLY, f"{form_id}/{address.lower()}")]


def for_tests(user_id: str) -> list[MailLimit]:
    return [(_TESTS_HOURLY, user_id)]


def count_mail(connection: Connection, limits: Sequence[MailLimit]) -> str | None:
    """Count one mail against each limit, or count nothing and give the cause for holding it back."""
    for limit, who in limits:
        limit.lock(connection, who)
        try:
            limit.check(connection, who)
        except Throttled:
            return _CAUSES[limit]
    for limit, who in limits:
        limit.consume(connection, who)
    return None
