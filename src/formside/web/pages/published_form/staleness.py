"""Keeps a page from submitting values that it has not shown.

A value can change behind a page: in another tab, or with a global that it is calculated from. So each page is drawn
with a record of what it shows, and sends that back with every event.
"""

from collections.abc import Iterator
from contextlib import suppress
from operator import eq
from typing import Any, NamedTuple, Self

from msgspec import structs

from formside import serialization
from formside.expressions import ExpressionError, Value, from_json
from formside.forms.caching import cache_in_argument
from formside.forms.controls import Input
from formside.forms.controls.uploads import Files
from formside.forms.design.definition import Definition, label_of
from formside.forms.runtime.changes import list_changed_keys
from formside.forms.runtime.control_state import ControlState
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _
from formside.problems import Conflict
from formside.serialization import JsonStruct
from formside.web.form_fields import FormFields

_LONGEST_TEXT = 80  # characters; a longer one is recorded by its beginning and its hash
_BEFORE_HASH = "\n#"
_REMEMBERED_PAGES = 10


class ValueChange(NamedTuple):
    control: Input
    label: str
    row: int | None  # from 1
    was: str
    now: str


class RecordedValues(NamedTuple):
    runtime: FormRuntime
    values: dict[str, Any]  # by field


class SeenPage(JsonStruct, frozen=True):
    """What a page shows. Values are by field, and an empty one is left out."""

    page: str | None = None
    values: dict[str, Any] = {}
    outdated: dict[str, Any] = {}  # the values that it showed before they changed behind it
    notices: int = 0  # how often it has been told of a change. A Submit button says how many it was drawn with

    @classmethod
    def read(cls, fields: FormFields) -> Self | None:
        posted = fields.get_raw("seen")
        return serialization.parse(serialization.read_json(posted.encode()), cls, "seen") if posted else None

    def compare(self, recorded: RecordedValues, typed: FormFields) -> Self:
        """Note what has changed behind the page. Call it before `typed`, the page's own edits, are entered."""
        runtime, current = recorded
        edited = set(filter(runtime.is_input, typed))
        # What was typed into a row that another tab has removed.
        shown = self.values | {field: text for field in typed.keys() - edited if (text := typed.get_text(field))}
        differing = [] if shown == current else list_changed_keys(shown, current, eq)
        changed = {field: shown.get(field) for field in differing if field not in edited}
        outdated = {field: was for field, was in (changed | self.outdated).items() if field not in edited}
        return structs.replace(self, outdated=outdated, notices=self.notices + bool(changed))

    def merge_files(self, runtime: FormRuntime, typed: FormFields) -> None:
        """Keep the files that another tab has added to a control whose files this page changes."""
        for field in filter(runtime.is_input, typed):
            if isinstance(runtime.definition.find(field.partition("@")[0]), Files):
                shown = self.values.get(field)
                held = " ".join(runtime.form_state.typed.get(field, ())).split()
                added = (each for each in held if not (isinstance(shown, list) and each in shown))
                typed[field] = [" ".join(dict.fromkeys([*added, *" ".join(typed[field]).split()]))]

    def redraw(self, recorded: RecordedValues) -> Self:
        """Give the record for the page that is drawn next."""
        runtime, values = recorded
        outdated = {field: was for field, was in self.outdated.items() if was != values.get(field)}
        return structs.replace(self, page=runtime.step, values=values, outdated=outdated)

    def subtract(self, shown: "SeenPage") -> Self:
        """Give this record with only the values that differ from the one that a page holds. None takes a value out."""
        changed = list_changed_keys(shown.values, self.values)
        return structs.replace(self, values={field: self.values.get(field) for field in changed})

    def list_changes(self, runtime: FormRuntime) -> Iterator[ValueChange]:
        for field, was in self.outdated.items():
            name, _at, row_id = field.partition("@")
            if isinstance(control := runtime.definition.find(name), Input):
                rows = runtime.form_state.typed.get(runtime.definition.placed[name].repeat or "", [])
                row = rows.index(row_id) + 1 if row_id in rows else None
                now = self.values.get(field)
                yield ValueChange(control, label_of(control), row, _display(control, was), _display(control, now))


def require_latest_request(form_state: FormState, fields: FormFields) -> None:
    """Refuse a request that a poor connection has delivered after a later one, whose text it would overwrite."""
    page, number = fields.get_text("pageId")[:32], fields.get_int("request")
    if not page or number is None:
        return
    if number < form_state.last_requests.pop(page, 0):
        raise Conflict(_("A later change has been saved already."), code="overtaken")
    form_state.last_requests = dict([*form_state.last_requests.items(), (page, number)][-_REMEMBERED_PAGES:])


def record_values(runtime: FormRuntime, earlier: RecordedValues | None = None) -> RecordedValues:
    """Record the values that would be submitted, except those that follow a chat, which the user watches change."""
    evaluated, following = runtime.evaluated, _find_chat_followers(runtime.definition)
    states: dict[str, ControlState | None]
    if earlier and evaluated.can_follow(earlier.runtime.evaluated):
        states = {field: runtime.find_state(field) for field in runtime.list_changed_fields(earlier.runtime)}
        values = dict(earlier.values)
    else:
        states = {runtime.field_name(control.name, each.row): each for control, each in evaluated.visible_inputs()}
        values = {}
    for field, state in states.items():
        is_computed = state and (state.read_only or field not in runtime.form_state.typed)
        if (
            state
            and state.has_value
            and state.row not in evaluated.blank_rows
            and not (is_computed and state.placed.control.name in following)
        ):
            values[field] = serialization.to_plain(_abbreviate(state.value))
        else:
            values.pop(field, None)
    return RecordedValues(runtime, values)


@cache_in_argument
def _find_chat_followers(definition: Definition) -> set[str]:
    """Find the controls whose value or visibility is worked out from a chat's text."""
    chats = {("controls", chat.name) for chat in definition.chats}
    following = {use.decides for use in definition.uses if use.decides and any(each[:2] in chats for each in use.reads)}
    for placed in definition.order if following else ():
        if definition.dependencies[placed.control.name] & following:
            following.add(placed.control.name)
    return following


def _abbreviate(value: Value) -> Value:
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]}…{_BEFORE_HASH}{serialization.etag(value)}"
    return value


def _display(control: Input, recorded: Any) -> str:
    if isinstance(recorded, str) and len(recorded) > _LONGEST_TEXT:
        return recorded.rpartition(_BEFORE_HASH)[0] or recorded
    with suppress(ExpressionError):  # text that was typed and never read
        return control.display(control.normalize(from_json(recorded, control.value_type), computed=False))
    return str(recorded)
