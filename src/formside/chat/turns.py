"""A turn as the model remembers it: the prompt, each round of tool calls, and the answer."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from formside.providers.messages import ModelMessage, Picture

BETWEEN_STEPS = "\n\n"  # in the answer's text


class ToolStep(Struct, frozen=True):
    asked: ModelMessage
    results: dict[str, str] = {}  # by the provider's id for the call

    def messages(self) -> Iterator[ModelMessage]:
        """Providers refuse a call that has no result, so one that was cut off gets one."""
        yield self.asked
        for call in self.asked.calls:
            result = self.results.get(call.id, "The call was stopped before it gave a result.")
            yield ModelMessage("tool", result, answers=call.id)


class Turn(NamedTuple):
    prompt: str
    answer: str  # with what was said at each step
    pictures: tuple[Picture, ...] = ()
    steps: tuple[ToolStep, ...] = ()

    def messages(self, *, with_steps: bool) -> Iterator[ModelMessage]:
        """Some providers refuse earlier calls in a request that offers no tools."""
        if self.prompt:  # a program's own history can begin with the assistant
            yield ModelMessage("user", self.prompt, self.pictures)
        answer = self.answer
        for step in self.steps if with_steps else ():
            answer = answer.removeprefix(step.asked.content).removeprefix(BETWEEN_STEPS)
            yield from step.messages()
        yield ModelMessage("assistant", answer or "(No answer was given.)")
