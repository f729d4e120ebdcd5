"""Finds who is told of an event, and writes each one's mail from what that recipient may read."""

from collections.abc import Iterator
from contextvars import copy_context
from functools import partial
from typing import Literal, NamedTuple

from msgspec import structs
from sqlalchemy import Connection, select

from formside import i18n
from formside.accounts import users
from formside.email_addresses import normalize_address
from formside.expressions import ExpressionError, Value
from formside.forms import notified_groups, reviewers, versions
from formside.forms import store as forms
from formside.forms.design import notification_rules
from formside.forms.design.definition import Definition
from formside.forms.design.notifications import Notification
from formside.forms.runtime.context import load_globals
from formside.forms.store import Form
from formside.forms.translations import choosing
from formside.i18n import N_, _
from formside.mail import limits
from formside.mail.content import MailContent, link_to
from formside.mail.outbox import MailAttachment, NewMail
from formside.markdown import Inserted
from formside.submissions import receipt_links, store
from formside.submissions.notifications import writing
from formside.submissions.notifications.events import MailedEvent
from formside.submissions.notifications.writing import NotificationValues
from formside.submissions.states import map_step_titles
from formside.submissions.store import StoredSubmission
from formside.vault import Vault

MAX_FROM_FORM = 10  # addresses, for one notification

_TOO_MANY = N_("The form gave more than 10 addresses. This one and those after it were left out.")
_NOT_WORKED_OUT = N_("One of its expressions could not be worked out, or its message is too long.")


class Recipient(NamedTuple):
    address: str
    # Only staff read what is for reviewers, and only the submitter gets their link. The rest get neither.
    role: Literal["staff", "submitter", "other"]
    user_id: str | None = None
    language: str | None = None


def load_at_event(connection: Connection, event: MailedEvent) -> tuple[Form | None, StoredSubmission | None]:
    """Load an event's form, and its submission as the event left it. Either may have been deleted."""
    form = forms.find_by_id(connection, event.form_id)
    if not (form and (stored := store.find(connection, form, event.submission_id))):
        return form, None
    stored = store.get_revision(connection, form, stored, event.revision)
    history = stored.submission.history[: event.revision]
    then = {"revision": event.revision, "state": event.state, "step": event.step, "history": history}
    return form, stored._replace(submission=structs.replace(stored.submission, **then))


def plan_mails(connection: Connection, vault: Vault, event: MailedEvent) -> list[NewMail]:
    form, stored = load_at_event(connection, event)
    if not form or not (stored or event.name == "deleted"):
        return []
    return list(_Planner(connection, vault, event, form, stored).list_mails())


class _Planner:
    def __init__(
        self, connection: Connection, vault: Vault, event: MailedEvent, form: Form, stored: StoredSubmission | None
    ) -> None:
        self._connection = connection
        self._vault = vault
        self._event = event
        self._form = form
        self._stored = stored
        self._definition = versions.get_definition(connection, form, event.version)
        self._globals = load_globals(connection, form.workspace, self._definition)
        self._submitter = users.get(connection, form.workspace, stored.user_id) if stored and stored.user_id else None
        self._page = link_to(f"/submissions/{form.key}/{event.submission_id}")

    def list_mails(self) -> Iterator[NewMail]:
        for notification in self._definition.notifications:
            if notification.on == self._event.name:
                try:
                    yield from list(self._notify(notification))
                except ExpressionError:
                    blank = MailContent.write("", [])
                    yield self._build_mail("notification", Recipient("", "staff"), blank)._replace(
                        failure=_NOT_WORKED_OUT
                    )
        for reviewer in self._list_reviewers():
            yield self._build_mail("review", reviewer, copy_context().run(self._write_to_reviewer, reviewer))

    def _notify(self, notification: Notification) -> Iterator[NewMail]:
        if not writing.is_wanted(notification, self._gather_values(is_for_staff=True)):
            return
        recipients = self._list_recipients(notification)
        write = partial(self._write_notification, notification)
        yield from (copy_context().run(write, each) for each in recipients if each.role == "staff")
        from_form = [each for each in recipients if each.role != "staff"]
        for position, recipient in enumerate(from_form[: MAX_FROM_FORM + 1]):
            yield (
                copy_context().run(write, recipient)._replace(failure=_TOO_MANY if position == MAX_FROM_FORM else None)
            )

    def _list_recipients(self, notification: Notification) -> list[Recipient]:
        """List each address once. What staff have chosen goes before what the form gives."""
        granted = notified_groups.list_groups(self._connection, self._form, self._event.version)
        found = list(self._list_members(granted.intersection(notification.groups)))
        written = notification_rules.list_written_addresses(self._definition, notification, self._globals)
        addresses = writing.list_addresses(notification, self._gather_values(is_for_staff=False))
        for text, is_fixed in sorted(addresses, key=lambda each: not each[1]):
            address = normalize_address(text) or text
            if self._submitter and address.lower() == (self._submitter.email or "").lower():
                found.append(Recipient(address, "submitter"))
            elif is_fixed:
                found.append(Recipient(address, "staff"))
            else:
                found.append(Recipient(address, "other" if address.lower() in written else "submitter"))
        by_address: dict[str, Recipient] = {}
        for recipient in found:
            by_address.setdefault(recipient.address.lower(), recipient)
        return list(by_address.values())

    def _list_members(self, groups: set[str]) -> Iterator[Recipient]:
        for member in users.list_with_email(self._connection, self._form.workspace, groups):
            is_submitter = self._stored and self._stored.is_from(member)
            yield Recipient(member.email or "", "submitter" if is_submitter else "staff", member.id, member.language)

    def _list_reviewers(self) -> list[Recipient]:
        """List those for whom the submission waits, unless one of them has decided already."""
        event = self._event
        current = store.find(self._connection, self._form, event.submission_id)
        if event.state != "inReview" or not current or current.submission.revision != event.revision:
            return []
        step = {"form_id": event.form_id, "version": event.version, "step": event.step}
        groups = self._connection.scalars(select(reviewers.step_groups.c.group_key).filter_by(**step))
        return [each for each in self._list_members(set(groups)) if each.role == "staff"]

    def _write_to_reviewer(self, reviewer: Recipient) -> MailContent:
        _use_language(reviewer.language)
        step = map_step_titles(self._definition)[self._event.step]
        names = {"form": self._definition.title, "reference": self._event.reference, "step": step}
        about = _("The submission %(reference)s of “%(form)s” waits for a decision at the step “%(step)s”.", **names)
        return MailContent.write(
            _("To review: %(form)s, %(reference)s", **names), [Inserted(about), "\n\n", self._page]
        )

    def _write_notification(self, notification: Notification, recipient: Recipient) -> NewMail:
        stored, is_for_staff, link, secret = self._stored, recipient.role == "staff", self._page, None
        _use_language(stored.language if stored and recipient.role == "submitter" else recipient.language)
        if stored and recipient.role == "submitter":
            link = link_to(path := receipt_links.make_submitter_path(self._connection, self._vault, self._form, stored))
            secret = None if receipt_links.has_account(self._connection, stored) else path.rpartition("/")[2]
        definition = choosing.switch_language(self._definition) if recipient.role == "submitter" else self._definition
        values = self._gather_values(is_for_staff=is_for_staff, link=link.text, definition=definition)
        content = writing.write_mail(
            definition.notifications[self._definition.notifications.index(notification)], values
        )
        mail = self._build_mail("notification", recipient, content)
        if notification.attach_pdf and stored:
            mail = mail._replace(
                attachment=MailAttachment(f"{self._form.key}-{self._event.reference}.pdf", self._event.key)
            )
        return mail.with_secret(self._vault, secret) if secret else mail

    def _gather_values(
        self, *, is_for_staff: bool, link: str | None = None, definition: Definition | None = None
    ) -> NotificationValues:
        event, submitter, definition = self._event, self._submitter, definition or self._definition
        step = map_step_titles(definition).get(event.step)
        facts: dict[str, Value] = {"reference": event.reference, "form": definition.title}
        facts["id"] = event.submission_id
        if not self._stored:
            return NotificationValues(definition, self._globals, facts)
        seen = self._stored.for_staff if is_for_staff else self._stored.for_submitter
        facts |= {"link": link, "state": seen.state, "step": step, "date": seen.time.date()}
        facts |= {"comment": seen.history[-1].comment, "reviewer": seen.history[-1].by}
        facts["email"] = submitter.email if submitter else None
        user = (submitter.for_expressions if submitter else {}) | {"name": seen.submitter or ""}
        return NotificationValues(definition, self._globals, facts, user, seen.values)

    def _build_mail(self, kind: str, recipient: Recipient, content: MailContent) -> NewMail:
        form = self._form
        if self._submitter and self._submitter.username and self._definition.access != "public":
            limited = []
        elif recipient.role == "submitter":
            limited = limits.list_for_typed_address(form.workspace, form.id, recipient.address)
        else:
            limited = limits.list_for_staff_address(form.id, recipient.address)
        return NewMail(
            form.workspace,
            kind,
            recipient.address,
            content,
            user_id=recipient.user_id,
            form_id=form.id,
            submission_id=self._event.submission_id if self._stored else None,
            is_for_staff=recipient.role == "staff",
            origin=self._event.key,
            limits=limited,
        )


def _use_language(tag: str | None) -> None:
    """Write in a recipient's language, and not in that of whoever caused the event."""
    i18n.negotiate_language(tag or "en")
