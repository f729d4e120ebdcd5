"""A form with a review, and the people around it."""

from formside.accounts import groups, users
from formside.accounts.groups import Group
from formside.accounts.users import Profile
from support.server import unique

CONTROLS = [
    {"kind": "text", "name": "cause", "label": "Cause"},
    {"kind": "number", "name": "amount", "label": "Amount", "required": True},
    {"kind": "number", "name": "payout", "label": "Payout", "audience": "reviewers"},
]


def add_group(server):
    with server.db.writing() as connection:
        groups.save(connection, "default", Group(key := unique("group"), key))
    return key


def add_reviewer(server, *keys, role="member"):
    """A new member of these groups, which grant no permission."""
    client = server.client(role)
    with server.db.writing() as connection:
        users.change(
            connection, "default", client.user.id, Profile(client.user.name, client.user.username, (role, *keys))
        )
    return client


class Claims:
    """A published form that a handler reviews, and then a manager if the amount is over 1,000."""

    def __init__(self, server, *controls, **definition):
        self.admin, self.claimant = server.client("admin"), server.client("member")
        self.handlers, self.managers = add_group(server), add_group(server)
        self.handler, self.manager = add_reviewer(server, self.handlers), add_reviewer(server, self.managers)
        self.steps = [
            {"name": "handler", "title": "Claims desk", "groups": [self.handlers]},
            {
                "name": "manager",
                "title": "Manager",
                "groups": [self.managers],
                "when": {"expr": "controls.amount > 1000"},
            },
        ]
        self.key = self.admin.publish(*controls or CONTROLS, **{"review": self.steps} | definition)
        self.path = f"/api/forms/{self.key}/submissions"

    def submit(self, by=None, **controls):
        return (by or self.claimant).ok("POST", self.path, {"values": {"controls": {"amount": 50} | controls}})

    def decide(self, by, submission, decision="approve", **body):
        body = {"decision": decision, "revision": submission["revision"]} | body
        return by.post(f"{self.path}/{submission['id']}/decisions", json=body)

    def correct(self, submission, by=None, **controls):
        return (by or self.claimant).put(f"{self.path}/{submission['id']}", json={"values": {"controls": controls}})

    def read(self, by, submission, part=""):
        return by.get(f"{self.path}/{submission['id']}{part}")

    def republish(self, by=None, **changes):
        draft = self.admin.get(f"/api/forms/{self.key}").json()
        self.admin.ok("PUT", f"/api/forms/{self.key}", draft | changes)
        return (by or self.admin).post(f"/api/forms/{self.key}/publish")


def inbox_of(client):
    return [each["id"] for each in client.ok("GET", "/api/inbox")["items"]]
