"""A case as text for a model. It is not interface text, so it is not translated."""

from collections.abc import Collection, Mapping
from typing import Any

from formside import serialization
from formside.cases.processes import Process
from formside.cases.store import Case, Note, Step


def describe_case(case: Case, process: Process | None, include: Collection[str]) -> str:
    """Write the included parts of a case as text, followed by the description of its process."""
    parts = {
        "details": (
            "Key details",
            _format_pairs({"Ref": case.key, "Title": case.title, "Status": case.status}) + _format_pairs(case.details),
        ),
        "history": ("History", list(map(_format_entry, case.history))),
        "variables": ("Variables", _format_pairs(case.variables)),
        "notes": ("Notes", list(map(_format_entry, case.notes))),
    }
    sections = [section for part, section in parts.items() if part in include]
    if process:
        sections += [("Process", _format_pairs({process.title or process.key: process.description}))]
        sections += [("Activities of the process", _format_pairs(process.activities))]
    return "\n\n".join("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections if lines)


def format_value(value: Any) -> str:
    return value if isinstance(value, str) else serialization.encode(value)


def _format_pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}: {format_value(value)}" for name, value in values.items() if value is not None]


def _format_entry(entry: Note) -> str:
    when = f"{entry.at:%Y-%m-%d %H:%M} UTC" if entry.at else ""
    return ", ".join(filter(None, [when, entry.activity if isinstance(entry, Step) else "", entry.text]))
