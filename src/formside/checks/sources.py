"""What a check's answer was made from, and whether a user may read all of that.

A stored answer keeps its sources' readers. They are asked at each showing, so a grant that is taken away holds at once.
"""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.cases import store as cases
from formside.chat.events import Message
from formside.chat.request import plan
from formside.chat.request.assemble import PreparedRequest
from formside.documents import store as documents
from formside.forms import document_access
from formside.forms.controls import Chat
from formside.forms.design.definition import Definition
from formside.forms.resources import WorkspaceResources
from formside.search import collections
from formside.serialization import JsonStruct
from formside.tools.access import NativeToolSource, ToolAccess
from formside.tools.interface import PROPOSE_TOOL
from formside.tools.native import knowledge, navigation

_COLLECTION_TOOLS = {tool.name for module in (knowledge, navigation) for tool in module.GROUP.tools}


class AnswerSources(JsonStruct, frozen=True, omit_defaults=True):
    """Cases and collections are named by id, since a key can pass to another."""

    cases: frozenset[str] = frozenset()
    collections: frozenset[str] = frozenset()
    documents: frozenset[str] = frozenset()
    tools: frozenset[tuple[str, str]] = frozenset()  # each as its server's key and its name
    agent: str | None = None  # whose tools they may be
    only_user: str | None = None  # where a tool may have been told who was asking


def collect_sources(
    connection: Connection,
    user: User,
    draft: Definition,
    requests: Sequence[PreparedRequest],
    answers: Sequence[Message],
) -> AnswerSources:
    """Gather the sources of a whole conversation, since its last answer can repeat an earlier one."""
    contexts = [request.context for request in requests]
    uses = (use for answer in answers for use in answer.tools if use.name != PROPOSE_TOOL and use.state != "denied")
    tools = frozenset((use.server, use.name) for use in uses if use.server)
    called = [
        offer
        for context in contexts
        for offer in context.tool_access.offers.values()
        if (offer.server.key, offer.tool.name) in tools
    ]
    searched = {match.collection for context in contexts for match in context.matches}
    if any(isinstance(each.server, NativeToolSource) and each.tool.name in _COLLECTION_TOOLS for each in called):
        searched.update(each.key for each in collections.list_readable(connection, user))  # these tools reach them all
    known = collections.list_all(connection, user.workspace)
    found_cases = {each.case_ref: cases.find(connection, user, each.case_ref) for each in contexts if each.case_ref}
    is_about_user = any(each.pinned for each in called) and any(name[0] == "user" for name in draft.reads)
    return AnswerSources(
        # One that has gone meanwhile stays under its key, which nobody can read it by.
        cases=frozenset(case.id if case else ref for ref, case in found_cases.items()),
        collections=frozenset(known[key].id if key in known else key for key in searched),
        documents=frozenset(document.id for context in contexts for document in context.documents),
        tools=tools,
        agent=next((request.plan.agent.id for request in requests if request.plan.agent), None),
        only_user=user.id if is_about_user else None,
    )


class SourceAccess:
    """What one of a form's editors may read."""

    def __init__(self, connection: Connection, user: User, draft: Definition, resources: WorkspaceResources) -> None:
        self._connection, self._user, self._draft, self._resources = connection, user, draft, resources

    def may_read(self, sources: AnswerSources, chat_name: str) -> bool:
        return (
            sources.only_user in (None, self._user.id)
            and all(cases.find(self._connection, self._user, each, "id") for each in sources.cases)
            and sources.collections <= self._collections
            and self._may_open(sources.documents)
            and (not sources.tools or sources.tools <= self._list_granted_tools(chat_name, sources.agent))
        )

    def may_read_unknown(self, chat_name: str, *, is_stale: bool, has_tools: bool) -> bool:
        """Whether this user may read all that an answer of 1.0.0, which stored no sources, could have come from."""
        chat = self._draft.find(chat_name)
        has_content = is_stale or has_tools or not isinstance(chat, Chat) or chat.case or chat.knowledge
        needed = {Permission.CONTENT_MANAGE: has_content, Permission.AI_MANAGE: has_tools}
        return all(self._user.may(permission) for permission, is_needed in needed.items() if is_needed)

    @cached_property
    def _collections(self) -> set[str]:
        return {each.id for each in collections.list_readable(self._connection, self._user)}

    @cached_property
    def _fixed_documents(self) -> set[str]:
        return document_access.find_fixed_ids(self._draft, self._resources.globals)

    def _may_open(self, ids: frozenset[str]) -> bool:
        own = documents.get_metadata(self._connection, ids, owner=self._user)
        fixed = documents.get_metadata(self._connection, ids & self._fixed_documents)
        return ids == own.keys() | fixed.keys()

    def _list_granted_tools(self, chat_name: str, agent_id: str | None) -> set[tuple[str, str]]:
        chat, agent = self._draft.find(chat_name), self._resources.agents.get(agent_id or "")
        toolsets = plan.resolve_toolsets(self._resources, agent, chat if isinstance(chat, Chat) else None)
        return {(each.server.key, each.tool.name) for each in ToolAccess(toolsets, self._user).granted}
