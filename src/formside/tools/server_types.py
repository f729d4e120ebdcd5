"""The kinds of MCP server, as an administrator describes them.

A secret's value is never in a reply: it shows as null. In a request, null or no value keeps what is stored.
"""

from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import UNSET, Meta, UnsetType

from formside.i18n import N_
from formside.serialization import JsonStruct, Key, Paragraph, ShortString, Title

EVERY_TOOL = "*"
APPROVALS = {
    "always": N_("Ask before every call"),
    "writes": N_("Ask, unless the tool says that it only reads"),
    "never": N_("Never ask"),
}

Url = Annotated[str, Meta(min_length=1, max_length=2000)]
CommandText = Annotated[str, Meta(max_length=20_000)]
Grants = Annotated[dict[Title, tuple[Key, ...]], Meta(max_length=1000)]  # groups, by tool
VariableName = Annotated[
    str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,199}\Z", description=N_("Use letters, digits and underscores."))
]
HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,200}\Z", description=N_("Use letters, digits and dashes."))]
HeaderValue = Annotated[
    str, Meta(max_length=8000, pattern=r"^[ -~]*\Z", description=N_("Use one line of plain ASCII characters."))
]


def find_grant(grants: Grants, tool: str) -> tuple[str, ...] | None:
    """Find the groups that may use a tool, or None for all members. Its own grant replaces the one for every tool."""
    return grants.get(tool, grants.get(EVERY_TOOL))


class _Server(JsonStruct, frozen=True, kw_only=True, tag_field="type"):
    label: ClassVar[str]

    title: ShortString = ""
    description: Paragraph = ""
    approval: Literal["always", "writes", "never"] = "writes"
    grants: Grants = {}
    timeout: Annotated[int, Meta(ge=1, le=3600)] = 60  # seconds, for each call
    key: str | UnsetType = UNSET  # in replies; ignored in a request, so that a reply can be sent back


class Command(_Server, frozen=True, kw_only=True, tag="command"):
    label = "COMMAND"

    command: Annotated[str, Meta(min_length=1, max_length=4000)]
    args: Annotated[tuple[CommandText, ...], Meta(max_length=200)] = ()
    env: Annotated[dict[VariableName, CommandText | None], Meta(max_length=200)] | UnsetType = UNSET


class OAuth(JsonStruct, frozen=True):
    """How to sign in to a server by OAuth.

    Without a client, Formside registers itself with the server's authorisation server.
    """

    issuer: Url | None = None
    client_id: Title | None = None
    client_secret: HeaderValue | None = None


class Http(_Server, frozen=True, kw_only=True, tag="http"):
    label = "HTTP"

    url: Url
    headers: Annotated[dict[HeaderName, HeaderValue | None], Meta(max_length=50)] | UnsetType = UNSET
    oauth: OAuth | None = None


McpServer: TypeAlias = Command | Http
