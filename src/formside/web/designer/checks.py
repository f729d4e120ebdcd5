"""The Checks tab: each check's latest results, and the buttons that run them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from formside import shapes
from formside.accounts.users import User
from formside.chat.checks import judging, rounds
from formside.chat.turn import Unattended
from formside.forms import copilot
from formside.forms.controls import Chat, Input, Repeat, Upload
from formside.forms.definition import label_of
from formside.forms.settings import Keyed
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict
from formside.shapes import Line
from formside.web.designer.commands import Screen, among
from formside.web.designer.draft import Draft
from formside.web.designer.tailoring import provider_choices
from formside.web.fields import Fields


class Board:
    def __init__(self, connection: Connection, form: Form, draft: Draft, screen: Screen) -> None:
        self._definition = definition = draft.definition
        self.results = judging.results(connection, form, definition)
        self.compared = judging.results(connection, form, definition, is_comparison=True)
        self.passed = sum(each.has_passed for each in self.results)
        self.is_stale = any(each.is_stale for each in self.results)
        self.progress = rounds.progress(connection, form)
        self.providers = provider_choices(draft)
        self.selected = definition.checks[screen.check] if definition.checks else None

    @property
    def rows(self) -> dict[str, int]:
        """How many the selected check has in each repeat, by its label."""
        given = self.selected.controls.items() if self.selected else ()
        held = ((self._definition.find(name), rows) for name, rows in given if isinstance(rows, list))
        return {label_of(control): len(rows) for control, rows in held if isinstance(control, Repeat)}

    def values(self, *, uploads: bool) -> list[Keyed]:
        """The settings for the selected check's documents, or for its other values."""
        fields = (
            self.selected.keyed(key) for key, is_upload in self._inputs() if self.selected and is_upload == uploads
        )
        return list(filter(None, fields))

    def _inputs(self) -> Iterator[tuple[str, bool]]:
        """What a user could set, where the check has a value for it, or its chat or an expression reads it."""
        assert self.selected
        definition, chat = self._definition, self._definition.find(self.selected.chat)
        wanted = {*self.selected.controls, *((*chat.read, *chat.fill) if isinstance(chat, Chat) else ())}
        for name, control in copilot.readable(definition).items():
            is_typed = isinstance(control, Input) and not control.is_calculated
            if is_typed and (name in wanted or ("controls", name) in definition.reads):
                yield f"controls.{name}", isinstance(control, Upload)
        yield from ((f"variables.{each.name}", False) for each in definition.variables if each.writable)


def command(
    connection: Connection, user: User, form: Form, draft: Draft, do: str, screen: Screen, fields: Fields
) -> None:
    if do == "stop-checks":
        rounds.stop(connection, form_id=form.id)
        return
    checks, override = draft.definition.checks, Unattended()
    if "position" in fields:
        checks = (checks[among(checks, fields.whole("position"))],)
    if do == "compare-checks":
        provider, model = (shapes.parse(text, Line, name) for name, text in screen.rival.items())
        if not (provider or model):
            raise Conflict(_("Choose a provider, or enter a model."))
        override = Unattended(provider or None, model or None)
    screen.round = rounds.begin(connection, user, form, checks, override)
