"""Keeps someone who may not read a form's submissions from having them shown or mailed to more people."""

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.forms import access, notified_groups, reviewers, versions
from formside.forms import store as forms
from formside.forms.design import notification_rules
from formside.forms.versions import PublishableDraft
from formside.i18n import _
from formside.problems import Forbidden


def require_reader_for_draft(connection: Connection, user: User, draft: PublishableDraft) -> None:
    """Let an editor who is no reader keep or delete the published review groups, case and e-mails, and no more."""
    form, definition = draft.form, draft.definition
    if access.is_reader(connection, user, form):
        return
    published = versions.get_definition(connection, form, form.version) if form.version else None

    review_groups = {group for step in definition.review for group in step.groups}
    has_new_case = definition.case not in (None, published and published.case)
    if has_new_case or review_groups - reviewers.list_groups(connection, form):
        detail = _("Only someone who may read this form’s submissions can publish new review groups or a case.")
        raise Forbidden(detail, code="not_a_reader")

    mailed = notification_rules.describe_disclosures(published) if published else []
    is_changed = any(each not in mailed for each in notification_rules.describe_disclosures(definition))
    mailed_groups = notified_groups.list_groups(connection, form, form.version)
    if is_changed or notified_groups.list_named(definition) - mailed_groups:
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
