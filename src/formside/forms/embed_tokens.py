"""Tokens for the users of another site. That site's server vouches for who they are and what they may see."""

import math
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import tokens, users
from formside.accounts.users import Claims, User
from formside.db import now
from formside.documents import store as documents
from formside.expressions import ExpressionError, from_json
from formside.forms import document_access, store, versions
from formside.forms.design.definition import Definition
from formside.i18n import _
from formside.problems import FieldError, raise_if_errors
from formside.serialization import JsonStruct, Key, LanguageTag, ShortString, Title

Keys = Annotated[tuple[Key, ...], Meta(max_length=100)]
_WITH_EXPIRY = tokens.USER_BY_TOKEN.add_columns(tokens.tokens.c.expires.label("token_expires"))


class EndUser(JsonStruct, frozen=True):
    id: Title
    name: ShortString = ""


class EmbedTokenRequest(JsonStruct, frozen=True):
    form: Key
    user: EndUser
    groups: Keys = ()
    language: LanguageTag | None = None
    variables: dict[str, Any] = {}
    cases: Keys = ()
    documents: Keys = ()
    expires_in: Annotated[int, Meta(ge=1, le=30 * 86_400)] = 3600  # seconds


def issue(connection: Connection, issuer: User, wanted: EmbedTokenRequest, grantable_cases: Collection[str]) -> str:
    """Issue a token for one user on one form. It gives no case or document that its issuer could not use."""
    form = store.get(connection, issuer.workspace, wanted.form)
    definition = (
        versions.get_definition(connection, form, form.version) if form.version else store.get_draft(connection, form)
    )
    refused = _validate_cases_and_documents(connection, issuer, wanted, grantable_cases)
    raise_if_errors([*_validate_variables(definition, wanted.variables), *refused])
    document_access.require_own_documents(connection, issuer, {"variables": wanted.variables})
    claims = Claims(
        groups=wanted.groups,
        language=wanted.language and wanted.language.replace("_", "-"),
        variables=wanted.variables,
        cases=wanted.cases,
        documents=(*wanted.documents, *documents.find_ids(wanted.variables)),
    )
    user_id = users.upsert_embedded(connection, issuer.workspace, wanted.user.id, wanted.user.name)
    return tokens.issue_for_form(connection, user_id, form.id, claims, timedelta(seconds=wanted.expires_in))


def find_seconds_left(connection: Connection, secret: str) -> int | None:
    """Find how long an embed token still serves. Any other secret gives None."""
    row = connection.execute(_WITH_EXPIRY, tokens.token_parameters(secret, ["embed"])).first()
    return max(1, math.ceil((row.token_expires - now()).total_seconds())) if row else None


def _validate_variables(definition: Definition, variables: dict[str, Any]) -> Iterator[FieldError]:
    for name, value in variables.items():
        path = serialization.join_path("variables", name[:64])
        try:
            from_json(value, definition.variable[name].type)
        except KeyError:
            yield FieldError(path, _("The form has no such variable."))
        except ExpressionError as error:
            yield FieldError(path, str(error))


def _validate_cases_and_documents(
    connection: Connection, issuer: User, wanted: EmbedTokenRequest, grantable_cases: Collection[str]
) -> Iterator[FieldError]:
    for index, ref in enumerate(wanted.cases):
        if ref not in grantable_cases:
            yield FieldError(f"cases[{index}]", _("There is no such case, or you may not read it."))
    owned = documents.get_metadata(connection, wanted.documents, owner=issuer)
    for index, document_id in enumerate(wanted.documents):
        if document_id not in owned:
            yield FieldError(f"documents[{index}]", _("There is no such document, or it is not yours."))
