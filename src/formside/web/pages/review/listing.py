"""The Inbox's list, which also stands beside a submission that was opened from it."""

from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple, Self

from babel.dates import format_timedelta
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts.users import User
from formside.db import Database, now
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.controls import Input
from formside.forms.design.definition import Definition
from formside.forms.design.review_steps import ReviewStep
from formside.submissions import evidence, reading
from formside.submissions.answers import list_answers
from formside.submissions.inbox import InboxFilter, InboxFolder, InboxItem
from formside.web.form_fields import FormFields
from formside.web.rendering import query_string

PAGE_SIZE = 30


class InboxAddress(NamedTuple):
    """Which part of the Inbox is shown. It stays in the address from one submission to the next."""

    folder: InboxFolder
    search: str
    cursor: str

    @classmethod
    def read(cls, fields: FormFields) -> Self:
        folder = serialization.parse(fields.get_text("inbox") or "waiting", InboxFolder, "inbox")
        return cls(folder, fields.get_text("q"), fields.get_text("cursor"))

    @property
    def fields(self) -> dict[str, str]:
        return {"inbox": self.folder, "q": self.search, "cursor": self.cursor}

    def link(self, path: str, **changes: object) -> str:
        return path + query_string(**{**self.fields, **changes})


class InboxEntry(NamedTuple):
    item: InboxItem
    age: str
    key_values: list[str]
    to_check: int
    is_corrected: bool


class InboxListing(NamedTuple):
    address: InboxAddress
    entries: list[InboxEntry]
    next: str | None  # the next page's cursor


async def load_listing(db: Database, user: User, address: InboxAddress) -> InboxListing:
    page = await reading.list_inbox(db, user, address.cursor, InboxFilter(address.folder, address.search, PAGE_SIZE))
    return InboxListing(address, await db.read(_describe, user, page.items), page.next)


def _describe(connection: Connection, user: User, items: list[InboxItem]) -> list[InboxEntry]:
    @cache
    def load_definition(key: str, version: int) -> Definition:
        return versions.get_definition(connection, forms.get(connection, user.workspace, key), version)

    found = evidence.list_best(connection, [item.id for item in items])
    return [
        InboxEntry(
            item,
            _format_age(item.history[-1].time),
            _choose_key_values(load_definition(item.form, item.version), item),
            to_check=sum(each.needs_check for each in found[item.id].values()),
            is_corrected=item.is_corrected,
        )
        for item in items
    ]


def _choose_key_values(definition: Definition, item: InboxItem) -> list[str]:
    """Choose the first text and one number: the one that a step's condition reads, or else the first."""
    answers = list_answers(definition, item)
    texts = {each.name: each.text for each in answers if each.text and each.name not in definition.office_controls}
    types = {name: each.value_type for name in texts if isinstance(each := definition.find(name), Input)}
    deciding = {each for use in definition.uses if isinstance(use.owner, ReviewStep) for each in use.reads}
    numbers = sorted(
        (name for name in types if types[name] == "number"), key=lambda name: ("controls", name) not in deciding
    )
    others = [name for name in types if types[name] not in ("number", "boolean")]
    return [texts[name] for name in (others[:1] + numbers[:1] if numbers else others[:2])]


def _format_age(since: datetime) -> str:
    age = max(now() - since, timedelta(minutes=1))
    return format_timedelta(age, granularity="minute", threshold=1, format="short", locale=i18n.current_locale.get())
