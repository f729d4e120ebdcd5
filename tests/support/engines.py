"""Compares an imported form with its source, as the real `survey-core` and `@formio/core` run it.

Both get the same random answers. Node runs the source's scripts, so give it only files that you trust.
"""

import json
import os
import random
import re
import subprocess
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from formside import serialization
from formside.expressions import Constant, as_text, walk_nodes
from formside.forms.controls import Choice, Input
from formside.forms.importers import detection
from formside.forms.runtime.control_state import RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, Values
from support.npm import install_packages

PACKAGES = ("survey-core@3.1.1", "@formio/core@2.8.3", "lodash@4.17.23", "moment@2.30.1")
SURVEYJS_TYPES = re.compile(
    "text|comment|radiogroup|dropdown|checkbox|tagbox|boolean|rating|expression|matrix(dynamic|dropdown)?|multipletext"
    "|panel(dynamic)?|html|image(picker)?|file|signaturepad|ranking|slider"
)
# The losses that bear on what is visible, required or calculated. A control with any other is still compared.
ABOUT_RULES = re.compile(
    r"(\]|\.key|If|[eE]xpression|[cC]onditional(\.json)?|calculateValue|[dD]efaultValue|clearOnHide|disabled)$"
    r"|\.logic\["
)
ABOUT_BEING_REQUIRED = re.compile(r"(\.validate\.required|\.isRequired)$")


class Comparison:
    """One file, with its answers."""

    def __init__(self, file, runs, seed=1):
        builder = detection.read_file(file)
        self.form, self.definition = builder.form, builder.build("Imported")
        self.format = "formio" if "components" in self.form.source.raw else "surveyjs"
        self.chance = random.Random(seed)
        trees = (use.field.parse_expression(use.owner) for use in self.definition.uses)
        constants = [node.value for tree in trees for node in walk_nodes(tree) if isinstance(node, Constant)]
        self.numbers = sorted(
            {0, 1, 7} | {each + step for each in constants if isinstance(each, Decimal) for step in (-1, 0, 1)}
        )
        self.texts = sorted(
            {each for each in constants if isinstance(each, str) and 0 < len(each) < 20} | {"Other words", "12"}
        )
        self.answers = [self._answer(self.definition.submitted_controls.values()) for _ in range(runs)]
        self.counts, self.differences = Counter(), []
        paths = (each.path for each in self.definition.losses)
        self.optional = {ABOUT_BEING_REQUIRED.sub("", each) for each in paths if ABOUT_BEING_REQUIRED.search(each)}

    @property
    def job(self):
        custom = (
            each for each in self.form.walk() if not SURVEYJS_TYPES.fullmatch(each.source.raw.get("type", "text"))
        )
        # The engine skips a type that it does not know. An owner's own types are not in the file, so these stand in.
        types = {each.source.path: "checkbox" if each.kind == "checklist" else "text" for each in custom if each.parent}
        return {
            "format": self.format,
            "form": self.form.source.raw,
            "path": self.form.source.path,
            "types": types if self.format == "surveyjs" else {},
            "runs": [self._write_data(self.form, answers) for answers in self.answers],
        }

    def judge(self, results):
        excused = self._list_excused()
        sketches = [each for each in self.form.walk() if each.name in self.definition.placed and each.source.raw]
        for answers, theirs in zip(self.answers, results, strict=True):
            ours = EvaluatedForm(self.definition, Values(answers), ExpressionContext({}, {}, {}))
            for sketch in sketches:
                repeat = self.definition.placed[sketch.name].repeat
                for row in ours.rows(repeat) if repeat else [None]:
                    if other := theirs.get(f"{sketch.source.path}|{row.number if row else ''}"):
                        if sketch in excused:
                            self.counts["excused by a loss"] += 1
                        else:
                            self._compare(sketch, ours, row, other, answers)

    def _compare(self, sketch, ours: EvaluatedForm, row: RepeatRow, theirs, answers):
        state = ours.control_state(sketch.name, row)
        control, pairs = state.placed.control, {"visible": (state.visible, theirs["visible"])}
        if state.visible and theirs["visible"] and isinstance(control, Input):
            if sketch.source.path not in self.optional:
                pairs["required"] = (bool(ours.resolve(control, "required", row)), theirs["required"])
            if control.is_calculated:
                decimals = getattr(control, "places", None)
                pairs["calculated"] = (state.failed or _tidy(state.value, decimals), _tidy(theirs["value"], decimals))
        for aspect, (one, other) in pairs.items():
            self.counts[aspect] += 1
            if aspect != "calculated":
                self.counts[f"{aspect}: {one}"] += 1
            if one != other:
                read = {
                    name: answers.get(name)
                    for use in self.definition.uses
                    if use.owner is control
                    for _, name, *_ in use.reads
                }
                note = ", where its script failed" if theirs.get("hasFailed") else ""
                self.differences.append(f"{sketch.name} {aspect}: {one!r} here, {other!r} there{note}, with {read}")

    def _list_excused(self):
        """List the controls with a loss about their rules, and all that are in them or read them."""
        about_rules = (loss.path for loss in self.definition.losses if ABOUT_RULES.search(loss.path))
        paths = {re.sub(r"\.logic\[.*|(\.[a-zA-Z]+)+$", "", path) for path in about_rules}
        pending = [each for each in self.form.walk() if each.parent and each.source.path in paths]
        excused = set()
        while pending:
            if (sketch := pending.pop()) not in excused:
                excused.add(sketch)
                pending += [*sketch.children, *sketch.readers]
        return excused

    def _answer(self, controls):
        return {each.name: self._choose_value(each) for each in controls}

    def _choose_value(self, control):
        chance = self.chance
        if control.kind == "repeat":
            rows = chance.randint(max(control.min_rows, 1), min(control.max_rows, max(control.min_rows, 3)))
            return [self._answer(control.columns) for _ in range(rows)]
        if control.kind == "checkbox":
            return chance.random() < 0.5
        if control.holds_documents or chance.random() < 0.2:
            return None
        if isinstance(control, Choice):
            options = [each for each in control.labels if not control.options_from or each in self.texts] or [
                *control.labels
            ]
            options += ["My own answer"] if control.other else []
            return (
                [each for each in options if chance.random() < 0.4]
                if control.kind == "checklist"
                else chance.choice(options)
            )
        match control.kind:
            case "number":
                return chance.choice([*self.numbers, Decimal(chance.randint(-500, 5000)) / 4])
            case "rating" | "scale":
                return chance.choice(control.points)
            case "date":
                return str(date(2020, 1, 1) + timedelta(days=chance.randint(-15_000, 5000)))
            case "grid":
                return {key: chance.choice([*control.labels]) for key in control.row_labels if chance.random() < 0.8}
            case "text" | "longText":
                return chance.choice([str, str, str.upper])(chance.choice(self.texts))
        return None

    def _write_data(self, holder, answers):
        """Write answers as the source's own renderer would hold them."""
        data = {}
        for key, sketches in (holder.members or {}).items():
            for sketch in sketches:
                if sketch.kind == "repeat":
                    data[key] = [self._write_data(sketch, row) for row in answers.get(sketch.name, [])]
                elif sketch.members is not None:
                    inner = self._write_data(sketch, answers)
                    data[key] = [inner] if sketch.is_single_row else inner
                elif sketch.is_never_shown or sketch.kind == "variable":
                    if "default" in sketch.settings and self.format == "formio":
                        data[key] = sketch.settings["default"]
                elif sketch.name in answers and not sketch.list_rules("value"):
                    data[key] = self._write_value(sketch, answers[sketch.name])
        return {key: value for key, value in data.items() if value is not None}

    def _write_value(self, sketch, value):
        options, is_formio = sketch.options, self.format == "formio"
        if sketch.kind == "checklist" and is_formio and "values" in sketch.source:
            return {each: each in (value or ()) for each in options}
        if sketch.kind == "grid":
            return {key: options[each] for key, each in (value or {}).items()}
        if value is None and sketch.kind == "checklist" and is_formio:
            return []
        if value is None:
            return "" if is_formio and sketch.kind != "number" else None
        if is_formio and any(
            f"{sketch.key}.value" in str(each.source.raw) for each in sketch.readers
        ):  # a whole option
            return {"value": value}
        if options is None:
            return value
        return (
            [options.get(each, "other") for each in value] if isinstance(value, list) else options.get(value, "other")
        )


def compare_with_engines(comparisons):
    """Run the engines, once for all the files, and fill in each comparison's counts and differences."""
    modules = install_packages("form-engines", *PACKAGES)
    run = subprocess.run(
        ["node", str(Path(__file__).with_suffix(".js"))],
        input=serialization.encode([each.job for each in comparisons]),
        env={"PATH": os.environ["PATH"], "NODE_PATH": str(modules), "TZ": "UTC"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    for comparison, results in zip(comparisons, json.loads(run.stdout), strict=True):
        comparison.judge(results)


def _tidy(value, decimals):
    """Write a calculated value so that a float and a decimal, or a moment and its day, can be compared."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return as_text(Decimal(str(round(float(value) * (1 + 1e-12), 6 if decimals is None else decimals) + 0.0)))
    return re.sub(r"T00:00:00.000Z$", "", as_text(value))
