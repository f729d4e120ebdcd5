"""A half-filled form. The server keeps it, as typed, so that it survives a reload."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from operator import eq
from typing import Any

from msgspec import Struct, field, structs
from sqlalchemy import Boolean, Column, Connection, Table, Text, bindparam, delete, select

from formside import serialization
from formside.accounts.users import User
from formside.db import Json, Timestamp, metadata, new_id, now, owner_column, upsert
from formside.forms import store, versions
from formside.forms.controls.inputs import MAX_LENGTH
from formside.forms.design.definition import Definition, label_of
from formside.forms.runtime.changes import list_changed_keys
from formside.forms.store import Form, forms
from formside.forms.versions import FormAtVersion
from formside.i18n import _, format_number
from formside.problems import TooLarge
from formside.serialization import JsonStruct

IN_USE_FOR = timedelta(days=30)
MAX_BYTES = 4_000_000
# The steps that are not pages. No control can have such a name.
QUESTIONS_STEP = "@questions"  # the first page, or all of a form that has none
CHECK_STEP = "@check"

_SIZE_STEP = 10_000  # bytes

PageBox = tuple[float, float, float, float]  # left, top, right and bottom, in fractions of a page


class AcceptedProposal(JsonStruct, frozen=True):
    """A proposal that the user took into the form."""

    control: str
    value: Any  # for a repeat, one row
    verified: bool
    document: str | None = None  # in which it was found
    document_control: str | None = None  # that held the document, if the form did
    row_id: str | None = None  # of the row that it became on a page
    row: int | None = None  # where that row is among the submitted ones
    page: int | None = None  # of the document
    box: PageBox | None = None


class FormState(Struct, kw_only=True):
    id: str = field(default_factory=new_id)  # also the submission's clientId, so a second click adds nothing
    version: int | None
    locale: str  # in which its numbers were typed
    # By field: a control's name, or NAME@ROW in a repeat. A repeat's own entry lists the ids of its rows.
    typed: dict[str, Sequence[str]] = {}
    variables: dict[str, Any] = {}
    conversations: dict[str, str] = {}
    accepted: dict[str, list[AcceptedProposal]] = {}  # by conversation, since the user may clear one before submitting
    page: str | None = None
    left: set[str] = set()  # the fields that the user is done with, whose errors therefore show
    watched: dict[str, str] = {}  # each watched value as it was when actions last ran
    site_values: dict[str, str] = {}  # a fingerprint of each value that a host page gave, as it was entered
    has_summary: bool = False  # going on was refused, and not all the errors are mended yet
    begun: bool = False  # the user has typed or chatted, so it keeps its version
    corrects: str = ""  # the id of the returned submission that it was filled in from
    sent_documents: set[str] = set()  # which that submission holds, so the Copilot does not fill in from them again
    started: datetime | None = None
    checked: set[str] | None = None  # the fields seen on "Check your answers" and since, until the user turns back
    prefilled: dict[str, list[str]] = {}  # by field, what the form's link has entered
    not_prefilled: list[str] = []  # the controls for which the link had a value that is no use
    last_requests: dict[str, int] = {}  # the number of each recent page's latest request

    def copy(self) -> "FormState":
        """Copy it, so that changing the copy leaves it as it is. It is much quicker than `deepcopy` on a large form."""
        rest = deepcopy(structs.replace(self, typed={}, left=set()))
        return structs.replace(rest, typed=dict(self.typed), left=set(self.left))

    def is_entered_by_user(self, field: str) -> bool:
        return field in self.typed and self.typed[field] != self.prefilled.get(field)


form_states = Table(
    "fillings",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    owner_column("user_id", "users.id", primary_key=True, index=True),
    Column("is_preview", Boolean, primary_key=True),
    Column("corrects", Text, primary_key=True, server_default=""),
    Column("filling", Json(FormState), nullable=False),
    Column("updated", Timestamp, nullable=False),
)
_BY_KEY = select(form_states.c.filling).where(*(each == bindparam(each.name) for each in form_states.primary_key))


def find(connection: Connection, form: Form, user: User, *, is_preview: bool, corrects: str = "") -> FormState | None:
    key = {"form_id": form.id, "user_id": user.id, "is_preview": is_preview, "corrects": corrects}
    found: FormState | None = connection.scalar(_BY_KEY, key)
    return None if found and user.claims.draft and user.claims.draft.id != found.id else found


def is_preview_outdated(connection: Connection, form: Form, user: User) -> bool:
    """Whether the draft has changed since the user last touched its preview."""
    updated = connection.scalar(
        select(form_states.c.updated).filter_by(form_id=form.id, user_id=user.id, is_preview=True)
    )
    return updated is not None and updated <= form.updated


def check_growth(definition: Definition, before: FormState, after: FormState) -> int:
    """Give the bytes by which a change makes a state grow. Raises `TooLarge` if that breaks a limit.

    Only the change is judged, so a state that was stored before there were limits can still be shortened.
    """
    for name in list_changed_keys(before.typed, after.typed, eq):
        length = max(map(len, after.typed.get(name, ())), default=0)
        if length > MAX_LENGTH and (control := definition.find(name.partition("@")[0])):
            raise _too_large_error(
                _(
                    "“%(label)s” has %(length)s characters, and a text can have up to %(limit)s.",
                    label=label_of(control),
                    length=format_number(length),
                    limit=format_number(MAX_LENGTH),
                )
            )
    old_size, new_size = (round_size(len(serialization.encode(each).encode())) for each in (before, after))
    if new_size > max(old_size, MAX_BYTES):
        raise _too_large_error(_("All that is typed into a form can be up to %(limit)d MB.", limit=MAX_BYTES // 10**6))
    return max(new_size - old_size, 0)


def round_size(size: int) -> int:
    """Round the bytes of typed text down to a whole step, so that an ordinary form counts against no limit."""
    return size - size % _SIZE_STEP


def _too_large_error(rule: str) -> TooLarge:
    advice = _("Shorten what you entered last. Until then, your latest changes are on this page but are not saved.")
    return TooLarge(f"{rule} {advice}", code="draft_too_large")


def save(connection: Connection, form: Form, user: User, form_state: FormState) -> None:
    key = {"form_id": form.id, "user_id": user.id, "is_preview": form_state.version is None}
    upsert(connection, form_states, **key, corrects=form_state.corrects, filling=form_state, updated=now())


def discard(connection: Connection, form: Form, user: User, *, is_preview: bool, corrects: str = "") -> None:
    key = {"form_id": form.id, "user_id": user.id, "is_preview": is_preview, "corrects": corrects}
    connection.execute(delete(form_states).filter_by(**key))


def discard_corrections(connection: Connection, form: Form, submission_ids: Collection[str]) -> None:
    """Delete the unfinished corrections of these submissions, which hold their values."""
    connection.execute(delete(form_states).filter_by(form_id=form.id).where(form_states.c.corrects.in_(submission_ids)))


def list_older_versions_in_use(connection: Connection, workspace: str) -> list[FormAtVersion]:
    """List the replaced versions of online forms that someone has been filling in lately."""
    recent = (
        select(forms.c.key, forms.c.version, form_states.c.filling)
        .join(form_states)
        .where(forms.c.workspace == workspace, forms.c.online, form_states.c.updated > now() - IN_USE_FOR)
        .execution_options(yield_per=10)  # each can be large
    )
    begun = {
        (key, form_state.version)
        for key, latest, form_state in connection.execute(recent)
        if form_state.begun and form_state.version not in (None, latest)
    }
    found = [(store.get(connection, workspace, key), version) for key, version in sorted(begun)]
    return [FormAtVersion(form, version, versions.get_definition(connection, form, version)) for form, version in found]
