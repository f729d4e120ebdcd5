"""Takes what is known about a person out of text, before the log stores it."""

import re
from collections.abc import Mapping


def mask(text: str, known: Mapping[str, str]) -> str:
    """Replace each key of `known`, as a whole word in any letter case, with its label."""
    secrets = sorted((secret for secret in known if secret.strip()), key=len, reverse=True)
    if not secrets:
        return text
    pattern = "|".join(f"({re.escape(secret)})" for secret in secrets)
    return re.sub(
        rf"(?<!\w)(?:{pattern})(?!\w)",
        lambda found: f"[{known[secrets[(found.lastindex or 1) - 1]]}]",
        text,
        flags=re.IGNORECASE,
    )
