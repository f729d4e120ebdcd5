"""The fields that grant something to groups: tools, or the reading of a case or a collection."""

from collections.abc import Mapping

from formside.accounts.groups import EMBEDDED, VISITORS, Group
from formside.i18n import _
from formside.web.fields import Fields


def grantable(groups: Mapping[str, Group]) -> dict[str, str]:
    titles = {key: group.title for key, group in groups.items()}
    return titles | {EMBEDDED: _("Embedded users"), VISITORS: _("Visitors of public forms")}


def posted_grants(fields: Fields) -> dict[str, list[str]]:
    return {tool: fields.ticked(f"grant.{tool}") for tool in fields.ticked("restricted")}
