"""The fields that grant something to groups: tools, or the reading of a case or a collection."""

from collections.abc import Mapping

from formside.accounts.groups import EMBEDDED, VISITORS, Group
from formside.i18n import _
from formside.web.form_fields import FormFields


def list_grantable_groups(groups: Mapping[str, Group]) -> dict[str, str]:
    titles = {key: group.title for key, group in groups.items()}
    return titles | {EMBEDDED: _("Embedded users"), VISITORS: _("Visitors of public forms")}


def parse_grants(fields: FormFields) -> dict[str, list[str]]:
    return {tool: fields.get_list(f"grant.{tool}") for tool in fields.get_list("restricted")}
