"""The Generative AI chat control. An optional text that is None is switched off."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from formside.forms.controls.base import Control
from formside.forms.settings import Expr, LongText, Setting, ShortText, text
from formside.i18n import N_, _
from formside.problems import Fault
from formside.providers.kinds import BUILTIN_KEY
from formside.shapes import Key, Line, Title

DEFAULT_HEADER = N_("Generative AI Chat")
MAX_SEED = 32_767
PROPERTIES = {"prompt": N_("Prompt"), "response": N_("Response"), "conversation": N_("Conversation")}


class Chat(Control, frozen=True, kw_only=True, tag="chat"):
    caption, icon, group = N_("Generative AI chat"), "sparkles", N_("AI")
    events = ("prompt", "response", "reset")

    header: Annotated[ShortText | None, text(N_("Header label"), placeholder=DEFAULT_HEADER)] = None
    provider: Annotated[Key | Expr, Setting(N_("Provider"), "choice", "string")] = BUILTIN_KEY
    allowed_providers: Annotated[
        tuple[Key, ...],
        Meta(max_length=100),
        Setting(N_("Allowed providers"), "keys", applies=lambda chat: isinstance(chat.provider, Expr)),
    ] = ()
    model: Annotated[Line | Expr | None, Setting(N_("Model"), "line", "string")] = None
    allowed_models: Annotated[
        tuple[Title, ...],
        Meta(max_length=100),
        Setting(
            N_("Allowed models"),
            "lines",
            help=N_("One on each line. Needed when users can influence the model."),
            applies=lambda chat: isinstance(chat.model, Expr),
        ),
    ] = ()
    instructions: Annotated[LongText | None, text(N_("Instructions"), "paragraph")] = None
    persist: Annotated[bool, Setting(N_("Persist conversation"), "switch")] = False
    response_profile: Annotated[LongText | None, text(N_("Response profile"), switch=N_("Use response profile"))] = None
    response_format: Annotated[
        Literal["html", "none"],
        Setting(N_("Response format"), "choice", choices={"html": N_("HTML"), "none": N_("None")}),
    ] = "html"
    use_seed: Annotated[bool | Expr, Setting(N_("Use seed"), "switch", "boolean")] = False
    seed: Annotated[
        int | Expr, Setting(N_("Seed"), "number", "number", applies=lambda chat: chat.use_seed is not False)
    ] = 0
    welcome: Annotated[
        LongText | None,
        text(
            N_("Welcome message"),
            switch=N_("Override default message"),
            starts_as=N_("Hello {{ user.name }}, how can I help you today?"),
        ),
    ] = None
    input_help: Annotated[
        ShortText | None, text(N_("Input help text"), applies=lambda chat: chat.welcome is not None)
    ] = None
    audit: Annotated[bool, Setting(N_("Audit conversation"), "switch")] = False

    def design_faults(self) -> Iterator[Fault]:
        if isinstance(self.seed, int) and not 0 <= self.seed <= MAX_SEED:
            yield Fault("seed", seed_range())


def seed_range() -> str:
    return _("The seed must be a whole number from 0 to %(most)s.", most=f"{MAX_SEED:,}")
