from PIL import Image

from formside.providers.store import providers
from support.server import unique

KEY = "thing"
INTERNAL = "okapi"  # in all that the workspace holds
PRIVATE = "quokka"  # in what only its owner, and those who read submissions, may see


class World:
    """A new workspace with one of everything. Whatever has a key has `KEY`, and one member owns the rest."""

    def __init__(self, server, provider):
        self.workspace = unique("world")
        self.admin = admin = server.client("admin", workspace=self.workspace)
        self.owner = owner = server.client("member", workspace=self.workspace)

        key = server.client("admin").add_provider(provider, title=INTERNAL)
        with server.db.writing() as connection:  # only an operator may choose a private address
            connection.execute(providers.update().filter_by(key=key).values(workspace=self.workspace, key=KEY))
        titled = {"title": INTERNAL}
        chat = {"kind": "chat", "name": "copilot", "provider": KEY, "persist": True}
        for path, body in {
            "mcp-servers": titled | {"type": "http", "url": "https://tools.invalid/mcp"},
            "webhooks": {"url": f"https://{INTERNAL}.invalid/", "events": []},
            "globals": {"type": "string", "value": INTERNAL},
            "option-lists": titled | {"options": [INTERNAL]},
            "processes": titled,
            "cases": titled | {"readers": ["member"]},
            "collections": titled | {"readers": ["member"]},
            f"collections/{KEY}/records": titled | {"text": INTERNAL},
            "forms": titled | {"controls": [{"kind": "text", "name": "note"}, chat]},
        }.items():
            admin.ok("PUT", f"/api/{path}/{KEY}", body)
        admin.ok("POST", f"/api/forms/{KEY}/publish")
        admin.post("/admin/new-group", data={"key": KEY, "title": INTERNAL})
        agent = admin.ok("POST", "/api/ai-agent", titled | {"enabled": True, "llmInstances": [{"id": KEY}]})

        (conversation := owner.converse(KEY)).ask(PRIVATE)
        submission = owner.ok("POST", f"/api/forms/{KEY}/submissions", {"values": {"controls": {"note": PRIVATE}}})
        self.parameters = dict.fromkeys(("key", "ref", "record_id"), KEY) | {
            "workspace": self.workspace,
            "agent_id": agent["id"],
            "user_id": owner.user.id,
            "conversation_id": conversation.opening["id"],
            "message_id": conversation.answer["id"],
            "document_id": owner.upload(Image.new("L", (40, 40), 255), name=f"{PRIVATE}.png"),
            "submission_id": submission["id"],
            "number": 1,
            "revision": 1,
            "part": "notes",
        }
