"""The tokens and the storage that a workspace has used, and its budgets and quotas."""

import re
from datetime import date

from babel.dates import format_skeleton
from litestar import get, post

from formside import i18n, serialization
from formside.accounts.permissions import Permission
from formside.agents import store as agents
from formside.forms import store as forms
from formside.usage import budgets, quotas, token_usage
from formside.usage.budgets import WHOLE_WORKSPACE, Tokens
from formside.usage.quotas import Quotas
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import storage

MANAGE = Permission.AI_MANAGE
PERIODS = (7, 30, 90)  # in days

_BUDGET_PREFIX = "tokens."  # with a form's key after it, a field's name


@get("/admin/usage", needs=MANAGE)
async def usage_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    period = next((days for days in PERIODS if days == fields.get_int("days")), 30)
    report = await db.read(token_usage.build_report, user.workspace, period)
    context = {
        "days": [_format_day(day) for day in report.days],
        "forms": await db.read(forms.list_titles, user.workspace),
        "agents": await db.read(agents.list_titles, user.workspace),
        "limits": await db.read(budgets.list_all, user.workspace),
        "quotas": await db.read(quotas.get, user.workspace),
        "stored": await db.read(storage.measure, user.workspace),
    }
    return await render_page(request, "admin/usage.html", report=report, periods=PERIODS, **context)


@get("/admin/usage/budgets", needs=MANAGE)
async def budgets_page(request: Request, db: Db, user: CurrentUser) -> Html:
    today, limits = (
        await db.read(token_usage.build_report, user.workspace, 1),
        await db.read(budgets.list_all, user.workspace),
    )
    used = {key: series.tokens for key, series in today.forms.items()} | {WHOLE_WORKSPACE: today.whole.tokens}
    every_form = sorted(await db.read(forms.list_all, user.workspace), key=lambda form: form.title.casefold())
    return await render_page(request, "admin/budgets.html", forms=every_form, limits=limits, used=used)


@post("/admin/usage/budgets", needs=MANAGE)
async def change_budgets(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    keys = [WHOLE_WORKSPACE, *(form.key for form in await db.read(forms.list_all, user.workspace))]
    entered = {name: _parse_number(fields.get_text(name)) for key in keys if (name := _BUDGET_PREFIX + key) in fields}
    wanted = serialization.parse(entered, dict[str, Tokens | None])
    by_form = {name.removeprefix(_BUDGET_PREFIX): tokens for name, tokens in wanted.items()}
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: budgets.list_all(connection, user.workspace),
        save=lambda connection: budgets.change(connection, user, by_form),
    )
    return redirect(request, "/admin/usage/budgets#saved")


@get("/admin/usage/quotas", needs=MANAGE)
async def quotas_page(request: Request, db: Db, user: CurrentUser) -> Html:
    limits, stored = await db.read(quotas.get, user.workspace), await db.read(storage.measure, user.workspace)
    return await render_page(request, "admin/quotas.html", quotas=limits, stored=stored)


@post("/admin/usage/quotas", needs=MANAGE)
async def change_quotas(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    entered = {name: _parse_number(fields.get_text(name)) for name in Quotas.__struct_encode_fields__ if name in fields}
    wanted = serialization.parse(entered, Quotas)
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: quotas.get(connection, user.workspace),
        save=lambda connection: quotas.change(connection, user, wanted),
    )
    return redirect(request, "/admin/usage/quotas#saved")


def _parse_number(typed: str) -> int | str | None:
    """Parse a whole number, with or without thousands separators. Anything else stays text, to be refused."""
    if not re.fullmatch(r"\d{1,18}|\d{1,3}([\s,.'’]\d{3}){1,5}", typed):
        return typed or None
    return int(re.sub(r"\D", "", typed))


def _format_day(day: date) -> str:
    return format_skeleton("MMMd", day, locale=i18n.current_locale.get())


ROUTES = [usage_page, budgets_page, change_budgets, quotas_page, change_quotas]
