"""The designer's buttons that change the definition. Each gives the new one, and says what the screen does next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from formside.chat.checks.rounds import Round
from formside.forms import edits
from formside.forms.definition import Definition, label_of
from formside.forms.edits import Slot
from formside.forms.saved_checks import Check, Expectation
from formside.i18n import _
from formside.problems import Conflict, NotFound
from formside.web.designer.panel import setting_id
from formside.web.fields import Fields


@dataclass
class Screen:
    """What the designer is looking at. It travels with each request."""

    tab: str = "design"
    side: str = "controls"
    panel: str = "settings"
    inspector: str = "parts"
    selected: str | None = None
    dialog: str = ""  # of the selected chat: "*" for its servers, or a server's key for its tools
    version: int | None = None  # a published one, read-only
    check: int = 0  # the position of the one that is being edited
    rival: dict[str, str] = field(default_factory=dict)  # the provider and the model to compare with
    # For this response only:
    focus: str | None = None
    announcement: str = ""
    notice: str | None = None
    round: Round | None = None  # of checks, to start

    @classmethod
    def of(cls, fields: Fields) -> "Screen":
        def one_of(name: str, *choices: str) -> str:
            return fields.text(name) if fields.text(name) in choices else choices[0]

        return cls(
            tab=one_of("tab", "design", "variables", "actions", "checks", "versions"),
            side=one_of("side", "controls", "outline"),
            panel=one_of("panel", "settings", "style", "rules", "events"),
            inspector=one_of("inspector", "parts", "sample", "json", "folded"),
            selected=fields.text("selected") or None,
            dialog=fields.text("dialog"),
            version=fields.whole("version"),
            check=fields.whole("check") or 0,
            rival=fields.under("rival.").texts("provider", "model"),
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
                edits.remove_variable(definition, among(definition.variables, position)),
                "add-variable",
            )
        case "add-action":
            screen.focus = setting_id(f"actions[{len(definition.actions)}].on")
            definition, screen.tab = edits.add_action(definition, fields.text("name") or None), "actions"
        case "step-action":
            definition = edits.step_action(definition, among(definition.actions, position), direction)
        case "remove-action":
            definition, screen.focus = (
                edits.remove_action(definition, among(definition.actions, position)),
                "add-action",
            )
        case "add-check":
            screen.check, definition = len(definition.checks), edits.add_check(definition, _new_check(definition))
            screen.focus = setting_id(f"checks[{screen.check}].prompt")
        case "remove-check":
            definition = edits.remove_check(definition, among(definition.checks, screen.check))
            screen.focus = "add-check"
        case "add-expectation":
            check = definition.checks[among(definition.checks, screen.check)]
            added = Expectation("proposes" if check.fill else "contains")
            definition = edits.with_expectations(definition, screen.check, [*check.expect, added])
            screen.focus = setting_id(f"checks[{screen.check}].expect[{len(check.expect)}].kind")
        case "remove-expectation":
            expect = list(definition.checks[among(definition.checks, screen.check)].expect)
            del expect[among(expect, position)]
            definition, screen.focus = edits.with_expectations(definition, screen.check, expect), "add-expectation"
    return definition


def _new_check(definition: Definition) -> Check:
    if not definition.chats:
        raise Conflict(_("Add a chat to the form first."))
    return Check(_("Check %(number)d", number=len(definition.checks) + 1), definition.chats[0].name)


def _dropped(definition: Definition, fields: Fields, name: str) -> Slot:
    """The slot in `parent` that comes `before` another control, or at the end."""
    parent = fields.text("parent") or None
    others = [each.control.name for each in definition.outline if each.parent == parent and each.control.name != name]
    return Slot(parent, others.index(fields.text("before")) if fields.text("before") in others else len(others))


def among(items: Sequence[object], position: int | None) -> int:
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
