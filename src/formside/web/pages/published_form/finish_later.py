"""The ways to and from a half-filled form that its visitor will finish later: giving a link, and following one.

A link's secret moves into a cookie at once, so it is never a page's address. The cookie is for that draft's own
address, so it leaves alone whatever else this browser has begun, and whoever is signed in.
"""

from datetime import timedelta
from typing import NamedTuple

from babel.dates import format_date
from litestar.datastructures import Cookie
from msgspec import structs
from sqlalchemy import Connection

from formside import i18n
from formside.accounts import tokens, users
from formside.accounts.users import User
from formside.email_addresses import normalize_address
from formside.forms import versions
from formside.forms.runtime import form_states, resume_links
from formside.forms.runtime.resume_links import ResumeLink
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.mail import limits, outbox
from formside.mail.content import MailContent, link_to
from formside.mail.outbox import NewMail
from formside.markdown import Inserted
from formside.problems import Conflict, FieldError, Invalid, Unauthenticated
from formside.submissions import proof_of_work
from formside.web import auth
from formside.web.dependencies import Request
from formside.web.form_fields import FormFields
from formside.web.pages.published_form.session import FormSession

EVENTS = ("finish-later", "mail-link")

_COOKIE = "formside_draft"
_OPEN_FOR = timedelta(days=1)  # in a browser, without the link


class GivenLink(NamedTuple):
    link: ResumeLink
    is_mailed: bool = False


def give_link(
    connection: Connection, request: Request, session: FormSession, opened: FormAtVersion, fields: FormFields
) -> GivenLink | None:
    """Issue a link to a visitor's draft, and mail it if they ask. Anyone else comes back by their account."""
    visitor, form = session.user, opened.form
    if not (visitor.is_visitor and opened.definition.finish_later) or session.corrects:
        return None
    i18n.use_form_language(opened.language)
    users.lock(connection, visitor)
    form_state = form_states.find(connection, form, visitor, is_preview=False)
    if not form_state or form_state.id != fields.get_text("filling"):
        raise Conflict(
            _("This page is out of date, so its changes were not saved. Reload it."), code="filling_replaced"
        )
    link = resume_links.issue(connection, visitor, form, form_state, opened.language.tag if opened.language else None)
    if fields.get_text("do") != "mail-link":
        return GivenLink(link)
    if not request.app.state.mails_links:
        raise Conflict(_("This server sends no e-mail. Copy the link instead."), code="no_email")
    if not (address := normalize_address(fields.get_text("address"))):
        raise Invalid(FieldError("address", _("Enter an e-mail address, such as name@example.com.")))
    proof_of_work.spend(connection, visitor, form, session.solved_challenge)
    mail = NewMail(form.workspace, "resume", address, _write_mail(opened, link), visitor.id, form.id)
    mail = mail._replace(limits=limits.list_for_typed_address(form.workspace, form.id, address))
    queued = outbox.queue_mail(connection, mail.with_secret(request.app.state.vault, link.secret))
    return GivenLink(link, is_mailed=queued.state == "waiting")


def _write_mail(opened: FormAtVersion, link: ResumeLink) -> MailContent:
    """Write a mail that has nothing which the visitor typed, since they can send it to anyone."""
    title = opened.definition.title
    about = _(
        "This link opens your unfinished form “%(title)s” until %(date)s. Anyone who has it can see and change your "
        "answers. If you did not ask for it, you can ignore this e-mail.",
        title=title,
        date=format_date(link.expires, "long", i18n.current_locale.get()),
    )
    return MailContent.write(_("Finish “%(title)s”", title=title), [Inserted(about), "\n\n", link_to(link.path)])


def make_cookie(request: Request, secret: str, path: str) -> Cookie:
    cookie = auth.make_cookie(request, _COOKIE, secret, "visitor", path)
    cookie.max_age = int(_OPEN_FOR.total_seconds())
    return cookie


def start_session(connection: Connection, request: Request, address: str) -> FormSession:
    """Open the draft whose link this browser has followed, with a token for the page's own requests."""
    if not (secret := request.cookies.get(_COOKIE)):
        raise resume_links.closed_in_browser_error()
    visitor, form = resume_links.follow(connection, secret)
    users.lock(connection, visitor)
    versions.NEW_VISITORS.consume(connection, auth.client_address(request))
    token = tokens.issue_for_form(connection, visitor.id, form.id, visitor.claims, resume_links.LIFETIME)
    return _make_session(request, visitor, form.key, token, address)


def get_session(connection: Connection, request: Request, key: str, page_token: str, address: str) -> FormSession:
    if not (visitor := tokens.authenticate(connection, page_token, "embed")):
        raise Unauthenticated(_("Your visit has ended. Reload the page to start again."))
    return _make_session(request, visitor, key, page_token, address)


def _make_session(request: Request, visitor: User, key: str, token: str, address: str) -> FormSession:
    session = FormSession(structs.replace(visitor, caller=auth.identify_caller(request)), key, token=token)
    if not visitor.claims.draft or session.address != address:
        raise resume_links.dead_link_error()
    return session
