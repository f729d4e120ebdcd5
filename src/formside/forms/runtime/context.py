"""Loads what a form's rules and options read from outside the form, and checks before a write that it is unchanged."""

from collections.abc import Mapping

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.db.optimistic import Outdated
from formside.forms import globals as global_variables
from formside.forms import store
from formside.forms.design.definition import Definition
from formside.forms.globals import Global
from formside.forms.option_lists import load_options
from formside.forms.runtime.evaluation import ExpressionContext
from formside.forms.versions import FormAtVersion


def load_expression_context(
    connection: Connection, user: User, definition: Definition, chat_properties: Mapping[str, Mapping[str, str]]
) -> ExpressionContext:
    globals_ = load_globals(connection, user.workspace, definition)
    options = load_options(connection, user, definition.option_sources)
    return ExpressionContext(user.for_expressions, globals_, chat_properties, user.claims.variables, options=options)


def require_unchanged(connection: Connection, user: User, opened: FormAtVersion, context: ExpressionContext) -> None:
    """Raise `Outdated` if the form, its globals or its options have changed, and hold the form until the commit.

    Chats are not compared: an answer that is streaming changes all the time, and any moment of it will do.
    """
    store.lock_shared(connection, user.workspace, opened.form.key)
    before, current = opened.form, store.find(connection, user.workspace, opened.form.key)
    if (
        current is None
        or (current.id, current.version, current.online) != (before.id, before.version, before.online)
        or (opened.version is None and current.updated != before.updated)
        or load_globals(connection, user.workspace, opened.definition) != context.globals
        or load_options(connection, user, opened.definition.option_sources) != context.options
    ):
        raise Outdated


def load_globals(connection: Connection, workspace: str, definition: Definition) -> dict[str, Global]:
    keys = definition.global_keys
    every = global_variables.list_all(connection, workspace) if keys else {}
    return {key: each for key, each in every.items() if key in keys}
