"""The latest outcome of each check: with the form's own model, and with one other to compare."""

from datetime import datetime

from sqlalchemy import Boolean, Column, Connection, Table, Text, delete, select

from formside import markdown, serialization
from formside.chat.proposals.proposal import Proposal
from formside.checks.sources import AnswerSources
from formside.db import Json, metadata, owner_column, upsert
from formside.forms import store
from formside.forms.design.definition import Definition
from formside.forms.design.publishing import possible_providers
from formside.forms.design.saved_checks import Check
from formside.forms.resources import WorkspaceResources
from formside.forms.store import Form
from formside.serialization import JsonStruct


class CheckOutcome(JsonStruct, frozen=True, kw_only=True):
    draft: str  # the ETag of the definition that answered, without its checks
    resources: str | None = None  # from `hash_resources`; release 1.0.0 stored none
    sources: AnswerSources | None = None  # nor these
    time: datetime
    error: str | None = None
    model: str | None = None
    answer: str = ""
    is_markdown: bool = True
    notices: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # that the model called, whether or not they ran
    denied: tuple[str, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    tokens: int = 0
    milliseconds: int = 0

    @property
    def shown_answer(self) -> str:
        """The answer as a user reads it, without the marks of Markdown."""
        return markdown.to_text(self.answer) if self.is_markdown else self.answer


outcomes = Table(
    "check_outcomes",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("question", Text, primary_key=True),
    Column("is_comparison", Boolean, primary_key=True),
    Column("outcome", Json(CheckOutcome), nullable=False),
)


def hash_resources(draft: Definition, resources: WorkspaceResources) -> str:
    """Hash the globals, agents and providers that a draft's answers depend on."""
    keys = {key for chat in draft.chats for key in possible_providers(chat)}
    agents = resources.agents_of_providers(sorted(keys))
    keys.update(key for agent in agents for key in agent.provider_keys)
    providers = [resources.providers[key].provider for key in sorted(keys & resources.providers.keys())]
    return serialization.etag([[resources.globals.get(key) for key in sorted(draft.global_keys)], agents, providers])


def save(connection: Connection, form: Form, check: Check, outcome: CheckOutcome, is_comparison: bool) -> None:
    """Store a check's outcome, and delete those of checks that have since been changed or deleted."""
    form = store.get(connection, form.workspace, form.key, lock=True)
    upsert(connection, outcomes, form_id=form.id, question=check.question, is_comparison=is_comparison, outcome=outcome)
    current = [each.question for each in store.get_draft(connection, form).checks]
    connection.execute(delete(outcomes).filter_by(form_id=form.id).where(outcomes.c.question.not_in(current)))


def list_latest(connection: Connection, form: Form, *, is_comparison: bool) -> dict[str, CheckOutcome]:
    """List the latest outcomes, by question."""
    query = select(outcomes).filter_by(form_id=form.id, is_comparison=is_comparison)
    return {row.question: row.outcome for row in connection.execute(query)}


def remove_comparison(connection: Connection, form: Form) -> None:
    connection.execute(delete(outcomes).filter_by(form_id=form.id, is_comparison=True))


def remove_made_from(connection: Connection, form: Form, ids: set[str]) -> None:
    """Delete the outcomes that were made from any of these documents or collections, or about one of these users."""
    for row in connection.execute(select(outcomes).filter_by(form_id=form.id)).all():
        if (sources := row.outcome.sources) and ids & {*sources.documents, *sources.collections, sources.only_user}:
            key = {"form_id": form.id, "question": row.question, "is_comparison": row.is_comparison}
            connection.execute(delete(outcomes).filter_by(**key))
