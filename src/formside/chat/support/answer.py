"""Checks a finished answer against all that its request gave the model."""

from collections.abc import Iterator, Sequence

from formside.chat.events import Sources
from formside.chat.request.assemble import PreparedRequest
from formside.chat.support.citations import find_citations
from formside.chat.support.figures import find_unsupported
from formside.expressions import as_text

MAX_DOCUMENT = 1_000_000  # characters that are searched, starting with the pages that were sent


def has_material(prepared: PreparedRequest) -> bool:
    """Whether the model had anything to answer from. Without it, every figure would be marked."""
    return bool(prepared.plan.search or prepared.holds_private)


def check_answer(message: str, answer: str, prepared: PreparedRequest, picture_texts: Sequence[str] | None) -> Sources:
    """Find an answer's sources, and its figures that have none. No figure is marked while a picture is unread."""
    cited = find_citations(answer, prepared.context.matches, may_infer=prepared.plan.is_starter)
    if picture_texts is None:
        return Sources(message, cited)
    return Sources(message, cited, find_unsupported(answer, _list_texts(prepared, picture_texts)))


def _list_texts(prepared: PreparedRequest, picture_texts: Sequence[str]) -> Iterator[str]:
    """Yield what can support a figure, the longest last. The model's own earlier words cannot."""
    context, plan = prepared.context, prepared.plan
    yield prepared.prompt
    yield from (f"{match.title}\n{match.text}\n{as_text(match.fields)}" for match in context.matches)
    yield from (result for step in prepared.steps for result in step.results.values())
    yield from (context.case, plan.form_values)
    yield from (text for kind, text in plan.system.items() if kind != "search")  # which has an example, [1]
    for turn in reversed(prepared.turns):
        yield from (turn.prompt, *turn.passages)
        yield from (result for step in turn.steps for result in step.results.values())
    room, sent = MAX_DOCUMENT, prepared.excerpt.only_pages
    for page in (*picture_texts, *(context.pages[number - 1] for number in sent), *context.pages):
        yield page
        if (room := room - len(page)) < 0:
            return
