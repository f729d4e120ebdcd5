"""The options that a choice offers, and where they can come from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta

from formside.expressions import Value, as_text
from formside.forms.free_text.wording import normalize_for_matching
from formside.forms.property_schema import Setting
from formside.i18n import N_, _
from formside.serialization import JsonStruct, Key, Title

MAX_SHARED_OPTIONS = 2000  # of a shared list or a collection

SOURCES = {
    "": N_("This control"),
    "countries": N_("Countries"),
    "currencies": N_("Currencies"),
    "list": N_("A shared list"),
    "collection": N_("A collection"),
}


class Option(JsonStruct, frozen=True, omit_defaults=True):
    value: Title
    label: Title
    description: Annotated[str, Meta(max_length=1000)] = ""
    show_for: Annotated[tuple[Title, ...], Meta(max_length=1000)] = ()  # the other answers for which it is offered


class OptionSource(JsonStruct, frozen=True):
    kind: Literal["countries", "currencies", "list", "collection"]
    key: Annotated[Key | None, Setting(N_("Which one"), "choice", applies=lambda source: source.is_stored)] = None
    filter_field: Annotated[
        Title | None,
        Setting(
            N_("Field that must match"),
            "choice",
            help=N_("A record is offered while this field holds the answer under “Options depend on”."),
            applies=lambda source: source.kind == "collection" and bool(source.key),
        ),
    ] = None

    @property
    def is_stored(self) -> bool:
        """Whether its options are in the workspace, where they can change after a form is published."""
        return self.kind in ("list", "collection")


class OptionIndex:
    """Options, with the ways to look them up. It is kept, since each row of a repeat asks the same."""

    def __init__(self, options: Sequence[str | Option]) -> None:
        self.options = tuple(Option(each, each) if isinstance(each, str) else each for each in options)
        self.labels = {each.value: each.label for each in self.options}
        self._offered: dict[frozenset[str], OptionIndex] = {}

    def narrow_to(self, answer: Value) -> "OptionIndex":
        """Give the options that are offered while the answer that they depend on is this one, or any of these."""
        given = frozenset(as_text(each).casefold() for each in (answer if isinstance(answer, list) else [answer]))
        if given not in self._offered:
            self._offered[given] = OptionIndex(
                [each for each in self.options if not each.show_for or given & set(map(str.casefold, each.show_for))]
            )
        return self._offered[given]

    def find_by_label(self, text: str) -> str | None:
        """Find the value of the only option that has this label, whatever its case and spacing."""
        return self._by_wording.get(normalize_for_matching(text))

    @cached_property
    def _by_wording(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for value, label in self.labels.items():
            wording = normalize_for_matching(label)
            found[wording] = None if wording in found else value
        return found


def validate_options(options: Sequence[str | Option]) -> Iterator[str]:
    for value, count in Counter(each if isinstance(each, str) else each.value for each in options).items():
        if count > 1:
            yield _("“%(value)s” is listed twice.", value=value)
