"""Tells apart the controls in a picker that have the same label, as the first names of several people do."""

from collections import Counter
from collections.abc import Mapping

from formside.forms.design.definition import Definition, label_of


def tell_apart(definition: Definition, labels: Mapping[str, str]) -> dict[str, str]:
    """Put its section or page before each label that is there twice, and if that is not enough, its name after it.

    A key is a control's name, or an expression's reference to it.
    """

    def add_heading(key: str, label: str) -> str:
        placed = definition.placed.get(key.removeprefix("controls.").partition(".")[0])
        headings = [label_of(each) for each in placed.ancestors if getattr(each, "label", None)] if placed else []
        return " › ".join([*headings[-1:], label])

    def add_name(key: str, label: str) -> str:
        return f"{label} ({key.removeprefix('controls.')})"

    distinct = dict(labels)
    for lengthen in (add_heading, add_name):
        uses = Counter(distinct.values())
        distinct = {key: lengthen(key, label) if uses[label] > 1 else label for key, label in distinct.items()}
    return distinct
