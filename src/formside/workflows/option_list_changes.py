"""Changes to a workspace's option lists, and where each list is used."""

from typing import NamedTuple

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.forms import option_lists
from formside.forms import store as forms
from formside.forms.option_lists import OptionList
from formside.serialization import Key
from formside.workflows import dependants


class ListUse(NamedTuple):
    form: str
    title: str
    is_published: bool  # if not, only its draft uses the list


def save(connection: Connection, user: User, key: str, changed: OptionList, if_match: str | None = None) -> OptionList:
    serialization.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = option_lists.find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before)
    saved = option_lists.save(connection, user.workspace, key, changed)
    admin_log.record_change(connection, user, "option-list", key, before, saved)
    return saved


def remove(connection: Connection, user: User, key: str) -> None:
    dependants.refuse_if_used_by_form(
        connection, user.workspace, key, lambda definition: definition.takes_options_from("list", key)
    )
    option_lists.remove(connection, user.workspace, key)
    admin_log.record_admin_action(connection, user, "option-list.deleted", key)


def list_uses(connection: Connection, workspace: str, key: str) -> list[ListUse]:
    in_use = dependants.list_versions_in_use(connection, workspace)
    published = {each.form.key for each in in_use if each.definition.takes_options_from("list", key)}
    return [
        ListUse(form.key, form.title, form.key in published)
        for form in forms.list_all(connection, workspace)
        if form.key in published or forms.get_draft(connection, form).takes_options_from("list", key)
    ]
