"""Fits a plan, the material, the history and a prompt into the model's context window. No I/O.

The document comes before the history. If even that does not fit, its best passages share the room with recent turns.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct, structs

from formside.chat.conversations import Turn
from formside.chat.material import Material, introduced, marked
from formside.chat.plan import PartKind, Plan
from formside.i18n import N_, _
from formside.problems import Fault, Invalid
from formside.providers.kinds import model_for, model_name
from formside.providers.messages import Message, Picture, Request
from formside.search import passages

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
TOKENS_PER_PICTURE = 800
TOKENS_FOR_MARKS = 40  # around the material
ROOM_FOR_ANSWER = 1024  # or a quarter of a small window

PART_NAMES: dict[PartKind, str] = {
    "instructions": N_("Instructions"),
    "responseProfile": N_("Response profile"),
    "responseFormat": N_("Response format"),
    "history": N_("Earlier turns"),
    "case": N_("Case data"),
    "source": N_("Document text"),
    "images": N_("Images"),
    "prompt": N_("Prompt"),
}


class Part(Struct, frozen=True):
    kind: PartKind
    text: str
    tokens: int


class Excerpt(Struct, frozen=True):
    """As much of a document as is sent."""

    text: str = ""
    only_pages: tuple[int, ...] = ()  # where it is not the whole


class Assembled(Struct, frozen=True):
    plan: Plan
    material: Material
    prompt: str
    excerpt: Excerpt = Excerpt()
    turns: tuple[Turn, ...] = ()  # oldest first
    dropped_turns: bool = False

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """Those of the latest message."""
        return self.material.shown + self.material.attached

    @property
    def model(self) -> str | None:
        has_pictures = bool(self.pictures) or any(turn.pictures for turn in self.turns)
        return self.plan.model or model_for(self.plan.provider.provider, has_pictures=has_pictures)

    @property
    def model_name(self) -> str | None:
        return self.model and model_name(self.plan.provider.provider, self.model)

    @property
    def request(self) -> Request:
        messages = [Message("system", "\n\n".join(self.plan.system.values()))]
        for turn in self.turns:
            messages += [Message("user", turn.prompt, turn.pictures), Message("assistant", turn.answer)]
        messages.append(Message("user", self.prompt, self.pictures))
        texts = {"case": self.material.case, "document": self.excerpt.text}
        material = introduced([marked(tag, text) for tag, text in texts.items() if text])
        limit = self.plan.provider.provider.max_tokens
        return Request(tuple(messages), self.model, self.plan.seed, limit, material, self.material.document)

    @property
    def parts(self) -> list[Part]:
        parts = [Part(kind, text, estimate(text)) for kind, text in self.plan.system.items()]
        if self.turns:
            text = "\n".join(said for turn in self.turns for said in (turn.prompt, turn.answer))
            parts.append(Part("history", text, sum(map(_turn_tokens, self.turns))))
        material: dict[PartKind, str] = {"case": self.material.case, "source": self.excerpt.text}
        parts += [Part(kind, text, estimate(text) + TOKENS_FOR_MARKS) for kind, text in material.items() if text]
        if self.pictures:
            names = ", ".join(f"{each.document.name} ({each.type})" for each in self.pictures)
            parts.append(Part("images", names, TOKENS_PER_PICTURE * len(self.pictures)))
        return [*parts, Part("prompt", self.prompt, estimate(self.prompt) + TOKENS_PER_MESSAGE)]

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    def with_pages(self, pages: Sequence[str]) -> "Assembled":
        """Fitted again, now that the document has been read."""
        again = assemble(self.plan, structs.replace(self.material, pages=pages), reversed(self.turns), self.prompt)
        return structs.replace(again, dropped_turns=again.dropped_turns or self.dropped_turns)

    def halved(self) -> "Assembled":
        """For when the provider counts more tokens than we did."""
        excerpt = _best_passages(self.material.pages, self.prompt, estimate(self.excerpt.text) // 2)
        turns = self.turns[math.ceil(len(self.turns) / 2) :]
        dropped_turns = self.dropped_turns or bool(self.turns)
        return structs.replace(
            self, turns=turns, dropped_turns=dropped_turns, excerpt=excerpt if excerpt.text else self.excerpt
        )


def estimate(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def assemble(plan: Plan, material: Material, newest_first: Iterable[Turn], prompt: str) -> Assembled:
    window = plan.provider.provider.context_window
    limit = window - min(plan.provider.provider.max_tokens or ROOM_FOR_ANSWER, window // 4)
    bare = Assembled(plan, material, prompt)
    if (room := limit - bare.tokens) < 0:
        raise _too_large(max(bare.parts, key=lambda part: part.tokens), limit)

    excerpt = Excerpt(_with_page_numbers(enumerate(material.pages, 1), numbered=len(material.pages) > 1))
    if not excerpt.text or (needed := estimate(excerpt.text) + TOKENS_FOR_MARKS) <= room:
        turns, dropped = _recent(newest_first, room - (needed if excerpt.text else 0))
    else:
        turns, dropped = _recent(newest_first, room // 4)
        room -= sum(map(_turn_tokens, turns)) + TOKENS_FOR_MARKS
        if not (best := _best_passages(material.pages, prompt, room)).text:
            raise _too_large(Part("source", excerpt.text, needed), limit)
        excerpt = best
    return Assembled(plan, material, prompt, excerpt, turns, dropped)


def _recent(newest_first: Iterable[Turn], room: int) -> tuple[tuple[Turn, ...], bool]:
    """The turns that fit, oldest first, and whether any were left out."""
    kept = []
    for turn in newest_first:
        if (room := room - _turn_tokens(turn)) < 0:
            break
        kept.append(turn)
    return tuple(reversed(kept)), room < 0


def _best_passages(pages: Sequence[str], question: str, room: int) -> Excerpt:
    chosen = []
    for passage in passages.ranked(passages.split(pages), question):
        if (room := room - estimate(f"[Page {passage.page}]\n{passage.text}\n\n")) < 0:
            break
        chosen.append(passage)
    by_page = [
        (page, "\n".join(each.text for each in same)) for page, same in groupby(sorted(chosen), lambda each: each.page)
    ]
    return Excerpt(_with_page_numbers(by_page, numbered=True), tuple(page for page, _text in by_page))


def _with_page_numbers(pages: Iterable[tuple[int, str]], *, numbered: bool) -> str:
    return "\n\n".join(f"[Page {number}]\n{text}" if numbered else text for number, text in pages if text.strip())


def _turn_tokens(turn: Turn) -> int:
    return (
        estimate(turn.prompt) + estimate(turn.answer) + 2 * TOKENS_PER_MESSAGE + TOKENS_PER_PICTURE * len(turn.pictures)
    )


def _too_large(largest: Part, limit: int) -> Invalid:
    message = _(
        "This is too long for the model’s context window, which has room for %(limit)s tokens. "
        "The largest part is: %(part)s, at about %(tokens)s.",
        limit=f"{limit:,}",
        part=_(PART_NAMES[largest.kind]),
        tokens=f"{largest.tokens:,}",
    )
    return Invalid(Fault("text" if largest.kind == "prompt" else largest.kind, message), code="context_too_long")
