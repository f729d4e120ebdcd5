"""Changes of configuration that reach into other features, each with its entry in the audit log.

Before a form, an agent or a person goes, their running answers end, so that the log has each outcome.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import people_admin, users, workspaces
from formside.accounts.users import User
from formside.agents import store as agents
from formside.audit import admin_log
from formside.cases import store as cases
from formside.chat.run import store as runs
from formside.forms import access, document_access, versions
from formside.forms import globals as global_variables
from formside.forms import store as forms
from formside.forms.controls import Chat
from formside.forms.design.definition import Definition
from formside.forms.design.publishing import possible_providers
from formside.forms.globals import Global
from formside.forms.resources import WorkspaceResources
from formside.forms.store import Form
from formside.forms.versions import PublishableDraft
from formside.i18n import _
from formside.jobs import scrub
from formside.problems import FieldError, Invalid
from formside.providers import store as providers
from formside.providers.types import Provider
from formside.search import collections, indexing
from formside.serialization import Key
from formside.tools import servers
from formside.vault import Vault
from formside.workflows import deletion, dependants, document_references, former_owners, submission_sharing


def publish_form(connection: Connection, user: User, draft: PublishableDraft) -> Form:
    submission_sharing.require_reader_for_draft(connection, user, draft)
    form = versions.add_version(connection, draft, user.name)
    access.require_editor(connection, user, form)  # now that the form is locked
    admin_log.record_admin_action(connection, user, "form.published", form.key, f"version: {form.version}")
    return form


def withdraw_form(connection: Connection, user: User, key: str) -> Form:
    form = _take_offline(connection, user, key)
    admin_log.record_admin_action(connection, user, "form.withdrawn", key)
    return form


def delete_form(connection: Connection, user: User, key: str) -> None:
    """Delete a form with all that was entered in it, and the uploads that nothing else refers to."""
    form = _take_offline(connection, user, key)
    uploads = document_references.list_uploads(connection, form)
    deletion.delete_all(connection, user, form)
    forms.remove(connection, form)
    deletion.delete_unreferenced_documents(connection, form, uploads)
    scrub.enqueue(connection)
    admin_log.record_admin_action(connection, user, "form.deleted", key)


def delete_person(connection: Connection, user: User, user_id: str) -> None:
    workspaces.lock(connection, user.workspace)
    users.lock_if_present(connection, person := users.get(connection, user.workspace, user_id))
    runs.cancel_all(connection, user_id=user_id)
    former_owners.record(connection, user_id)
    users.remove(connection, user.workspace, user_id)
    scrub.enqueue(connection)
    people_admin.record_person_change(connection, user, "deleted", person)


def save_provider(
    connection: Connection, vault: Vault, user: User, key: str, provider: Provider, if_match: str | None = None
) -> providers.StoredProvider:
    workspaces.lock(connection, user.workspace)
    if provider.agent_id and provider.agent_id not in agents.list_all(connection, user.workspace):
        raise Invalid(FieldError("agent", _("There is no such agent.")))
    with _embed_again_if_changed(connection, user.workspace):
        return providers.save(connection, vault, user, key, provider, if_match)


def remove_provider(connection: Connection, user: User, key: str) -> None:
    dependants.refuse_if_used_by_form_or_agent(
        connection, user, key, possible_providers, lambda agent: agent.provider_keys
    )
    with _embed_again_if_changed(connection, user.workspace):
        providers.remove(connection, user, key)


def remove_server(connection: Connection, user: User, key: str) -> None:
    def of_chat(chat: Chat) -> list[str]:
        return [use.server for use in chat.mcp_servers or ()]

    dependants.refuse_if_used_by_form_or_agent(connection, user, key, of_chat, lambda agent: agent.server_keys)
    servers.remove(connection, user, key)


def remove_agent(connection: Connection, user: User, agent_id: str) -> None:
    """Delete an agent, with the providers that stand for it."""
    workspaces.lock(connection, user.workspace)
    resources = WorkspaceResources.load(connection, user.workspace)
    agents.get(connection, user.workspace, agent_id)
    for key in [key for key in resources.providers if resources.agent_id(key) == agent_id]:
        remove_provider(connection, user, key)
    runs.cancel_all(connection, agent_id=agent_id)
    agents.remove(connection, user, agent_id)


def remove_collection(connection: Connection, user: User, key: str) -> None:
    def uses(definition: Definition) -> bool:
        is_searched = any(chat.knowledge and chat.knowledge.collection == key for chat in definition.chats)
        return is_searched or definition.takes_options_from("collection", key)

    dependants.refuse_if_used_by_form(connection, user.workspace, key, uses)
    collections.remove(connection, user, key)


def remove_case(connection: Connection, user: User, ref: str) -> None:
    case = cases.get(connection, user, ref)

    def uses(definition: Definition) -> bool:
        named = (chat.case for chat in definition.chats if chat.case)
        return any(each.value == (case.key if each.by == "ref" else case.id) for each in named)

    dependants.refuse_if_used_by_form(connection, user.workspace, ref, uses)
    cases.remove(connection, user, case)


def save_global(connection: Connection, user: User, key: str, variable: Global, if_match: str | None = None) -> Global:
    serialization.parse(key, Key, "key")
    workspace = user.workspace
    workspaces.lock(connection, workspace)
    before = global_variables.find(connection, workspace, key)
    serialization.require_etag_match(if_match, before)
    document_access.require_own_documents(connection, user, variable, replaces=before)
    if before and before.type != variable.type:
        dependants.refuse_if_used_by_form(
            connection, workspace, key, lambda definition: ("globals", key) in definition.reads
        )
    if not before or before.value != variable.value:
        submission_sharing.require_reader_for_global(connection, user, key)
    saved = global_variables.save(connection, workspace, key, variable)
    admin_log.record_change(connection, user, "global", key, before, saved)
    return saved


def remove_global(connection: Connection, user: User, key: str) -> None:
    dependants.refuse_if_used_by_form(
        connection, user.workspace, key, lambda definition: ("globals", key) in definition.reads
    )
    global_variables.remove(connection, user.workspace, key)
    admin_log.record_admin_action(connection, user, "global.deleted", key)


def _take_offline(connection: Connection, user: User, key: str) -> Form:
    form = access.get_for_editing(connection, user, key, lock=True)
    runs.cancel_all(connection, form_id=form.id)
    return forms.change(connection, form, online=False)


@contextmanager
def _embed_again_if_changed(connection: Connection, workspace: str) -> Iterator[None]:
    """Start each collection's job if the block changes the provider of embeddings, or mends its key."""
    before = providers.find_for_embeddings(connection, workspace)
    yield
    if providers.find_for_embeddings(connection, workspace) != before:
        for collection in collections.list_all(connection, workspace).values():
            indexing.enqueue_embedding(connection, collection.id)
