"""The designer's buttons that change the definition. Each gives the new one, and says what the screen does next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from formside.checks.suite_runs import SuiteRun
from formside.forms.controls import AnyControl
from formside.forms.controls.tree import Section
from formside.forms.design import block_edits, edits
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.edits import Slot
from formside.forms.design.saved_checks import Check, Expectation
from formside.i18n import _
from formside.problems import Conflict, NotFound
from formside.web.designer import email_tab
from formside.web.designer.draft import Draft
from formside.web.designer.panel import setting_id
from formside.web.form_fields import FormFields


@dataclass
class DesignerScreen:
    """What the designer is looking at. It travels with each request."""

    tab: str = "design"
    side: str = "controls"
    panel: str = "settings"
    inspector: str = "parts"
    inspected: str = "prompt"  # or the request of Fill from document
    selected: str | None = None
    dialog: str = ""  # of the selected chat: "*" for its servers, or a server's key for its tools
    version: int | None = None  # a published one, read-only
    check: int = 0  # the position of the one that is being edited
    compare_with: dict[str, str] = field(default_factory=dict)  # a provider and a model
    # For this response only:
    focus: str | None = None
    announcement: str = ""
    notice: str | None = None
    tested: int | None = None  # the position of the notification of which a test has been queued
    suite_run: SuiteRun | None = None  # to start once it is committed

    @classmethod
    def from_fields(cls, fields: FormFields) -> "DesignerScreen":
        def one_of(name: str, *choices: str) -> str:
            return fields.get_text(name) if fields.get_text(name) in choices else choices[0]

        return cls(
            tab=one_of("tab", "design", "variables", "actions", "review", "email", "checks", "versions", "learned"),
            side=one_of("side", "controls", "outline", "copilot"),
            panel=one_of("panel", "settings", "style", "rules", "events"),
            inspector=one_of("inspector", "parts", "sample", "json", "folded"),
            inspected=one_of("inspected", "prompt", "fill"),
            selected=fields.get_text("selected") or None,
            dialog=fields.get_text("dialog"),
            version=fields.get_int("version"),
            check=fields.get_int("check") or 0,
            compare_with=fields.with_prefix("rival.").get_texts("provider", "model"),
            focus=fields.get_text("focus") or None,
            notice="imported" if fields.get_bool("imported") else None,
        )

    def select(self, name: str, announcement: str) -> None:
        self.selected, self.announcement = name, announcement


def run(command: str, draft: Draft, screen: DesignerScreen, fields: FormFields, *, author: str) -> Definition:
    definition, reserved = draft.definition, draft.published_names
    name = fields.get_text("name") or screen.selected or ""
    position, direction = fields.get_int("position"), -1 if fields.get_text("direction") == "up" else 1
    match command:
        case "add":
            control = edits.new_control(definition, fields.get_text("kind"), reserved.controls)
            definition = _add(definition, control, screen, fields)
        case "move":
            definition = edits.move(definition, name, _find_drop_slot(definition, fields, name))
            screen.select(name, _("Moved: %(where)s", where=_describe_place(definition, name)))
        case "step":
            definition = edits.move_by_one(definition, name, direction, draft.allows)
            moved = _("Moved: %(where)s", where=_describe_place(definition, name))
            screen.select(name, _("It cannot move any further.") if definition is draft.definition else moved)
        case "duplicate":
            definition, name = edits.duplicate(definition, name, reserved.controls)
            screen.select(name, _("Added: %(where)s", where=_describe_place(definition, name)))
            screen.focus = f"select-{name}"
        case "remove":
            screen.announcement = _("Deleted: %(label)s", label=label_of(edits.get(definition, name)))
            definition = edits.remove(definition, name)
            screen.selected = edits.find_neighbour(draft.definition, name, definition)
            screen.focus = f"select-{screen.selected or 'form'}"
        case "add-variable":
            screen.focus = setting_id(f"variables[{len(definition.variables)}].name")
            definition, screen.tab = edits.add_variable(definition, reserved.variables), "variables"
        case "remove-variable":
            definition, screen.focus = (
                edits.remove_variable(definition, require_index(definition.variables, position)),
                "add-variable",
            )
        case "add-action":
            screen.focus = setting_id(f"actions[{len(definition.actions)}].on")
            definition, screen.tab = edits.add_action(definition, fields.get_text("name") or None), "actions"
        case "step-action":
            definition = edits.move_action(definition, require_index(definition.actions, position), direction)
        case "remove-action":
            definition, screen.focus = (
                edits.remove_action(definition, require_index(definition.actions, position)),
                "add-action",
            )
        case "add-review-step":
            screen.focus = setting_id(f"review[{len(definition.review)}].title")
            definition = edits.add_review_step(definition)
        case "raise-review-step":
            definition = edits.raise_review_step(definition, require_index(definition.review, position))
        case "remove-review-step":
            definition = edits.change_review_step(definition, require_index(definition.review, position))
            screen.focus = "add-review-step"
        case "add-notification":
            screen.focus = setting_id(f"notifications[{(end := len(definition.notifications))}].on")
            definition = edits.splice_notifications(definition, end, email_tab.new_notification(definition))
        case "remove-notification":
            definition = edits.splice_notifications(definition, require_index(definition.notifications, position))
            screen.focus = "add-notification"
        case "dismiss-loss":
            definition = edits.dismiss_loss(definition, require_index(definition.losses, position))
            screen.announcement, screen.notice = _("Dismissed"), "problems" if fields.get_bool("inReport") else None
            is_open = screen.notice and definition.losses
            screen.focus = f"dismiss-{min(position or 0, len(definition.losses) - 1)}" if is_open else None
            screen.focus = screen.focus or f"select-{screen.selected or 'form'}"
        case "dismiss-losses":
            definition, screen.announcement, screen.focus = (
                edits.dismiss_losses(definition),
                _("Dismissed"),
                "select-form",
            )
        case "add-check":
            screen.check = len(definition.checks)
            definition = edits.add_check(definition, _new_check(definition, author))
            screen.focus = setting_id(f"checks[{screen.check}].prompt")
        case "remove-check":
            definition = edits.remove_check(definition, require_index(definition.checks, screen.check))
            screen.focus = "add-check"
        case "add-expectation":
            check = definition.checks[require_index(definition.checks, screen.check)]
            added = Expectation("proposes" if check.fill else "contains")
            definition = edits.with_expectations(definition, screen.check, [*check.expect, added])
            screen.focus = setting_id(f"checks[{screen.check}].expect[{len(check.expect)}].kind")
        case "remove-expectation":
            expect = list(definition.checks[require_index(definition.checks, screen.check)].expect)
            del expect[require_index(expect, position)]
            definition, screen.focus = edits.with_expectations(definition, screen.check, expect), "add-expectation"
    return edits.assign_new_ids(draft.definition, definition)


def add_block(draft: Draft, block: Section, screen: DesignerScreen, fields: FormFields) -> Definition:
    definition = draft.definition
    control = block_edits.fit_block(definition, block, draft.published_names.controls)
    placed = definition.placed.get(screen.selected or "")
    # Blocks are added one after another, so a block goes after the selected section, and not into it.
    sections = [each for each in (*placed.ancestors, placed.control) if isinstance(each, Section)] if placed else []
    if sections and "parent" not in fields:
        parent, position = edits.find_slot(definition, sections[-1].name)
        siblings = [each.control.name for each in definition.outline if each.parent == parent]
        fields = FormFields(parent=[parent or ""], before=siblings[position + 1 : position + 2] or [""])
    return edits.assign_new_ids(definition, _add(definition, control, screen, fields))


def _add(definition: Definition, control: AnyControl, screen: DesignerScreen, fields: FormFields) -> Definition:
    if "parent" in fields and not edits.is_first_page(definition, control):
        definition = edits.insert(definition, control, _find_drop_slot(definition, fields, control.name))
    else:
        definition = edits.add(definition, control, screen.selected)
    screen.select(control.name, _("Added: %(where)s", where=_describe_place(definition, control.name)))
    screen.panel = "settings"
    return definition


def _new_check(definition: Definition, author: str) -> Check:
    if not definition.chats:
        raise Conflict(_("Add a chat to the form first."))
    return Check(_("Check %(number)d", number=len(definition.checks) + 1), definition.chats[0].name, author=author)


def _find_drop_slot(definition: Definition, fields: FormFields, name: str) -> Slot:
    """Find the slot in `parent` that comes `before` another control, or at the end."""
    parent = fields.get_text("parent") or None
    others = [each.control.name for each in definition.outline if each.parent == parent and each.control.name != name]
    return Slot(parent, others.index(fields.get_text("before")) if fields.get_text("before") in others else len(others))


def require_index(items: Sequence[object], position: int | None) -> int:
    if position is None or not 0 <= position < len(items):
        raise NotFound(_("This item has been deleted. Reload the page."))
    return position


def _describe_place(definition: Definition, name: str) -> str:
    placed = definition.placed[name]
    parent = placed.ancestors[-1] if placed.ancestors else definition
    return _(
        "%(label)s, position %(position)d of %(count)d in %(parent)s",
        label=label_of(placed.control),
        position=edits.find_slot(definition, name).position + 1,
        count=len(parent.controls),
        parent=label_of(edits.get(definition, placed.parent)) if placed.parent else definition.title,
    )
