"""The values that are masked because they are known, in the audit log and in requests to a provider alike."""

from collections.abc import Iterable

from formside.accounts.users import User
from formside.chat.proposals.prompt import MAX_SHOWN


def list_values_to_mask(user: User, personal: Iterable[str]) -> dict[str, str]:
    """Map the user's identifiers and the form's personal values to their kinds.

    A long value is listed as the Copilot reads it too, which is cut short.
    """
    return {form: "PERSONAL" for value in personal for form in (value, value[:MAX_SHOWN])} | user.identifiers
