"""A control while it is being imported: what is known of it so far, and its rules that are yet to be translated."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from formside.forms.controls import KINDS, Container, Input
from formside.forms.design.edits import make_unique_name, to_ascii
from formside.forms.design.validation import MAX_CONTROLS
from formside.forms.importers.terms import Term, Untranslatable, mismatch
from formside.i18n import _, format_number
from formside.problems import FieldError, Invalid

if TYPE_CHECKING:
    from formside.forms.importers.source import SourceObject

# Kinds that a sketch can have, beside those of controls.
FORM = "form"
VARIABLE = "variable"
CALCULATED = "calculated"  # its kind follows from the type of its calculation

_MAX_SKETCHES = 2 * MAX_CONTROLS  # some are only layout, and will be taken away
_LONGEST_NAME = 64


class Wording(NamedTuple):
    """A text of the file, which may hold HTML and placeholders."""

    text: str
    path: str
    translations: dict[str, str] = {}


@dataclass(eq=False)
class Rule:
    """A condition, a calculation or a check, in the file's own language."""

    setting: str  # such as "visible" or "value"
    path: str
    text: str  # as the file has it
    translate: Callable[[], Term]
    sets: bool | None = None  # if given, the rule is a condition under which the setting gets this value
    message: Wording | None = None  # of a check
    applies_when_empty: bool = False  # a check that the source makes of an empty value too
    failure: Untranslatable | None = None
    _term: Term | None = None
    _is_running: bool = False

    def find_term(self) -> Term | None:
        """Translate it, once. Gives None if it cannot be, and `failure` then says why."""
        if self._is_running:
            raise Untranslatable(_("It depends on itself."))
        if not (self._term or self.failure):
            self._is_running = True
            try:
                self._term = self.translate()
            except Untranslatable as error:
                self.failure = error
            except RecursionError:
                self.failure = Untranslatable(_("It is too long."))
            self._is_running = False
        return None if self.failure else self._term


@dataclass
class Guess:
    """What the form's rules tell about a custom component, whose values the file does not list."""

    values: list[str] = field(default_factory=list)
    is_part: bool = False  # of a custom component, and known only since a rule reads it

    def note_value(self, value: object) -> str:
        if not isinstance(value, str):
            raise mismatch()
        if value not in self.values:
            self.values.append(value)
        return value


@dataclass(eq=False)
class Sketch:
    """A control, a variable or the form itself, as far as it has been read from the file."""

    kind: str
    source: "SourceObject"
    key: str  # its name in the file
    parent: "Sketch | None" = None
    name: str = ""  # its name here, once all the keys are known
    settings: dict[str, Any] = field(default_factory=dict)  # by their keys in a definition
    origins: dict[str, str] = field(default_factory=dict)  # the path that a setting came from
    rules: list[Rule] = field(default_factory=list)
    children: list["Sketch"] = field(default_factory=list)
    options: dict[str, Any] | None = None  # the file's value of each option, by what is stored here
    members: dict[str, list["Sketch"]] | None = None  # if its value, or each row, is an object: what is under each key
    guess: Guess | None = None
    keeps_value: bool = False  # in the source, it has its value while it is hidden too
    is_left_out: bool = False  # it becomes no control
    is_single_row: bool = False  # a repeat inside another, which has become a section
    caveats: list[str] = field(default_factory=list)  # how its rules can mean something else in the source
    option_caveats: list[str] = field(default_factory=list)  # the same, for the rules that test its options
    readers: set["Sketch"] = field(default_factory=set)  # those whose rules read it
    all_sketches: list["Sketch"] = field(default_factory=list)  # of the whole form
    taken_names: set[str] = field(default_factory=set)  # of the whole form

    @property
    def lineage(self) -> list["Sketch"]:
        """Itself, its parent, and so on up to the form."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def form(self) -> "Sketch":
        return self.lineage[-1]

    @property
    def holder(self) -> "Sketch":
        """The object that its value is in: the form, a container, or a repeat's row."""
        return next((each for each in self.lineage[1:] if each.members is not None), self)

    @property
    def repeat(self) -> "Sketch | None":
        return next((each for each in self.lineage[1:] if each.kind == "repeat"), None)

    @property
    def is_input(self) -> bool:
        return self.kind == CALCULATED or issubclass(KINDS.get(self.kind, object), Input)

    @property
    def is_container(self) -> bool:
        return issubclass(KINDS.get(self.kind, object), Container)

    @property
    def holds_documents(self) -> bool:
        return self.kind in KINDS and KINDS[self.kind].holds_documents

    @property
    def stores_text(self) -> bool:
        """Whether Form.io is told to keep an option such as "2" or "false" as text."""
        return self.source.raw.get("dataType") == "string"

    @property
    def is_conditional(self) -> bool:
        return self.settings.get("visible") is False or bool(self.list_rules("visible"))

    @property
    def is_never_shown(self) -> bool:
        return any(each.settings.get("visible") is False and not each.list_rules("visible") for each in self.lineage)

    def walk(self) -> Iterator["Sketch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def add(self, kind: str, source: "SourceObject", key: str = "") -> "Sketch":
        """Add a child. A repeat inside another becomes a section, which holds one row."""
        source.is_claimed = True
        child = Sketch(kind, source, key, self, all_sketches=self.all_sketches, taken_names=self.taken_names)
        if kind == "repeat":
            child.members, child.is_single_row = {}, child.repeat is not None
            child.kind = "section" if child.is_single_row else kind
        self.children.append(child)
        self.all_sketches.append(child)
        if len(self.all_sketches) > _MAX_SKETCHES:
            raise Invalid(
                FieldError("", _("A form can have up to %(limit)s controls.", limit=format_number(MAX_CONTROLS)))
            )
        return child

    def add_member(self, key: str, member: "Sketch") -> None:
        self.members = {} if self.members is None else self.members
        self.members.setdefault(key, []).append(member)

    def put(self, setting: str, value: object, source_key: str = "") -> None:
        """Give it a setting, unless the value is None."""
        if value is not None:
            self.settings[setting] = value
            path = self.source.path_of(source_key) if source_key else self.source.path
            self.origins[setting] = value.path if isinstance(value, Wording) else path

    def list_rules(self, setting: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.setting == setting]

    def can_be_hidden_from(self, reader: "Sketch") -> bool:
        """Whether it can be hidden while the reader is not. The rows of a hidden repeat are gone in any case."""
        shared = {*reader.lineage, *(repeat.lineage if (repeat := self.repeat) else ())}
        return any(each.is_conditional for each in self.lineage if each not in shared)

    def choose_name(self, prefix: str = "") -> None:
        """Name it after its key, as far as a name allows."""
        plain = to_ascii(self.key)
        wanted = re.sub(r"\W+", "_", f"{prefix}_{plain}" if prefix else plain).strip("_")
        wanted = wanted if wanted[:1].isalpha() else self.kind + wanted
        self.name = make_unique_name(wanted[:_LONGEST_NAME], self.taken_names)
        self.taken_names.add(self.name)
