"""The steps of reviews that nobody can take."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from formside.accounts.users import memberships, users
from formside.forms import store, versions
from formside.forms.reviewers import step_groups
from formside.forms.store import forms
from formside.submissions.states import map_step_titles
from formside.submissions.store import submissions


class StuckStep(NamedTuple):
    form_title: str
    step: str  # its title
    waiting: int


def list_all(connection: Connection, workspace: str, *, with_idle: bool) -> list[StuckStep]:
    """List the steps whose groups have no enabled member, or none but the sender of what waits there.

    `with_idle` adds such steps of online forms at which nothing waits yet.
    """
    staffed = select(step_groups.c.form_id, step_groups.c.version, step_groups.c.step).where(
        memberships.c.workspace == workspace,
        memberships.c.group_key == step_groups.c.group_key,
        users.c.id == memberships.c.user_id,
        users.c.enabled,
    )
    someone_can = staffed.where(
        step_groups.c.form_id == submissions.c.form_id,
        step_groups.c.version == submissions.c.version,
        step_groups.c.step == submissions.c.step,
        users.c.id.is_distinct_from(submissions.c.user_id),
    )
    place = forms.c.key, submissions.c.version, submissions.c.step
    stuck = select(*place, func.count()).join_from(submissions, forms).group_by(*place)
    stuck = stuck.where(forms.c.workspace == workspace, submissions.c.state == "inReview", ~someone_can.exists())

    counts = Counter[tuple[str, str, str]]()
    for key, version, name, count in connection.execute(stuck).all():
        form = store.get(connection, workspace, key)
        titles = map_step_titles(versions.get_definition(connection, form, version))
        counts[form.title, key, titles[name]] += count
    if with_idle:
        taken = {tuple(row) for row in connection.execute(staffed.distinct())}
        for form, version, definition, *_rest in versions.list_online(connection, workspace):
            idle = (each for each in definition.review if (form.id, version, each.name) not in taken)
            counts.update({(form.title, form.key, each.label): 0 for each in idle})
    return [StuckStep(title, step, count) for (title, _key, step), count in sorted(counts.items())]
