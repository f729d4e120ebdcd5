import html
import io
import re
from zipfile import ZipFile

from formside.accounts import groups, users
from formside.accounts.groups import Group
from formside.accounts.permissions import Permission
from formside.accounts.users import Profile
from support.server import unique

REASON = {"reason": "They asked"}


def add_visitor(server, form, workspace="default"):
    issued = server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form, "workspace": workspace})
    return server.anonymous(issued["token"])


def give_permissions(server, *permissions):
    """A new member who has these too."""
    client, key = server.client("member"), unique("group")
    with server.db.writing() as connection:
        groups.save(connection, "default", Group(key, key, tuple(map(Permission, permissions))))
        profile = Profile(client.user.name, client.user.username, ("member", key))
        users.change(connection, "default", client.user.id, profile)
    return client


def disclose(client, **whom):
    """The files of a person's copy, by their paths."""
    response = client.post("/api/disclosures", json=REASON | whom)
    assert (response.status_code, response.headers["content-type"]) == (200, "application/zip")
    with ZipFile(io.BytesIO(response.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def preview_erasure(client, by, key):
    """The page's text, and the fields that its buttons post."""
    page = client.post("/admin/erasure", data={"by": by, "key": key} | REASON).text
    fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page)
    return page, {name: html.unescape(value) for name, value in fields}
