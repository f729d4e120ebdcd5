"""Scripts for the designer's Copilot."""

from support.provider import calls, says


def edit(op, name=None, **more):
    return {"op": op, "name": name, **more}


def add(kind, name, label, **settings):
    place = {key: settings.pop(key) for key in ("inside", "before", "after") if key in settings}
    return edit("add", name, kind=kind, settings={"label": label, **settings}, **place)


def change(name, /, **settings):
    return edit("change", name, settings=settings)


def proposes(*edits):
    return calls("edit_form", edits=edits), says("Here is what I propose.")


LUGGAGE = (
    edit("setForm", settings={"title": "Lost luggage"}),
    add("radio", "mode", "How did you travel?", options=["Air", "Rail"], required=True),
    add("text", "flight", "Flight"),
    add("text", "notes", "Notes"),
    add("repeat", "items", "Lost items"),
    add("number", "amount", "Amount", inside="items", min=0.5, decimals=2),
    add("capture", "receipt", "Receipt", inside="items"),
    edit("setVariable", "limit", settings={"type": "number", "default": 500}),
    edit(
        "setStep", "manager", settings={"title": "Manager", "when": {"expr": "sum(controls.amount) > variables.limit"}}
    ),
)
BY_AIR = change("flight", visible={"expr": "controls.mode == 'Air'"})
