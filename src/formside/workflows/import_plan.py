"""Works out what importing a file would do in a workspace. The import page shows this, and `form_import` does it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, get_args

from msgspec import UNSET, structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.users import User
from formside.cases import processes
from formside.documents import store as documents
from formside.expressions import Scalar
from formside.forms import access, named_resources, option_lists, store
from formside.forms import globals as global_variables
from formside.forms.branding import store as brands
from formside.forms.branding.brand import Brand
from formside.forms.design import validation
from formside.forms.design.definition import Definition
from formside.forms.design.losses import Loss, limit_losses
from formside.forms.globals import Global
from formside.forms.import_export import Carried, CarriedDocument, FormFile
from formside.forms.named_resources import NamedResource
from formside.forms.option_lists import OptionList
from formside.forms.property_schema import Expr
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.providers import store as providers
from formside.search import collections
from formside.tools import servers

_MOST_GUESSED = 20  # globals whose types a file does not give


class ImportChoices(NamedTuple):
    use: Mapping[NamedResource, str] = {}  # the key here, for what the file names
    replace: frozenset[str] = frozenset()  # the names of the shared things for which the file wins
    keeps_origins: bool = False  # of the form that is updated


class SharedResource(NamedTuple):
    """A global, an option list or the brand, as the file has it and as the workspace does."""

    kind: str
    key: str
    given: Global | OptionList | Brand
    here: Global | OptionList | Brand | None

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.key}" if self.key else self.kind

    @property
    def differs(self) -> bool:
        return self.here not in (None, self.given)


class WorkspaceState(NamedTuple):
    """All that an import can change."""

    draft: Definition | None
    globals: dict[str, Global]
    option_lists: dict[str, OptionList]
    brand: Brand


class ImportPlan(NamedTuple):
    state: WorkspaceState
    definition: Definition  # which still has the file's ids for the documents and the logo that are to be stored
    shared: list[SharedResource]
    to_save: list[SharedResource]  # the globals and lists among them that are added or replaced
    new_documents: dict[str, CarriedDocument]

    @property
    def globals(self) -> dict[str, Global]:
        """The workspace's, once the import is done."""
        return self.state.globals | {each.key: each.given for each in self.to_save if isinstance(each.given, Global)}

    @property
    def etag(self) -> str:
        """Changes with whatever the import page says of the workspace."""
        return serialization.etag([self.state.draft, [each.here for each in self.shared]])


def parse_uses(texts: Iterable[str]) -> dict[NamedResource, str]:
    """Read texts such as "provider.test:live"."""
    parts = (text.partition(":") for text in texts)
    return {NamedResource(*name.partition(".")[::2]): key for name, _colon, key in parts}


def list_available(connection: Connection, workspace: str) -> dict[str, dict[str, str]]:
    """List the titles of all that a form can name here, by kind and then by key."""
    tables = {
        "provider": providers,
        "collection": collections,
        "server": servers,
        "group": groups,
        "process": processes,
    }
    return {
        kind: {key: each.title or key for key, each in table.list_all(connection, workspace).items()}
        for kind, table in tables.items()
    }


def load_state(connection: Connection, user: User, key: str) -> WorkspaceState:
    form = access.find_for_editing(connection, user, key)
    return WorkspaceState(
        store.get_draft(connection, form) if form else None,
        global_variables.list_all(connection, user.workspace),
        option_lists.list_all(connection, user.workspace),
        brands.get(connection, user.workspace),
    )


def plan_import(connection: Connection, user: User, key: str, file: FormFile, choices: ImportChoices) -> ImportPlan:
    state = load_state(connection, user, key)
    shared = list(_list_shared(file, state))
    _check_choices(connection, user, file.definition, choices, shared)
    wanted = [each for each in shared if each.here is None or (each.differs and each.name in choices.replace)]
    definition, new_documents, losses = _match_documents(connection, user, file, state.draft)
    losses += _report_dynamic_providers(definition, choices)
    definition = named_resources.replace_resources(definition, choices.use)
    for brand in (each.given for each in wanted if isinstance(each.given, Brand)):
        definition = structs.replace(definition, brand=(definition.brand or Brand()).with_defaults(brand))
    if state.draft:
        definition = _keep_ids(definition, state.draft)
    if state.draft and choices.keeps_origins:
        definition = structs.replace(definition, allowed_origins=state.draft.allowed_origins)
    plan = ImportPlan(state, definition, shared, [each for each in wanted if each.kind != "brand"], new_documents)
    losses += _report_empty_globals(file, plan.globals)
    all_losses = limit_losses(list(dict.fromkeys([*definition.losses, *losses])))
    return plan._replace(definition=structs.replace(definition, losses=all_losses))


def _list_shared(file: FormFile, state: WorkspaceState) -> Iterator[SharedResource]:
    """List what the form needs of its workspace. Whatever else a file carries is ignored."""
    definition, carried = file
    known = {
        key: Global(each.type, None if each.value is UNSET else each.value, key)
        for key, each in carried.globals.items()
    }
    known |= _guess_globals(definition, known | state.globals)
    for key in sorted(definition.global_keys & known.keys()):
        if _has_value(carried, key) or key not in state.globals:
            yield SharedResource("global", key, known[key], state.globals.get(key))
    for key, given in carried.option_lists.items():
        if definition.takes_options_from("list", key):
            yield SharedResource("list", key, structs.replace(given, key=key), state.option_lists.get(key))
    if carried.workspace_brand:
        yield SharedResource("brand", "", carried.workspace_brand, state.brand if state.brand.is_set else None)


def _has_value(carried: Carried, key: str) -> bool:
    return key in carried.globals and carried.globals[key].value is not UNSET


def _guess_globals(definition: Definition, known: Mapping[str, Global]) -> dict[str, Global]:
    """Give each global that an older export only reads the type with which the fewest expressions fail."""
    guessed = {key: Global("string", key=key) for key in sorted(definition.global_keys - known.keys())[:_MOST_GUESSED]}
    for key in guessed:
        candidates = [Global(type, key=key) for type in sorted(get_args(Scalar), key=lambda type: type != "string")]
        errors = [validation.validate_definition(definition, {**known, **guessed, key: each}) for each in candidates]
        guessed[key] = candidates[errors.index(min(errors, key=len))]
    return guessed


def _check_choices(
    connection: Connection, user: User, definition: Definition, choices: ImportChoices, shared: list[SharedResource]
) -> None:
    named, available = (
        set(named_resources.list_resources(definition).values()),
        list_available(connection, user.workspace),
    )
    for resource, key in choices.use.items():
        if resource not in named:
            raise Invalid(FieldError("use", _("The form does not name “%(name)s”.", name=str(resource)[:100])))
        if key not in available[resource.kind]:
            raise Invalid(FieldError(f"use.{resource}", _("This workspace has no “%(key)s”.", key=key[:100])))
    for name in sorted(choices.replace - {each.name for each in shared}):
        raise Invalid(FieldError("replace", _("The file has no value for “%(name)s”.", name=name[:100])))


def _match_documents(
    connection: Connection, user: User, file: FormFile, draft: Definition | None
) -> tuple[Definition, dict[str, CarriedDocument], list[Loss]]:
    """Find the documents to store. The draft's own copy stands in for one, and for one that the file only names."""
    carried, ids, losses = file.carried.all_documents, documents.find_ids(file.definition), []
    in_draft = documents.get_metadata(connection, documents.find_ids(draft))
    places = named_resources.list_documents(draft) if draft else {}
    usable = {id: id for id in (*in_draft, *documents.get_metadata(connection, ids - carried.keys(), owner=user))}
    for id in (ids & carried.keys()) - usable.keys():
        alike = (each for each in in_draft.values() if each.name == carried[id].name)
        same = (each.id for each in alike if documents.get_content(connection, each) == carried[id].content)
        usable[id] = next(same, id)

    def replace(id: str, place: str) -> str | None:
        if not (found := usable.get(id) or places.get(place)):
            control = place.split(".")[1] if place.startswith("controls.") else None
            losses.append(Loss(place, _("A document did not come with the file. Upload it here."), control))
        return found

    definition = named_resources.replace_documents(file.definition, replace)
    new = (documents.find_ids(definition) & carried.keys()) - in_draft.keys()
    return definition, {id: carried[id] for id in sorted(new)}, losses


def _keep_ids(definition: Definition, draft: Definition) -> Definition:
    """Keep the ids that hold the draft's renamed columns together, where the file has none of its own."""
    taken = set(definition.value_ids.values())
    kept = {name: id for name, id in (draft.ids or {}).items() if name in definition.value_ids and id not in taken}
    return structs.replace(definition, ids=kept | (definition.ids or {}) or UNSET)


def _report_dynamic_providers(definition: Definition, choices: ImportChoices) -> Iterator[Loss]:
    for chat in (each for each in definition.chats if isinstance(each.provider, Expr)):
        if any(choices.use.get(NamedResource("provider", key), key) != key for key in chat.allowed_providers):
            message = _("An expression picks this chat’s provider. Make it give the keys that are used here.")
            yield Loss(f"controls.{chat.name}.provider", message, chat.name)


def _report_empty_globals(file: FormFile, globals_: Mapping[str, Global]) -> Iterator[Loss]:
    for key in sorted(file.definition.global_keys & globals_.keys()):
        if globals_[key].value is None and not _has_value(file.carried, key):
            message = _("The file has no value for the global “%(key)s”. Set it under Globals.", key=key)
            yield Loss(f"globals.{key}", message)
