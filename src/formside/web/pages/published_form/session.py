"""Loads a half-filled form, gives it what its user did, and saves or submits it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from babel import Locale
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts import users, workspaces
from formside.accounts.users import User
from formside.audit import links
from formside.chat import conversations
from formside.chat.proposals import decisions
from formside.chat.request import form_context
from formside.documents import store as documents
from formside.expressions import ExpressionError
from formside.forms import store, versions
from formside.forms.controls.inputs import Number
from formside.forms.runtime import form_states
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.forms.versions import FormAtVersion
from formside.i18n import _, current_locale
from formside.problems import Conflict, raise_if_errors
from formside.submissions import store as submissions
from formside.web.control_view import field_id
from formside.web.form_fields import FormFields
from formside.web.pages.published_form.view import FormView


class FormSession(NamedTuple):
    """One user at one form."""

    user: User
    key: str
    is_preview: bool = False
    token: str | None = None  # a visitor's, which the page's scripts need

    @property
    def address(self) -> str:
        return f"/design/{self.key}/preview" if self.is_preview else f"/f/{self.user.workspace}/{self.key}"


@dataclass
class PageUpdate:
    """What a pass asks of the page."""

    focus: str | None = None
    is_submitted: bool = False


def open_form(connection: Connection, session: FormSession, is_redraw: bool) -> dict[str, Any]:
    user, key, locale = session.user, session.key, current_locale.get()
    opened = versions.open_for_user(connection, user, key, "draft" if session.is_preview else None)
    if session.is_preview and not is_redraw:
        form_states.discard_outdated_preview(connection, opened.form, user)
    kept = form_states.find(connection, opened.form, user, is_preview=session.is_preview)
    if kept and (is_redraw or kept.begun or kept.version == opened.version):
        opened = versions.open_for_user(connection, user, key, kept.version or "draft")
        if user.language and not is_redraw and Locale.parse(kept.locale).language != locale.language:
            _rewrite(opened, kept, locale)
            form_states.save(connection, opened.form, user, kept)
        runtime = _runtime(connection, user, opened, kept)
    else:
        opened = versions.pin_version(connection, user, key, opened.version or "draft")
        runtime = _runtime(connection, user, opened, FormState(version=opened.version, locale=str(locale)))
        runtime.run_actions("load")
        form_states.save(connection, opened.form, user, runtime.form_state)
    return _context(connection, session, opened, runtime, PageUpdate())


def handle_form_event(connection: Connection, session: FormSession, fields: FormFields) -> dict[str, Any] | None:
    """Gives nothing when the page should start afresh."""
    user, locale = session.user, current_locale.get()
    users.lock(connection, user)
    form = store.get(connection, user.workspace, session.key)
    form_state = form_states.find(connection, form, user, is_preview=session.is_preview)
    if not form_state or form_state.id != fields.get_text("filling"):
        if submissions.find_by_client_id(connection, form, user, fields.get_text("filling")):
            raise Conflict(_("This has already been submitted. Reload the page to start another."), code="submitted")
        raise Conflict(_("This form was started again in another tab. Reload the page."), code="filling_replaced")
    if fields.get_text("do") == "restart":
        form_states.discard(connection, form, user, is_preview=session.is_preview)
        return None

    opened = versions.open_for_user(connection, user, session.key, form_state.version or "draft")
    form_state.conversations |= {name: ids[-1] for name, ids in fields.with_prefix("conversations.").items()}
    runtime = _runtime(connection, user, opened, form_state)
    runtime.enter_text(fields.with_prefix("typed."), (name.removeprefix("typed.") for name in fields.get_list("left")))
    if fields.get_text("do") == "response" and (answered := form_state.conversations.get(fields.get_text("control"))):
        runtime.apply_outputs(fields.get_text("control"), conversations.load_last_outputs(connection, user, answered))
    if fields.get_text("do") == "proposal":
        runtime.enter_values(
            serialization.parse(serialization.read_json(fields.get_raw("proposed").encode()), dict[str, Any])
        )
        form_state.accepted |= decisions.list_accepted(
            connection, form_context.find_own_conversations(connection, user, opened, form_state.conversations).values()
        )
    if fields.get_text("do") == "language":
        _rewrite(opened, form_state, locale)
        runtime = _runtime(connection, user, opened, form_state)
    outcome = _act(runtime, fields)
    if outcome.is_submitted:
        if session.is_preview:
            raise_if_errors(submissions.validate(connection, user, runtime.evaluated))
        else:
            accepted = chain(*form_state.accepted.values())
            submission = submissions.add(connection, user, opened, runtime.evaluated, form_state.id, accepted)
            chats = form_context.find_own_conversations(connection, user, opened, form_state.conversations).values()
            links.add_submission(connection, user.workspace, submission.id, (chat.reference for chat in chats))
        form_states.discard(connection, form, user, is_preview=session.is_preview)
    else:
        form_states.save(connection, form, user, form_state)
    return _context(connection, session, opened, runtime, outcome)


def _act(runtime: FormRuntime, fields: FormFields) -> PageUpdate:
    do, control, page_before = fields.get_text("do"), fields.get_text("control"), runtime.page
    outcome = PageUpdate()
    if do or fields.get_list("left"):  # not while the user is still typing
        runtime.run_actions()
    match do:
        case "click" | "prompt" | "response" | "reset":
            runtime.form_state.begun |= do == "prompt"
            runtime.run_actions(do, control)
        case "add-row":
            if row_id := runtime.add_row(control):
                outcome.focus = field_id(f"{control}@{row_id}")
                runtime.run_actions()
        case "remove-row":
            runtime.remove_row(control, fields.get_text("row"))
            outcome.focus = field_id(f"{control}@add")
            runtime.run_actions()
        case "back":
            runtime.turn_page(-1)
        case "go-to":
            runtime.form_state.page = fields.get_text("page") or runtime.form_state.page
            outcome.focus = fields.get_text("focus") or None
        case "next" | "submit":
            if runtime.page and runtime.page is not runtime.pages[-1]:
                do = "next"  # the last answer may have revealed another page
            runtime.form_state.has_summary = bool(runtime.reveal_faults(whole_form=do == "submit"))
            if runtime.form_state.has_summary:
                outcome.focus = "error-summary"
            elif do == "next":
                runtime.turn_page(1)
            else:
                outcome.is_submitted, outcome.focus = True, "thanks"
    runtime.form_state.has_summary = runtime.form_state.has_summary and bool(runtime.shown_faults())
    if runtime.page is not page_before and do:
        outcome.focus = outcome.focus or "form-title"
    return outcome


def _runtime(connection: Connection, user: User, opened: FormAtVersion, form_state: FormState) -> FormRuntime:
    i18n.use_number_locale(form_state.locale)  # 1.500 must not change its meaning in another browser
    chats = form_context.find_own_conversations(connection, user, opened, form_state.conversations)
    form_state.conversations = {name: conversation.id for name, conversation in chats.items()}
    return FormRuntime(
        opened.definition, form_state, form_context.load_expression_context(connection, user, opened, chats)
    )


def _rewrite(opened: FormAtVersion, form_state: FormState, locale: Locale) -> None:
    """Write the typed numbers as another locale does, so that each keeps its value."""
    for field, texts in form_state.typed.items():
        if isinstance(control := opened.definition.find(field.partition("@")[0]), Number):
            with suppress(ExpressionError):
                i18n.use_number_locale(form_state.locale)
                value = control.parse(texts)
                i18n.use_number_locale(str(locale))
                form_state.typed[field] = control.format_input(value)
    form_state.locale = str(locale)


def _context(
    connection: Connection, session: FormSession, opened: FormAtVersion, runtime: FormRuntime, outcome: PageUpdate
) -> dict[str, Any]:
    uploads = documents.get_metadata(connection, set(runtime.evaluated.uploads().values()), owner=session.user)
    chat = {
        "workspace": session.user.workspace,
        "form": session.key,
        "version": opened.version or "draft",
        "scope": runtime.form_state.id,
        "token": session.token,
        "signed-in": None if session.token else "",
    }
    return {
        "view": FormView(runtime, uploads, chat),
        "session": session,
        "opened": opened,
        "outcome": outcome,
        "workspace": workspaces.get(connection, session.user.workspace),
    }
