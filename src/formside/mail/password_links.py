"""Mails a member the link at which they set their password."""

from contextvars import copy_context

from sqlalchemy import Connection

from formside import i18n
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.i18n import N_, _
from formside.mail import outbox
from formside.mail.content import MailContent, link_to
from formside.mail.outbox import Mail, NewMail, mails
from formside.markdown import Inserted
from formside.problems import Conflict
from formside.vault import Vault


def queue_password_link(connection: Connection, vault: Vault, person: User, secret: str) -> Mail:
    """Queue a link that has just been issued. It takes the place of any that is not sent yet."""
    if not person.email:
        raise Conflict(_("This person has no e-mail address. Give them one, and save."), code="no_email")
    outbox.remove(connection, mails.c.user_id == person.id, mails.c.kind == "password", mails.c.state != "sent")
    content = copy_context().run(_write_mail, person, workspaces.get(connection, person.workspace).title, secret)
    new = NewMail(person.workspace, "password", person.email, content, user_id=person.id)
    return outbox.queue_mail(connection, new.with_secret(vault, secret))


def _write_mail(person: User, title: str, secret: str) -> MailContent:
    i18n.prefer_language(person.language)
    subject = N_("Set a new password for %(title)s") if person.has_password else N_("You are invited to %(title)s")
    about = _(
        "This link sets a password for the user name %(username)s in the workspace %(workspace)s. "
        "It works once, for 7 days.",
        username=person.username,
        workspace=person.workspace,
    )
    return MailContent.write(_(subject, title=title), [Inserted(about), "\n\n", link_to(f"/invitation/{secret}")])
