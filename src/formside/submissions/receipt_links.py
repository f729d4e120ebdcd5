"""The address of a submission's receipt, and the private link that opens it for someone who has no account.

A link is signed and not stored. It names its submission, so it opens nothing once that has been deleted.
"""

import hmac
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection, select

from formside.accounts.users import users
from formside.db import now
from formside.forms.store import Form
from formside.submissions.store import StoredSubmission
from formside.vault import Vault

LIFETIME = timedelta(days=30)

_SIGNATURE_DIGITS = 32


class PrivateLink(NamedTuple):
    form_id: str
    submission_id: str
    expires: datetime

    @classmethod
    def read(cls, vault: Vault, secret: str) -> Self | None:
        """Read a link's secret, which may have expired. Gives None unless this installation signed it."""
        signed, _dash, signature = secret.rpartition("-")
        if not hmac.compare_digest(signature.encode(), _sign(vault, signed).encode()):
            return None
        form_id, submission_id, expires = signed.rsplit("-", 2)
        return cls(form_id, submission_id, datetime.fromtimestamp(int(expires, 16), UTC))

    @property
    def has_expired(self) -> bool:
        return self.expires <= now()

    def write_secret(self, vault: Vault) -> str:
        signed = f"{self.form_id}-{self.submission_id}-{int(self.expires.timestamp()):x}"
        return f"{signed}-{_sign(vault, signed)}"

    def write_path(self, vault: Vault) -> str:
        return f"/r/{self.write_secret(vault)}"


def make_submitter_path(connection: Connection, vault: Vault, form: Form, stored: StoredSubmission) -> str:
    """Give the path at which the submitter opens their receipt. Show it to nobody else.

    A member's needs signing in. A visitor or an embedded user gets a private link, which lasts for `LIFETIME` from now.
    """
    if has_account(connection, stored):
        return make_page_path(form, stored.submission.id)
    return PrivateLink(form.id, stored.submission.id, now() + LIFETIME).write_path(vault)


def make_page_path(form: Form, submission_id: str) -> str:
    return f"/f/{form.workspace}/{form.key}/receipts/{submission_id}"


def has_account(connection: Connection, stored: StoredSubmission) -> bool:
    """Whether a member sent the submission. One who has been deleted still counts, so that they get no private link."""
    if stored.user_id is None:
        return stored.submission.submitter is not None
    return connection.scalar(select(users.c.username).filter_by(id=stored.user_id)) is not None


def _sign(vault: Vault, text: str) -> str:
    return vault.hash(f"receipt link {text}")[:_SIGNATURE_DIGITS]
