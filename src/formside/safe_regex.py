"""Other people's regular expressions. RE2 takes linear time, so no pattern and no input can stall the server."""

from functools import lru_cache
from typing import Any

import re2

from formside.i18n import _


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def validate_pattern(pattern: str) -> str | None:
    try:
        compile_pattern(pattern)
    except re2.error as error:
        return _("This pattern cannot be used: %(cause)s.", cause=error.args[0].decode())
    return None
