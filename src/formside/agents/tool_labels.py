"""What people read about a native tool, in their language. The model and the API get the tool's own English."""

from collections.abc import Iterator

from formside.i18n import translate
from formside.tools.interface import Tool
from formside.tools.native import TOOLS


def translate_labels(tool: Tool) -> tuple[str, str]:
    """Translate a tool's title and the first sentence of its description. The rest is advice for the model."""
    return translate(tool.title), translate(tool.description.partition(". ")[0].removesuffix(".") + ".")


def extract(*_arguments: object, **_options: object) -> Iterator[tuple[int, None, str, list[str]]]:
    """Yield the tools' labels for `make catalogue`, which cannot see text in a function's name and docstring."""
    return ((1, None, text, []) for tool in TOOLS.values() for text in translate_labels(tool))
