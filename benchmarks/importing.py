"""How much of real Form.io and SurveyJS forms arrives, and whether it means what it meant in their own engines.

Give it folders of JSON files. Node runs their scripts, so give it only files that you trust.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside import serialization
from formside.forms.design import publishing
from formside.forms.importers.terms import UnknownName
from formside.forms.resources import WorkspaceResources
from formside.problems import Invalid
from support.engines import Comparison, compare_with_engines

PARTS = ("components", "columns", "rows", "pages", "elements", "questions", "templateElements")
NO_QUESTIONS = ("button", "content", "htmlelement", "hidden", "html", "image", "panel")


def walk(node: Any, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """List the file's objects, without the importer's help."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from walk(item, f"{path}[{index}]")
    elif isinstance(node, dict):
        yield path, node
        for key in PARTS:
            yield from walk(node.get(key), serialization.join_path(path, key))


def is_question(node: dict[str, Any]) -> bool:
    """Whether an object takes an answer. A custom one that has a text of its own to show does not.

    A custom box that keeps its text elsewhere, such as in its title, passes for a question.
    """
    shows_text = node.keys() & {"body", "html", "content", "messageStyle", "buttonText"}
    holds_others = node.keys() & {"components", "elements", "templateElements"} or node.get("type") == "columns"
    return (
        "type" in node
        and node["type"] not in NO_QUESTIONS
        and node.get("input", True)
        and not (shows_text or holds_others)
    )


def count_reach(comparison: Comparison, *, shows_errors: bool) -> Counter[str]:
    form, definition, counts = comparison.form, comparison.definition, Counter[str]()
    inputs = {name for name, control in definition.value_controls.items() if control.kind != "repeat"}
    arrived = {each.source.path for each in form.walk() if any(part.name in inputs for part in each.walk())}
    shown = {
        each.source.path
        for each in form.walk()
        if each.kind in ("content", "callout") and each.name in definition.placed
    } - arrived
    for path, node in walk(form.source.raw, form.source.path):
        if path != form.source.path and is_question(node):
            counts["questions"] += 1
            counts["questions that arrive"] += path in arrived
            counts["questions that arrive as a text to read"] += path in shown
            if shows_errors and path not in arrived | shown:
                print(f"  missing: {node['type']}")
    rules = {rule.path: rule for each in form.walk() for rule in each.rules}
    for rule in rules.values():
        kind = {
            "visible": "conditions",
            "required": "conditions",
            "readOnly": "conditions",
            "value": "calculations",
        }.get(rule.setting)
        if kind and isinstance(rule.failure, UnknownName):
            counts[f"{kind} that read what is not in the form"] += 1
        elif kind:
            counts[kind] += 1
            counts[f"{kind} translated"] += not rule.failure
        if kind and rule.failure and shows_errors:
            print(f"  {rule.failure} {' '.join(rule.text.split())[:200]}")
    counts["files that publish"] += not publishing.validate_for_publishing(definition, WorkspaceResources({}, {}, {}))
    counts["losses"] += len(definition.losses)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=30, help="sets of random answers for each form")
    parser.add_argument("--errors", action="store_true", help="list what is lost, and each difference")
    arguments = parser.parse_args()
    comparisons, totals, slowest = {}, defaultdict[str, Counter[str]](Counter), 0.0
    for path in sorted(file for folder in arguments.folders for file in folder.rglob("*.json")):
        started = time.process_time()
        try:
            comparisons[path] = Comparison(serialization.read_json(path.read_bytes()), arguments.runs)
        except Invalid as refusal:
            print(f"{path.name} is refused: {refusal}")
        slowest = max(slowest, time.process_time() - started)
    compare_with_engines(list(comparisons.values()))
    for path, comparison in comparisons.items():
        if arguments.errors:
            print(
                path.name,
                *(f"  {each}" for each in {each.split()[0]: each for each in comparison.differences}.values()),
                sep="\n",
            )
        totals[comparison.format].update(count_reach(comparison, shows_errors=arguments.errors), files=1)
        totals[comparison.format].update(comparison.counts, differences=len(comparison.differences))
    for format, counts in totals.items():
        print(
            format,
            *(f"  {name}: {count}" for name, count in sorted(counts.items()) if count or name == "differences"),
            sep="\n",
        )
    print(f"The slowest file took {slowest:.1f} s of CPU.")


if __name__ == "__main__":
    main()
