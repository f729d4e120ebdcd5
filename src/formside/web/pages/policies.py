"""The screen of a form's policy."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.users import User
from formside.db import now
from formside.forms import access, policy_changes
from formside.forms.access import POLICY_PERMISSIONS
from formside.forms.policies import FormPolicy
from formside.forms.store import Form
from formside.i18n import _, ngettext
from formside.submissions import closing
from formside.submissions import store as submissions
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page


@get("/design/{key:str}/policy", needs=POLICY_PERMISSIONS)
async def policy_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        form, policy = access.get_with_policy(connection, user, key)
        return {
            "form": form,
            "policy": policy,
            "rights": access.get_rights(user, policy),
            "changeable": access.list_changeable_settings(user, policy),
            "groups": groups.list_all(connection, user.workspace),
            "closure": closing.find_closure(connection, form),
        }

    return await render_page(request, "forms/policy.html", **await db.read(load))


@post("/design/{key:str}/policy", needs=POLICY_PERMISSIONS)
async def change_policy(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    def plan(connection: Connection) -> tuple[FormPolicy, FormPolicy, list[str]]:
        form, before = access.get_with_policy(connection, user, key)
        if fields.get_text("etag") != serialization.etag(before):
            raise editing.stale_error()
        entered = _parse_policy(fields)
        changeable = access.list_changeable_settings(user, before)  # the other fields are disabled, and not posted
        wanted = structs.replace(before, **{name: getattr(entered, name) for name in changeable})
        policy_changes.validate(connection, user, form, before, wanted)
        return before, wanted, list(_list_warnings(connection, user, form, before, wanted))

    before, wanted, warnings = await db.read(plan)
    if warnings and fields.get_text("accepted") != serialization.etag(warnings):
        return await render_page(request, "forms/policy-warnings.html", warnings=warnings)
    saved = await db.write(policy_changes.save, user, key, wanted, serialization.etag(before))
    return redirect(
        request, f"/design/{key}/policy#saved" if access.get_rights(user, saved).may_open_policy else "/#saved"
    )


def _parse_policy(fields: FormFields) -> FormPolicy:
    entered: dict[str, object] = {name: fields.get_text(name) or None for name in ("opensAt", "closesAt")}
    for name in ("editors", "readers"):
        entered[name] = fields.get_list(name) if fields.get_text(f"{name}Are") == "listed" else None
    for name in ("keepDays", "maxSubmissions"):
        number = fields.get_int(name)
        entered[name] = fields.get_text(name) or None if number is None else number
    return serialization.parse(entered, FormPolicy)


def _list_warnings(
    connection: Connection, user: User, form: Form, before: FormPolicy, wanted: FormPolicy
) -> Iterator[str]:
    """Yield what a change would do that its author could regret."""
    if wanted.keep_days and (before.keep_days is None or wanted.keep_days < before.keep_days):
        yield ngettext(
            "From now on, a submission is deleted for good after %(num)s day, with its files.",
            "From now on, a submission is deleted for good after %(num)s days, with its files.",
            wanted.keep_days,
        )
        is_expired = submissions.is_unchanged_since(now() - timedelta(wanted.keep_days))
        if count := submissions.count(connection, form, is_expired):
            yield ngettext(
                "%(num)s submission is older than that, and will be deleted within minutes.",
                "%(num)s submissions are older than that, and will be deleted within minutes.",
                count,
            )
    if access.may_edit(user, before) and not access.may_edit(user, wanted):
        yield _("You will no longer be able to edit this form.")
    if access.may_read_submissions(user, before) and not access.may_read_submissions(user, wanted):
        yield _("You will no longer be able to read its submissions.")


ROUTES = [policy_page, change_policy]
