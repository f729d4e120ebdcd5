"""Taking away a form or a person. Their running answers end first, so that the audit log has each outcome."""

from sqlalchemy import Connection

from formside.accounts import users, workspaces
from formside.chat import runs
from formside.forms import store, submissions
from formside.forms.store import Form


def withdraw_form(connection: Connection, workspace: str, key: str) -> Form:
    form = store.get(connection, workspace, key, lock=True)
    runs.cancel_all(connection, form_id=form.id)
    return store.change(connection, form, online=False)


def delete_form(connection: Connection, workspace: str, key: str) -> None:
    form = withdraw_form(connection, workspace, key)
    submissions.remove_files(connection, form)
    store.remove(connection, form)


def delete_user(connection: Connection, workspace: str, user_id: str) -> None:
    workspaces.lock(connection, workspace)
    users.lock(connection, users.get(connection, workspace, user_id))
    runs.cancel_all(connection, user_id=user_id)
    users.remove(connection, workspace, user_id)
