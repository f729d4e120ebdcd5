"""The fields that grant tools to groups."""

from collections.abc import Mapping

from formside.accounts.groups import Group
from formside.i18n import _
from formside.web.fields import Fields


def grantable(groups: Mapping[str, Group]) -> dict[str, str]:
    titles = {key: group.title for key, group in groups.items()}
    return titles | {"embedded": _("Embedded users"), "visitors": _("Visitors")}


def posted_grants(fields: Fields) -> dict[str, list[str]]:
    return {tool: fields.ticked(f"grant.{tool}") for tool in fields.ticked("restricted")}
