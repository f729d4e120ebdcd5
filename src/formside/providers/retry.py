"""When a failed call to a provider is tried again.

The chat's `AgentLoop` does the waiting, so that each attempt is in the audit log.
"""

from formside.providers.messages import ProviderError

RETRY_DELAYS = (0.5, 1.5)
MAX_RETRY_AFTER = 30
MAX_WAIT_WITH_FALLBACK = 2


def choose_retry_delay(error: ProviderError, retries: int, *, has_fallback: bool) -> float | None:
    """Choose the seconds to wait, given the retries so far. None means that the call is not tried again."""
    longest = MAX_WAIT_WITH_FALLBACK if has_fallback else MAX_RETRY_AFTER
    if error.retry_after is None or error.retry_after > longest or retries >= len(RETRY_DELAYS):
        return None
    return max(RETRY_DELAYS[retries], error.retry_after)
