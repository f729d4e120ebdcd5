"""Errors that someone can act on. The web layer shows them as RFC 9457 documents or pages, the CLI as one line."""

from collections.abc import Iterable

from msgspec import Struct

from formside.i18n import ngettext

MAX_ERRORS = 100


class FieldError(Struct, frozen=True):
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Problem(Exception):
    status = 400
    code = "bad_request"

    def __init__(self, detail: str, *, code: str | None = None, errors: Iterable[FieldError] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.errors = list(errors)

    @property
    def reason(self) -> str:
        """The first error's message without its path, for a place that shows no fields."""
        return self.errors[0].message if self.errors else self.detail

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle by attributes, so that it comes back from a worker whatever arguments its class takes."""
        return Exception.__new__, (type(self), self.detail), vars(self)


class Unauthenticated(Problem):
    status = 401
    code = "unauthenticated"


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class NotFound(Problem):
    status = 404
    code = "not_found"


class Conflict(Problem):
    status = 409
    code = "conflict"


class Stale(Problem):
    status = 412
    code = "stale"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class Invalid(Problem):
    status = 422
    code = "invalid"

    def __init__(self, *errors: FieldError, code: str | None = None) -> None:
        detail = " ".join(str(error) for error in errors[:3])
        if len(errors) > 3:
            detail += " " + ngettext("There is %(num)s more error.", "There are %(num)s more errors.", len(errors) - 3)
        super().__init__(detail, code=code, errors=errors[:MAX_ERRORS])


class Throttled(Problem):
    status = 429
    code = "rate_limited"

    def __init__(self, detail: str, *, retry_after: int, code: str | None = None) -> None:
        super().__init__(detail, code=code)
        self.retry_after = retry_after


class Unavailable(Throttled):
    """The server cannot do this just now, through no fault of the request's."""

    status = 503
    code = "unavailable"


def raise_if_errors(errors: Iterable[FieldError], *, code: str | None = None) -> None:
    """Raise `Invalid` if there is any error."""
    if found := list(errors):
        raise Invalid(*found, code=code)
