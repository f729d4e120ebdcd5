"""Runs one check as a conversation with the draft, through the same runner as any other."""

import asyncio

from msgspec import structs
from sqlalchemy import Connection

from formside import i18n, serialization
from formside.accounts.users import User
from formside.audit.log import ChatRecord
from formside.chat import conversations, start
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.prepare import UnattendedOptions
from formside.chat.run.runner import ChatRunner
from formside.chat.run.store import Prompt
from formside.checks import outcomes
from formside.checks.outcomes import CheckOutcome
from formside.checks.sources import AnswerSources, collect_sources
from formside.db import now
from formside.forms import store
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import Check
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import Values
from formside.forms.runtime.form_states import FormState
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _
from formside.problems import Problem, Throttled

_TRANSIENT_NOTICES = ("model_preparing", "document_reading")  # notices that are true only for a while


async def run_check(
    runner: ChatRunner, user: User, form: str, check: Check, override: UnattendedOptions
) -> CheckOutcome:
    db = runner.services.db
    draft = await db.read(store.get_draft_by_key, user.workspace, form)
    i18n.want_language(draft.language or "en")  # whoever runs it
    resources = outcomes.hash_resources(draft, await db.read(WorkspaceResources.load, user.workspace))
    blank = CheckOutcome(
        draft=serialization.etag(draft.without_checks), resources=resources, sources=AnswerSources(), time=now()
    )
    try:
        prompts, values = _build_prompts(check), await db.compute(_load_values, user, draft, check)
        conversation = (await start.start_with_control(db, user, form, "draft", check.chat, values)).id
        try:
            requests = []
            for prompt in prompts:
                request, response = await _send_and_wait(runner, user, conversation, prompt, override)
                requests.append(request)
                if response.error:
                    break
            return await db.read(_load_outcome, user, draft, conversation, blank, requests, response)
        finally:
            await runner.clear(user, conversation)
    except Problem as problem:
        return structs.replace(blank, error=problem.detail)


def _load_values(connection: Connection, user: User, draft: Definition, check: Check) -> Values:
    """Give the check's values, over those that the form's actions set when it loads."""
    context = load_expression_context(connection, user, draft, {})
    runtime = FormRuntime(draft, FormState(version=None, locale=""), context)
    runtime.run_actions("load")
    loaded = serialization.parse(serialization.to_plain(runtime.values_for_chats()), Values)
    controls = {name: value for name, value in loaded.controls.items() if name not in draft.repeats}
    return Values(controls | check.controls, loaded.variables | check.variables)


def _build_prompts(check: Check) -> list[Prompt]:
    if not (check.fill or check.prompt.strip()):
        raise Problem(_("Write the check’s prompt first."))
    text = _("Fill in the form from the document") if check.fill else check.prompt
    last = Prompt(text, attachments=(check.image,) if check.image else (), fill=check.fill)
    return [*(Prompt(text) for text in check.earlier if text.strip()), last]


async def _send_and_wait(
    runner: ChatRunner, user: User, conversation: str, prompt: Prompt, override: UnattendedOptions
) -> tuple[PreparedRequest, ChatRecord]:
    """Send a prompt, and wait for its answer. It waits out the limit on messages, but not a budget."""
    while True:
        try:
            run = await runner.send(user, conversation, prompt, override)
            return runner.get_request(run), await runner.wait_for_response(run)
        except Throttled as error:
            if error.code != Throttled.code:
                raise
            await asyncio.sleep(error.retry_after)


def _load_outcome(
    connection: Connection,
    user: User,
    draft: Definition,
    conversation_id: str,
    blank: CheckOutcome,
    requests: list[PreparedRequest],
    response: ChatRecord,
) -> CheckOutcome:
    conversation = conversations.get(connection, user, conversation_id)
    snapshot = conversations.load_snapshot(connection, conversation)
    answer, run, usage = snapshot.messages[-1], snapshot.run, response.usage
    failure = run.error.detail if run and run.error else _("The answer was stopped.")
    return structs.replace(
        blank,
        sources=collect_sources(connection, user, draft, requests, snapshot.messages),
        time=now(),
        error=None if answer.state == "complete" else failure,
        model=response.model,
        answer=answer.text,
        is_markdown=conversation.is_markdown,
        notices=tuple(each.detail for each in answer.notices if each.code not in _TRANSIENT_NOTICES),
        tools=tuple(dict.fromkeys(use.name for use in answer.tools)),
        denied=tuple(dict.fromkeys(use.name for use in answer.tools if use.state == "denied")),
        proposals=answer.proposals,
        tokens=usage.input_tokens + usage.output_tokens if usage else 0,
        milliseconds=response.milliseconds or 0,
    )
