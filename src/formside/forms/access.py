"""Who may edit a form, and who may read its submissions. Whatever acts for a user gets its form here."""

from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import policies, store
from formside.forms.policies import FormPolicy
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Forbidden


def may_edit(user: User, policy: FormPolicy) -> bool:
    return user.may(Permission.FORMS_DESIGN) and _is_in_groups(user, policy.editors)


def may_read_submissions(user: User, policy: FormPolicy) -> bool:
    return user.may(Permission.SUBMISSIONS_READ) and _is_in_groups(user, policy.readers)


def get_for_editing(connection: Connection, user: User, key: str, *, lock: bool = False) -> Form:
    form = store.get(connection, user.workspace, key, lock=lock)
    require_editor(connection, user, form)
    return form


def get_for_reading_submissions(connection: Connection, user: User, key: str) -> Form:
    user.require(Permission.SUBMISSIONS_READ)
    form = store.get(connection, user.workspace, key)
    if not may_read_submissions(user, policies.get(connection, form.id)):
        detail = _("This form’s policy does not let your groups read its submissions. Ask an administrator.")
        raise Forbidden(detail, code="not_a_reader")
    return form


def require_editor(connection: Connection, user: User, form: Form) -> None:
    user.require(Permission.FORMS_DESIGN)
    if not may_edit(user, policies.get(connection, form.id)):
        detail = _("This form’s policy does not let your groups edit it. Ask an administrator.")
        raise Forbidden(detail, code="not_an_editor")


def _is_in_groups(user: User, groups: tuple[str, ...] | None) -> bool:
    return groups is None or not user.groups.isdisjoint(groups)
