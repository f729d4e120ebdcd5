"""Controls that people type into."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Annotated, Any, ClassVar, Literal

from babel.dates import format_date
from babel.numbers import get_currency_precision, is_currency
from msgspec import Meta

from formside import outbound, safe_regex
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.expressions.values import strip_zeros
from formside.forms import money
from formside.forms.controls import checked_numbers, text_formats
from formside.forms.controls.autofill import Autofill
from formside.forms.controls.base import HALF_TYPED, Claim, EditableInput, Resolve, Schema, default_setting
from formside.forms.free_text.dates import find_dates
from formside.forms.free_text.numbers import find_numbers
from formside.forms.property_schema import Expr, LongText, Setting, ShortText, text_setting
from formside.i18n import N_, _, current_locale, ngettext
from formside.problems import FieldError
from formside.serialization import ShortString

MAX_LENGTH = 100_000
MAX_DECIMALS = 10

_FORMATS = {"plain": N_("Plain"), "email": N_("E-mail"), "phone": N_("Phone"), "url": N_("Web address")}
_FORMATS |= {"iban": N_("IBAN"), "nationalNumber": N_("National number")}
_TIDY_BY_FORMAT = {
    "email": text_formats.tidy_email,
    "phone": text_formats.tidy_phone,
    "url": text_formats.remove_invisible,
}


class _TextInput(EditableInput, frozen=True, kw_only=True):
    placeholder: Annotated[ShortText | None, text_setting(N_("Placeholder"))] = None
    max_length: Annotated[Annotated[int, Meta(ge=1, le=MAX_LENGTH)] | None, Setting(N_("Maximum length"), "number")] = (
        None
    )
    autocomplete: Autofill = None

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return value if isinstance(value, str) and value.strip() else None

    def validate_value(self, value: str, resolve: Resolve) -> str | None:
        if len(value.replace("\r\n", "\n")) > (limit := self.max_length or MAX_LENGTH):
            return ngettext("Use at most %(num)s character.", "Use at most %(num)s characters.", limit)
        return None


class Text(_TextInput, frozen=True, kw_only=True, tag="text"):
    caption, icon = N_("Text"), "type"
    keywords = N_("name, email, e-mail, phone, web address, IBAN")

    format: Annotated[
        Literal["plain", "email", "phone", "url", "iban", "nationalNumber"],
        Setting(N_("Format"), "choice", choices=_FORMATS),
    ] = "plain"
    number_type: Annotated[
        ShortString | None,
        Setting(
            N_("Kind of number"),
            "choice",
            help=N_("Its length and check digits are tested. Nothing is looked up."),
            applies=lambda text: text.format == "nationalNumber",
        ),
    ] = None
    pattern: Annotated[
        ShortString | None,
        Setting(
            N_("Pattern"),
            help=N_("A regular expression that the whole text must match, such as [A-Z]{2}-[0-9]+"),
            tab="rules",
        ),
    ] = None
    default: Annotated[ShortText | None, default_setting("line", template=True)] = None

    def validate_settings(self) -> Iterator[FieldError]:
        if reason := safe_regex.validate_pattern(self.pattern or ""):
            yield FieldError("pattern", reason)
        if self.number_type and not checked_numbers.is_national_kind(self.number_type):
            yield FieldError("numberType", _("There is no such kind of number. One example is no.fodselsnummer."))

    @property
    def checked_kind(self) -> str | None:
        """The kind of number whose check digits it tests."""
        return {"iban": checked_numbers.IBAN, "nationalNumber": self.number_type}.get(self.format)

    def format_input(self, value: Value) -> list[str]:
        return [self.display(value)] if self.checked_kind else super().format_input(value)

    def display(self, value: Value) -> str:
        text = super().display(value)
        return checked_numbers.format_number(self.checked_kind, text) if self.checked_kind else text

    def list_other_spellings(self, value: Value) -> list[str]:
        return [self.display(value)] if self.checked_kind else []

    def list_claims(self, value: Value) -> list[Claim]:
        return [(as_text(value), *self.list_other_spellings(value))]

    @property
    def is_rewritten_when_left(self) -> bool:
        return self.format != "plain"

    def normalize(self, value: Value, *, computed: bool) -> Value:
        if self.checked_kind and isinstance(value, str):
            value = checked_numbers.parse_number(self.checked_kind, text_formats.remove_invisible(value)) or value
        tidy = _TIDY_BY_FORMAT.get(self.format)
        return super().normalize(tidy(value) if tidy and isinstance(value, str) else value, computed=computed)

    def validate_value(self, value: str, resolve: Resolve) -> str | None:
        if too_long := super().validate_value(value, resolve):
            return too_long
        if self.pattern and not safe_regex.compile_pattern(self.pattern).fullmatch(value):
            return str(resolve("validation_message") or _("This is not in the expected format."))
        match self.format:
            case "email" if not text_formats.is_email(value):
                return _("Enter an e-mail address, such as name@example.com.")
            case "phone" if not text_formats.is_phone(value):
                return _("Enter a phone number, such as +44 20 7946 0000.")
            case "url" if not outbound.parse_origin(value):
                return _("Enter a web address, such as https://example.com.")
            case "iban" if not checked_numbers.parse_number(checked_numbers.IBAN, value):
                return _("Enter a valid IBAN, such as GB33 BUKB 2020 1555 5555 55.")
            case "nationalNumber" if self.number_type and not checked_numbers.parse_number(self.number_type, value):
                return str(resolve("validation_message") or _("This number is not valid. Check each digit."))
        return None


class LongTextBox(_TextInput, frozen=True, kw_only=True, tag="longText"):
    caption, icon = N_("Long text"), "text-align-start"

    default: Annotated[LongText | None, default_setting("paragraph", template=True)] = None


class _RangeInput(EditableInput, frozen=True, kw_only=True):
    """An input whose value must lie between two bounds. Subclasses declare `min` and `max`."""

    too_low: ClassVar[str] = N_("Enter %(least)s or more.")
    too_high: ClassVar[str] = N_("Enter %(most)s or less.")

    def validate_settings(self) -> Iterator[FieldError]:
        fixed = [bound for name in ("min", "max") if not isinstance(bound := getattr(self, name), Expr | None)]
        if fixed != sorted(fixed):
            yield FieldError("max", _("The maximum is below the minimum."))

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        if (least := resolve("min")) is not None and value < least:
            return _(self.too_low, least=self.display(least))
        if (most := resolve("max")) is not None and value > most:
            return _(self.too_high, most=self.display(most))
        return None


class Number(_RangeInput, frozen=True, kw_only=True, tag="number"):
    caption, icon, value_type = N_("Number"), "hash", "number"
    keywords = N_("amount, money, price, currency")
    is_typed_in_locale = True

    min: Annotated[Decimal | Expr | None, Setting(N_("Minimum"), "number", "number")] = None
    max: Annotated[Decimal | Expr | None, Setting(N_("Maximum"), "number", "number")] = None
    decimals: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_DECIMALS)] | None,
        Setting(N_("Decimals"), "number", help=N_("A calculated value is rounded to this many.")),
    ] = None
    currency: Annotated[
        Annotated[str, Meta(max_length=3)] | None,
        Setting(N_("Currency"), help=N_("A code such as EUR. Each user sees it as their locale writes it.")),
    ] = None
    unit: Annotated[ShortString | None, Setting(N_("Unit"), translated=True)] = None
    default: Annotated[Decimal | Expr | None, default_setting("number")] = None

    @property
    def places(self) -> int | None:
        """How many decimals it has: its own, or else its currency's."""
        return get_currency_precision(self.currency) if self.currency and self.decimals is None else self.decimals

    @property
    def affixes(self) -> tuple[str, str]:
        """What stands before its field, and after it."""
        before, after = money.place_symbol(self.currency) if self.currency else ("", "")
        return before, " ".join(filter(None, [after, self.unit]))

    @property
    def is_rewritten_when_left(self) -> bool:
        return bool(self.places or self.currency)

    def validate_settings(self) -> Iterator[FieldError]:
        yield from super().validate_settings()
        if self.currency and not is_currency(self.currency):
            yield FieldError("currency", _("Enter a currency’s code in capitals, such as EUR, GBP or USD."))

    def parse(self, typed: Sequence[str]) -> Value:
        return super().parse([money.remove_symbol(each, self.currency) for each in typed] if self.currency else typed)

    def format_input(self, value: Value) -> list[str]:
        """Write a number with all the decimals that the control has, unless that would round it."""
        padded = _round(value, self.places) if isinstance(value, Decimal) and self.places is not None else value
        return super().format_input(padded if padded == value else value)

    def display(self, value: Value) -> str:
        """Write a number with its thousands apart, unless it is bare and whole, as a year or a postcode is."""
        if isinstance(value, Decimal) and (self.currency or self.unit or self.places or value != int(value)):
            written = money.format_amount(value, self.currency, self.places or 0)
        else:
            written = self.format_input(value)[0]
        return f"{written} {self.unit}" if written and self.unit else written

    def list_search_texts(self, value: Value) -> list[str]:
        return list(dict.fromkeys([*super().list_search_texts(value), *self.format_input(value)]))

    def normalize(self, value: Value, *, computed: bool) -> Value:
        if not (computed and isinstance(value, Decimal)):
            return value
        if self.places is not None:
            return from_json(_round(value, self.places), "number")
        rounded = _round(value, MAX_DECIMALS)  # a quotient has more digits than anyone wants to read
        return value if rounded == value else from_json(Decimal(strip_zeros(f"{rounded:f}")), "number")

    def validate_value(self, value: Decimal, resolve: Resolve) -> str | None:
        if self.places is not None and value != _round(value, self.places):
            if self.places == 0:
                return _("Enter a whole number.")
            return ngettext("Use at most %(num)s decimal.", "Use at most %(num)s decimals.", self.places)
        return super().validate_value(value, resolve)

    @property
    def proposal_hints(self) -> list[str]:
        return [each for each in (self.currency, self.unit) if each]

    def find_values(self, phrase: str) -> list[Value]:
        return [number for match in find_numbers(phrase, ".") for number in match.readings]


def _round(value: Decimal, decimals: int) -> Decimal:
    context = Context(prec=100, rounding=ROUND_HALF_UP)
    return context.plus(context.quantize(value, Decimal(1).scaleb(-decimals)))  # plus turns -0 into 0


class Date(_RangeInput, frozen=True, kw_only=True, tag="date"):
    caption, icon, value_type = N_("Date"), "calendar", "date"
    too_low, too_high = N_("Enter %(least)s or later."), N_("Enter %(most)s or earlier.")

    min: Annotated[date | Expr | None, Setting(N_("Earliest"), "date", "date")] = None
    max: Annotated[date | Expr | None, Setting(N_("Latest"), "date", "date")] = None
    default: Annotated[date | Expr | None, default_setting("date")] = None
    autocomplete: Autofill = None

    def parse(self, typed: Sequence[str]) -> Value:
        if HALF_TYPED in typed:
            raise ExpressionError(_("Finish this date, or clear it."))
        return super().parse(typed)

    def display(self, value: Value) -> str:
        return format_date(value, "long", current_locale.get()) if isinstance(value, date) else ""

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}

    @property
    def proposal_hints(self) -> list[str]:
        return ["as YYYY-MM-DD"]

    def find_values(self, phrase: str) -> list[Value]:
        return [day for match in find_dates(phrase) for day in match.readings]
