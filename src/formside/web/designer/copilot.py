"""The designer's Copilot: its window, the change that it proposes, and the decision on that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from markupsafe import Markup
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.chat.designing import store
from formside.chat.designing.change import DESIGNER, DesignChange, apply_edits
from formside.chat.designing.request import list_designing_providers
from formside.forms.controls import AnyControl, Control
from formside.forms.controls.options import Option
from formside.forms.design import differences
from formside.forms.design.definition import Definition, Variable, label_of
from formside.forms.design.differences import Difference, Mark, SettingDifference
from formside.forms.design.review_steps import ReviewStep
from formside.forms.property_schema import Expr, Setting
from formside.forms.store import Form
from formside.i18n import N_, _
from formside.problems import Invalid
from formside.serialization import JsonStruct
from formside.web.designer.canvas import Canvas
from formside.web.designer.chips import with_chips
from formside.web.designer.commands import DesignerScreen
from formside.web.designer.draft import Draft
from formside.web.designer.panel_input import PanelInput
from formside.web.form_fields import FormFields
from formside.web.fragments import Drawing, Fragment

MARKS: dict[Mark, str] = {
    "added": N_("Added"),
    "changed": N_("Changed"),
    "moved": N_("Moved"),
    "removed": N_("Removed"),
}

_MARKED_FRAME = Markup('<div class="marked marked--%s" id="marked-%s"><span class="badge">%s</span>%s</div>')
# The commands do not need the draft to be as the page saw it, since they say themselves what has happened.
COMMANDS = ("accept-change", "reject-change")


class ChangeLine(NamedTuple):
    """One entry of the list of changes."""

    mark: Mark
    what: str
    label: str
    details: list[Markup]


class MarkedCanvas(Canvas):
    def __init__(self, marks: Mapping[str, Mark]) -> None:
        super().__init__()
        self._marks = marks  # by control

    def _draw_control(self, control: AnyControl) -> Fragment:
        frame = super()._draw_control(control)
        if mark := self._marks.get(control.name):
            return Fragment.parse(_MARKED_FRAME % (mark, control.name, _(MARKS[mark]), Markup(frame.to_html())))
        return frame


@dataclass
class ShownChange:
    """The waiting change, made on the draft as it is now."""

    id: str
    is_draft_newer: bool  # than the one that the Copilot saw
    edited: Definition
    obstacles: list[str] = field(default_factory=list)  # why it no longer fits
    lines: list[ChangeLine] = field(default_factory=list)
    controls: tuple[AnyControl, ...] = ()  # with those that it removes
    canvas: Canvas | None = None
    drawing: Drawing = field(default_factory=Drawing)  # of its own, so that it is always drawn whole

    @classmethod
    def build(cls, change: DesignChange, draft: Draft) -> Self:
        before = draft.definition
        is_draft_newer = change.draft_etag != serialization.etag(before)
        try:
            after = apply_edits(before, change.edits, draft.resources.globals, draft.published_names)
        except Invalid as refusal:
            shown = draft.with_options.controls
            return cls(change.id, is_draft_newer, before, list(map(str, refusal.errors)), [], shown, Canvas())
        found = differences.list_differences(before, after)
        lines = [*(_describe(each, after) for each in found), *_describe_side_effects(before, after)]
        marks = {each.subject.name: each.mark for each in found if isinstance(each.subject, Control)}
        controls = differences.with_removed_controls(
            draft.with_options, after.with_options(draft.resources.listed_options)
        )
        return cls(change.id, is_draft_newer, after, [], lines, controls, MarkedCanvas(marks))


def build_context(
    connection: Connection, user: User, form: Form, draft: Draft, screen: DesignerScreen, typed: PanelInput
) -> dict[str, Any]:
    conversation = store.find_conversation_id(connection, user, form)
    change = store.find_change(connection, conversation)
    waiting = change if change and change.state == "waiting" else None
    is_open = (screen.tab, screen.side, screen.version) == ("design", "copilot", None)
    return {
        "is_open": is_open,
        "control": DESIGNER,
        "conversation": conversation,
        "providers": list_designing_providers(draft.resources.providers),
        "is_waiting": bool(waiting),
        # It takes the place of the panel, so text that is unsaved there comes first.
        "change": ShownChange.build(waiting, draft) if waiting and is_open and not typed.unsaved else None,
        "marks": MARKS,
    }


def plan_decision(
    connection: Connection, user: User, form: Form, draft: Draft, screen: DesignerScreen, fields: FormFields
) -> tuple[DesignChange, Definition] | None:
    """Give the change that a button decides on, with the draft that results, and set the screen's notice.

    A page that is out of date decides nothing.
    """
    change = store.find_change(connection, store.find_conversation_id(connection, user, form))
    screen.focus = "change-notice"
    if not change or change.id != fields.get_text("change"):
        screen.notice = "change-replaced"
    elif change.state != "waiting":
        screen.notice = f"change-{change.state}-before"
    elif fields.get_text("do") == "reject-change":
        screen.notice = "change-rejected"
        return change, draft.definition
    elif (shown := ShownChange.build(change, draft)).obstacles or not _is_as_seen(draft, fields):
        screen.notice = "change-outdated"
    else:
        screen.notice = "change-accepted"
        return change, shown.edited
    return None


def _is_as_seen(draft: Draft, fields: FormFields) -> bool:
    return fields.get_text("etag") == serialization.etag(draft.definition)


def _describe(difference: Difference, after: Definition) -> ChangeLine:
    mark, subject, settings, is_moved = difference
    match subject:
        case Definition():
            what, label = _("Form"), subject.title
        case Variable():
            what, label = _("Variable"), subject.name
        case ReviewStep():
            what, label = _("Review step"), subject.label
        case _:
            what, label = _(subject.caption), label_of(subject)
    details = [
        _describe_setting(each, is_new=mark == "added") for each in settings if (mark, each.new) != ("added", label)
    ]
    if is_moved and isinstance(subject, ReviewStep):
        details.append(Markup.escape(_("It becomes step %(number)d.", number=after.review.index(subject) + 1)))
    elif is_moved and mark != "moved":
        details.append(Markup.escape(_(MARKS["moved"])))
    if mark == "added" and isinstance(subject, ReviewStep):
        details.append(Markup.escape(_("You choose its groups after accepting.")))
    return ChangeLine(mark, what, label, details)


def _describe_side_effects(before: Definition, after: Definition) -> Iterator[ChangeLine]:
    if before.checks != after.checks:
        yield ChangeLine("changed", _("Checks"), _("They lose what is removed."), [])


def _describe_setting(difference: SettingDifference, *, is_new: bool) -> Markup:
    setting, old, new = difference
    label, now = _(setting.switch or setting.label), _format_value(setting, new)
    if is_new or old in (None, "", ()):
        return Markup("%s: %s") % (label, now)
    return Markup("%s: <del>%s</del> → %s") % (label, _format_value(setting, old), now)


def _format_value(setting: Setting, value: object) -> Markup:
    match value:
        case None | "" | ():
            return Markup.escape(_("None"))
        case bool():
            return Markup.escape(_("Yes") if value else _("No"))
        case tuple():
            return Markup(", ").join(_format_value(setting, each) for each in value)
        case Option():
            named = value.label if value.label == value.value else f"{value.value} = {value.label}"
            more = ", ".join(filter(None, [value.description, *value.show_for]))
            return Markup.escape(f"{named} ({more})" if more else named)
        case type():
            return Markup.escape(_(getattr(value, "caption", "")))
        case Expr():
            return with_chips(value)
        case JsonStruct() if setting.part:  # its own settings follow
            return _format_value(setting, getattr(value, "kind", True))
        case JsonStruct():
            return _format_value(setting, tuple(filter(None, serialization.to_plain(value).values())))
    return Markup.escape(_(setting.choices[str(value)])) if str(value) in setting.choices else with_chips(str(value))
