"""`formside check`: a form's saved checks, run by this process, whether or not a server is up."""

import textwrap
from collections.abc import AsyncIterator

from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.chat.checks import rounds
from formside.chat.checks.judging import Result
from formside.chat.turn import Unattended
from formside.forms import store
from formside.lifecycle.installation import Installation
from formside.lifecycle.running import running
from formside.problems import Problem


async def run(
    installation: Installation, workspace: str, key: str, username: str | None, override: Unattended
) -> AsyncIterator[Result]:
    db = installation.db
    form = await db.read(store.get, workspace, key)
    user, draft = await db.read(_asker, workspace, username), await db.read(store.draft, form)
    async with running(installation, is_server=False) as (runner, _models):
        async for result in rounds.run(runner, user, form, draft.checks, override):
            yield result


def described(result: Result) -> str:
    outcome = result.outcome
    assert outcome
    cost = f"{outcome.tokens:,} tokens, {outcome.milliseconds / 1000:.1f} s"
    lines = [f"{'ok  ' if result.has_passed else 'FAIL'}  {result.check.name} ({cost})"]
    if not result.has_passed:
        unmet = (each for each in result.findings if not each.is_met)
        details = [f"Expected: {each.expected}" + (f" (found: {each.found})" if each.found else "") for each in unmet]
        details += filter(None, [outcome.error, outcome.answer and f"Answer: {outcome.answer}"])
        lines += (textwrap.indent(each, " " * 6) for each in details)
    return "\n".join(lines)


def _asker(connection: Connection, workspace: str, username: str | None) -> User:
    everyone = [*users.administrators(connection, workspace), *users.members(connection, workspace)]
    for user in [users.named(connection, workspace, username)] if username else everyone:
        if user and user.enabled and user.may(Permission.FORMS_DESIGN):
            return user
    raise Problem(f"The workspace {workspace} has no designer{f' {username}' if username else ''} to run the checks.")
