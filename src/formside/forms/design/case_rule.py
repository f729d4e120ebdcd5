"""How a form's submissions open and update cases."""

from typing import Annotated

from msgspec import Meta

from formside.forms.property_schema import Setting
from formside.i18n import N_
from formside.serialization import JsonStruct, Key, Name

MAX_DETAILS = 100


class CaseRule(JsonStruct, frozen=True):
    process: Annotated[Key | None, Setting(N_("Process"), "choice", tab="review")] = None
    details: Annotated[
        tuple[Name, ...],
        Meta(max_length=MAX_DETAILS),
        Setting(N_("Key case details"), "keys", tab="review", help=N_("The answers that the case shows.")),
    ] = ()
    updates: Annotated[
        Name | None,
        Setting(
            N_("Add to the case that is named in"),
            "choice",
            tab="review",
            help=N_("Only a case that the same person opened. Any other reference opens a new one."),
        ),
    ] = None
