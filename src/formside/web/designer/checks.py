"""The Checks tab: each check's latest results, and the buttons that run them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.chat.request.prepare import UnattendedOptions
from formside.checks import assertions, suite_runs
from formside.forms.controls import Chat, Input
from formside.forms.design import copilot_access
from formside.forms.design.definition import label_of
from formside.forms.property_schema import KeyedField
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict
from formside.serialization import ShortString
from formside.web.designer.commands import DesignerScreen, require_index
from formside.web.designer.draft import Draft
from formside.web.designer.panel_rules import provider_choices
from formside.web.form_fields import FormFields


class ChecksTab:
    def __init__(self, connection: Connection, user: User, form: Form, draft: Draft, screen: DesignerScreen) -> None:
        self._definition = definition = draft.definition
        self.results = assertions.load_results(connection, user, form, definition, draft.resources)
        self.compared = assertions.load_results(connection, user, form, definition, draft.resources, is_comparison=True)
        self.passed = sum(each.has_passed for each in self.results)
        self.warnings = list(assertions.list_publish_warnings(self.results))
        self.stale_warnings = list(assertions.list_stale_warnings(self.results))
        self.progress = suite_runs.get_progress(connection, form)
        self.providers = provider_choices(draft)
        self.selected = definition.checks[screen.check] if definition.checks else None

    @property
    def rows(self) -> dict[str, int]:
        """The number of rows that the selected check has in each repeat, by the repeat's label."""
        given = self.selected.controls.items() if self.selected else ()
        repeats = self._definition.repeats
        return {
            label_of(repeats[name]): len(rows) for name, rows in given if name in repeats and isinstance(rows, list)
        }

    def values(self, *, uploads: bool) -> list[KeyedField]:
        """List the settings for the selected check's documents, or for its other values."""
        fields = (
            self.selected.keyed_field(key)
            for key, is_upload in self._list_inputs()
            if self.selected and is_upload == uploads
        )
        return list(filter(None, fields))

    def _list_inputs(self) -> Iterator[tuple[str, bool]]:
        """List what a user could set, where the check has a value for it, or its chat or an expression reads it."""
        assert self.selected
        definition, chat = self._definition, self._definition.find(self.selected.chat)
        wanted = {*self.selected.controls, *((*chat.read, *chat.fill) if isinstance(chat, Chat) else ())}
        for name, control in copilot_access.readable_controls(definition).items():
            is_typed = isinstance(control, Input) and not (control.is_calculated or control.parts)
            if is_typed and (name in wanted or ("controls", name) in definition.reads):
                yield f"controls.{name}", control.holds_documents
        yield from ((f"variables.{each.name}", False) for each in definition.variables if each.writable)


def run_command(
    connection: Connection, user: User, form: Form, draft: Draft, do: str, screen: DesignerScreen, fields: FormFields
) -> None:
    if do == "stop-checks":
        suite_runs.stop(connection, form_id=form.id)
        return
    checks, override = draft.definition.checks, UnattendedOptions()
    if "position" in fields:
        checks = (checks[require_index(checks, fields.get_int("position"))],)
    if do == "compare-checks":
        provider, model = (serialization.parse(text, ShortString, name) for name, text in screen.compare_with.items())
        if not (provider or model):
            raise Conflict(_("Choose a provider, or enter a model."))
        override = UnattendedOptions(provider or None, model or None)
    screen.suite_run = suite_runs.begin(connection, user, form, checks, override)
