"""The demo workspace."""

import sys

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.permissions import ADMIN, Permission
from formside.accounts.users import User
from formside.accounts.workspaces import DEFAULT
from formside.agents import store as agents
from formside.agents.definition import Agent, Link
from formside.cases import processes
from formside.cases import store as cases
from formside.cases.processes import Process
from formside.cases.store import Case
from formside.forms import starters, store, versions
from formside.providers.kinds import BUILTIN_KEY
from formside.search import collections, imports, saving
from formside.search.collections import Collection
from formside.settings import SHIPPED
from formside.shapes import Shape
from formside.tools import servers
from formside.tools.kinds import Command
from formside.vault import Vault

_FIXTURES = SHIPPED / "fixtures"
_INSTALLER = User(
    id="",
    workspace=DEFAULT,
    name="Formside",
    username=None,
    groups=frozenset([ADMIN]),
    permissions=frozenset(Permission),
)


class _Casework(Shape, frozen=True):
    processes: dict[str, Process]
    cases: dict[str, Case]


def install(connection: Connection, vault: Vault) -> None:
    """Add whatever is not there. What someone has changed stays as it is."""
    workspaces.lock(connection, DEFAULT)
    casework = shapes.parse(shapes.read_json((_FIXTURES / "cases.json").read_bytes()), _Casework)
    for key, process in casework.processes.items():
        if not processes.find(connection, DEFAULT, key):
            processes.save(connection, _INSTALLER, key, process)
    for ref, case in casework.cases.items():
        if not cases.find(connection, _INSTALLER, ref):
            cases.save(connection, _INSTALLER, ref, case)
    if not servers.find(connection, DEFAULT, "order-desk"):
        desk = Command(title="Order desk", command=sys.executable, args=(str(_FIXTURES / "order_desk.py"),))
        servers.save(connection, vault, _INSTALLER, "order-desk", desk)
    if not collections.find(connection, DEFAULT, "policies"):
        _add_policies(connection)
    if not agents.every(connection, DEFAULT):
        agents.save(connection, _INSTALLER, None, _policy_agent())
    for key, definition in starters.shipped_forms().items():
        if not store.find(connection, DEFAULT, key):
            store.put(connection, DEFAULT, key, starters.with_sample(connection, DEFAULT, None, definition))
            versions.publish(connection, DEFAULT, key, _INSTALLER.name)


def _policy_agent() -> Agent:
    """With two tools only, since the built-in model is slow to read about more."""
    return Agent(
        title="Policy guide",
        description="Looks up the company policies.",
        system_prompt="Search the knowledge base, and answer briefly from what you find.",
        native_tools=("search_knowledge_base", "get_current_time"),
        llm_instances=(Link(BUILTIN_KEY),),
        audit=True,
    )


def _add_policies(connection: Connection) -> None:
    staff = ("member", "designer", "auditor")
    described = Collection("Company policies", "Leave, travel, expenses and IT, at a made-up company.", readers=staff)
    policies = collections.save(connection, _INSTALLER, "policies", described)
    read = imports.read((_FIXTURES / "policies.jsonl").read_bytes(), imports.Options())
    saving.store(connection, policies, [saving.prepare(policies, key, record) for key, record in read.items()])
