"""`formside check`: a form's saved checks, run by this process, whether or not a server is up."""

import textwrap
from collections.abc import AsyncIterator

from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.users import User
from formside.chat.request.prepare import UnattendedOptions
from formside.checks import suite_runs
from formside.checks.assertions import CheckResult
from formside.forms import access, policies, store
from formside.forms.store import Form
from formside.ops.installation import Installation
from formside.ops.services import open_services
from formside.problems import Problem


async def run(
    installation: Installation, workspace: str, key: str, username: str | None, override: UnattendedOptions
) -> AsyncIterator[CheckResult]:
    db = installation.db
    form = await db.read(store.get, workspace, key)
    user, draft = await db.read(_find_editor, form, username), await db.read(store.get_draft, form)
    async with open_services(installation, is_server=False) as services:
        async for result in suite_runs.run_suite(services.runner, user, form, draft.checks, override):
            yield result


def format_result(result: CheckResult) -> str:
    outcome = result.outcome
    assert outcome
    cost = f"{outcome.tokens:,} tokens, {outcome.milliseconds / 1000:.1f} s"
    lines = [f"{'ok  ' if result.has_passed else 'FAIL'}  {result.check.name} ({cost})"]
    if not result.has_passed:
        unmet = (each for each in result.findings if not each.is_met)
        details = [f"Expected: {each.expected}" + (f" (found: {each.found})" if each.found else "") for each in unmet]
        details += filter(None, [outcome.error, outcome.answer and f"Answer: {outcome.shown_answer}"])
        lines += (textwrap.indent(each, " " * 6) for each in details)
    return "\n".join(lines)


def _find_editor(connection: Connection, form: Form, username: str | None) -> User:
    workspace, policy = form.workspace, policies.get(connection, form.id)
    everyone = [*users.list_administrators(connection, workspace), *users.list_members(connection, workspace)]
    for user in [users.find_by_username(connection, workspace, username)] if username else everyone:
        if user and user.enabled and access.may_edit(user, policy):
            return user
    who = f"designer {username}" if username else "designer"
    raise Problem(f"The workspace {workspace} has no {who} who may edit {form.key}, to run its checks.")
