"""Warns of what a chat needs and its provider lacks."""

from collections.abc import Iterable, Iterator, Mapping

from formside.agents.definition import Agent
from formside.forms.controls import Chat
from formside.i18n import _
from formside.providers.protocols import takes_seed
from formside.providers.store import StoredProvider, choose_for_embeddings
from formside.providers.types import DEFAULT_MODEL
from formside.tools.servers import StoredServer


def warn_of_lacks(
    chat: Chat, stored: StoredProvider, agent: Agent | None, servers: Mapping[str, StoredServer]
) -> Iterator[tuple[str, str]]:
    """Yield the setting and the message of each warning. `stored` is what answers: for an agent, its provider."""
    provider, title = stored.provider, stored.title
    names_model = not agent and provider.model_setting and chat.model not in (None, "", DEFAULT_MODEL)
    lacks = () if names_model else provider.lacks  # only the provider's own model was tested

    if chat.source and chat.source.kind in ("image", "inlineImage"):
        if not (names_model or provider.takes_pictures):
            yield "source", _("The provider “%(title)s” has no vision model, so it cannot take images.", title=title)
        elif "images" in lacks:
            yield "source", _("The model of “%(title)s” cannot read images.", title=title)

    tools, setting = _count_tools(chat, agent, servers), "mcpServers" if chat.mcp_servers else "provider"
    if "tools" in lacks or not provider.calls_tools:
        if tools or chat.mcp_servers:
            yield setting, _("The model of “%(title)s” cannot call tools.", title=title)
        elif chat.fill and (provider.calls_tools or not chat.fills_from_document):
            yield (
                "fill",
                _("The model of “%(title)s” cannot call tools, which it needs to propose values.", title=title),
            )
    elif (most := provider.vendor.max_tools) and (offered := tools + bool(chat.fill)) > most:
        message = _(
            "This chat has %(count)d tools, and “%(title)s” may refuse over %(most)d. Choose fewer.",
            count=offered,
            title=title,
            most=most,
        )
        yield setting, message

    if "schema" in lacks and (chat.fills_from_document or chat.outputs):
        message = _("The model of “%(title)s” cannot answer in a schema, so its values may be unreadable.", title=title)
        yield "fill" if chat.fills_from_document else "provider", message

    if chat.use_seed is not False and provider.protocol and not takes_seed(provider):
        yield "useSeed", _("“%(title)s” takes no seed, so its answers can vary.", title=title)


def warn_of_unmasked_images(chat: Chat, providers: Iterable[StoredProvider]) -> Iterator[tuple[str, str]]:
    """`providers` are all that the chat's request may pass or reach."""
    is_masked = chat.mask_outgoing or any(each.provider.mask_outgoing for each in providers)
    if is_masked and chat.source and chat.source.kind in ("image", "inlineImage"):
        yield "source", _("Images cannot be masked, so the provider sees all that they show.")


def warn_of_unmasked_passages(chat: Chat, providers: Mapping[str, StoredProvider]) -> Iterator[tuple[str, str]]:
    """A collection is embedded for all its chats, so only the provider's own setting masks it."""
    embedding = choose_for_embeddings(providers.values())
    if chat.mask_outgoing and chat.knowledge and embedding and not embedding.provider.mask_outgoing:
        message = _(
            "“%(title)s” gets the collection unmasked, to embed it. An administrator can require masking for it.",
            title=embedding.title,
        )
        yield "knowledge.collection", message


def _count_tools(chat: Chat, agent: Agent | None, servers: Mapping[str, StoredServer]) -> int:
    chosen: dict[str, tuple[str, ...] | None] = dict.fromkeys(agent.server_keys if agent else ())
    chosen |= {use.server: use.tools for use in chat.mcp_servers or ()}
    listed = ((tool, only) for key, only in chosen.items() if key in servers for tool in servers[key].tools or ())
    return sum(only is None or tool.name in only for tool, only in listed) + len(agent.tool_names if agent else ())
