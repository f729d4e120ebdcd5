"""Saved checks: what to ask a form's chat, and what to expect of its answer. They are part of the definition."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from formside import serialization
from formside.forms.property_schema import KeyedField, Setting
from formside.i18n import N_
from formside.serialization import JsonStruct, Name, Paragraph, Title

MAX_CHECKS = 100
MAX_EXPECTATIONS = 50
MAX_EARLIER = 10
MAX_PROMPT = 20_000

ExpectationKind = Literal["contains", "lacks", "matches", "calls", "avoids", "proposes", "tokens"]
KINDS = {
    "contains": N_("The answer contains"),
    "lacks": N_("The answer lacks"),
    "matches": N_("The answer matches"),
    "calls": N_("This tool is called"),
    "avoids": N_("This tool is not called"),
    "proposes": N_("This is proposed"),
    "tokens": N_("Tokens, at most"),
}

_Prompt = Annotated[str, Meta(max_length=MAX_PROMPT)]


def _only_for(*kinds: ExpectationKind) -> Callable[["Expectation"], bool]:
    return lambda expectation: expectation.kind in kinds


class Expectation(JsonStruct, frozen=True, omit_defaults=True):
    kind: Annotated[ExpectationKind, Setting(N_("Expect"), "choice", choices=KINDS)]
    # The words, the pattern, or the tool's name.
    text: Annotated[
        Paragraph, Setting(N_("Text"), applies=_only_for("contains", "lacks", "matches", "calls", "avoids"))
    ] = ""
    control: Annotated[Name | None, Setting(N_("Control"), "choice", applies=_only_for("proposes"))] = None
    value: Annotated[Any, Setting(N_("Value"), placeholder=N_("Any"), applies=_only_for("proposes"))] = None
    limit: Annotated[
        Annotated[int, Meta(ge=1, le=100_000_000)] | None, Setting(N_("Limit"), "number", applies=_only_for("tokens"))
    ] = None


class Check(JsonStruct, frozen=True, omit_defaults=True):
    name: Annotated[Title, Setting(N_("Name"))]
    chat: Annotated[Name, Setting(N_("Chat"), "choice")]
    fill: Annotated[bool, Setting(N_("Press Fill from document"), "switch")] = False
    prompt: Annotated[_Prompt, Setting(N_("Prompt"), "paragraph", keeps=True, applies=lambda check: not check.fill)] = (
        ""
    )
    image: Annotated[Title | None, Setting(N_("Attached image"), "document")] = None
    earlier: Annotated[
        tuple[_Prompt, ...],
        Meta(max_length=MAX_EARLIER),
        Setting(N_("Earlier prompts"), "lines", help=N_("One on each line. They are asked first, and not judged.")),
    ] = ()
    controls: dict[str, Any] = {}  # a document is the value of its capture control or variable
    variables: dict[str, Any] = {}
    expect: Annotated[tuple[Expectation, ...], Meta(max_length=MAX_EXPECTATIONS)] = ()
    author: Title | None = None  # the id of whoever wrote its prompt, so that erasing them takes it

    @property
    def question(self) -> str:
        """A hash of all that it asks, so that an answer can be judged again when only the expectations change."""
        return serialization.etag(structs.replace(self, name="", expect=(), author=None))

    def keyed_field(self, key: str) -> KeyedField | None:
        """Give the setting for a control's or a variable's value, whether or not it is set yet."""
        space, _dot, name = key.partition(".")
        return KeyedField(key, key, None, Setting(name), (space, name)) if space in ("controls", "variables") else None

    def with_renamed_references(
        self, control: Callable[[str], str | None], variable: Callable[[str], str | None]
    ) -> "Check | None":
        """Give a copy that uses the present names of controls and variables, without those that are gone."""

        def renamed(value: Any) -> Any:
            if isinstance(value, dict):
                return {new: renamed(each) for old, each in value.items() if (new := control(old))}
            return [renamed(each) for each in value] if isinstance(value, list) else value

        if not (chat := control(self.chat)):
            return None
        expect = (
            structs.replace(each, control=each.control and control(each.control), value=renamed(each.value))
            for each in self.expect
            if not each.control or control(each.control)
        )
        controls = {  # an object that is no row is a grid's answers, whose keys are not names of controls
            new: value if isinstance(value, dict) else renamed(value)
            for old, value in self.controls.items()
            if (new := control(old))
        }
        variables = {new: value for old, value in self.variables.items() if (new := variable(old))}
        return structs.replace(self, chat=chat, controls=controls, variables=variables, expect=tuple(expect))
