"""The code that a host site needs, for the Embed dialog and the sample page."""

import json
from html import escape
from typing import NamedTuple

from formside.accounts.workspaces import DEFAULT_WORKSPACE

_CURL = """\
curl {address} \\
  -H "Authorization: Bearer $FORMSIDE_TOKEN" \\
  -H "Content-Type: application/json" \\
  -d '{body}'"""

_PYTHON = """\
import os
import requests

reply = requests.post(
    "{address}",
    headers={{"Authorization": f"Bearer {{os.environ['FORMSIDE_TOKEN']}}"}},
    json={body},
    timeout=10,
)
reply.raise_for_status()
token = reply.json()["token"]"""

_NODE = """\
const reply = await fetch("{address}", {{
  method: "POST",
  headers: {{
    Authorization: `Bearer ${{process.env.FORMSIDE_TOKEN}}`,
    "Content-Type": "application/json",
  }},
  body: JSON.stringify({body}),
}});
if (!reply.ok) throw new Error(await reply.text());
const {{ token }} = await reply.json();"""


class EmbedSnippet(NamedTuple):
    server: str
    workspace: str
    form: str
    control: str  # the chat to embed alone, or none for the whole form
    display: str = ""  # as designed
    is_anonymous: bool = False

    @property
    def tag(self) -> str:
        return "formside-chat" if self.control else "formside-form"

    @property
    def snippet(self) -> str:
        attributes = {
            "workspace": self.workspace if self.workspace != DEFAULT_WORKSPACE else "",
            "form": self.form,
            "control": self.control,
            "token": "" if self.is_anonymous else "TOKEN",
            "display": self.display,
        }
        written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
        script = f'<script type="module" src="{escape(self.server)}/widget/{self.tag}.js"></script>'
        return f"{script}\n<{self.tag} {written}></{self.tag}>"

    @property
    def token_calls(self) -> dict[str, str]:
        body = json.dumps({"form": self.form, "user": {"id": "42", "name": "Ada"}})
        calls = {"curl": _CURL, "Python": _PYTHON, "Node": _NODE}
        return {name: call.format(address=f"{self.server}/api/embed-tokens", body=body) for name, call in calls.items()}
