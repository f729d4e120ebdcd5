"""Who may open a receipt: its submitter, signed in or with its private link.

A link is exchanged for a short-lived cookie at once, so its secret is never a page's address. The cookie that keeps a
visitor's half-filled form opens no receipt, since the next person at a shared computer has it too.
"""

from datetime import timedelta
from typing import NamedTuple

from litestar.datastructures import Cookie
from msgspec import structs
from sqlalchemy import Connection

from formside.accounts import tokens, users
from formside.accounts.users import Caller, Claims, User
from formside.db import now
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import NotFound, Problem, Unauthenticated
from formside.submissions import receipt_links, store
from formside.submissions.receipt_links import PrivateLink
from formside.submissions.store import StoredSubmission
from formside.vault import Vault
from formside.web import auth
from formside.web.dependencies import Request

RECEIPT_COOKIE = "formside_receipt"
OPEN_FOR = timedelta(hours=1)


class OwnSubmission(NamedTuple):
    """A submission that its submitter has opened."""

    form: Form
    stored: StoredSubmission
    user: User
    link: PrivateLink | None = None  # by which they did


def get_own(
    connection: Connection, request: Request, workspace: str, key: str, submission_id: str, page_token: str = ""
) -> OwnSubmission:
    """Load the caller's own submission. `page_token` is that of a correction page which a private link has opened."""
    form = forms.find(connection, workspace, key)
    stored = store.find(connection, form, submission_id) if form else None
    credential = auth.Credential(page_token, is_cookie=False) if page_token else auth.read_credential(request)
    user = credential.authenticate(connection) if credential else None
    link = PrivateLink.read(request.app.state.vault, request.cookies.get(RECEIPT_COOKIE, ""))
    if link and (link.submission_id != submission_id or link.has_expired):
        link = None
    if form and stored:
        if link:
            user = next(iter(users.list_where(connection, users.users.c.id == stored.user_id)), None)
        if user and user.enabled and _is_submitter(user, form, stored):
            user = structs.replace(user, caller=Caller(auth.client_address(request)))
            return OwnSubmission(form, stored, user, link)
    if link or (user and not stored):
        raise deleted_error()
    raise _explain_refusal(connection, user, form, stored)


def follow_link(connection: Connection, vault: Vault, secret: str) -> tuple[Form, PrivateLink]:
    if not (link := PrivateLink.read(vault, secret)):
        raise NotFound(_("This link is not valid. Check that you have copied all of it."))
    form = forms.find_by_id(connection, link.form_id)
    if link.has_expired:
        detail = _(
            "This link has expired, since a private link lasts for %(days)d days. "
            "Use one from a later e-mail, or ask the organisation about your submission, with its reference.",
            days=receipt_links.LIFETIME.days,
        )
        raise NotFound(detail, code="receipt_link_expired")
    if not (form and store.find(connection, form, link.submission_id)):
        raise deleted_error()
    return form, link


def issue_correction_token(connection: Connection, own: OwnSubmission, link: PrivateLink) -> str:
    """Issue the token for a correction page's uploads and chats. It opens no other submission, and ends with its link.

    An embedded user keeps the variables that their site had set.
    """
    form, submission, user = own.form, own.stored.submission, own.user
    users.lock(connection, user)
    versions.NEW_VISITORS.consume(connection, user.caller.address)
    declared = versions.get_definition(connection, form, submission.version).variables if user.external_id else ()
    fixed = {each.name: submission.values["variables"].get(each.name) for each in declared if not each.writable}
    claims = Claims(variables=fixed, correction=submission.id)
    return tokens.issue_for_form(connection, user.id, form.id, claims, link.expires - now())


def make_receipt_cookie(request: Request, path: str, link: PrivateLink | None) -> Cookie:
    """Make the cookie that opens one receipt, or without a link the one that closes it."""
    secret = link.write_secret(request.app.state.vault) if link else ""
    cookie = auth.make_cookie(request, RECEIPT_COOKIE, secret, "visitor", path)
    cookie.max_age = int(OPEN_FOR.total_seconds()) if link else 0
    return cookie


def deleted_error() -> NotFound:
    return NotFound(_("There is no such submission. It may have been deleted."))


def _is_submitter(user: User, form: Form, stored: StoredSubmission) -> bool:
    is_in_scope = user.only_form in (None, form.id) and user.claims.correction in (None, stored.submission.id)
    return is_in_scope and not user.claims.draft and stored.is_from(user)


def _explain_refusal(
    connection: Connection, user: User | None, form: Form | None, stored: StoredSubmission | None
) -> Problem:
    if stored:
        needs_account = receipt_links.has_account(connection, stored)
    else:
        needs_account = not (form and versions.is_public(connection, form))
    if not needs_account:
        return NotFound(_("This receipt is closed in this browser. Your private link opens it again."))
    if user:
        return NotFound(_("A receipt opens only for the person who sent the submission."))
    return Unauthenticated(_("Your session has ended. Sign in again to go on; what you entered is kept."))
