"""Refusals that someone can act on. The web layer shows them as RFC 9457 documents or pages, the CLI as one line."""

from collections.abc import Iterable

from msgspec import Struct

from formside.i18n import _

MAX_FAULTS = 100


class Fault(Struct, frozen=True):
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Problem(Exception):
    status = 400
    code = "bad_request"

    def __init__(self, detail: str, *, code: str | None = None, faults: Iterable[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.faults = list(faults)

    @property
    def reason(self) -> str:
        """Without a fault's path, for a place that has no fields."""
        return self.faults[0].message if self.faults else self.detail

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can come back from a worker, whatever arguments its class takes."""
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

    def __init__(self, *faults: Fault, code: str | None = None) -> None:
        detail = " ".join(str(fault) for fault in faults[:3])
        if len(faults) > 3:
            detail += " " + _("More faults: %(count)d.", count=len(faults) - 3)
        super().__init__(detail, code=code, faults=faults[:MAX_FAULTS])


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


def refuse(faults: Iterable[Fault], *, code: str | None = None) -> None:
    """Raise `Invalid` if there is any fault."""
    if found := list(faults):
        raise Invalid(*found, code=code)
