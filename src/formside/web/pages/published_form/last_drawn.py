"""Remembers the page that was last drawn for each half-filled form, so that the next event builds on it."""

from collections.abc import Hashable
from itertools import chain
from typing import NamedTuple

from formside.accounts.users import User
from formside.web.form_fields import FormFields
from formside.web.fragments import Drawing, RecentPages
from formside.web.pages.published_form.staleness import RecordedValues, SeenPage
from formside.web.pages.published_form.view import FormView


class DrawingUnknown(Exception):
    """The page has named a drawing that this process does not remember, so it must send its request in full."""


class DrawnForm(NamedTuple):
    view: FormView
    seen: SeenPage
    drawing: Drawing

    @property
    def recorded(self) -> RecordedValues:
        return RecordedValues(self.view.runtime, self.seen.values)

    def is_shown_by(self, fields: FormFields) -> bool:
        return fields.get_text("drawing") == self.drawing.id


_recent = RecentPages[DrawnForm]()


def find(user: User, state_id: str) -> DrawnForm | None:
    return _recent.find(_make_key(user, state_id))


def remember(user: User, drawn: DrawnForm) -> None:
    form_state = drawn.view.runtime.form_state
    typed_size = sum(map(len, chain.from_iterable(form_state.typed.values())))
    _recent.remember(_make_key(user, form_state.id), drawn, drawn.drawing.size + typed_size)


def forget(user: User, state_id: str) -> None:
    _recent.forget(_make_key(user, state_id))


def read_seen(last: DrawnForm | None, fields: FormFields) -> SeenPage | None:
    """Read what the posting page shows. Raises `DrawingUnknown`."""
    if last and last.is_shown_by(fields):
        return last.seen
    if fields.get_text("drawing"):
        raise DrawingUnknown
    return SeenPage.read(fields)


def _make_key(user: User, state_id: str) -> Hashable:
    return user.id, state_id
