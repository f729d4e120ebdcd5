"""Random forms whose rules read each other in every way, and a page that takes patches as a browser does."""

from lxml import html

from formside import serialization
from formside.forms.design.definition import Definition
from formside.forms.design.validation import validate_definition

NUMBERS = ["", "0", "1", "1.0", "1.00", "2", "7", "oops"]


def make_expression(random, names, kind):
    """An expression over these numbers. `sum` takes a control of a repeat from outside it."""
    one, other = (random.choice([*names, "variables.free", "1"]) for _ in range(2))
    if kind == "boolean":
        return {"expr": f"coalesce({one}, 0) {random.choice(['>', '<=', '!='])} {random.choice('012')}"}
    return {"expr": random.choice([one, f"{one} + {other}", f"{one} / {other}", f"coalesce({one}, {other})"])}


def make_form(random):
    """A valid form of about 20 controls. A rule that decides reads only earlier controls, and any other reads all."""
    numbers, settable, made = {}, [], []

    def spell(repeat):
        return [
            f"controls.{name}" if within in (None, repeat) else f"sum(controls.{name})"
            for name, within in numbers.items()
        ]

    def make_control(depth, repeat):
        kinds = ["number"] * 5 + ["content", "dropdown"] + ["section"] * (depth < 2) + ["repeat"] * (not repeat) * 2
        control = {"kind": random.choice(kinds) if depth < 3 else "number", "name": f"c{len(made)}"}
        made.append((control, repeat))
        if random.random() < 0.3:
            control["visible"] = make_expression(random, spell(repeat), "boolean")
        match control["kind"]:
            case "number":
                if rule := random.choice([None, None, "value", "default", "readOnly"]):
                    control[rule] = make_expression(
                        random, spell(repeat), "boolean" if rule == "readOnly" else "number"
                    )
                settable.extend([control["name"]] * (not repeat and rule in (None, "default")))
                numbers[control["name"]] = repeat
            case "dropdown":
                control |= {"options": ["1", "2", random.choice("37")], "searchable": random.random() < 0.7}
            case "section":
                control["controls"] = [make_control(depth + 1, repeat) for _ in range(random.randint(0, 3))]
            case "repeat":
                control |= {"minRows": random.randint(0, 2), "maxRows": 4}
                control["controls"] = [make_control(depth + 1, control["name"]) for _ in range(random.randint(1, 3))]
        return control

    controls = [make_control(0, None) for _ in range(8)]
    for control, repeat in made:
        shown = make_expression(random, spell(repeat), "number")["expr"]
        if control["kind"] == "content" or random.random() < 0.3:
            control["text" if control["kind"] == "content" else "label"] = f"**Now** {{{{ {shown} }}}}"
        if control["kind"] == "number" and random.random() < 0.4:
            control[random.choice(["required", "validation"])] = make_expression(random, spell(repeat), "boolean")
    if random.random() < 0.5:
        controls = [{"kind": "page", "name": f"page{n}", "controls": controls[n::2]} for n in range(2)]
    actions = [
        {"on": "change", "control": trigger, "do": "set", "target": target, "value": {"expr": f"controls.{trigger}"}}
        for trigger in settable[:1]
        for target in ["variables.set", *(f"controls.{name}" for name in settable[1:][-1:])]
    ]
    variables = [{"name": name, "type": "number", "writable": True} for name in ("free", "set")]
    definition = serialization.parse(
        {"title": "T", "controls": controls, "variables": variables, "actions": actions}, Definition
    )
    assert validate_definition(definition, {}) == []
    return definition


class PatchedPage:
    """The elements of a page, to which each reply's stand-ins and patches are applied."""

    def __init__(self):
        self._root = html.fromstring("<main></main>")

    def show(self, reply):
        shown = {each.get("id"): each for each in self._root.iterfind(".//*[@id]")}
        root = html.fromstring(f"<main>{reply}</main>")
        patches = {each[0].get("id"): each for each in root.findall("template")}
        for patch in patches.values():
            root.remove(patch)

        def complete(element):
            for child in list(element):
                new = shown[child.get("id")] if "data-unchanged" in child.attrib else child
                new = patches.pop(new.get("id"))[0] if new.get("id") in patches else new
                if new is not child:
                    tail = child.tail
                    element.replace(child, new)
                    new.tail = tail
                complete(new)

        complete(root)
        assert not patches
        self._root = root
        return self

    @property
    def html(self):
        return "".join(html.tostring(self._root, encoding="unicode").split())
