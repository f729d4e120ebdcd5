"""What an import did not carry over. It stays in the definition until a designer dismisses it."""

from collections.abc import Sequence

from formside.i18n import ngettext
from formside.serialization import JsonStruct, Name, Paragraph

MAX_LOSSES = 2000


class Loss(JsonStruct, frozen=True, omit_defaults=True):
    path: Paragraph  # in the file that was imported
    message: Paragraph
    control: Name | None = None  # the one that it is about


def limit_losses(losses: Sequence[Loss]) -> tuple[Loss, ...]:
    """Keep as many losses as a definition can hold. If there are more, the last says how many."""
    if len(losses) <= MAX_LOSSES:
        return tuple(losses)
    over = len(losses) - MAX_LOSSES + 1
    message = ngettext("%(num)s more loss is not listed.", "%(num)s more losses are not listed.", over)
    return (*losses[: MAX_LOSSES - 1], Loss("", message))
