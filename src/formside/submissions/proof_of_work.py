"""The proof of work that a form can ask of its visitors, by ALTCHA's scheme, so that sending in bulk costs CPU time.

A challenge is signed and not stored. Only its use is, among the rate limits, which all servers share.
"""

import secrets
from datetime import timedelta
from typing import Any

import altcha
from sqlalchemy import Connection

from formside.accounts.rate_limits import RateLimit
from formside.accounts.users import User
from formside.db import now
from formside.forms import versions
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Forbidden, Throttled
from formside.vault import Vault

LIFETIME = timedelta(minutes=30)

_HASHES_PER_TRY = 1000
_TRIES = range(250, 1000)
_LONGEST_SOLUTION = 2000  # characters
_USES = RateLimit("proofs of work", 1, 2 * LIFETIME, lambda _limit: "")  # twice, as servers' clocks can differ


def is_required(connection: Connection, user: User, form: Form) -> bool:
    """Whether a user must prove work. The latest version decides, also for those who began on an older one."""
    if not (user.is_visitor and form.version):
        return False
    return versions.get_definition(connection, form, form.version).proof_of_work


def create_challenge(vault: Vault, form: Form) -> dict[str, Any]:
    challenge = altcha.create_challenge(
        "SHA-256",
        _HASHES_PER_TRY,
        counter=secrets.choice(_TRIES),
        expires_at=now() + LIFETIME,
        hmac_secret=_derive_key(vault, form.id),
    )
    return challenge.to_dict()


def verify(vault: Vault, user: User, solution: str | None) -> str | None:
    """Give the id of the challenge that a visitor has solved, unless it is another form's or has expired."""
    if not (solution and user.only_form and len(solution) <= _LONGEST_SOLUTION):
        return None
    if not altcha.verify_solution(solution, _derive_key(vault, user.only_form)).verified:
        return None
    return altcha.Payload.from_base64(solution).challenge.parameters.nonce


def spend(connection: Connection, user: User, form: Form, solved: str | None) -> None:
    """Use up a solved challenge where one is required. Raises `Forbidden` if there is none, or it has been used."""
    if not is_required(connection, user, form):
        return
    if not solved:
        raise _proof_required_error()
    try:
        _USES.consume(connection, solved)
    except Throttled:
        raise _proof_required_error() from None


def _derive_key(vault: Vault, form_id: str) -> str:
    return vault.hash(f"proof of work {form_id}")


def _proof_required_error() -> Forbidden:
    detail = _("This form needs a new proof of work, against spam. In a browser, reload the page and try again.")
    return Forbidden(detail, code="proof_required")
