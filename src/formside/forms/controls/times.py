"""Times and months. Each is stored as ISO 8601 text with no time zone, which sorts in the order of time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Annotated, Any, ClassVar

from babel.dates import format_date, format_skeleton, format_time, get_month_names

from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.controls.base import (
    HALF_TYPED,
    MORE,
    CellValue,
    Claim,
    EditableInput,
    Resolve,
    ResultKind,
    Schema,
    default_setting,
)
from formside.forms.free_text.dates import find_dates, find_partial_dates
from formside.forms.free_text.times import find_times
from formside.forms.property_schema import Expr, Setting, Widget
from formside.i18n import ENGLISH, N_, _, current_locale
from formside.problems import FieldError
from formside.serialization import ShortString

_DAY, _TIME = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}"
_NO_SECONDS = re.compile(rf"(?<={_TIME}):00(\.0+)?\Z")
_MONTH_IN_DIGITS = re.compile(
    r"(?<![\d./-])(?:(?P<year>\d{4})[./-](?P<month>\d\d?)|(?P<first>\d\d?)[./-](?P<last>\d{4}))(?![./-]?\d)"
)

_Text = ShortString | Expr | None


class IsoInput(EditableInput, frozen=True, kw_only=True):
    """An input for a time or a month. Subclasses declare `min` and `max`."""

    group = MORE
    notation: ClassVar[str]  # as people are told it
    pattern_source: ClassVar[str]
    strptime_format: ClassVar[str]
    widget: ClassVar[Widget]

    def read(self, value: object) -> datetime | None:
        """Read a stored value, or give None if it is not one."""
        with suppress(ValueError):
            if isinstance(value, str) and re.fullmatch(self.pattern_source, value):
                return datetime.strptime(value, self.strptime_format)  # noqa: DTZ007  (it has no time zone)
        return None

    def write(self, moment: datetime) -> str:
        """Write a value in the user's locale."""
        raise NotImplementedError

    def validate_settings(self) -> Iterator[FieldError]:
        fixed = {key: value for key in ("min", "max", "default") if isinstance(value := getattr(self, key), str)}
        if wrong := [key for key, value in fixed.items() if not self.read(value)]:
            yield from (FieldError(key, self._describe_notation()) for key in wrong)
        elif "max" in fixed and fixed.get("min", "") > fixed["max"]:
            yield FieldError("max", _("The maximum is below the minimum."))

    def parse(self, typed: Sequence[str]) -> Value:
        if HALF_TYPED in typed:
            raise ExpressionError(_("Finish this, or clear it."))
        return super().parse(typed)

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return _NO_SECONDS.sub("", value) if isinstance(value, str) else value

    def display(self, value: Value) -> str:
        return self.write(moment) if (moment := self.read(value)) else as_text(value)

    def validate_value(self, value: str, resolve: Resolve) -> str | None:
        if not self.read(value):
            return self._describe_notation()
        least, most = (self._check_bound(resolve(key)) for key in ("min", "max"))
        # Only the parts that both have are compared, so a date can bound a month, or a date with a time.
        if least and value[: len(as_text(least))] < as_text(least)[: len(value)]:
            return _("Enter %(least)s or later.", least=self._display_bound(least))
        if most and value[: len(as_text(most))] > as_text(most)[: len(value)]:
            return _("Enter %(most)s or earlier.", most=self._display_bound(most))
        return None

    @property
    def has_date(self) -> bool:
        return "%Y" in self.strptime_format

    @property
    def result_kind(self) -> ResultKind:
        return "date" if self.has_date else "text"

    def list_result_values(self, value: Value) -> list[Value]:
        return [moment.date() if self.has_date and (moment := self.read(value)) else value]

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget=self.widget, placeholder=self.notation)

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "string", "pattern": f"^{self.pattern_source}$"}

    @property
    def proposal_hints(self) -> list[str]:
        return [f"as {self.notation}"]

    def _describe_notation(self) -> str:
        return _("Write this as %(notation)s.", notation=self.notation)

    def _check_bound(self, bound: Value) -> Value:
        if bound is None or self.read(bound) or (isinstance(bound, date) and self.has_date):
            return bound
        raise ExpressionError(
            _("Its earliest and latest values must be written as %(notation)s.", notation=self.notation)
        )

    def _display_bound(self, bound: Value) -> str:
        if not isinstance(bound, date):
            return self.display(bound)
        return self.display(month) if self.read(month := as_text(bound)[:7]) else _write_day(bound)


def _bound_setting(label: str, widget: Widget, **options: Any) -> Setting:
    return Setting(label, widget, "any", **options)  # its own text, or a date


class Time(IsoInput, frozen=True, kw_only=True, tag="time"):
    caption, icon, widget = N_("Time"), "clock", "time"
    notation, pattern_source, strptime_format = "HH:MM", _TIME, "%H:%M"

    min: Annotated[_Text, Setting(N_("Earliest"), "time", "string")] = None
    max: Annotated[_Text, Setting(N_("Latest"), "time", "string")] = None
    default: Annotated[_Text, default_setting("time")] = None

    def write(self, moment: datetime) -> str:
        return _write_time(moment)

    def to_cell(self, value: Value) -> CellValue:
        return moment.time() if (moment := self.read(value)) else None

    def find_values(self, phrase: str) -> list[Value]:
        return [f"{match.reading:%H:%M}" for match in find_times(phrase)]

    def list_claims(self, value: Value) -> list[Claim]:
        return [moment.time()] if (moment := self.read(value)) else []


class DateTime(IsoInput, frozen=True, kw_only=True, tag="dateTime"):
    caption, icon, widget = N_("Date and time"), "calendar-clock", "datetime-local"
    notation, pattern_source, strptime_format = "YYYY-MM-DDTHH:MM", f"{_DAY}T{_TIME}", "%Y-%m-%dT%H:%M"

    min: Annotated[_Text, _bound_setting(N_("Earliest"), "datetime-local")] = None
    max: Annotated[_Text, _bound_setting(N_("Latest"), "datetime-local")] = None
    default: Annotated[_Text, default_setting("datetime-local")] = None

    def write(self, moment: datetime) -> str:
        return f"{_write_day(moment)}, {_write_time(moment)}"

    def to_cell(self, value: Value) -> CellValue:
        return self.read(value)

    def find_values(self, phrase: str) -> list[Value]:
        days = [day for match in find_dates(phrase) for day in match.readings]
        return [f"{day}T{match.reading:%H:%M}" for day in days for match in find_times(phrase)]

    def list_claims(self, value: Value) -> list[Claim]:
        return [moment.date(), moment.time()] if (moment := self.read(value)) else []


class Month(IsoInput, frozen=True, kw_only=True, tag="month"):
    """A month of a year. It has a field for each, since not every browser has one for both."""

    caption, icon, widget = N_("Month"), "calendar-range", "line"
    notation, pattern_source, strptime_format = "YYYY-MM", "[0-9]{4}-[0-9]{2}", "%Y-%m"

    min: Annotated[_Text, _bound_setting(N_("Earliest"), "line", placeholder=notation)] = None
    max: Annotated[_Text, _bound_setting(N_("Latest"), "line", placeholder=notation)] = None
    default: Annotated[_Text, default_setting("line", placeholder=notation)] = None

    @property
    def month_names(self) -> dict[str, str]:
        names = get_month_names("wide", "stand-alone", current_locale.get())
        return {f"{number:02}": names[number] for number in range(1, 13)}

    def parse(self, typed: Sequence[str]) -> Value:
        if len(typed) != 2:
            return super().parse(typed)
        month, year = (each.strip() for each in typed)
        if year and not (len(year) == 4 and year.isdecimal() and int(year)):
            raise ExpressionError(_("Enter a year with four digits, such as 2031."))
        if bool(month) != bool(year):
            raise ExpressionError(_("Enter both the month and the year."))
        return from_json(year and f"{int(year):04}-{month}", "string")

    def format_input(self, value: Value) -> list[str]:
        year, _dash, month = as_text(value).partition("-")
        return [month, year]

    def write(self, moment: datetime) -> str:
        return format_skeleton("yMMMM", moment, locale=current_locale.get())

    def to_cell(self, value: Value) -> CellValue:
        return as_text(value)  # a date would have a day, and a month's name would not sort

    def find_values(self, phrase: str) -> list[Value]:
        months = {(day.year, day.month) for match in find_dates(phrase) for day in match.readings}
        months |= {(each.year, month) for each in find_partial_dates(phrase) if each.year for month in each.months}
        months |= {
            (int(found["year"] or found["last"]), int(found["month"] or found["first"]))
            for found in _MONTH_IN_DIGITS.finditer(phrase)
        }
        return [f"{year:04}-{month:02}" for year, month in months if 1 <= month <= 12]

    def list_claims(self, value: Value) -> list[Claim]:
        if not (moment := self.read(value)):
            return []
        locales, skeletons = (ENGLISH, current_locale.get()), ("yMMMM", "yMMM", "yM")
        written = (format_skeleton(each, moment, locale=locale) for locale in locales for each in skeletons)
        return [(as_text(value), f"{moment:%m/%Y}", f"{moment:%m.%Y}", *written)]


def _write_day(day: date) -> str:
    return format_date(day, "long", current_locale.get())


def _write_time(moment: datetime) -> str:
    return format_time(moment.time(), "short", locale=current_locale.get())
