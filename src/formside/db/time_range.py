"""The `from` and `to` of a filter."""

from datetime import UTC, date, datetime, time

from formside.i18n import _
from formside.problems import FieldError, Invalid


def parse_time_range(since: str, until: str) -> tuple[datetime | None, datetime | None]:
    """Read both ends of a range. Each is empty, a time, or a day in UTC, and is included."""
    return parse_time(since, "from"), parse_time(until, "to", time.max)


def parse_time(text: str, path: str, default_time: time = time.min) -> datetime | None:
    if not text:
        return None
    try:
        moment = (
            datetime.combine(date.fromisoformat(text), default_time)
            if len(text) <= 10
            else datetime.fromisoformat(text)
        )
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid(
            FieldError(path, _("Expected a day or a time, such as 2031-03-09 or 2031-03-09T14:00:00Z."))
        ) from None
