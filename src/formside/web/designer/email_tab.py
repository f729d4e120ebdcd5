"""The E-mail tab: a new notification, each one's preview with the sample values, and a test of it."""

from typing import NamedTuple

from formside import serialization
from formside.accounts.users import User
from formside.expressions import ExpressionError, Name, Node
from formside.forms.controls.inputs import Text
from formside.forms.design.definition import Definition
from formside.forms.design.notifications import Notification
from formside.forms.store import Form
from formside.i18n import _
from formside.mail import limits
from formside.mail.content import MailContent, link_to
from formside.mail.outbox import NewMail
from formside.problems import Conflict
from formside.submissions.notifications import writing
from formside.submissions.notifications.writing import NotificationValues
from formside.web.designer.draft import Draft
from formside.web.designer.mail_wording import write_wording
from formside.web.designer.sample import SampleValues


class MailPreview(NamedTuple):
    content: MailContent | None
    error: str | None = None


def new_notification(definition: Definition) -> Notification:
    """Make a receipt, to the form's first e-mail control or else to the member who submits.

    A control that is always shown comes first, since a hidden one has no address.
    """
    controls = definition.submitted_controls.values()
    emails = (each for each in controls if isinstance(each, Text) and each.format == "email")
    found = min(emails, key=lambda each: definition.placed[each.name].can_be_hidden, default=None)
    address, wording = f"controls.{found.name}" if found else "submission.email", write_wording("created")
    return Notification(on="created", to="{{ " + address + " }}", subject=wording["subject"], body=wording["body"])


def list_previews(form: Form, draft: Draft, sample: SampleValues) -> list[MailPreview]:
    return [_preview(form, draft, sample, each) for each in draft.definition.notifications]


def write_test(user: User, form: Form, draft: Draft, sample: SampleValues, index: int) -> NewMail:
    """Write a notification's preview as a mail to the designer."""
    if not user.email:
        raise Conflict(_("A test goes to your own e-mail address. Enter it on your Account page."), code="no_email")
    content, error = _preview(form, draft, sample, draft.definition.notifications[index])
    if not content:
        raise Conflict(str(error))
    content = content.with_subject(_("Test: %(subject)s", subject=content.subject))
    return NewMail(user.workspace, "test", user.email, content, user.id, form.id, limits=limits.list_for_tests(user.id))


def _preview(form: Form, draft: Draft, sample: SampleValues, notification: Notification) -> MailPreview:
    def name_what_is_empty(tree: Node) -> str:
        source = draft.scope.for_owner(notification).find_source(tree.reference) if isinstance(tree, Name) else None
        return f"[{source.label}]" if source else ""

    if draft.validation_errors:
        return MailPreview(None, _("There is no preview while the form has an error."))
    facts = {**sample.context.submission, "link": link_to(f"/design/{form.key}/preview").text}
    stored = serialization.to_plain(sample.submitted_values)
    values = NotificationValues(draft.definition, draft.resources.globals, facts, sample.context.user, stored)
    try:
        return MailPreview(writing.write_mail(notification, values, name_what_is_empty))
    except ExpressionError as error:
        return MailPreview(None, str(error))
