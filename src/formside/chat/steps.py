"""A turn as the model remembers it: the prompt, each round of tool calls, and the answer."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from formside.providers.messages import Message, Picture

BETWEEN_STEPS = "\n\n"  # in the answer's text


class Step(Struct, frozen=True):
    asked: Message
    results: dict[str, str] = {}  # by the provider's id for the call

    def messages(self) -> Iterator[Message]:
        """Providers refuse a call that has no result, so one that was cut off gets one."""
        yield self.asked
        for call in self.asked.calls:
            result = self.results.get(call.id, "The call was stopped before it gave a result.")
            yield Message("tool", result, answers=call.id)


class Turn(NamedTuple):
    prompt: str
    answer: str  # with what was said at each step
    pictures: tuple[Picture, ...] = ()
    steps: tuple[Step, ...] = ()

    def messages(self, *, with_steps: bool) -> Iterator[Message]:
        """Some providers refuse earlier calls in a request that offers no tools."""
        if self.prompt:  # a program's own history can begin with the assistant
            yield Message("user", self.prompt, self.pictures)
        answer = self.answer
        for step in self.steps if with_steps else ():
            answer = answer.removeprefix(step.asked.content).removeprefix(BETWEEN_STEPS)
            yield from step.messages()
        yield Message("assistant", answer or "(No answer was given.)")
