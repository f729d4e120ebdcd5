"""The link that "Finish later" gives a visitor, with which another device opens the same half-filled form.

A link is a token of the visitor's, so housekeeping keeps them and their draft for as long as it lasts. It names the
draft, so it opens nothing once that has been submitted, started again or erased. Members and embedded users get no
link: their drafts follow their accounts, for which no link may stand in.
"""

from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from sqlalchemy import Connection

from formside.accounts import tokens, users
from formside.accounts.rate_limits import RateLimit
from formside.accounts.users import Claims, DraftClaim, User
from formside.db import now
from formside.forms import store, versions
from formside.forms.runtime import form_states
from formside.forms.runtime.form_states import FormState
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import NotFound

LIFETIME = timedelta(days=30)

_NEW_LINKS = RateLimit(
    "resume links", 20, timedelta(hours=1), lambda limit: _("You can ask for %(limit)d links an hour.", limit=limit)
)


class ResumeLink(NamedTuple):
    secret: str
    expires: datetime
    language: str | None  # in which the form was shown, if it has languages

    @property
    def path(self) -> str:
        return add_language(f"/resume/{self.secret}", self.language)


def add_language(path: str, language: str | None) -> str:
    return f"{path}?{urlencode({'lang': language})}" if language else path


def issue(connection: Connection, visitor: User, form: Form, form_state: FormState, language: str | None) -> ResumeLink:
    users.lock(connection, visitor)
    _NEW_LINKS.consume(connection, visitor.id)
    claims, expires = Claims(draft=DraftClaim(form_state.id, form_state.started)), now() + LIFETIME
    secret = tokens.issue_for_form(connection, visitor.id, form.id, claims, LIFETIME, "resume")
    return ResumeLink(secret, expires, language)


def follow(connection: Connection, secret: str) -> tuple[User, Form]:
    """Load a link's visitor, who can reach nothing but its draft, and their form."""
    if not ((visitor := tokens.authenticate(connection, secret, "resume")) and has_draft(connection, visitor)):
        raise dead_link_error()
    return visitor, _get_form(connection, visitor)


def has_draft(connection: Connection, visitor: User) -> bool:
    """Whether the draft that a link's visitor may reach is still there."""
    return form_states.find(connection, _get_form(connection, visitor), visitor, is_preview=False) is not None


def dead_link_error() -> NotFound:
    detail = _(
        "This link no longer opens a form. It works for %(days)d days, and until the form is submitted or started "
        "again. Check that you have copied all of it.",
        days=LIFETIME.days,
    )
    return NotFound(detail, code="resume_link_ended")


def closed_in_browser_error() -> NotFound:
    return NotFound(_("This unfinished form is closed in this browser. Your private link opens it again."))


def _get_form(connection: Connection, visitor: User) -> Form:
    if form := store.find_by_id(connection, visitor.only_form or ""):
        return form
    raise versions.deleted_error()
