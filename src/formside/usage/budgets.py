"""How many tokens a workspace, and each of its forms, may use in a day.

A run's cost is known only at its end, so a budget stops new runs, and lets those that have begun finish.
"""

import math
from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from msgspec import Meta
from sqlalchemy import BigInteger, Column, Connection, Table, Text, bindparam, delete, func, or_, select

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import cache_in_read, metadata, now, upsert, workspace_column
from formside.i18n import _
from formside.problems import Throttled
from formside.usage.token_usage import usage_totals

WHOLE_WORKSPACE = ""  # in place of a form's key

Tokens = Annotated[int, Meta(ge=1, le=10**12)]


class OverBudget(Throttled):
    code = "budget_exhausted"


budgets = Table(
    "budgets",
    metadata,
    workspace_column(primary_key=True),
    Column("form", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
)

_USED = select(func.sum(usage_totals.c.input_tokens + usage_totals.c.output_tokens)).where(
    usage_totals.c.workspace == budgets.c.workspace,
    usage_totals.c.day == bindparam("day"),
    or_(budgets.c.form == WHOLE_WORKSPACE, budgets.c.form == usage_totals.c.form),
)
_IS_EXHAUSTED = select(budgets.c.form, budgets.c.tokens <= _USED.scalar_subquery()).where(
    budgets.c.workspace == bindparam("workspace"),
    or_(budgets.c.form == WHOLE_WORKSPACE, budgets.c.form == bindparam("form")),
)


@cache_in_read
def check(connection: Connection, workspace: str, form: str | None) -> bool:
    """Raise `OverBudget` if the workspace or the form has used up today's budget. Give whether either has a budget."""
    moment = now()
    rows = connection.execute(_IS_EXHAUSTED, {"workspace": workspace, "form": form, "day": moment.toordinal()}).all()
    if not (exhausted := [key for key, is_exhausted in rows if is_exhausted]):
        return bool(rows)
    if WHOLE_WORKSPACE in exhausted:
        detail = _("This workspace has used up today’s budget for chats. Try again after midnight UTC.")
    else:
        detail = _("This form has used up today’s budget for chats. Try again after midnight UTC.")
    raise OverBudget(detail, retry_after=count_seconds_to_midnight(moment))


def count_seconds_to_midnight(moment: datetime) -> int:
    midnight = datetime.combine(moment.date() + timedelta(days=1), time(), UTC)
    return math.ceil((midnight - moment).total_seconds())


def list_all(connection: Connection, workspace: str) -> dict[str, int]:
    query = select(budgets).filter_by(workspace=workspace).order_by(budgets.c.form)
    return {row.form: row.tokens for row in connection.execute(query)}


def change(connection: Connection, user: User, wanted: Mapping[str, int | None]) -> None:
    """Set budgets, by the key of their form. None lifts one."""
    workspaces.lock(connection, user.workspace)
    before = list_all(connection, user.workspace)
    for form, tokens in wanted.items():
        if tokens == before.get(form):
            continue
        if tokens:
            upsert(connection, budgets, workspace=user.workspace, form=form, tokens=tokens)
        else:
            connection.execute(delete(budgets).filter_by(workspace=user.workspace, form=form))
        admin_log.record_admin_action(
            connection, user, "budget.changed", form or None, f"tokens a day: {tokens or '–'}"
        )
