from support.server import unique

NOTE = {"kind": "text", "name": "note", "label": "Note"}
SCAN = {"kind": "capture", "name": "scan", "label": "Scan"}


class Office:
    """A new workspace with the group `claims`. The handler is a designer in it, and the outsider one who is not."""

    def __init__(self, server, workspace=None):
        self.server, self.workspace = server, workspace or unique("office")
        self.admin = self.hire("admin")
        self.add_group("claims")
        self.handler, self.outsider, self.member = (
            self.hire("designer", "claims"),
            self.hire("designer"),
            self.hire("member"),
        )

    def add_group(self, key, *permissions):
        fields = {"key": key, "title": key.title(), "permissions": list(permissions)}
        assert self.admin.post("/admin/new-group", data=fields).status_code == 303

    def hire(self, *groups):
        name = unique("Person")
        return [self.server.client(group, name, self.workspace) for group in groups][-1]

    def set_policy(self, key, **policy):
        self.admin.ok("PUT", f"/api/forms/{key}/policy", policy)


def submit(client, key, **controls):
    return client.post(f"/api/forms/{key}/submissions", json={"values": {"controls": controls}})
