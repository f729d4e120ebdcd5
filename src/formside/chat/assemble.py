"""Fits a plan, the history and a prompt into the model's context window. No I/O."""

import math
from collections.abc import Iterable

from msgspec import Struct, structs

from formside.chat.conversations import Turn
from formside.chat.plan import PartKind, Plan
from formside.i18n import N_, _
from formside.problems import Fault, Invalid
from formside.providers.messages import Message, Request

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
ROOM_FOR_ANSWER = 1024  # or a quarter of a small window

PART_NAMES: dict[PartKind, str] = {
    "instructions": N_("Instructions"),
    "responseProfile": N_("Response profile"),
    "responseFormat": N_("Response format"),
    "history": N_("Earlier turns"),
    "prompt": N_("Prompt"),
}


class Part(Struct, frozen=True):
    kind: PartKind
    text: str
    tokens: int


class Assembled(Struct, frozen=True):
    plan: Plan
    turns: tuple[Turn, ...]  # oldest first
    prompt: str
    dropped_turns: bool

    @property
    def request(self) -> Request:
        earlier = (
            each for turn in self.turns for each in (Message("user", turn.prompt), Message("assistant", turn.answer))
        )
        messages = (Message("system", "\n\n".join(self.plan.system.values())), *earlier, Message("user", self.prompt))
        return Request(messages, self.plan.model, self.plan.seed, self.plan.provider.provider.max_tokens)

    @property
    def parts(self) -> list[Part]:
        parts = [Part(kind, text, estimate(text)) for kind, text in self.plan.system.items()]
        if self.turns:
            text = "\n".join(said for turn in self.turns for said in turn)
            parts.append(Part("history", text, sum(map(_turn_tokens, self.turns))))
        return [*parts, Part("prompt", self.prompt, estimate(self.prompt) + TOKENS_PER_MESSAGE)]

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    def halved(self) -> "Assembled":
        """For when the provider counts more tokens than we did."""
        return structs.replace(self, turns=self.turns[math.ceil(len(self.turns) / 2) :], dropped_turns=True)


def estimate(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def assemble(plan: Plan, newest_first: Iterable[Turn], prompt: str) -> Assembled:
    window = plan.provider.provider.context_window
    limit = window - min(plan.provider.provider.max_tokens or ROOM_FOR_ANSWER, window // 4)
    alone = Assembled(plan, (), prompt, dropped_turns=False)
    room = limit - alone.tokens
    if room < 0:
        raise _too_large(max(alone.parts, key=lambda part: part.tokens), limit)
    kept = []
    for turn in newest_first:
        if (room := room - _turn_tokens(turn)) < 0:
            break
        kept.append(turn)
    return Assembled(plan, tuple(reversed(kept)), prompt, dropped_turns=room < 0)


def _turn_tokens(turn: Turn) -> int:
    return estimate(turn.prompt) + estimate(turn.answer) + 2 * TOKENS_PER_MESSAGE


def _too_large(largest: Part, limit: int) -> Invalid:
    message = _(
        "This is too long for the model’s context window, which has room for %(limit)s tokens. "
        "The largest part is: %(part)s, at about %(tokens)s.",
        limit=f"{limit:,}",
        part=_(PART_NAMES[largest.kind]),
        tokens=f"{largest.tokens:,}",
    )
    return Invalid(Fault("text" if largest.kind == "prompt" else largest.kind, message), code="context_too_long")
