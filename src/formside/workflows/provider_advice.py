"""A provider's failure, in words for the administrator who is testing it."""

from formside.i18n import N_, _
from formside.providers.messages import ProviderError

# Each sentence that sends a chat's user to someone else, and what that someone is told instead.
REWORDED = {
    N_("The provider refused the API key. Ask an administrator to check the provider’s settings."): N_(
        "The provider refused the API key. Check the key."
    ),
    N_("The provider has no such model or address. Tell the form’s owner."): N_(
        "The provider has no such model or address. Check both."
    ),
    N_("The provider cannot be reached. Try again, or ask an administrator to check its address."): N_(
        "The provider cannot be reached. Check its address, and that it is running."
    ),
    N_("The provider did not answer with a stream. Ask an administrator to check its address."): N_(
        "The provider did not answer with a stream. Check its address."
    ),
    N_("The provider’s address is private, which this workspace may not use. Tell an administrator."): N_(
        "The provider’s address is private, which this workspace may not use."
    ),
    N_("The built-in model could not be started. An administrator can see why in Settings."): N_(
        "The built-in model could not be started. The Settings page says why."
    ),
}


def describe_failure(error: ProviderError) -> str:
    return reword(error.detail)


def reword(detail: str) -> str:
    for for_users, for_administrators in REWORDED.items():
        detail = detail.replace(_(for_users), _(for_administrators))
    return detail
