"""The draft that a request is working on, with all that validating it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.groups import Group
from formside.cases import processes
from formside.cases.processes import Process
from formside.forms import store, versions
from formside.forms.controls import AnyControl, Control
from formside.forms.design import publishing, validation
from formside.forms.design.definition import Action, Definition, Variable, label_of
from formside.forms.design.form_parts import FormPart
from formside.forms.design.notifications import Notification
from formside.forms.design.review_steps import ReviewStep
from formside.forms.design.saved_checks import Check, Expectation
from formside.forms.design.scope import Scope
from formside.forms.property_schema import find_field
from formside.forms.published_names import PublishedNames
from formside.forms.resources import WorkspaceResources
from formside.forms.store import Form
from formside.forms.translations.editing import follow_edits
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors

Owner: TypeAlias = Definition | AnyControl | Variable | Action | ReviewStep | Notification | Check | Expectation


class CheckedDraft(NamedTuple):
    """A valid draft as it was last shown. Of a later one, only what differs from it needs validating."""

    definition: Definition
    resources: WorkspaceResources
    faulty: set[str]  # the controls that had a problem or a warning


@dataclass(frozen=True)
class Draft:
    definition: Definition
    resources: WorkspaceResources
    published: Definition | None  # the latest version
    published_names: PublishedNames
    groups: Mapping[str, Group]
    processes: Mapping[str, Process]
    checked: CheckedDraft | None = None

    @classmethod
    def load(
        cls,
        connection: Connection,
        form: Form,
        definition: Definition | None = None,
        checked: CheckedDraft | None = None,
    ) -> Self:
        published = versions.get_definition(connection, form, form.version) if form.version else None
        return cls(
            definition or store.get_draft(connection, form, checked.definition if checked else None),
            WorkspaceResources.load(connection, form.workspace),
            published,
            PublishedNames.load(connection, form),
            groups.list_all(connection, form.workspace),
            processes.list_all(connection, form.workspace),
            checked,
        )

    @property
    def encoded(self) -> object:
        """The definition as JSON, for whatever would encode it."""
        return serialization.mark_as_encoded(store.encode(self.definition))

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.definition, self.resources.globals)

    @cached_property
    def with_options(self) -> Definition:
        """The definition with the options of its shared lists, to show and never to edit."""
        return self.definition.with_options(self.resources.listed_options)

    @cached_property
    def validation_errors(self) -> list[FieldError]:
        return validation.validate_definition(self.definition, self.resources.globals, self._part_to_check)

    @cached_property
    def publishing_errors(self) -> list[FieldError]:
        """All that blocks publishing."""
        return self.validation_errors + publishing.find_unfinished(self.definition, self.resources, self._part_to_check)

    @cached_property
    def warnings(self) -> list[FieldError]:
        return publishing.find_warnings(self.definition, self.resources, self._part_to_check)

    @cached_property
    def _part_to_check(self) -> FormPart | None:
        if self.checked and self.checked.resources == self.resources:
            return FormPart.take_edited(self.checked.definition, self.definition, self.checked.faulty)
        return None

    def to_checked(self) -> CheckedDraft | None:
        if self.validation_errors:
            return None
        owners = (self.owners[self.locate(each.path)[0]] for each in (*self.publishing_errors, *self.warnings))
        return CheckedDraft(
            self.definition, self.resources, {each.name for each in owners if isinstance(each, Control)}
        )

    @property
    def is_published(self) -> bool:
        """Whether users would notice no difference from the latest version."""
        return self.published is not None and self.published.without_checks == self.definition.without_checks

    @cached_property
    def owners(self) -> dict[str, Owner]:
        """Everything that has settings, by its path."""
        definition = self.definition
        return {
            "": definition,
            **{placed.path: placed.control for placed in definition.outline},
            **{f"variables[{index}]": variable for index, variable in enumerate(definition.variables)},
            **{f"actions[{index}]": action for index, action in enumerate(definition.actions)},
            **{f"review[{index}]": step for index, step in enumerate(definition.review)},
            **{f"notifications[{index}]": each for index, each in enumerate(definition.notifications)},
            **{f"checks[{index}]": each for index, each in enumerate(definition.checks)},
            **{
                f"checks[{index}].expect[{at}]": expectation
                for index, each in enumerate(definition.checks)
                for at, expectation in enumerate(each.expect)
            },
        }

    def apply_edit(self, definition: Definition) -> "Draft":
        """Give the edited draft, unless it adds an error. Older ones, as from a deleted global, can stay for now."""
        after = replace(self, definition=follow_edits(self.definition, definition))
        raise_if_errors(self._list_added_errors(after))
        return after

    def allows(self, definition: Definition) -> bool:
        """Whether `apply_edit` would take this definition."""
        return not self._list_added_errors(replace(self, definition=definition))

    def _list_added_errors(self, after: "Draft") -> list[FieldError]:
        if not after.validation_errors:
            return []
        return validation.list_added_errors(self.validation_errors, after.validation_errors)

    def locate(self, path: str) -> tuple[str, str]:
        """Find the path of the owner that an error belongs to, and the key of the setting."""
        owner = path
        while owner not in self.owners:
            owner = owner.rpartition(".")[0]
        key = path[len(owner) :].lstrip(".").removesuffix(".expr")
        return owner, key if find_field(self.owners[owner], key) else key.partition("[")[0]

    def repeat_of(self, owner: Owner) -> str | None:
        return self.definition.placed[owner.name].repeat if isinstance(owner, Control) else None

    def describe(self, path: str) -> str:
        """Name an owner, as a message does."""
        match owner := self.owners[path]:
            case Definition():
                return _("The form")
            case Variable() | Check():
                return owner.name
            case ReviewStep():
                return owner.label
            case Notification():
                return _("E-mail %(number)d", number=index_of(path) + 1)
            case Expectation():
                return self.describe(path.partition(".")[0])
            case Action():
                return _("Action %(number)d", number=index_of(path) + 1)
        return label_of(owner)


def index_of(path: str) -> int:
    return int(path.rpartition("[")[2].rstrip("]"))
