"""The designer's buttons that change the definition. Each gives the new one, and says what the screen does next."""

from dataclasses import dataclass

from formside.forms import edits
from formside.forms.definition import Definition, label_of
from formside.forms.edits import Slot
from formside.i18n import _
from formside.problems import NotFound
from formside.web.designer.panel import setting_id
from formside.web.fields import Fields


@dataclass
class Screen:
    """What the designer is looking at. It travels with each request."""

    tab: str = "design"
    side: str = "controls"
    panel: str = "settings"
    selected: str | None = None
    dialog: str = ""  # of the selected chat: "*" for its servers, or a server's key for its tools
    version: int | None = None  # a published one, read-only
    # For this response only:
    focus: str | None = None
    announcement: str = ""
    notice: str | None = None

    @classmethod
    def of(cls, fields: Fields) -> "Screen":
        def one_of(name: str, *choices: str) -> str:
            return fields.text(name) if fields.text(name) in choices else choices[0]

        return cls(
            tab=one_of("tab", "design", "variables", "actions", "versions"),
            side=one_of("side", "controls", "outline"),
            panel=one_of("panel", "settings", "style", "rules", "events"),
            selected=fields.text("selected") or None,
            dialog=fields.text("dialog"),
            version=fields.whole("version"),
            focus=fields.text("focus") or None,
        )

    def select(self, name: str, announcement: str) -> None:
        self.selected, self.announcement = name, announcement


def run(command: str, definition: Definition, screen: Screen, fields: Fields) -> Definition:
    name = fields.text("name") or screen.selected or ""
    position, direction = fields.whole("position"), -1 if fields.text("direction") == "up" else 1
    match command:
        case "add":
            control = edits.new_control(definition, fields.text("kind"))
            if "parent" in fields and not edits.is_first_page(definition, control):
                definition = edits.insert(definition, control, _dropped(definition, fields, control.name))
            else:
                definition = edits.add(definition, control, screen.selected)
            screen.select(control.name, _("Added: %(where)s", where=_place(definition, control.name)))
            screen.panel = "settings"
        case "move":
            definition = edits.move(definition, name, _dropped(definition, fields, name))
            screen.select(name, _("Moved: %(where)s", where=_place(definition, name)))
        case "step":
            definition = edits.step(definition, name, direction)
            screen.select(name, _("Moved: %(where)s", where=_place(definition, name)))
        case "duplicate":
            definition, name = edits.duplicate(definition, name)
            screen.select(name, _("Added: %(where)s", where=_place(definition, name)))
            screen.focus = f"select-{name}"
        case "remove":
            screen.announcement = _("Deleted: %(label)s", label=label_of(edits.get(definition, name)))
            definition, screen.selected, screen.focus = edits.remove(definition, name), None, "select-form"
        case "add-variable":
            screen.focus = setting_id(f"variables[{len(definition.variables)}].name")
            definition, screen.tab = edits.add_variable(definition), "variables"
        case "remove-variable":
            definition, screen.focus = (
                edits.remove_variable(definition, _among(definition.variables, position)),
                "add-variable",
            )
        case "add-action":
            screen.focus = setting_id(f"actions[{len(definition.actions)}].on")
            definition, screen.tab = edits.add_action(definition, fields.text("name") or None), "actions"
        case "step-action":
            definition = edits.step_action(definition, _among(definition.actions, position), direction)
        case "remove-action":
            definition, screen.focus = (
                edits.remove_action(definition, _among(definition.actions, position)),
                "add-action",
            )
    return definition


def _dropped(definition: Definition, fields: Fields, name: str) -> Slot:
    """The slot in `parent` that comes `before` another control, or at the end."""
    parent = fields.text("parent") or None
    others = [each.control.name for each in definition.outline if each.parent == parent and each.control.name != name]
    return Slot(parent, others.index(fields.text("before")) if fields.text("before") in others else len(others))


def _among(items: tuple[object, ...], position: int | None) -> int:
    if position is None or not 0 <= position < len(items):
        raise NotFound(_("That is no longer there."))
    return position


def _place(definition: Definition, name: str) -> str:
    placed = definition.placed[name]
    parent = placed.ancestors[-1] if placed.ancestors else definition
    return _(
        "%(label)s, position %(position)d of %(count)d in %(parent)s",
        label=label_of(placed.control),
        position=edits.slot_of(definition, name).position + 1,
        count=len(parent.controls),
        parent=label_of(edits.get(definition, placed.parent)) if placed.parent else definition.title,
    )
