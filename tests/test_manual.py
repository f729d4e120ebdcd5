"""The manual keeps up with the product."""

import json
import re

import pytest

from formside import cli, shapes
from formside.expressions import FUNCTIONS
from formside.forms import soundness
from formside.forms.controls import KINDS
from formside.forms.definition import Definition
from formside.settings import SHIPPED


def manual(page):
    return (SHIPPED / "docs" / f"{page}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("expressions", [f"`{function.usage}`" for function in FUNCTIONS.values()]),
        ("designing", [f"`{kind}`" for kind in KINDS]),
        ("operating", [f"`formside {command}" for command in cli.main.commands]),
        ("operating", re.findall(r"FORMSIDE_\w+", (SHIPPED / "src/formside/settings.py").read_text(encoding="utf-8"))),
    ],
)
def test_everything_is_documented(page, names):
    assert [name for name in names if name not in manual(page)] == []


def test_the_example_definition_is_sound():
    example = json.loads(re.search(r"```json\n(.*?)```", manual("api"), re.DOTALL)[1])
    assert soundness.faults(shapes.parse(example, Definition), {}) == []
