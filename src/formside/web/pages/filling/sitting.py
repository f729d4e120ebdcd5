"""Loads a half-filled form, gives it what its user did, and saves or submits it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from babel import Locale
from sqlalchemy import Connection

from formside import i18n, shapes
from formside.accounts import users, workspaces
from formside.accounts.users import User
from formside.audit import links
from formside.chat import conversations, surroundings
from formside.chat.proposals import decisions
from formside.documents import store as documents
from formside.expressions import ExpressionError
from formside.forms import fillings, store, submissions, versions
from formside.forms.controls.typed import Number
from formside.forms.fillings import Filling
from formside.forms.runtime import Runtime
from formside.forms.versions import Opened
from formside.i18n import _, current_locale
from formside.problems import Conflict, refuse
from formside.web.fields import Fields
from formside.web.pages.filling.view import FillingView
from formside.web.views import field_id


class Sitting(NamedTuple):
    """One user at one form."""

    user: User
    key: str
    is_preview: bool = False
    token: str | None = None  # a visitor's, which the page's scripts need

    @property
    def address(self) -> str:
        return f"/design/{self.key}/preview" if self.is_preview else f"/f/{self.user.workspace}/{self.key}"


@dataclass
class Outcome:
    """What a pass asks of the page."""

    focus: str | None = None
    is_submitted: bool = False


def open_form(connection: Connection, sitting: Sitting, is_redraw: bool) -> dict[str, Any]:
    user, key, locale = sitting.user, sitting.key, current_locale.get()
    opened = versions.open_for(connection, user, key, "draft" if sitting.is_preview else None)
    if sitting.is_preview and not is_redraw:
        fillings.discard_outdated_preview(connection, opened.form, user)
    kept = fillings.find(connection, opened.form, user, is_preview=sitting.is_preview)
    if kept and (is_redraw or kept.begun or kept.version == opened.version):
        opened = versions.open_for(connection, user, key, kept.version or "draft")
        if user.language and not is_redraw and Locale.parse(kept.locale).language != locale.language:
            _rewrite(opened, kept, locale)
            fillings.save(connection, opened.form, user, kept)
        runtime = _runtime(connection, user, opened, kept)
    else:
        opened = versions.begin(connection, user, key, opened.version or "draft")
        runtime = _runtime(connection, user, opened, Filling(version=opened.version, locale=str(locale)))
        runtime.fire("load")
        fillings.save(connection, opened.form, user, runtime.filling)
    return _context(connection, sitting, opened, runtime, Outcome())


def run_pass(connection: Connection, sitting: Sitting, fields: Fields) -> dict[str, Any] | None:
    """Gives nothing when the page should start afresh."""
    user, locale = sitting.user, current_locale.get()
    users.lock(connection, user)
    form = store.get(connection, user.workspace, sitting.key)
    filling = fillings.find(connection, form, user, is_preview=sitting.is_preview)
    if not filling or filling.id != fields.text("filling"):
        if submissions.earlier(connection, form, user, fields.text("filling")):
            raise Conflict(_("This has already been submitted. Reload the page to start another."), code="submitted")
        raise Conflict(_("This form was started again in another tab. Reload the page."), code="filling_replaced")
    if fields.text("do") == "restart":
        fillings.discard(connection, form, user, is_preview=sitting.is_preview)
        return None

    opened = versions.open_for(connection, user, sitting.key, filling.version or "draft")
    filling.conversations |= {name: ids[-1] for name, ids in fields.under("conversations.").items()}
    runtime = _runtime(connection, user, opened, filling)
    runtime.type_in(fields.under("typed."), (name.removeprefix("typed.") for name in fields.ticked("left")))
    if fields.text("do") == "response" and (answered := filling.conversations.get(fields.text("control"))):
        runtime.take_outputs(fields.text("control"), conversations.last_outputs(connection, user, answered))
    if fields.text("do") == "proposal":
        runtime.put(shapes.parse(shapes.read_json(fields.raw("proposed").encode()), dict[str, Any]))
        filling.accepted |= decisions.accepted(
            connection, surroundings.own_chats(connection, user, opened, filling.conversations).values()
        )
    if fields.text("do") == "language":
        _rewrite(opened, filling, locale)
        runtime = _runtime(connection, user, opened, filling)
    outcome = _act(runtime, fields)
    if outcome.is_submitted:
        if sitting.is_preview:
            refuse(submissions.faults(connection, user, runtime.sheet))
        else:
            accepted = chain(*filling.accepted.values())
            submission = submissions.add(connection, user, opened, runtime.sheet, filling.id, accepted)
            chats = surroundings.own_chats(connection, user, opened, filling.conversations).values()
            links.add_submission(connection, user.workspace, submission.id, (chat.reference for chat in chats))
        fillings.discard(connection, form, user, is_preview=sitting.is_preview)
    else:
        fillings.save(connection, form, user, filling)
    return _context(connection, sitting, opened, runtime, outcome)


def _act(runtime: Runtime, fields: Fields) -> Outcome:
    do, control, page_before = fields.text("do"), fields.text("control"), runtime.page
    outcome = Outcome()
    if do or fields.ticked("left"):  # not while the user is still typing
        runtime.fire()
    match do:
        case "click" | "prompt" | "response" | "reset":
            runtime.filling.begun |= do == "prompt"
            runtime.fire(do, control)
        case "add-row":
            if row_id := runtime.add_row(control):
                outcome.focus = field_id(f"{control}@{row_id}")
                runtime.fire()
        case "remove-row":
            runtime.remove_row(control, fields.text("row"))
            outcome.focus = field_id(f"{control}@add")
            runtime.fire()
        case "back":
            runtime.turn(-1)
        case "go-to":
            runtime.filling.page = fields.text("page") or runtime.filling.page
            outcome.focus = fields.text("focus") or None
        case "next" | "submit":
            if runtime.page and runtime.page is not runtime.pages[-1]:
                do = "next"  # the last answer may have revealed another page
            runtime.filling.has_summary = bool(runtime.reveal_faults(whole_form=do == "submit"))
            if runtime.filling.has_summary:
                outcome.focus = "error-summary"
            elif do == "next":
                runtime.turn(1)
            else:
                outcome.is_submitted, outcome.focus = True, "thanks"
    runtime.filling.has_summary = runtime.filling.has_summary and bool(runtime.shown_faults())
    if runtime.page is not page_before and do:
        outcome.focus = outcome.focus or "form-title"
    return outcome


def _runtime(connection: Connection, user: User, opened: Opened, filling: Filling) -> Runtime:
    i18n.format_as(filling.locale)  # 1.500 must not change its meaning in another browser
    chats = surroundings.own_chats(connection, user, opened, filling.conversations)
    filling.conversations = {name: conversation.id for name, conversation in chats.items()}
    return Runtime(opened.definition, filling, surroundings.of_form(connection, user, opened, chats))


def _rewrite(opened: Opened, filling: Filling, locale: Locale) -> None:
    """Write the typed numbers as another locale does, so that each keeps its value."""
    for field, texts in filling.typed.items():
        if isinstance(control := opened.definition.find(field.partition("@")[0]), Number):
            with suppress(ExpressionError):
                i18n.format_as(filling.locale)
                value = control.read(texts)
                i18n.format_as(str(locale))
                filling.typed[field] = control.write(value)
    filling.locale = str(locale)


def _context(
    connection: Connection, sitting: Sitting, opened: Opened, runtime: Runtime, outcome: Outcome
) -> dict[str, Any]:
    uploads = documents.described(connection, set(runtime.sheet.uploads().values()), owner=sitting.user)
    chat = {
        "workspace": sitting.user.workspace,
        "form": sitting.key,
        "version": opened.version or "draft",
        "scope": runtime.filling.id,
        "token": sitting.token,
        "signed-in": None if sitting.token else "",
    }
    return {
        "view": FillingView(runtime, uploads, chat),
        "sitting": sitting,
        "opened": opened,
        "outcome": outcome,
        "workspace": workspaces.get(connection, sitting.user.workspace),
    }
