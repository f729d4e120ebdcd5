"""Who may edit a form, and who may read its submissions. Whatever acts for a user gets its form here."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import policies, store
from formside.forms.policies import FormPolicy
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Forbidden

POLICY_PERMISSIONS = (Permission.FORMS_DESIGN, Permission.PEOPLE_MANAGE, Permission.DATA_ERASE)


class FormRights(NamedTuple):
    """What one user may do with one form, for a page that offers only that."""

    may_edit: bool
    may_read_submissions: bool
    may_open_policy: bool


def may_edit(user: User, policy: FormPolicy) -> bool:
    return user.may(Permission.FORMS_DESIGN) and _is_in_groups(user, policy.editors)


def may_read_submissions(user: User, policy: FormPolicy) -> bool:
    return user.may(Permission.SUBMISSIONS_READ) and _is_in_groups(user, policy.readers)


def is_reader(connection: Connection, user: User, form: Form) -> bool:
    """Whether a user may read a form's submissions, by its stored policy."""
    return may_read_submissions(user, policies.get(connection, form.id))


def list_changeable_settings(user: User, policy: FormPolicy) -> set[str]:
    """List the fields of a policy that this user may change.

    Whoever manages people could join the editors, so they count as one here. A form thus never locks everybody out.
    """
    manages_people = user.may(Permission.PEOPLE_MANAGE)
    allowed = dict.fromkeys(FormPolicy.__struct_fields__, manages_people or may_edit(user, policy))
    allowed |= {"readers": manages_people, "keep_days": user.may(Permission.DATA_ERASE)}
    return {name for name, is_allowed in allowed.items() if is_allowed}


def get_rights(user: User, policy: FormPolicy) -> FormRights:
    may_open_policy = bool(list_changeable_settings(user, policy))
    return FormRights(may_edit(user, policy), may_read_submissions(user, policy), may_open_policy)


def list_rights(connection: Connection, user: User) -> Mapping[str, FormRights]:
    """Map the id of each of the workspace's forms to this user's rights."""
    stored = policies.list_all(connection, user.workspace)
    rights = {form_id: get_rights(user, policy) for form_id, policy in stored.items()}
    return defaultdict(lambda: get_rights(user, FormPolicy()), rights)


def get_for_editing(connection: Connection, user: User, key: str, *, lock: bool = False) -> Form:
    form = store.get(connection, user.workspace, key, lock=lock)
    require_editor(connection, user, form)
    return form


def find_for_editing(connection: Connection, user: User, key: str) -> Form | None:
    """Find the form that a save would replace. Any designer may take a key that is free."""
    if form := store.find(connection, user.workspace, key):
        require_editor(connection, user, form)
    return form


def get_with_policy(connection: Connection, user: User, key: str, *, lock: bool = False) -> tuple[Form, FormPolicy]:
    """Load a form with its policy, for a user who may change some of that."""
    form = store.get(connection, user.workspace, key, lock=lock)
    if not list_changeable_settings(user, policy := policies.get(connection, form.id)):
        raise _not_an_editor_error()
    return form, policy


def get_for_reading_submissions(connection: Connection, user: User, key: str) -> Form:
    user.require(Permission.SUBMISSIONS_READ)
    form = store.get(connection, user.workspace, key)
    if not is_reader(connection, user, form):
        detail = _("This form’s policy does not let your groups read its submissions. Ask an administrator.")
        raise Forbidden(detail, code="not_a_reader")
    return form


def require_editor(connection: Connection, user: User, form: Form) -> None:
    user.require(Permission.FORMS_DESIGN)
    if not may_edit(user, policies.get(connection, form.id)):
        raise _not_an_editor_error()


def _not_an_editor_error() -> Forbidden:
    detail = _("This form’s policy does not let your groups edit it. Ask an administrator.")
    return Forbidden(detail, code="not_an_editor")


def _is_in_groups(user: User, groups: tuple[str, ...] | None) -> bool:
    return groups is None or not user.groups.isdisjoint(groups)
