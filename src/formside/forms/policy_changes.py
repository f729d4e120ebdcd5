"""Changing a form's policy: who may change which setting, and which values are valid."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups, workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log
from formside.forms import access, policies
from formside.forms.policies import FormPolicy
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_JSON_KEYS = {field.name: field.encode_name for field in structs.fields(FormPolicy)}


def save(connection: Connection, user: User, key: str, wanted: FormPolicy, if_match: str | None = None) -> FormPolicy:
    """Replace a form's policy, and give it as it is stored."""
    workspaces.lock(connection, user.workspace)  # so that none of its groups is deleted meanwhile
    form, before = access.get_with_policy(connection, user, key, lock=True)
    serialization.require_etag_match(if_match, before)
    if not (changed := validate(connection, user, form, before, wanted)):
        return before
    policies.save(connection, form, wanted)
    saved = policies.get(connection, form.id)
    plain = serialization.to_plain(saved)
    text = "; ".join(f"{name}: {serialization.encode(plain[name])}" for name in map(_JSON_KEYS.__getitem__, changed))
    admin_log.record_admin_action(connection, user, "policy.changed", form.key, text)
    return saved


def validate(connection: Connection, user: User, form: Form, before: FormPolicy, wanted: FormPolicy) -> list[str]:
    """Refuse a change that this user may not make, or that is invalid. Gives the fields that it changes."""
    changed = [name for name in _JSON_KEYS if not _is_same(getattr(before, name), getattr(wanted, name))]
    refused = set(changed) - access.list_changeable_settings(user, before)
    if "readers" in refused:
        user.require(Permission.PEOPLE_MANAGE)
    if "keep_days" in refused:
        user.require(Permission.DATA_ERASE)
    if refused:
        access.require_editor(connection, user, form)
    raise_if_errors([*_find_unknown_groups(connection, form, wanted), *_find_bad_times(wanted)])
    return changed


def _is_same(old: object, new: object) -> bool:
    return set(old) == set(new) if isinstance(old, tuple) and isinstance(new, tuple) else old == new


def _find_unknown_groups(connection: Connection, form: Form, policy: FormPolicy) -> Iterator[FieldError]:
    known = groups.list_all(connection, form.workspace)
    for name, keys in (("editors", policy.editors), ("readers", policy.readers)):
        for index, key in enumerate(keys or ()):
            if key not in known:
                yield FieldError(f"{name}[{index}]", _("There is no group “%(key)s”.", key=key))


def _find_bad_times(policy: FormPolicy) -> Iterator[FieldError]:
    for name, time in (("opensAt", policy.opens_at), ("closesAt", policy.closes_at)):
        if time and not _EARLIEST <= time < _LATEST:
            yield FieldError(name, _("Choose a year from 1970 to 8999."))
    if policy.opens_at and policy.closes_at and policy.closes_at <= policy.opens_at:
        yield FieldError("closesAt", _("The form must close after it opens."))
