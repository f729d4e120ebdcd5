"""Imports a form with all that it carries, in one transaction."""

from functools import partial

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.checks import authors
from formside.db import Database
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.documents import file_type
from formside.documents.file_type import FileType
from formside.documents.service import DocumentService
from formside.forms import document_access, named_resources
from formside.forms import globals as global_variables
from formside.forms.branding import store as brands
from formside.forms.branding.logo_file import convert_to_logo
from formside.forms.design import validation
from formside.forms.globals import Global
from formside.forms.import_export import FormFile
from formside.forms.option_lists import OptionList
from formside.forms.store import ValidDraft
from formside.i18n import _
from formside.problems import FieldError, Invalid, Stale, raise_if_errors
from formside.serialization import Key
from formside.workflows import admin_actions, option_list_changes
from formside.workflows.import_plan import ImportChoices, ImportPlan, SharedResource, load_state, plan_import


async def import_form(
    db: Database,
    document_service: DocumentService,
    user: User,
    key: str,
    file: FormFile,
    choices: ImportChoices,
    *,
    if_match: str | None = None,
    seen: str | None = None,
) -> ImportPlan:
    """Make a file the draft of a new or existing form, and return what was done.

    `if_match` is the ETag of the draft that the caller knows, and `seen` that of the plan which a page showed. If
    either is stale, the import is refused, unless it has been done already and so changes nothing.
    """
    serialization.parse(key, Key, "key")

    def prepare(connection: Connection) -> ImportPlan:
        plan = plan_import(connection, user, key, file, choices)
        raise_if_errors(validation.validate_definition(plan.definition, plan.globals))
        return plan

    def save(connection: Connection, plan: ImportPlan, types: dict[str, FileType], logo: bytes | None) -> None:
        workspaces.lock(connection, user.workspace)
        if load_state(connection, user, key) != plan.state:
            raise Outdated
        definition, before = plan.definition, plan.state.draft
        if copies := {
            id: document_service.save(connection, user, each.name, types[id], each.content).id
            for id, each in plan.new_documents.items()
        }:
            definition = named_resources.replace_documents(definition, lambda id, _place: copies.get(id, id))
        if logo and definition.brand:
            brand = structs.replace(definition.brand, logo=brands.add_logo(connection, user, logo))
            definition = structs.replace(definition, brand=brand)
        unsigned = tuple(structs.replace(each, author=None) for each in definition.checks)  # by someone elsewhere
        definition = authors.sign_replacement(before, structs.replace(definition, checks=unsigned), user.id)
        if definition == before and not plan.to_save:
            return
        if seen not in (None, plan.etag):
            raise Stale(_("Someone else changed this since you read it. Nothing was saved."))
        for shared in plan.to_save:
            _save_shared(connection, user, shared)
        draft = ValidDraft(definition, global_variables.list_all(connection, user.workspace))
        document_access.save_valid_form(connection, user, key, draft, if_match)

    async def attempt() -> ImportPlan:
        plan = await db.read(prepare)
        types = {
            id: await document_service.examine(partial(file_type.identify, name=each.name), each.content)
            for id, each in plan.new_documents.items()
        }
        await db.write(save, plan, types, await _draw_logo(db, document_service, user, plan, file))
        return plan

    return await retry_if_outdated(attempt, queue=(user.workspace, key))


async def _draw_logo(
    db: Database, document_service: DocumentService, user: User, plan: ImportPlan, file: FormFile
) -> bytes | None:
    """Draw the form's logo anew, as any upload is, unless the workspace has it or the file does not."""
    logo_id = plan.definition.brand.logo_id if plan.definition.brand else None
    if logo_id not in file.carried.logos or logo_id in await db.read(brands.list_logo_ids, user.workspace):
        return None
    return await document_service.examine(convert_to_logo, file.carried.logos[logo_id])


def _save_shared(connection: Connection, user: User, shared: SharedResource) -> None:
    try:
        if isinstance(shared.given, Global):
            admin_actions.save_global(connection, user, shared.key, shared.given)
        elif isinstance(shared.given, OptionList):
            option_list_changes.save(connection, user, shared.key, shared.given)
    except Invalid as refusal:
        raise Invalid(*(FieldError(f"{shared.name}.{each.path}", each.message) for each in refusal.errors)) from None
