"""A form's definition: an unchangeable tree, with the indexes that are worked out from it once."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import chain
from operator import is_
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

from msgspec import UNSET, Meta, UnsetType, structs

from formside import expressions
from formside.accounts.groups import EMBEDDED, VISITORS
from formside.expressions import ExpressionError, Reference, Scalar
from formside.forms.branding.brand import Brand
from formside.forms.caching import cache_in_argument
from formside.forms.controls import AnyControl, Chat, Choice, Container, Control, Input, Page, Repeat, ValueControl
from formside.forms.controls.options import OptionSource
from formside.forms.design.case_rule import CaseRule
from formside.forms.design.losses import MAX_LOSSES, Loss
from formside.forms.design.notifications import MAX_NOTIFICATIONS, Notification
from formside.forms.design.review_steps import MAX_STEPS, ReviewStep
from formside.forms.design.saved_checks import MAX_CHECKS, Check
from formside.forms.marked_text import remove_links
from formside.forms.option_lists import LoadedOptions
from formside.forms.property_schema import (
    Expr,
    LongText,
    Setting,
    SettingField,
    condition_setting,
    dynamic_fields,
    text_setting,
)
from formside.i18n import N_
from formside.serialization import JsonStruct, LanguageTag, Name, ShortString, Title

TYPES = {"string": N_("Text"), "number": N_("Number"), "boolean": N_("True or false"), "date": N_("Date")}
EVENTS = {
    "load": N_("The form loads"),
    "click": N_("A button is clicked"),
    "change": N_("A value changes"),
    "prompt": N_("A prompt is entered"),
    "response": N_("A response is returned"),
    "reset": N_("A chat is reset"),
}
VERBS = {"set": N_("Set a value"), "send": N_("Send a prompt"), "reset": N_("Reset a chat"), "goTo": N_("Go to a page")}
_ACCESS = {"members": N_("Members of this workspace"), "public": N_("Anyone with the link")}

_DECIDING = ("visible", "read_only", "default", "value")  # the settings that settle a control's value or visibility
_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}")

MAX_LANGUAGES = 50
# For each language, the texts as they were designed, each with its translation.
Translations = Annotated[
    dict[LanguageTag, dict[str, Annotated[str, Meta(max_length=100_000)]]], Meta(max_length=MAX_LANGUAGES)
]

_Owner = TypeVar("_Owner", bound=JsonStruct)

MAX_ORIGINS = 100
Origin = Annotated[
    str,
    Meta(
        pattern=r"^https?://([A-Za-z0-9_.-]+|\[::1\])(:[0-9]{1,5})?/?$(?!\n)",
        max_length=300,
        description=N_("Write a site such as https://www.example.com, with no path and no wildcard."),
    ),
]


class TranslationMark(JsonStruct, frozen=True, omit_defaults=True):
    """What the Translations tab says of one translation. One that a person has written or checked needs none."""

    unchecked: bool = False  # a model drafted it
    was: str | None = None  # the text that it translates, which has been edited since
    removed_from: ShortString | None = None  # the setting that last held its text, and may get it back

    @property
    def needs_checking(self) -> bool:
        return self.unchecked or self.was is not None


class Variable(JsonStruct, frozen=True):
    name: Annotated[Name, Setting(N_("Name"))]
    type: Annotated[Scalar, Setting(N_("Type"), "choice", choices=TYPES)] = "string"
    default: Annotated[Any, Setting(N_("Default"))] = None
    writable: Annotated[
        bool, Setting(N_("Writable"), "switch", help=N_("The browser, and so an action, may set it."))
    ] = False
    personal: Annotated[bool, Setting(N_("Personal data"), "switch", help=N_("Masked in the audit log."))] = False


class Action(JsonStruct, frozen=True, kw_only=True):
    """One step that runs on an event. An action whose control or target is not chosen yet blocks publishing."""

    on: Annotated[
        Literal["load", "click", "change", "prompt", "response", "reset"], Setting(N_("When"), "choice", choices=EVENTS)
    ]
    control: Annotated[Name | None, Setting(N_("Control"), "choice", applies=lambda action: action.on != "load")] = None
    do: Annotated[Literal["set", "send", "reset", "goTo"], Setting(N_("Do"), "choice", choices=VERBS)]
    target: Annotated[ShortString | None, Setting(N_("Target"), "choice")] = (
        None  # such as controls.notes or variables.tone
    )
    value: Annotated[
        LongText | bool | int | float | tuple[ShortString, ...] | None,
        Setting(N_("Value"), "line", "own", template=True, applies=lambda action: action.do in ("set", "send")),
    ] = None
    when: Annotated[bool | Expr, condition_setting(N_("Run"))] = True

    @property
    def target_reference(self) -> Reference:
        return tuple(self.target.split(".")) if self.target else ()


class PlacedControl(NamedTuple):
    """A control, and where it is."""

    control: AnyControl
    path: str
    ancestors: tuple[Container, ...]
    repeat: str | None  # the repeat that it is in

    @property
    def parent(self) -> str | None:
        return self.ancestors[-1].name if self.ancestors else None

    @property
    def can_be_hidden(self) -> bool:
        return any(each.visible is not True for each in (self.control, *self.ancestors))

    @property
    def page(self) -> str | None:
        top = self.ancestors[0] if self.ancestors else self.control
        return top.name if isinstance(top, Page) else None


class ExpressionUse(NamedTuple):
    """A setting that holds an expression."""

    owner: "SettingOwner"
    path: str
    field: SettingField
    repeat: str | None
    reads: tuple[Reference, ...]

    @property
    def decides(self) -> str | None:
        """The control whose value or visibility this settles, if it does."""
        return self.owner.name if self.field.attribute in _DECIDING and isinstance(self.owner, Control) else None


class Definition(JsonStruct, frozen=True, dict=True):
    title: Annotated[Title, Setting(N_("Title"), translated=True)]
    description: Annotated[LongText | None, text_setting(N_("Description"))] = None
    access: Annotated[Literal["members", "public"], Setting(N_("Open to"), "choice", choices=_ACCESS)] = "members"
    allowed_origins: Annotated[tuple[Origin, ...], Meta(max_length=MAX_ORIGINS)] = ()
    language: LanguageTag | None = None  # of the design
    translations: Translations = {}
    translation_marks: dict[LanguageTag, dict[str, TranslationMark]] | UnsetType = UNSET  # as `translations` is keyed
    confirmation: Annotated[LongText | None, text_setting(N_("Message after submitting"), "paragraph")] = None
    check_answers: Annotated[
        bool, Setting(N_("Check your answers"), "switch", help=N_("A last step that lists each answer, to change it."))
    ] = False
    finish_later: Annotated[
        bool, Setting(N_("Finish later"), "switch", help=N_("Gives a visitor a link that resumes on another device."))
    ] = False
    proof_of_work: Annotated[
        bool,
        Setting(
            N_("Slow down bots"),
            "switch",
            help=N_("A visitor’s browser does a proof of work while they type. There is no puzzle."),
            keeps=True,
            applies=lambda form: form.access == "public",
        ),
    ] = False
    brand: Annotated[
        Brand | None,
        Setting(
            N_("Its own brand"), "part", part=Brand, help=N_("What is not set here follows the workspace’s brand.")
        ),
    ] = None
    variables: Annotated[tuple[Variable, ...], Meta(max_length=500)] = ()
    controls: tuple[AnyControl, ...] = ()
    actions: Annotated[tuple[Action, ...], Meta(max_length=500)] = ()
    review: Annotated[tuple[ReviewStep, ...], Meta(max_length=MAX_STEPS)] = ()
    case: Annotated[
        CaseRule | None, Setting(N_("Each submission opens or updates a case"), "part", part=CaseRule, tab="review")
    ] = None
    notifications: Annotated[tuple[Notification, ...], Meta(max_length=MAX_NOTIFICATIONS)] = ()
    checks: Annotated[tuple[Check, ...], Meta(max_length=MAX_CHECKS)] = ()
    losses: Annotated[tuple[Loss, ...], Meta(max_length=MAX_LOSSES)] = ()  # of its import, until they are dismissed
    # What identifies a control or a variable from version to version, by its reference, such as controls.age.
    ids: Annotated[dict[ShortString, Title], Meta(max_length=5000)] | UnsetType = UNSET

    @cached_property
    def without_checks(self) -> "Definition":
        """The definition without what only designers see: its saved checks, and the report of its import."""
        return structs.replace(self, checks=(), losses=()) if self.checks or self.losses else self

    @cached_property
    def translated(self) -> "dict[str, Definition]":
        """The definition in each language in which it has been needed. `translate_definition` fills this in."""
        return {}

    @cached_property
    def for_submitters(self) -> "Definition":
        """The definition without its review, its notifications and its controls for reviewers."""
        return structs.replace(self, controls=_drop_office_controls(self.controls), review=(), notifications=())

    @cached_property
    def outline(self) -> list[PlacedControl]:
        """Every control, in reading order."""
        return walk(self.controls)

    @cached_property
    def placed(self) -> dict[str, PlacedControl]:
        return {placed.control.name: placed for placed in self.outline}

    @cached_property
    def value_controls(self) -> dict[str, ValueControl]:
        """The inputs and the repeats, by name."""
        return {name: each.control for name, each in self.placed.items() if isinstance(each.control, ValueControl)}

    @cached_property
    def submitted_controls(self) -> dict[str, ValueControl]:
        """The inputs and repeats whose names are the keys of a submission: those that are not inside a repeat."""
        return {name: control for name, control in self.value_controls.items() if not self.placed[name].repeat}

    @cached_property
    def office_controls(self) -> dict[str, AnyControl]:
        """The controls that only reviewers see, with all that is inside them, by name."""
        outermost = [each.control for each in self.outline if each.control.audience == "reviewers"]
        return {each.control.name: each.control for each in walk(outermost)}

    @cached_property
    def repeats(self) -> dict[str, Repeat]:
        return {name: control for name, control in self.value_controls.items() if isinstance(control, Repeat)}

    @cached_property
    def chats(self) -> list[Chat]:
        return [placed.control for placed in self.outline if isinstance(placed.control, Chat)]

    @cached_property
    def fields(self) -> list[AnyControl]:
        """The top-level controls apart from the chats, which stand beside them."""
        return [control for control in self.controls if not isinstance(control, Chat)]

    @cached_property
    def pages(self) -> list[Page]:
        return [control for control in self.controls if isinstance(control, Page)]

    @cached_property
    def document_controls(self) -> list[str]:
        """The names of the controls that hold files, in reading order."""
        return [name for name, control in self.value_controls.items() if control.holds_documents]

    @cached_property
    def variable(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def uses(self) -> list[ExpressionUse]:
        found = list(_find_uses(self, ""))
        found += (
            ExpressionUse(control, f"{path}.{field.key}", field, repeat, reads)
            for control, path, _ancestors, repeat in self.outline
            for field, reads in _list_reads(control)
        )
        for index, action in enumerate(self.actions):
            found += _find_uses(action, f"actions[{index}].")
        for index, notification in enumerate(self.notifications):
            found += _find_uses(notification, f"notifications[{index}].")
        for index, step in enumerate(self.review):
            found += _find_uses(step, f"review[{index}].")
        return found

    @cached_property
    def reads(self) -> frozenset[Reference]:
        return frozenset(reference for use in self.uses for reference in use.reads)

    @cached_property
    def global_keys(self) -> frozenset[str]:
        """The globals that its expressions read."""
        return frozenset(reference[1] for reference in self.reads if reference[0] == "globals" and reference[1:])

    @cached_property
    def option_sources(self) -> frozenset[OptionSource]:
        """The lists and collections that its controls take options from."""
        choices = (each.control for each in self.outline if isinstance(each.control, Choice))
        return frozenset(each.stored_source for each in choices if each.stored_source)

    @property
    def user_groups(self) -> list[str]:
        """The groups that stand for those who can fill it in."""
        is_open = {"member": True, VISITORS: self.access == "public", EMBEDDED: bool(self.allowed_origins)}
        return [group for group in is_open if is_open[group]]

    @cached_property
    def dependencies(self) -> dict[str, set[str]]:
        return {name: self.list_dependencies(name) for name in self.placed}

    @cached_property
    def order(self) -> list[PlacedControl]:
        """The controls in an order in which they can be computed."""
        return [self.placed[name] for name in TopologicalSorter(self.dependencies).static_order()]

    @cached_property
    def value_ids(self) -> dict[str, str]:
        """The id of each input, repeat and variable, by its reference. Where `ids` has none, it is the reference."""
        references = [
            *(f"controls.{name}" for name in self.value_controls),
            *(f"variables.{name}" for name in self.variable),
        ]
        return {each: (self.ids or {}).get(each, each) for each in references}

    def get_marks(self, language: str) -> dict[str, TranslationMark]:
        return (self.translation_marks or {}).get(language, {})

    def takes_options_from(self, kind: str, key: str) -> bool:
        return any((each.kind, each.key) == (kind, key) for each in self.option_sources)

    def with_options(self, loaded: LoadedOptions) -> "Definition":
        """Give the definition with the options of its lists and collections in their controls. It is never stored."""
        if not self.option_sources:
            return self
        options = {source: loaded.get(source, ()) for source in self.option_sources}
        latest = vars(self).get("_with_options")  # it is kept, with its indexes, while the options stay the same
        if latest and latest[0] == options:
            return cast("Definition", latest[1])
        filled = _fill_options(self, loaded)
        vars(self)["_with_options"] = vars(filled)["_with_options"] = options, filled
        return filled

    def source_controls(self, reference: Reference) -> list[str]:
        """List the controls whose values make up the value of a name."""
        match reference:
            case ("controls", name) if name in self.placed:
                return [each.control.name for each in walk([self.placed[name].control])]
            case ("controls", name, _part) if name in self.value_controls:
                return [name]
        return []

    def list_dependencies(self, name: str) -> set[str]:
        """List the controls that must be known before a control's own value and visibility are."""
        placed = self.placed[name]
        sources = (self.source_controls(each) for each in list_deciding_reads(placed.control))
        return {*filter(None, [placed.parent]), *chain.from_iterable(sources)}

    def is_used_by_action(self, name: str) -> bool:
        """Whether an action listens to this control, acts on it or reads it."""
        reference = ("controls", name)
        read = (each[:2] for use in self.uses if isinstance(use.owner, Action) for each in use.reads)
        return reference in read or any(
            name == each.control or reference == each.target_reference for each in self.actions
        )

    def find_referenced(self, reference: Reference) -> Control | None:
        """Find the control, or the part of one, whose value a name stands for."""
        match reference:
            case ("controls", name):
                return self.find(name)
            case ("controls", name, key) if isinstance(control := self.find(name), Input):
                return control.parts.get(key)
        return None

    def find(self, name: str | None) -> AnyControl | None:
        return self.placed[name].control if name in self.placed else None


SettingOwner: TypeAlias = AnyControl | Action | Notification | ReviewStep | Definition


def walk(
    controls: Sequence[AnyControl], path: str = "", ancestors: tuple[Container, ...] = (), repeat: str | None = None
) -> list[PlacedControl]:
    """List controls with all that is inside them, in reading order."""
    found = []
    for index, control in enumerate(controls):
        here = f"{path}controls[{index}]"
        found.append(PlacedControl(control, here, ancestors, repeat))
        if isinstance(control, Container):
            within = control.name if isinstance(control, Repeat) else repeat
            found += walk(control.controls, here + ".", (*ancestors, control), within)
    return found


def label_of(control: Control) -> str:
    """Give a control's label without computing its expressions, or else its name."""
    label = getattr(control, "label", None) or getattr(control, "header", None)
    words = _PLACEHOLDER.sub("…", label) if isinstance(label, str) else ""
    words = remove_links(words) if isinstance(control, Input) else words
    return words if words.strip("… ") else control.name


def _drop_office_controls(controls: Sequence[AnyControl]) -> tuple[AnyControl, ...]:
    return tuple(
        structs.replace(each, controls=_drop_office_controls(each.controls)) if isinstance(each, Container) else each
        for each in controls
        if each.audience != "reviewers"
    )


def _fill_options(owner: _Owner, loaded: LoadedOptions) -> _Owner:
    """Fill in options at any depth. What has them already stays the same object, and keeps its indexes."""
    if isinstance(owner, Choice):
        return cast("_Owner", owner.with_options(loaded))
    if not isinstance(owner, Container | Definition):
        return owner
    controls = tuple(_fill_options(each, loaded) for each in owner.controls)
    return cast(
        "_Owner", owner if all(map(is_, controls, owner.controls)) else structs.replace(owner, controls=controls)
    )


def list_deciding_reads(control: Control) -> list[Reference]:
    """List the names that a control's value and visibility are worked out from."""
    return [each for field, reads in _list_reads(control) if field.attribute in _DECIDING for each in reads]


def _find_uses(owner: SettingOwner, path: str) -> Iterator[ExpressionUse]:
    return (ExpressionUse(owner, path + field.key, field, None, reads) for field, reads in _list_reads(owner))


@cache_in_argument
def _list_reads(owner: JsonStruct) -> tuple[tuple[SettingField, tuple[Reference, ...]], ...]:
    """List each setting that holds an expression, with the names that it reads."""
    found: list[tuple[SettingField, tuple[Reference, ...]]] = []
    for field in dynamic_fields(owner):
        try:
            if tree := field.parse_expression(owner):
                found.append((field, tuple(name.reference for name in expressions.find_names(tree))))
        except ExpressionError:  # validation reports it
            found.append((field, ()))
    return tuple(found)
