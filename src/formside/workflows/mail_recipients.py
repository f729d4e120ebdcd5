"""Keeps someone who may not read a form's submissions from having them mailed elsewhere, or more of them mailed."""

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.forms import access, notified_groups, policies, versions
from formside.forms import store as forms
from formside.forms.design import notification_rules
from formside.forms.versions import PublishableDraft
from formside.i18n import _
from formside.problems import Forbidden


def require_reader_for_changed_notifications(connection: Connection, user: User, draft: PublishableDraft) -> None:
    """Let an editor who is no reader keep or delete the published notifications, and nothing else."""
    form = draft.form
    if not draft.definition.notifications or access.may_read_submissions(user, policies.get(connection, form.id)):
        return
    before = versions.get_definition(connection, form, form.version) if form.version else None
    published = notification_rules.describe_disclosures(before) if before else []
    is_changed = any(each not in published for each in notification_rules.describe_disclosures(draft.definition))
    new_groups = notified_groups.list_named(draft.definition) - notified_groups.list_groups(
        connection, form, form.version
    )
    if is_changed or new_groups:
        detail = _(
            "Only someone who may read this form’s submissions can publish a new or changed e-mail, "
            "or a change to how one of its values comes about."
        )
        raise Forbidden(detail, code="not_a_reader")


def require_reader_for_global(connection: Connection, user: User, key: str) -> None:
    """Refuse to set a global that decides where a form's mails go. Old versions count, as their submissions live on."""
    rights = access.list_rights(connection, user)
    for form in forms.list_all(connection, user.workspace):
        if form.version and not rights[form.id].may_read_submissions:
            definitions = versions.get_definitions(connection, form, range(1, form.version + 1)).values()
            if any(key in notification_rules.list_recipient_globals(each) for each in definitions):
                detail = _(
                    "“%(key)s” decides where the e-mails of “%(form)s” go. "
                    "Only someone who may read that form’s submissions can change it.",
                    key=key,
                    form=form.title,
                )
                raise Forbidden(detail, code="not_a_reader")
