"""The steps of a form's review."""

from typing import Annotated

from msgspec import Meta

from formside.forms.property_schema import Expr, Setting, condition_setting
from formside.i18n import N_
from formside.serialization import JsonStruct, Key, Name

MAX_STEPS = 20
MAX_GROUPS = 100


class ReviewStep(JsonStruct, frozen=True, kw_only=True):
    """One decision that a submission needs, if its condition holds."""

    title: Annotated[
        str, Meta(max_length=200), Setting(N_("Title"), help=N_("Submitters see it too."), translated=True)
    ] = ""
    name: Annotated[Name, Setting(N_("Name"), help=N_("How the API refers to it."))]
    groups: Annotated[tuple[Key, ...], Meta(max_length=MAX_GROUPS), Setting(N_("Reviewed by"), "keys")] = ()
    when: Annotated[bool | Expr, condition_setting(N_("Needed"))] = True

    @property
    def label(self) -> str:
        return self.title or self.name
