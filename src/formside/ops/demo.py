"""The demo workspace."""

import sys

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.groups import EMBEDDED, VISITORS
from formside.accounts.permissions import ADMIN, Permission
from formside.accounts.users import User
from formside.accounts.workspaces import DEFAULT_WORKSPACE
from formside.agents import store as agents
from formside.agents.definition import Agent, Link
from formside.cases import processes
from formside.cases import store as cases
from formside.cases.processes import Process
from formside.cases.store import Case
from formside.forms import starters, store, versions
from formside.forms.branding import store as brands
from formside.forms.branding.brand import Brand
from formside.forms.controls.chat import Chat, Knowledge
from formside.forms.design.definition import Definition
from formside.ops import demo_review
from formside.providers.types import BUILTIN_KEY
from formside.search import collections, imports, indexing
from formside.search.collections import Collection
from formside.search.records import Record
from formside.serialization import JsonStruct
from formside.settings import ASSETS_ROOT
from formside.tools import servers
from formside.tools.server_types import Command
from formside.vault import Vault

_FIXTURES = ASSETS_ROOT / "fixtures"
_STAFF = ("member", "designer", "auditor")
_IT_GUIDE = "it-guide"
_TRAVEL_CLAIM = "travel-claim"
_INSTALLER = User(
    id="",
    workspace=DEFAULT_WORKSPACE,
    name="Formside",
    username=None,
    groups=frozenset([ADMIN]),
    permissions=frozenset(Permission),
)


class _CaseFixtures(JsonStruct, frozen=True):
    processes: dict[str, Process]
    cases: dict[str, Case]


def install(connection: Connection, vault: Vault) -> None:
    """Add the parts of the demo that are missing. What someone has changed stays as it is."""
    workspaces.lock(connection, DEFAULT_WORKSPACE)
    fixtures = serialization.parse(serialization.read_json((_FIXTURES / "cases.json").read_bytes()), _CaseFixtures)
    for key, process in fixtures.processes.items():
        if not processes.find(connection, DEFAULT_WORKSPACE, key):
            processes.save(connection, _INSTALLER, key, process)
    for ref, case in fixtures.cases.items():
        if not cases.find(connection, _INSTALLER, ref):
            cases.save(connection, _INSTALLER, ref, case)
    if not servers.find(connection, DEFAULT_WORKSPACE, "order-desk"):
        desk = Command(title="Order desk", command=sys.executable, args=(str(_FIXTURES / "order_desk.py"),))
        servers.save(connection, vault, _INSTALLER, "order-desk", desk)
    if not collections.find(connection, DEFAULT_WORKSPACE, "policies"):
        _add_policies(connection)
    if not collections.find(connection, DEFAULT_WORKSPACE, _IT_GUIDE):
        _add_it_guide(connection)
    if not agents.list_all(connection, DEFAULT_WORKSPACE):
        agents.save(connection, _INSTALLER, None, _build_policy_agent())
    forms = starters.load_shipped_forms()
    forms["help-desk"] = _answer_from_it_guide(forms["help-desk"])
    forms[demo_review.FORM] = demo_review.add_review(forms[demo_review.FORM])
    for key, definition in forms.items():
        if not store.find(connection, DEFAULT_WORKSPACE, key):
            draft = starters.add_sample_document(connection, DEFAULT_WORKSPACE, None, definition)
            if key == _TRAVEL_CLAIM:
                draft = _add_insurers_logo(connection, draft)
            store.save_draft(connection, DEFAULT_WORKSPACE, key, draft)
            versions.publish(connection, DEFAULT_WORKSPACE, key, _INSTALLER.name)
            if key == demo_review.FORM:
                demo_review.submit_sample_claim(connection)


def _build_policy_agent() -> Agent:
    """Build the demo's agent. It has only two tools, since the built-in model is slow to read about more."""
    return Agent(
        title="Policy guide",
        description="Looks up the company policies.",
        system_prompt="Search the knowledge base, and answer briefly from what you find.",
        native_tools=("search_knowledge_base", "get_current_time"),
        llm_instances=(Link(BUILTIN_KEY),),
        audit=True,
    )


def _add_policies(connection: Connection) -> None:
    described = Collection("Company policies", "Leave, travel, expenses and IT, at a made-up company.", readers=_STAFF)
    policies = collections.save(connection, _INSTALLER, "policies", described)
    read = imports.read((_FIXTURES / "policies.jsonl").read_bytes(), imports.ImportOptions())
    indexing.store(
        connection, policies, [indexing.prepare(policies, key, record) for key, record in read.records.items()]
    )


def _add_it_guide(connection: Connection) -> None:
    described = Collection("IT guide", "What the help desk answers from.", readers=(*_STAFF, EMBEDDED, VISITORS))
    guide = collections.save(connection, _INSTALLER, _IT_GUIDE, described)
    record = Record(title="IT guide", text=(_FIXTURES / "it-guide.txt").read_text(encoding="utf-8"))
    indexing.store(connection, guide, [indexing.prepare(guide, "guide", record)])


def _add_insurers_logo(connection: Connection, claim: Definition) -> Definition:
    logo = brands.add_logo(connection, _INSTALLER, (_FIXTURES / "travel-claim-logo.png").read_bytes())
    return structs.replace(claim, brand=structs.replace(claim.brand or Brand(), logo=logo))


def _answer_from_it_guide(help_desk: Definition) -> Definition:
    """Give the help desk its collection. The shipped form has none, since new forms can start from it anywhere."""
    reply = "The IT guide has nothing on that. Describe it in the form, and we will get back to you."
    # Given several passages, the built-in model blends them.
    knowledge = Knowledge(collection=_IT_GUIDE, max_matches=1, no_match_reply=reply)
    controls = (
        structs.replace(each, knowledge=knowledge) if isinstance(each, Chat) else each for each in help_desk.controls
    )
    return structs.replace(help_desk, controls=tuple(controls))
