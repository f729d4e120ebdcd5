"""Controls whose value is one of a few whole numbers."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from formside.expressions import Value, as_text
from formside.forms.controls.base import MORE, EditableInput, Resolve, Schema, default_setting
from formside.forms.free_text.numbers import find_numbers
from formside.forms.property_schema import Expr, Setting, ShortText, text_setting
from formside.i18n import N_, _
from formside.problems import FieldError

MAX_STARS = 10
MAX_POINTS = 21

_End = Annotated[int, Meta(ge=-100, le=100)]


class PointInput(EditableInput, frozen=True, kw_only=True):
    group, value_type = MORE, "number"

    default: Annotated[int | Expr | None, default_setting("number")] = None

    @property
    def points(self) -> range:
        raise NotImplementedError

    def validate_settings(self) -> Iterator[FieldError]:
        if isinstance(self.default, int) and self.default not in self.points:
            yield FieldError("default", self._describe_points())

    def format_input(self, value: Value) -> list[str]:
        return [as_text(self.normalize(value, computed=False))]

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return Decimal(int(value)) if isinstance(value, Decimal) and value == int(value) else value

    def display(self, value: Value) -> str:
        if value is None or self.points[0] < 0:
            return as_text(value)
        return _("%(value)s of %(most)d", value=as_text(value), most=self.points[-1])

    def validate_value(self, value: Decimal, resolve: Resolve) -> str | None:
        return None if value in self.points else self._describe_points()

    def describe_for_model(self, value: Value) -> str:
        return f"{as_text(value)} ({'; '.join(self.proposal_hints)})"

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "integer", "enum": list(self.points)}

    def find_values(self, phrase: str) -> list[Value]:
        numbers: list[Value] = [number for match in find_numbers(phrase, ".") for number in match.readings]
        return numbers[:1] if numbers[1:] == [self.points[-1]] else numbers  # "4 out of 5"

    def _describe_points(self) -> str:
        return _("Choose a whole number from %(least)d to %(most)d.", least=self.points[0], most=self.points[-1])


class Rating(PointInput, frozen=True, kw_only=True, tag="rating"):
    caption, icon = N_("Rating"), "star"

    max: Annotated[int, Meta(ge=2, le=MAX_STARS), Setting(N_("Stars"), "number")] = 5

    @property
    def points(self) -> range:
        return range(1, self.max + 1)

    @property
    def proposal_hints(self) -> list[str]:
        return [f"from 1 to {self.max} stars"]


class Scale(PointInput, frozen=True, kw_only=True, tag="scale"):
    caption, icon = N_("Scale"), "ruler"

    min: Annotated[_End, Setting(N_("Lowest"), "number")] = 0
    max: Annotated[_End, Setting(N_("Highest"), "number")] = 10
    min_label: Annotated[ShortText | None, text_setting(N_("Label of the lowest"))] = None
    max_label: Annotated[ShortText | None, text_setting(N_("Label of the highest"))] = None

    @property
    def points(self) -> range:
        return range(self.min, self.max + 1)

    def validate_settings(self) -> Iterator[FieldError]:
        if self.min >= self.max:
            yield FieldError("max", _("The highest must be above the lowest."))
        elif len(self.points) > MAX_POINTS:
            yield FieldError("max", _("A scale can have up to %(limit)d points.", limit=MAX_POINTS))
        else:
            yield from super().validate_settings()

    @property
    def proposal_hints(self) -> list[str]:
        ends = ((self.min, self.min_label), (self.max, self.max_label))
        meanings = (f"{point} = {label}" for point, label in ends if isinstance(label, str) and "{{" not in label)
        return [f"from {self.min} to {self.max}", *meanings]
