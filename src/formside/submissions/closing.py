"""Whether a form takes submissions now, by its policy's times and its limit."""

from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from formside.db import now
from formside.forms import policies
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict
from formside.submissions import store


class Closure(NamedTuple):
    """Why a form takes no submissions."""

    reason: Literal["early", "late", "full"]
    time: datetime | None = None

    def describe(self, time: str) -> str:
        match self.reason:
            case "early":
                return _("This form takes submissions from %(time)s.", time=time)
            case "late":
                return _("This form took submissions until %(time)s.", time=time)
        return _("This form has had all the submissions that it takes.")


def find_closure(connection: Connection, form: Form, *, lock: bool = False) -> Closure | None:
    """Find why a form is closed, if it is. With `lock`, simultaneous submissions are counted one by one."""
    policy, moment = policies.get(connection, form.id), now()
    if policy.opens_at and moment < policy.opens_at:
        return Closure("early", policy.opens_at)
    if policy.closes_at and moment >= policy.closes_at:
        return Closure("late", policy.closes_at)
    if policy.max_submissions is None:
        return None
    if lock:  # not the form's row, which each submission already holds shared
        policies.lock(connection, form.id)
    return Closure("full") if store.count(connection, form) >= policy.max_submissions else None


def find_deadline(connection: Connection, form: Form) -> datetime | None:
    return policies.get(connection, form.id).closes_at


def require_open(connection: Connection, form: Form, *, lock: bool = False) -> None:
    if closure := find_closure(connection, form, lock=lock):
        time = f"{closure.time:%Y-%m-%d %H:%M} UTC" if closure.time else ""
        raise Conflict(closure.describe(time), code="form_closed")
