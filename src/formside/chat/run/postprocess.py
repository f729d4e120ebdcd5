"""Asks for an agent's outputs once its answer is finished, and reads them. No I/O."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from formside import serialization
from formside.agents.definition import Parameter
from formside.chat.request.assemble import PreparedRequest
from formside.expressions import ExpressionError, from_json
from formside.i18n import _
from formside.problems import Invalid
from formside.providers.messages import ModelMessage, ModelRequest

_FENCE = re.compile(r"\A\s*```(?:json)?|```\s*\Z")


def build_outputs_request(outputs: Sequence[Parameter], prepared: PreparedRequest, answer: str) -> ModelRequest:
    """Build the request for an agent's outputs: the conversation, its tools' results as text, and a last question."""
    request = prepared.request
    wanted = "\n".join(f"- {each.name} ({each.type}) {each.description}".rstrip() for each in outputs)
    results = [f"A tool gave: {text}" for step in prepared.steps for text in step.results.values()]
    messages = (
        request.messages[0],
        *(message for turn in prepared.turns for message in turn.messages(with_steps=False)),
        ModelMessage("user", prepared.prompt, prepared.pictures),
        ModelMessage("assistant", "\n\n".join([*results, answer]).strip() or "(No answer was given.)"),
        ModelMessage(
            "user", f"Give these values from our conversation as JSON, with null for any that is unknown:\n{wanted}"
        ),
    )
    return structs.replace(request, messages=messages, tools=(), schema=build_outputs_schema(outputs))


def build_outputs_schema(outputs: Sequence[Parameter]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {each.name: _build_output_schema(each) for each in outputs},
        "required": [each.name for each in outputs],
        "additionalProperties": False,
    }


def read_outputs(outputs: Sequence[Parameter], written: str) -> tuple[dict[str, Any], list[str]]:
    """Parse an agent's outputs: the values that fit their types, and a message for each other. Null sets nothing."""
    try:
        given = serialization.parse(serialization.read_json(_FENCE.sub("", written).encode()), dict[str, Any])
    except Invalid:
        return {}, [_("The agent’s outputs could not be read, so they set nothing.")]
    values, problems = {}, []
    for output in outputs:
        try:
            if (value := from_json(given.get(output.name), output.type)) is not None:
                values[output.name] = serialization.to_plain(value)
        except ExpressionError as error:
            problems.append(_("The output “%(name)s” set nothing. %(cause)s", name=output.name, cause=error))
    return values, problems


def _build_output_schema(output: Parameter) -> dict[str, Any]:
    kind = {"type": ["string", "null"], "format": "date"} if output.type == "date" else {"type": [output.type, "null"]}
    return kind | ({"description": output.description} if output.description else {})
