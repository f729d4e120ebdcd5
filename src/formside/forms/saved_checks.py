"""Saved checks: what to ask a form's chat, and what to expect of its answer. They are part of the definition."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from formside.i18n import N_
from formside.shapes import Name, Paragraph, Shape, Title

MAX_CHECKS = 100
MAX_EXPECTATIONS = 50
MAX_EARLIER = 10

Kind = Literal["contains", "lacks", "matches", "calls", "avoids", "proposes", "tokens"]
KINDS: dict[Kind, str] = {
    "contains": N_("The answer contains"),
    "lacks": N_("The answer lacks"),
    "matches": N_("The answer matches"),
    "calls": N_("This tool is called"),
    "avoids": N_("This tool is not called"),
    "proposes": N_("This is proposed"),
    "tokens": N_("Tokens, at most"),
}

_Prompt = Annotated[str, Meta(max_length=20_000)]


class Expectation(Shape, frozen=True, omit_defaults=True):
    kind: Kind
    text: Paragraph = ""  # the words, the pattern, or the tool's name
    control: Name | None = None
    value: Any = None  # that is proposed; None stands for any
    limit: Annotated[int, Meta(ge=1, le=100_000_000)] | None = None


class Check(Shape, frozen=True, omit_defaults=True):
    name: Title
    chat: Name
    controls: dict[str, Any] = {}  # the document is the value of its capture control or variable
    variables: dict[str, Any] = {}
    attachments: Annotated[tuple[Title, ...], Meta(max_length=4)] = ()
    earlier: Annotated[tuple[_Prompt, ...], Meta(max_length=MAX_EARLIER)] = ()  # asked first, and not judged
    prompt: _Prompt = ""
    fill: bool = False  # it presses Fill from document, in place of the prompt
    expect: Annotated[tuple[Expectation, ...], Meta(max_length=MAX_EXPECTATIONS)] = ()

    def following(self, control: Callable[[str], str | None], variable: Callable[[str], str | None]) -> "Check | None":
        """Under the names that controls and variables now have. What has none any more is left out."""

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
        variables = {new: value for old, value in self.variables.items() if (new := variable(old))}
        return structs.replace(
            self, chat=chat, controls=renamed(self.controls), variables=variables, expect=tuple(expect)
        )
