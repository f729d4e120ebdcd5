"""A turn as the model remembers it: the prompt, each step of tool calls, and the answer."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from formside.providers.messages import ModelMessage, Picture

BETWEEN_STEPS = "\n\n"  # in the answer's text


class ToolStep(Struct, frozen=True):
    """One reply of the model that calls tools, with their results."""

    asked: ModelMessage
    results: dict[str, str] = {}  # by the provider's id for the call

    def messages(self) -> Iterator[ModelMessage]:
        """Yield the calls and their results. Providers refuse a call without one, so a stopped call gets a note."""
        yield self.asked
        for call in self.asked.calls:
            result = self.results.get(call.id, "The call was stopped before it gave a result.")
            yield ModelMessage("tool", result, answers=call.id)


class Turn(NamedTuple):
    prompt: str
    answer: str  # with the text of each step
    pictures: tuple[Picture, ...] = ()
    steps: tuple[ToolStep, ...] = ()
    passages: tuple[
        str, ...
    ] = ()  # that it cited. They are not sent again, but a later answer may repeat their figures

    def messages(self, *, with_steps: bool) -> Iterator[ModelMessage]:
        """Yield the turn as messages. Some providers refuse its steps in a request that offers no tools."""
        if self.prompt:  # a program's own history can begin with the assistant
            yield ModelMessage("user", self.prompt, self.pictures)
        answer = self.answer
        for step in self.steps if with_steps else ():
            answer = answer.removeprefix(step.asked.content).removeprefix(BETWEEN_STEPS)
            yield from step.messages()
        yield ModelMessage("assistant", answer or "(No answer was given.)")
