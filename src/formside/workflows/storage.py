"""What a workspace stores, and whether its quotas leave room for an upload or a submission."""

from typing import NamedTuple

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.documents import store as documents
from formside.forms.runtime.form_states import round_size
from formside.i18n import _
from formside.problems import TooLarge
from formside.submissions import store as submissions
from formside.usage import quotas
from formside.usage.quotas import MEGABYTE, Amount


class StoredBytes(NamedTuple):
    documents: int
    submissions: int

    @property
    def total(self) -> int:
        return self.documents + self.submissions


def measure(connection: Connection, workspace: str) -> StoredBytes:
    return StoredBytes(documents.count_bytes(connection, workspace), submissions.count_bytes(connection, workspace))


def check_upload(connection: Connection, user: User, size: int) -> None:
    """Refuse an upload that cannot fit, before it is received. It only reads."""
    quotas.check_visitor(connection, user, Amount(size))
    _refuse_if_full(connection, user.workspace, size)


def admit_upload(connection: Connection, user: User, size: int) -> None:
    """Count an upload or refuse it, in the transaction that goes on to store it."""
    _admit(connection, user, size, Amount(size))


def admit_submission(connection: Connection, user: User, size: int) -> None:
    """Count a submission or refuse it, in the transaction that goes on to store it."""
    _admit(connection, user, size, Amount(round_size(size), submissions=1))


def _admit(connection: Connection, user: User, size: int, charged: Amount) -> None:
    quotas.charge_visitor(connection, user, charged)
    if quotas.get(connection, user.workspace).storage_megabytes:
        quotas.lock(connection, user.workspace)
        _refuse_if_full(connection, user.workspace, size)


def _refuse_if_full(connection: Connection, workspace: str, size: int) -> None:
    limit = quotas.get(connection, workspace).storage_megabytes
    if limit and measure(connection, workspace).total + size > limit * MEGABYTE:
        detail = _("This was not stored, because the workspace has too little storage left. Tell its administrator.")
        raise TooLarge(detail, code="storage_full")
