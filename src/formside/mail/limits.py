"""The limits that keep an address from being flooded. A mail over a limit is held back, and stays in the outbox."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from formside.accounts.rate_limits import RateLimit
from formside.email_addresses import identify_mailbox
from formside.i18n import N_, _
from formside.problems import Throttled

_HOUR = timedelta(hours=1)


class MailLimit(NamedTuple):
    """A rate limit on mails, with what it is counted against."""

    name: str
    who: str
    most: int
    window: timedelta
    cause: str  # for holding a mail back, marked with `N_`

    @property
    def rate(self) -> RateLimit:
        return RateLimit(self.name, self.most, self.window, lambda _count: _(self.cause))


def list_for_typed_address(workspace: str, form_id: str, address: str) -> list[MailLimit]:
    """List the limits on an address that anyone could have typed, and that may not be their own."""
    mailbox = f"{workspace}/{identify_mailbox(address)}"
    of_form = N_("This form has sent 1,000 mails to its visitors within an hour.")
    return [
        MailLimit("mails of a form", form_id, 1000, _HOUR, of_form),
        MailLimit("mails an hour", mailbox, 10, _HOUR, N_("This address has had 10 mails within an hour.")),
        MailLimit("mails a day", mailbox, 30, 24 * _HOUR, N_("This address has had 30 mails within a day.")),
    ]


def list_for_staff_address(form_id: str, address: str) -> list[MailLimit]:
    cause = N_("This address has had 200 mails from this form within an hour.")
    return [MailLimit("mails to staff", f"{form_id}/{address.lower()}", 200, _HOUR, cause)]


def list_for_tests(user_id: str) -> list[MailLimit]:
    return [MailLimit("test mails", user_id, 20, _HOUR, N_("One person can send 20 tests an hour."))]


def count_mail(connection: Connection, limits: Sequence[MailLimit]) -> str | None:
    """Count one mail against each limit, or count nothing and give the cause for holding it back."""
    for limit in limits:
        limit.rate.lock(connection, limit.who)
        try:
            limit.rate.check(connection, limit.who)
        except Throttled:
            return limit.cause
    for limit in limits:
        limit.rate.consume(connection, limit.who)
    return None
