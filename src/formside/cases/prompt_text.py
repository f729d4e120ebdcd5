"""A case as text for a model. It is not interface text, so it is not translated."""

from collections.abc import Collection, Mapping
from typing import Any

from formside import serialization
from formside.cases.processes import Process
from formside.cases.store import Case, Note, Step


def describe_case(case: Case, process: Process | None, include: Collection[str]) -> str:
    """Only the included parts, and what describes the process."""
    parts = {
        "details": (
            "Key details",
            _pairs({"Ref": case.key, "Title": case.title, "Status": case.status}) + _pairs(case.details),
        ),
        "history": ("History", list(map(_entry, case.history))),
        "variables": ("Variables", _pairs(case.variables)),
        "notes": ("Notes", list(map(_entry, case.notes))),
    }
    sections = [section for part, section in parts.items() if part in include]
    if process:
        sections += [("Process", _pairs({process.title or process.key: process.description}))]
        sections += [("Activities of the process", _pairs(process.activities))]
    return "\n\n".join("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections if lines)


def format_value(value: Any) -> str:
    return value if isinstance(value, str) else serialization.encode(value)


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}: {format_value(value)}" for name, value in values.items() if value is not None]


def _entry(entry: Note) -> str:
    when = f"{entry.at:%Y-%m-%d %H:%M} UTC" if entry.at else ""
    return ", ".join(filter(None, [when, entry.activity if isinstance(entry, Step) else "", entry.text]))
