"""What an export carries beside the definition, and what it holds back because it may be secret or personal."""

import re
from typing import Any

from msgspec import UNSET, structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.documents import store as documents
from formside.forms import globals as global_variables
from formside.forms import import_export, option_lists
from formside.forms.branding import store as brands
from formside.forms.controls import Input
from formside.forms.controls.static import Image
from formside.forms.controls.toolsets import Pin
from formside.forms.design import notification_rules
from formside.forms.design.definition import Definition
from formside.forms.design.losses import Loss, limit_losses
from formside.forms.design.saved_checks import Check
from formside.forms.import_export import Carried, CarriedDocument, CarriedGlobal
from formside.i18n import _

MAX_DOCUMENT_BYTES = 5_000_000  # bytes of documents: in base64, they still fit a request

_SECRET_KEY = re.compile(r"secret|passw|token|credential|(api|access|private|signing)[._-]?key|^key$", re.IGNORECASE)
_ADDRESS_OR_LOGIN = re.compile(r"\S@\S")


def export_form(connection: Connection, user: User, definition: Definition) -> dict[str, Any]:
    """Export a draft that this user may edit, with what it needs of its workspace."""
    definition = _remove_personal_checks(definition)
    images = documents.find_ids([each.control for each in definition.outline if isinstance(each.control, Image)])
    of_checks = documents.find_ids(definition.checks) - images
    fixed = documents.get_metadata(connection, documents.find_ids(definition) - images - of_checks, owner=user)
    loaded = _load_documents(connection, [*sorted(images), *sorted(fixed), *sorted(of_checks)])
    workspace_brand = brands.get(connection, user.workspace)
    shown = brands.resolve_brand(connection, user.workspace, definition)
    carried = Carried(
        images={id: each for id, each in loaded.items() if id in images},
        check_documents={id: each for id, each in loaded.items() if id in of_checks},
        documents={id: each for id, each in loaded.items() if id in fixed},
        globals=_load_globals(connection, user.workspace, definition),
        option_lists={
            key: structs.replace(each, key=UNSET)
            for key, each in option_lists.list_all(connection, user.workspace).items()
            if definition.takes_options_from("list", key)
        },
        workspace_brand=workspace_brand if workspace_brand.is_set else None,
        logos={shown.logo_id: brands.get_logo(connection, shown.logo_id)} if shown and shown.logo_id else {},
    )
    return {**import_export.export(definition), **serialization.to_plain(carried)}


def _load_documents(connection: Connection, ids: list[str]) -> dict[str, CarriedDocument]:
    """Load documents in this order, apart from those that are gone or no longer fit."""
    found, loaded, room = documents.get_metadata(connection, ids), {}, MAX_DOCUMENT_BYTES
    for document in (found[id] for id in ids if id in found):
        if (size := documents.get_file(connection, document).size) <= room:
            loaded[document.id] = CarriedDocument(document.name, documents.get_content(connection, document))
            room -= size
    return loaded


def _load_globals(connection: Connection, workspace: str, definition: Definition) -> dict[str, CarriedGlobal]:
    """Load the globals that a form reads. A text that could be a credential, a person or a file keeps only its type."""
    pinned = {
        each[1] for use in definition.uses if isinstance(use.field, Pin) for each in use.reads if each[0] == "globals"
    }
    private = pinned | notification_rules.list_recipient_globals(definition)

    def is_held_back(key: str, value: object) -> bool:
        return isinstance(value, str) and bool(
            key in private or _SECRET_KEY.search(key) or _ADDRESS_OR_LOGIN.search(value) or documents.find_ids(value)
        )

    return {
        key: CarriedGlobal(each.type, UNSET if is_held_back(key, each.value) else each.value)
        for key, each in global_variables.list_all(connection, workspace).items()
        if key in definition.global_keys
    }


def _remove_personal_checks(definition: Definition) -> Definition:
    """Take the authors off the checks, and leave out each check that has a value which is marked as personal."""
    kept, losses = [], list(definition.losses)
    for position, check in enumerate(definition.checks):
        if _has_personal_value(definition, check):
            losses.append(Loss(f"checks[{position}]", _("A check was not exported, since it holds personal data.")))
        else:
            kept.append(structs.replace(check, author=None))
    return structs.replace(definition, checks=tuple(kept), losses=limit_losses(losses))


def _has_personal_value(definition: Definition, check: Check) -> bool:
    values = [*check.controls.items(), *((each.control or "", each.value) for each in check.expect)]
    names = [each for name, value in values if value for each in definition.source_controls(("controls", name))]
    if any(isinstance(control := definition.find(name), Input) and control.personal for name in names):
        return True
    return any(each.personal and check.variables.get(each.name) for each in definition.variables)
