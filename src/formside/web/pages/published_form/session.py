"""Loads a half-filled form, applies what its user did, and saves or submits it.

The rules run in a read transaction. A short write then stores their result, unless it is outdated.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from babel import Locale
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts import users, workspaces
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.proposals import decisions
from formside.chat.proposals.decisions import PlannedDecision
from formside.chat.request import form_context
from formside.db import Database, now
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.documents import store as documents
from formside.forms import access, store, versions
from formside.forms.branding.store import resolve_brand
from formside.forms.runtime import accepted_proposals, form_states, prefill, resume_links, steps
from formside.forms.runtime.chosen_words import enter_chosen_words
from formside.forms.runtime.context import load_expression_context, require_unchanged
from formside.forms.runtime.evaluation import Values
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime, change_locale
from formside.forms.runtime.site_values import enter_site_values
from formside.forms.store import Form
from formside.forms.translations import choosing
from formside.forms.versions import FormAtVersion, RequestedVersion
from formside.i18n import _, current_locale
from formside.problems import Conflict, NotFound
from formside.submissions import closing, proof_of_work
from formside.submissions import store as submissions
from formside.submissions.closing import Closure
from formside.submissions.store import StoredSubmission, Submission
from formside.usage import quotas
from formside.web.control_view import field_id
from formside.web.form_fields import FormFields
from formside.web.fragments import Drawing
from formside.web.pages.published_form import last_drawn
from formside.web.pages.published_form.proposals import apply_decision, load_suggestions
from formside.web.pages.published_form.staleness import SeenPage, record_values, require_latest_request
from formside.web.pages.published_form.view import FormView
from formside.workflows import correct
from formside.workflows.submit import PreparedSubmission, prepare_submission, submit


class FormSession(NamedTuple):
    """One user at one form."""

    user: User
    key: str
    is_preview: bool = False
    token: str | None = None  # a visitor's, which the page's scripts need
    corrects: str = ""  # the id of the returned submission that is being corrected
    link: prefill.Parameters = {}  # of the address at which the form is being opened
    solved_challenge: str | None = None  # the id of this request's proof of work
    languages: tuple[str, ...] = ()  # that were chosen for this form, the latest choice first

    @property
    def address(self) -> str:
        draft = self.user.claims.draft
        return f"{self.fresh_address}/drafts/{draft.id}" if draft else self.fresh_address

    @property
    def fresh_address(self) -> str:
        """Where the form starts again."""
        if self.is_preview:
            return f"/design/{self.key}/preview"
        published = f"/f/{self.user.workspace}/{self.key}"
        return f"{published}/receipts/{self.corrects}/correction" if self.corrects else published


@dataclass
class PageUpdate:
    """What the page must do after an event, besides showing the new HTML."""

    focus: str | None = None
    is_submitted: bool = False
    seen: SeenPage = field(default_factory=SeenPage)
    decision: PlannedDecision | None = None  # on proposals, whose card waits for the outcome


class _Result(NamedTuple):
    """What a request has computed, before anything is stored."""

    opened: FormAtVersion
    runtime: FormRuntime
    stored: FormState | None  # as it was read
    template_context: dict[str, Any]
    must_write: bool = True
    submission: PreparedSubmission | None = None
    decision: PlannedDecision | None = None
    growth: int = 0  # of the state, in bytes
    returned: StoredSubmission | None = None  # that is being corrected


async def open_form(db: Database, session: FormSession, is_redraw: bool) -> dict[str, Any]:
    """Resume or start the user's form, and give the template's context."""
    return await _compute_and_store(db, session, partial(_open, session=session, is_redraw=is_redraw))


async def handle_form_event(db: Database, session: FormSession, fields: FormFields) -> dict[str, Any]:
    """Apply a keystroke, a click or a chat's event, and give the template's context.

    Its `submitted` is the submission, if this event has stored one.
    """
    return await _compute_and_store(db, session, partial(_apply_event, session=session, fields=fields))


def restart_form(connection: Connection, session: FormSession, fields: FormFields) -> None:
    """Discard what the user has entered."""
    users.lock(connection, session.user)
    form, form_state = _get_form_state(connection, session, fields)
    last_drawn.forget(session.user, form_state.id)
    form_states.discard(connection, form, session.user, is_preview=session.is_preview, corrects=session.corrects)


def get_sent_id(connection: Connection, session: FormSession, fields: FormFields) -> str:
    """Get the id of the submission that a page's form became, for a page that has not heard so."""
    form = store.get(connection, session.user.workspace, session.key)
    if sent := submissions.find_by_client_id(connection, form, session.user, _read_state_id(session, fields)):
        return sent.id
    raise NotFound(_("This form has not been submitted."))


async def _compute_and_store(
    db: Database, session: FormSession, compute: Callable[[Connection], _Result]
) -> dict[str, Any]:
    async def attempt() -> dict[str, Any]:
        result = await db.compute(compute)
        submitted = await db.write(_store, session, result) if result.must_write else None
        return result.template_context | {"submitted": submitted, "returned": result.returned}

    return await retry_if_outdated(attempt, queue=(session.user.id, session.fresh_address))


def _store(connection: Connection, session: FormSession, result: _Result) -> Submission | None:
    """Store the half-filled form, or else submit it and give the submission."""
    user, form, form_state = session.user, result.opened.form, result.runtime.form_state
    users.lock(connection, user)
    if _find_form_state(connection, session, form) != result.stored:
        raise Outdated
    if result.submission and result.returned:
        return correct.correct(connection, user, result.submission, result.returned)
    submitted = None
    if result.submission and not session.is_preview:
        submitted = _submit(connection, session, result.submission, form_state)
    else:
        require_unchanged(connection, user, result.opened, result.runtime.context)
    if result.submission:
        form_states.discard(connection, form, user, is_preview=session.is_preview)
        return submitted
    if result.returned:
        correct.lock_returned(connection, user, form, result.returned.submission)
    quotas.charge_visitor(connection, user, quotas.Amount(result.growth))
    if result.decision:
        decisions.store_decision(connection, user, result.decision)
    if not result.stored or result.stored.id != form_state.id:
        versions.pin(connection, user, result.opened)
    form_states.save(connection, form, user, form_state)
    return None


def _submit(connection: Connection, session: FormSession, prepared: PreparedSubmission, state: FormState) -> Submission:
    try:
        return submit(connection, session.user, prepared, state.id, session.solved_challenge)
    except Conflict as refusal:
        if refusal.code == "form_closed":  # another has just taken the last place, which the next attempt shows
            raise Outdated from None
        raise


def _open(connection: Connection, session: FormSession, is_redraw: bool) -> _Result:
    user, locale = session.user, current_locale.get()
    opened, returned = _open_version(connection, session, "draft" if session.is_preview else None)
    stored = _find_form_state(connection, session, opened.form)
    if user.claims.draft and not stored:
        raise resume_links.dead_link_error()
    first_locale = opened.language.locale if opened.language else locale
    # A changed draft starts afresh, so that its defaults and its actions on loading show.
    is_outdated = session.is_preview and form_states.is_preview_outdated(connection, opened.form, user)
    if stored and (is_redraw or (not is_outdated and (stored.begun or stored.version == opened.version))):
        form_state = stored.copy()
        opened, returned = _open_version(connection, session, stored.version or "draft")
        must_write = bool(user.language and not is_redraw and Locale.parse(stored.locale).language != locale.language)
        if opened.language:
            locale = opened.language.locale
            must_write = not is_redraw and stored.locale != str(locale)
        if must_write:
            change_locale(opened.definition, form_state, locale)
        runtime = _load_runtime(connection, user, opened, form_state)
        if not (is_redraw or returned):
            prefill.enter_link_values(runtime, session.link)
            must_write = must_write or form_state != stored
    elif returned:
        i18n.use_form_language(opened.language)
        options = load_expression_context(connection, user, opened.definition, {}).options
        form_state = correct.build_form_state(opened.definition.with_options(options), returned.submission)
        runtime = _load_runtime(connection, user, opened, form_state)
        runtime.run_actions()  # but not those on loading, which would overwrite what was submitted
        must_write = True
    else:
        runtime = _load_runtime(connection, user, opened, FormState(version=opened.version, locale=str(first_locale)))
        runtime.form_state.started = now()
        prefill.enter_link_values(runtime, session.link)
        runtime.run_actions("load")
        must_write = True
    growth = 0
    if session.link:
        before = stored or FormState(version=opened.version, locale=str(locale))
        growth = form_states.check_growth(opened.definition, before, runtime.form_state)
    update = PageUpdate(seen=SeenPage().redraw(record_values(runtime)))
    context = _build_template_context(connection, session, opened, runtime, update)
    return _Result(opened, runtime, stored, context, must_write, growth=growth, returned=returned)


def _open_version(
    connection: Connection, session: FormSession, wanted: RequestedVersion
) -> tuple[FormAtVersion, StoredSubmission | None]:
    """Open the form at a version. A correction is on the version of its submission, which is given too."""
    if session.corrects:
        opened, returned = correct.open_returned(connection, session.user, session.key, session.corrects)
        return choosing.localize(opened, session.languages), returned
    opened = versions.open_for_user(connection, session.user, session.key, wanted)
    return choosing.localize(opened, session.languages), None


def _apply_event(connection: Connection, session: FormSession, fields: FormFields) -> _Result:
    user, locale = session.user, current_locale.get()
    event, control = fields.get_text("do"), fields.get_text("control")
    _form, stored = _get_form_state(connection, session, fields)
    form_state = stored.copy()
    require_latest_request(form_state, fields)
    last = last_drawn.find(user, stored.id)
    seen, recorded = last_drawn.read_seen(last, fields), last.recorded if last else None
    opened, returned = _open_version(connection, session, form_state.version or "draft")
    if opened.language and opened.designed:
        locale = opened.language.locale
        # Numbers are read as this page wrote them, though another tab may have chosen another language since.
        drawn_in = choosing.choose_language(opened.designed, [fields.get_text("drawnIn"), *session.languages])
        if drawn_in and str(drawn_in.locale) != form_state.locale:
            change_locale(opened.definition, form_state, drawn_in.locale)
    form_state.conversations |= {name: ids[-1] for name, ids in fields.with_prefix("conversations.").items()}
    runtime = _load_runtime(connection, user, opened, form_state, last.view.runtime if last else None)
    typed, decision = fields.with_prefix("typed.").join_parts(), None
    if seen:
        form_state.page = seen.page  # another tab may be on another step
        seen.merge_files(runtime, typed)
        seen = seen.compare(record_values(runtime, recorded), typed)
    runtime.enter_text(typed, (name.removeprefix("typed.") for name in fields.get_list("left")))
    match event:
        case "response" if conversation_id := form_state.conversations.get(control):
            runtime.apply_outputs(control, conversations.load_last_outputs(connection, user, conversation_id))
        case "decide":
            decision = apply_decision(connection, user, runtime, fields)
        case "choose-words":
            enter_chosen_words(runtime, control, fields.get_text("words"), fields.get_text("around"))
        case "proposal":  # from a page that 1.0.0 drew, which decides through the API and then sends the values
            proposed = serialization.read_json(fields.get_raw("proposed").encode())
            runtime.enter_values(serialization.parse(proposed, dict[str, Any]))
            chats = form_context.find_own_conversations(connection, user, opened, form_state.conversations)
            form_state.accepted |= decisions.list_accepted(connection, chats.values())
        case "site-values":
            given = serialization.read_json(fields.get_raw("values").encode())
            enter_site_values(runtime, serialization.parse(given, Values))
        case "language":
            change_locale(opened.definition, form_state, locale)
            runtime = _load_runtime(connection, user, opened, form_state)
    update = _run_event(runtime, fields)
    update.seen, update.decision = (seen or SeenPage()).redraw(record_values(runtime, recorded)), decision
    if update.is_submitted and update.seen.outdated and fields.get_int("notices") != update.seen.notices:
        update.is_submitted, update.focus = False, "changes"
    if update.is_submitted and _find_closure(connection, session, opened):
        update.is_submitted, update.focus = False, "closed"
    submission, growth = None, 0
    if update.is_submitted:
        accepted = accepted_proposals.list_for_submission(runtime)
        submission = prepare_submission(connection, user, opened, runtime.evaluated, form_state.conversations, accepted)
        submission = correct.prepare_correction(submission, returned) if returned else submission
    else:
        growth = form_states.check_growth(opened.definition, stored, form_state)
    context = _build_template_context(connection, session, opened, runtime, update)
    if last and context["view"].take_over(last.view, typed) and last.is_shown_by(fields):
        context |= {"drawing": Drawing(last.drawing), "seen_changes": update.seen.subtract(last.seen)}
        context["needs_values"] = bool(runtime.commands) or fields.get_bool("values_wanted")
    return _Result(
        opened, runtime, stored, context, submission=submission, decision=decision, growth=growth, returned=returned
    )


def _find_form_state(connection: Connection, session: FormSession, form: Form) -> FormState | None:
    return form_states.find(connection, form, session.user, is_preview=session.is_preview, corrects=session.corrects)


def _read_state_id(session: FormSession, fields: FormFields) -> str:
    """Read which half-filled form a page means. One that a link has resumed can mean no other."""
    return draft.id if (draft := session.user.claims.draft) else fields.get_text("filling")


def _get_form_state(connection: Connection, session: FormSession, fields: FormFields) -> tuple[Form, FormState]:
    """Load the state that the page was drawn from. Raises `Conflict` if it has been submitted or replaced."""
    form, state_id = store.get(connection, session.user.workspace, session.key), _read_state_id(session, fields)
    if session.is_preview:
        access.require_editor(connection, session.user, form)
    form_state = _find_form_state(connection, session, form)
    if form_state and form_state.id == state_id:
        return form, form_state
    if form.version:
        choosing.switch_language(versions.get_definition(connection, form, form.version), session.languages)
    if session.corrects:
        if submissions.get(connection, form, session.corrects).submission.state != "returned":
            detail = _("A correction has already been sent. Later changes on this page were not.")
            raise Conflict(detail, code="not_returned")
        detail = _("This page is out of date, so its changes were not saved. Reload it.")
        raise Conflict(detail, code="filling_replaced")
    if submissions.find_by_client_id(connection, form, session.user, state_id):
        raise Conflict(_("This has already been submitted. Reload the page to start another."), code="submitted")
    raise Conflict(_("This form was started again in another tab. Reload the page."), code="filling_replaced")


def _run_event(runtime: FormRuntime, fields: FormFields) -> PageUpdate:
    event, control, step_before = fields.get_text("do"), fields.get_text("control"), runtime.step
    update = PageUpdate()
    if event or fields.get_list("left"):  # not while the user is still typing
        runtime.run_actions()
    match event:
        case "click" | "prompt" | "response" | "reset":
            runtime.form_state.begun |= event == "prompt"
            runtime.run_actions(event, control)
        case "add-row":
            if row_id := runtime.add_row(control):
                update.focus = None if fields.get_text("keep_focus") else field_id(f"{control}@{row_id}")
                runtime.run_actions()
        case "remove-row":
            runtime.remove_row(control, fields.get_text("row"))
            update.focus = field_id(f"{control}@add")
            runtime.run_actions()
        case "clear":
            runtime.enter_text({control: []}, [control])
            update.focus = field_id(control)
            runtime.run_actions()
        case "decide":
            update.focus = fields.get_text("focus") or None
        case "finish-later":
            runtime.form_state.begun = True  # so that no newer version takes its place
        case "back":
            steps.go_back(runtime)
        case "go-to":
            update.focus = fields.get_text("focus") or None
            steps.go_to(runtime, fields.get_text("page"), is_for_one_answer=bool(update.focus))
        case "next" | "submit":
            if steps.go_on(runtime, wants_to_submit=event == "submit"):
                update.is_submitted, update.focus = True, "thanks"
            elif runtime.form_state.has_summary:
                update.focus = "error-summary"
    runtime.form_state.has_summary = runtime.form_state.has_summary and bool(runtime.list_shown_errors())
    if runtime.step != step_before and event:
        update.focus = update.focus or "form-title"
    return update


def _load_runtime(
    connection: Connection, user: User, opened: FormAtVersion, form_state: FormState, earlier: FormRuntime | None = None
) -> FormRuntime:
    i18n.use_form_language(opened.language)
    i18n.use_number_locale(form_state.locale)  # 1.500 must not change its meaning in another browser
    chats = form_context.find_own_conversations(connection, user, opened, form_state.conversations)
    form_state.conversations = {name: conversation.id for name, conversation in chats.items()}
    properties = form_context.load_chat_properties(connection, opened.definition, chats)
    context = load_expression_context(connection, user, opened.definition, properties)
    return FormRuntime(opened.definition, form_state, context, earlier)


def _find_closure(connection: Connection, session: FormSession, opened: FormAtVersion) -> Closure | None:
    return None if session.is_preview or session.corrects else closing.find_closure(connection, opened.form)


def _build_template_context(
    connection: Connection, session: FormSession, opened: FormAtVersion, runtime: FormRuntime, update: PageUpdate
) -> dict[str, Any]:
    document_ids = {document_id for _path, document_id in runtime.evaluated.list_documents()}
    chat_attributes = {
        "workspace": session.user.workspace,
        "form": session.key,
        "version": opened.version or "draft",
        "scope": runtime.form_state.id,
        "token": session.token,
        "lang": opened.language and opened.language.html_tag,
        "signed-in": None if session.token else "",
    }
    held = documents.get_metadata(connection, document_ids, owner=session.user)
    suggestions = load_suggestions(connection, session.user, runtime, update.decision)
    return {
        "view": FormView(runtime, held, chat_attributes, suggestions),
        "drawing": Drawing(),
        "needs_values": True,  # for its chats. A partial reply has them only when a chat is about to ask
        "session": session,
        "opened": opened,
        "update": update,
        "closure": _find_closure(connection, session, opened),
        "deadline": None if session.is_preview or session.corrects else closing.find_deadline(connection, opened.form),
        "needs_proof": not session.corrects and proof_of_work.is_required(connection, session.user, opened.form),
        "given_link": None,
        "brand": resolve_brand(connection, session.user.workspace, opened.definition),
        "workspace": workspaces.get(connection, session.user.workspace),
    }
