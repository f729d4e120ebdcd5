"""Fits a plan, its context, the history and a prompt into the model's context window. No I/O.

The document comes before the history. If even that does not fit, its best passages share the room with recent turns.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

from msgspec import Struct, structs

from formside import serialization
from formside.chat.personal_values import list_values_to_mask
from formside.chat.request.plan import PartKind, Plan
from formside.chat.request.prompt_context import PromptContext, with_preface, wrap_in_tag
from formside.chat.turns import ToolStep, Turn
from formside.expressions import as_text
from formside.i18n import N_, _, format_number
from formside.problems import FieldError, Invalid
from formside.providers.messages import ModelMessage, ModelRequest, Picture, estimate_tokens
from formside.providers.protocols import openai_chat, takes_seed
from formside.providers.types import model_for
from formside.search import follow_ups, passages
from formside.search.embedder import Privacy
from formside.tools.interface import Tool

TOKENS_PER_MESSAGE = 4
TOKENS_PER_PICTURE = 800
TOKENS_FOR_TAGS = 40  # around each part of the context
ROOM_FOR_ANSWER = 1024  # or a quarter of a small window

PART_NAMES: dict[PartKind, str] = {
    "agent": N_("The agent’s prompt"),
    "instructions": N_("Instructions"),
    "responseProfile": N_("Response profile"),
    "responseFormat": N_("Response format"),
    "masking": N_("Placeholders"),
    "tools": N_("Tools"),
    "history": N_("Earlier turns"),
    "form": N_("Form values"),
    "draft": N_("The draft"),
    "case": N_("Case data"),
    "search": N_("Request to cite"),
    "passages": N_("Passages"),
    "source": N_("Document text"),
    "images": N_("Images"),
    "prompt": N_("Prompt"),
    "steps": N_("Tool results"),
}


class RequestPart(Struct, frozen=True):
    kind: PartKind
    text: str
    tokens: int


class Excerpt(Struct, frozen=True):
    """The part of a document's text that is sent."""

    text: str = ""
    only_pages: tuple[int, ...] = ()  # where it is not the whole


class PreparedRequest(Struct, frozen=True, dict=True):
    plan: Plan
    context: PromptContext
    prompt: str
    steps: tuple[ToolStep, ...] = ()  # of this answer, so far
    excerpt: Excerpt = Excerpt()
    turns: tuple[Turn, ...] = ()  # oldest first
    dropped_turns: bool = False

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """The pictures of the latest message."""
        return self.context.shown + self.context.attached

    @property
    def question(self) -> str:
        """What is being asked: the prompt, after the earlier one that it follows up."""
        return _add_topic(self.prompt, self.turns)

    @property
    def sent_prompt(self) -> str:
        """The prompt as the model reads it. Given passages and no question, a starter model copies them out."""
        if self.plan.is_starter and self.context.matches and "?" not in self.prompt:
            return f"{self.prompt.rstrip('. ')}. What should I know or do? Answer in one sentence."
        return self.prompt

    @property
    def passages(self) -> str:
        """The passages as the model reads them.

        A starter model is not asked to cite, so it gets no numbers. It would mix up the rows of a table of codes.
        """
        if not self.plan.is_starter:
            return self.context.passages
        texts = (f"{each.text}\n{as_text(each.fields)}".strip() for each in self.context.matches)
        return "\n\n".join(passages.drop_other_codes(text, self.question) for text in texts)

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        offered = tuple(offer.for_model for offer in self.context.tool_access.offers.values())
        return (*offered, *filter(None, [self.plan.form_tool, self.plan.design_tool]))

    @property
    def model(self) -> str | None:
        has_pictures = bool(self.pictures) or any(turn.pictures for turn in self.turns)
        return self.plan.model or model_for(self.plan.provider.provider, has_pictures=has_pictures)

    @property
    def model_name(self) -> str | None:
        return self.model and self.plan.provider.provider.format_model_name(self.model)

    @cached_property
    def request(self) -> ModelRequest:
        plan, tools = self.plan, self.tools
        messages = [ModelMessage("system", "\n\n".join(plan.system_parts.values()))]
        for turn in self.turns:
            messages += turn.messages(with_steps=bool(tools))
        messages.append(ModelMessage("user", self.sent_prompt, self.pictures))
        messages += (message for step in self.steps for message in step.messages())
        texts = {"case": self.context.case, "passages": self.passages, "document": self.excerpt.text}
        texts |= {"form-values": plan.form_values, "draft": plan.draft}
        context = with_preface([wrap_in_tag(tag, text) for tag, text in texts.items() if text])
        limit = plan.provider.provider.max_tokens
        schema = plan.form_prompt.whole_schema if plan.form_prompt and plan.fills else None
        return ModelRequest(
            tuple(messages), self.model, plan.seed, limit, context, self.context.document, tools, schema
        )

    @property
    def parts(self) -> list[RequestPart]:
        parts = [RequestPart(kind, text, estimate_tokens(text)) for kind, text in self.plan.system_parts.items()]
        if tools := self.tools:
            parts.append(
                RequestPart("tools", ", ".join(tool.name for tool in tools), sum(map(estimate_tool_tokens, tools)))
            )
        if self.turns:
            text = "\n".join(each for turn in self.turns for each in (turn.prompt, turn.answer))
            parts.append(RequestPart("history", text, sum(map(_estimate_turn_tokens, self.turns))))
        context: dict[PartKind, str] = {
            "form": self.plan.form_values,
            "draft": self.plan.draft,
            "case": self.context.case,
            "passages": self.passages,
            "source": self.excerpt.text,
        }
        parts += [
            RequestPart(kind, text, estimate_tokens(text) + TOKENS_FOR_TAGS) for kind, text in context.items() if text
        ]
        if self.pictures:
            names = ", ".join(f"{each.document.name} ({each.type})" for each in self.pictures)
            parts.append(RequestPart("images", names, TOKENS_PER_PICTURE * len(self.pictures)))
        if self.steps:
            parts.append(RequestPart("steps", "", sum(map(_estimate_step_tokens, self.steps))))
        return [*parts, RequestPart("prompt", self.sent_prompt, estimate_tokens(self.sent_prompt) + TOKENS_PER_MESSAGE)]

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    @property
    def holds_private(self) -> bool:
        """Whether the model has been given anything besides what the user and the designer wrote."""
        context = self.context
        earlier = any(turn.steps or turn.pictures for turn in self.turns)
        looked_up = context.to_read or context.case or context.matches
        return bool(earlier or looked_up or self.steps or self.pictures or self.plan.form_prompt)

    @property
    def fixed_reply(self) -> str:
        """The designer's reply, if it takes the model's place since nothing in the collection matches."""
        return self.plan.search.no_match_reply if self.plan.search and not self.context.matches else ""

    @property
    def values_to_mask(self) -> dict[str, str]:
        return list_values_to_mask(self.context.tool_access.user, self.plan.personal)

    @property
    def privacy(self) -> Privacy:
        return Privacy(self.values_to_mask, self.plan.is_masked)

    @property
    def limit(self) -> int:
        provider = self.plan.provider.provider
        return provider.context_window - min(provider.max_tokens or ROOM_FOR_ANSWER, provider.context_window // 4)

    @property
    def spare_tokens(self) -> int:
        """The tokens that would be left with no history and no document text."""
        return self.limit - PreparedRequest(self.plan, self.context, self.prompt, self.steps).tokens

    @property
    def sent_seed(self) -> int | None:
        return self.plan.seed if takes_seed(self.plan.provider.provider) else None

    def audit_details(self) -> dict[str, str]:
        """Describe the request for the audit log: its settings, and all that is sent besides the conversation."""
        request = self.request
        settings = {
            "provider": self.plan.provider.key,
            "model": self.model_name,
            "seed": self.sent_seed,
            "document": request.document and request.document.id,
            "case": self.context.case_ref,
            "responseProfile": self.plan.system.get("responseProfile"),
            "pages": self.excerpt.only_pages,
            "images": len(request.pictures),
            "tools": [tool.name for tool in request.tools],
            "earlierTurns": len(self.turns),
        }
        if self.context.sources[1:]:
            settings["documents"] = [each.id for each in self.context.sources]
        if self.plan.is_masked:
            settings["masked"] = True
        if first := self.plan.first_asked:  # it got the request too, and perhaps unmasked
            settings |= {"firstAsked": first.provider.key, "firstAskedMasked": first.is_masked}
        task = self.prompt if self.plan.fills else ""
        context = "\n\n".join(filter(None, [request.messages[0].content, task, request.context]))
        return {"settings": serialization.encode(settings), "context": context}

    def rebuild(self, step: ToolStep | None = None, **context: object) -> "PreparedRequest":
        """Assemble the request again, with one more step or with context that has become known since."""
        steps = (*self.steps, step) if step else self.steps
        again = assemble(self.plan, structs.replace(self.context, **context), reversed(self.turns), self.prompt, steps)
        return structs.replace(again, dropped_turns=again.dropped_turns or self.dropped_turns)

    def shrink(self) -> "PreparedRequest":
        """Halve the history and the document, for when the provider counts more tokens than we did."""
        excerpt = _pick_best_passages(self.context, self.question, estimate_tokens(self.excerpt.text) // 2)
        turns = self.turns[math.ceil(len(self.turns) / 2) :]
        dropped_turns = self.dropped_turns or bool(self.turns)
        return structs.replace(
            self, turns=turns, dropped_turns=dropped_turns, excerpt=excerpt if excerpt.text else self.excerpt
        )


def estimate_tool_tokens(tool: Tool) -> int:
    return estimate_tokens(serialization.encode(openai_chat.encode_tool(tool)))


def assemble(
    plan: Plan, context: PromptContext, newest_first: Iterable[Turn], prompt: str, steps: tuple[ToolStep, ...] = ()
) -> PreparedRequest:
    minimal = PreparedRequest(plan, context, prompt, steps)
    limit = minimal.limit
    while context.matches[1:] and minimal.tokens > limit * 3 // 4:  # the weakest go first
        context = structs.replace(context, matches=context.matches[:-1])
        minimal = PreparedRequest(plan, context, prompt, steps)
    if (room := limit - minimal.tokens) < 0:
        raise _too_large_error(max(minimal.parts, key=lambda part: part.tokens), limit)

    excerpt = Excerpt(_join_pages(context, enumerate(context.pages, 1), numbered=len(context.pages) > 1))
    if not excerpt.text or (needed := estimate_tokens(excerpt.text) + TOKENS_FOR_TAGS) <= room:
        turns, dropped = _take_recent_turns(newest_first, room - (needed if excerpt.text else 0))
    else:
        turns, dropped = _take_recent_turns(newest_first, room // 4)
        room -= sum(map(_estimate_turn_tokens, turns)) + TOKENS_FOR_TAGS
        if not (best := _pick_best_passages(context, _add_topic(prompt, turns), room)).text:
            raise _too_large_error(RequestPart("source", excerpt.text, needed), limit)
        excerpt = best
    return PreparedRequest(plan, context, prompt, steps, excerpt, turns, dropped)


def _take_recent_turns(newest_first: Iterable[Turn], room: int) -> tuple[tuple[Turn, ...], bool]:
    """Take the turns that fit, oldest first, and say whether any were left out."""
    kept = []
    for turn in newest_first:
        if (room := room - _estimate_turn_tokens(turn)) < 0:
            break
        kept.append(turn)
    return tuple(reversed(kept)), room < 0


def _add_topic(prompt: str, turns: Sequence[Turn]) -> str:
    topic = follow_ups.find_topic(prompt, (turn.prompt for turn in reversed(turns)), passages.LANGUAGE)
    return f"{topic} {prompt}" if topic and follow_ups.is_follow_up(prompt, passages.LANGUAGE) else prompt


def _pick_best_passages(context: PromptContext, question: str, room: int) -> Excerpt:
    cut = [
        passage._replace(page=before + passage.page)
        for _document, before, pages in context.iter_documents()
        for passage in passages.split(pages)
    ]
    chosen = []
    for passage in passages.rank(cut, question, context.similarities):
        if (room := room - estimate_tokens(f"[{context.page_name(passage.page)}]\n{passage.whole}\n\n")) < 0:
            break
        chosen.append(passage)
    in_order = sorted(chosen, key=lambda each: (each.page, each.position))
    by_page = [(page, passages.join(same)) for page, same in groupby(in_order, lambda each: each.page)]
    return Excerpt(_join_pages(context, by_page, numbered=True), tuple(page for page, _text in by_page))


def _join_pages(context: PromptContext, pages: Iterable[tuple[int, str]], *, numbered: bool) -> str:
    return "\n\n".join(
        f"[{context.page_name(number)}]\n{text}" if numbered else text for number, text in pages if text.strip()
    )


def _estimate_turn_tokens(turn: Turn) -> int:
    text_tokens = estimate_tokens(turn.prompt) + estimate_tokens(turn.answer) + 2 * TOKENS_PER_MESSAGE
    return text_tokens + TOKENS_PER_PICTURE * len(turn.pictures) + sum(map(_estimate_step_tokens, turn.steps))


def _estimate_step_tokens(step: ToolStep) -> int:
    return estimate_tokens(serialization.encode(step)) + TOKENS_PER_MESSAGE * (1 + len(step.asked.calls))


def _too_large_error(largest: RequestPart, limit: int) -> Invalid:
    message = _(
        "This is too long for the model’s context window, which has room for %(limit)s tokens. "
        "The largest part is: %(part)s, at about %(tokens)s.",
        limit=format_number(limit),
        part=_(PART_NAMES[largest.kind]),
        tokens=format_number(largest.tokens),
    )
    return Invalid(FieldError("text" if largest.kind == "prompt" else largest.kind, message), code="context_too_long")
