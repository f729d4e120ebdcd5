"""Turns a message into the request for a provider: resolves the settings, loads the context, and fits both.

The designer's inspector calls `prepare_for_control` and stops there, so it cannot disagree with what a run sends.
"""

from collections.abc import Iterable, Sequence
from itertools import tee

from msgspec import Struct, structs
from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.conversations import Conversation
from formside.chat.designing import request as designing
from formside.chat.designing.change import DESIGNER
from formside.chat.personal_values import list_values_to_mask
from formside.chat.proposals.example import EXAMPLE
from formside.chat.request import form_context, plan, prompt_context, reviewer_chat
from formside.chat.request.assemble import PreparedRequest, assemble
from formside.chat.request.plan import Plan
from formside.chat.request.prompt_context import PromptContext
from formside.chat.run.store import Prompt
from formside.chat.turns import Turn
from formside.forms.controls import Chat
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.evaluation import Values
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.search import questions
from formside.search.embedder import Privacy
from formside.tools.access import ToolAccess, ToolSelection


class UnattendedOptions(Struct, frozen=True):
    """Settings of a run that nobody watches. In such a run, a tool that needs permission is denied."""

    provider: str | None = None  # in place of the control's
    model: str | None = None
    history: Sequence[Turn] | None = None  # in place of the stored one; oldest first


def prepare_request(
    connection: Connection,
    user: User,
    conversation: Conversation,
    prompt: Prompt,
    unattended: UnattendedOptions | None = None,
) -> PreparedRequest:
    values, overrides = prompt.values or conversation.first_values, unattended or UnattendedOptions()
    history = (
        conversations.iter_history(connection, conversation)
        if overrides.history is None
        else reversed(overrides.history)
    )
    if conversation.agent_id or conversation.control == DESIGNER:
        if prompt.fill:
            raise plan.nothing_to_fill_error()
        if agent_id := conversation.agent_id:
            resources = WorkspaceResources.load_for_chat(connection, user.workspace, agent_id=agent_id)
            resolved = plan.resolve_agent(resources, agent_id, conversation.provider, values.variables, "variables")
        else:
            resolved = designing.plan_message(connection, user, conversation, values, prompt.text)
        tool_access = ToolAccess(resolved.toolsets, user, conversation.selection)
        context = prompt_context.load_for_agent(
            connection, tool_access, resolved, conversation.documents, prompt.attachments
        )
        return _assemble_with_agent_prompt(connection, resolved, context, history, prompt.text)
    opened, chat = form_context.load_chat_control(connection, user, conversation)
    if overrides.provider or overrides.model:
        chat = structs.replace(chat, provider=overrides.provider or chat.provider, model=overrides.model)
    if any(reference[:2] == ("controls", chat.name) for reference in opened.definition.reads):
        values = structs.replace(values, conversations={chat.name: conversation.id} | values.conversations)
    prepared = prepare_for_control(
        connection,
        user,
        opened,
        chat,
        values,
        prompt,
        history,
        conversation.selection,
        conversation.personal,
        conversation.documents,
    )
    if overrides.provider or overrides.model:  # it is this one that is being compared
        return structs.replace(prepared, plan=structs.replace(prepared.plan, fallback=None))
    return prepared


def prepare_for_control(
    connection: Connection,
    user: User,
    opened: FormAtVersion,
    chat: Chat,
    values: Values,
    prompt: Prompt,
    history: Iterable[Turn] = (),
    selection: ToolSelection = "all",
    earlier_personal: Sequence[str] = (),
    earlier_files: tuple[str, ...] = (),
) -> PreparedRequest:
    evaluated = form_context.evaluate_for_chat(connection, user, opened, chat, values, prompt.text)
    resolved, text = (
        plan.resolve_control(chat, evaluated, form_context.load_resources(connection, user, chat)),
        prompt.text,
    )
    if opened.language:
        resolved = plan.plan_in_language(resolved, opened.language)
    if safeguards := form_context.load_safeguards(connection, user, opened, chat):
        resolved = safeguards.apply(resolved, evaluated)
    personal = tuple(dict.fromkeys([*resolved.personal, *earlier_personal]))
    resolved = structs.replace(resolved, personal=personal, attached_earlier=earlier_files)
    if prompt.fill:
        resolved, text = plan.plan_fill_request(resolved, prompt.attachments)
    if chat.name in opened.definition.office_controls:
        user = reviewer_chat.grant_files(connection, user, opened)
    tool_access = ToolAccess(resolved.toolsets, user, selection)
    questions.set_privacy(Privacy(list_values_to_mask(user, resolved.personal), resolved.is_masked))
    history, for_topic = tee(history if chat.persist and not prompt.fill else ())
    earlier_prompts = (turn.prompt for turn in for_topic)
    context = prompt_context.load_for_control(
        connection, tool_access, opened.definition, chat, resolved, text, prompt.attachments, earlier_prompts
    )
    if opened.submission_id:  # a reviewer can ask about the values, whatever the files hold
        context = structs.replace(context, needs_text=False)
    if prompt.fill and not context.documents:
        raise Invalid(FieldError("fill", _("Add the document first.")), code="no_document")
    return _assemble_with_agent_prompt(connection, resolved, context, [EXAMPLE] if prompt.fill else history, text)


def _assemble_with_agent_prompt(
    connection: Connection, resolved: Plan, context: PromptContext, history: Iterable[Turn], text: str
) -> PreparedRequest:
    if resolved.agent:
        built_in = prompt_context.load_built_in_inputs(connection, resolved.agent, context, text)
        resolved = plan.with_agent_prompt(resolved, built_in, context.tool_access.user.for_expressions)
    return assemble(resolved, context, history, text)
