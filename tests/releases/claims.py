"""The part of a kept release that is about what follows Submit: reviews, mail, webhooks and results."""

import json

from PIL import Image

from formside.submissions.results.blocks import MAX_UNPACKED
from releases import HERE
from support import pages, paperwork
from support.brands import give_brand
from support.designer import Screen
from support.designing import add, proposes
from support.embeddings import wait_until_indexed
from support.knowledge import text_pdf
from support.mail import give_address
from support.provider import says
from support.tabs import Tab
from support.webhooks import SECRET

CLAIMS = "/api/forms/claim/submissions"
POLICY = {
    "editors": ["admin", "designer"],
    "readers": ["admin"],
    "keepDays": 36_500,  # so that no later run of the tests finds them expired
    "opensAt": "2020-01-01T00:00:00Z",
    "closesAt": "2999-01-01T00:00:00Z",
    "maxSubmissions": 1000,
}
ANSWERS = {
    "email": "bob@example.com",
    "account": "GB82 WEST 1234 5698 7654 32",
    "country": "FR",
    "team": "hr",
    "office": "On a train",
    "amount": 1440.25,
    "left": "14:30",
    "arrived": "2031-03-09T18:05",
    "billed": "2031-03",
    "stars": 4,
    "again": 0,
    "opinion": {"speed": "good"},
}


def upload(client, content, name="scan.pdf", **parameters):
    return client.ok("POST", "/api/documents", files={"file": (name, content)}, params=parameters)["id"]


def publish_claim(admin, receiver):
    give_brand(admin)
    give_address(admin, "ada@example.com")
    admin.ok("PUT", "/api/option-lists/teams", {"title": "Teams", "options": [{"value": "hr", "label": "People"}]})
    definition = json.loads((HERE / "claim.json").read_text(encoding="utf-8"))
    picture = {"kind": "image", "name": "map", "alt": "A map", "document": admin.upload(Image.new("L", (40, 40), 128))}
    admin.ok("PUT", "/api/forms/claim", definition | {"controls": [picture, *definition["controls"]]})
    admin.ok("POST", "/api/forms/claim/publish")
    admin.ok("PUT", "/api/forms/claim/policy", POLICY)
    admin.ok("PUT", "/api/webhooks/ledger", {"url": receiver.url, "secret": SECRET, "forms": ["claim"]})
    assert not admin.post("/admin/usage/quotas", data={"addressSubmissions": "500"}).is_error


def decide(admin, claim, decision, **body):
    revision = admin.ok("GET", path := f"{CLAIMS}/{claim['id']}")["revision"]
    admin.ok("POST", f"{path}/decisions", {"decision": decision, "revision": revision, **body})


def review_claims(server, admin, member, provider):
    """Leave a claim in each state. Give the paths of the corrected one, for its submitter and for its reviewer."""
    scan = upload(member, pages.pdf(paperwork.statement("4471-A")), form="claim")
    controls = ANSWERS | {"scan": scan, "more": [upload(member, b"A note", "note.txt")], "shipment": "4471-A"}
    copilot = member.converse("claim", values={"controls": controls})
    provider.will(says(json.dumps({"amount": {"value": 144, "quote": "144.00"}})))
    copilot.ask("Fill", fill=True)
    copilot.ask("Write to bob@example.com")
    values = {"controls": controls, "conversations": {"copilot": copilot.opening["id"]}}
    claim = member.ok("POST", CLAIMS, {"values": values})
    path = f"{CLAIMS}/{claim['id']}"
    second_opinion = admin.converse("claim", "second", submission=claim["id"])
    second_opinion.ask("Is this right?")
    decide(admin, claim, "return", comment="The amount is not the invoice’s.")
    member.ok("PUT", path, {"values": values | {"controls": controls | {"amount": 1144}}})
    decide(admin, claim, "approve", controls={"payout": 1100.5})
    decide(admin, claim, "approve", comment="Paid")

    def submit(by, **controls):
        return by.ok("POST", CLAIMS, {"values": {"controls": {"amount": 7} | controls}})

    decide(admin, submit(member), "reject", comment="Too late")
    decide(admin, returned := submit(member), "return", comment="Which team?")
    Tab(member, None, path=f"/f/default/claim/receipts/{returned['id']}/correction").type(amount="8")
    admin.ok("DELETE", f"{CLAIMS}/{submit(member)['id']}")

    leaver = server.client("member", "Leaver")
    submit(leaver, scan=upload(leaver, text_pdf("Left behind"), form="claim"))
    assert admin.post(f"/admin/people/{leaver.user.id}/delete").status_code == 303
    visitor = Tab(server.anonymous(), None, path="/f/default/claim?lang=cy&email=dai@example.com")
    assert visitor.type(amount="9").press("next").submit()
    visitor = Tab(server.anonymous(), "claim").type(amount="10").send(do="finish-later")
    assert "data-resume-link" in visitor.html

    own = [path, copilot.path, f"/api/documents/{scan}/content"]
    return own, [f"{path}/revisions/1", second_opinion.path, f"/api/cases/{claim['reference']}"]


def fill_poll(admin):
    """Submit enough to have the results packed."""
    admin.ok("PUT", "/api/forms/poll", {"title": "Poll", "controls": [{"kind": "number", "name": "age"}]})
    admin.ok("POST", "/api/forms/poll/publish")
    for age in range(MAX_UNPACKED + 1):
        admin.ok("POST", "/api/forms/poll/submissions", {"values": {"controls": {"age": age}}})


def design(admin, provider):
    """Leave a block, and a change that the designer's Copilot has proposed."""
    screen = Screen(
        admin, {"kind": "section", "name": "who", "label": "Who", "controls": [{"kind": "text", "name": "a"}]}
    )
    screen.send(do="save-block", name="who")
    provider.will(*proposes(add("text", "flight", "Flight")))
    admin.converse(screen.key, "(designer)").ask("Ask for the flight", values={"variables": {"provider": "main"}})


def embed(admin, embeddings):
    """Have a provider embed the collection and a long document. It is then disabled, since it will not be there."""
    settings = {"type": "openai", "url": embeddings.url, "model": "standard", "embeddingModel": "topics"}
    admin.ok("PUT", "/api/providers/meaning", settings | {"contextWindow": 1000})
    wait_until_indexed(admin, "policies")
    source = {"kind": "text", "document": {"expr": "controls.scan"}}
    form = admin.publish(
        {"kind": "capture", "name": "scan"},
        {"kind": "chat", "name": "copilot", "provider": "meaning", "source": source},
    )
    terms = upload(admin, b"We pay for the delivery of the goods.\n" * 200, "terms.txt")
    admin.converse(form).ask("Who pays for a leak?", values={"controls": {"scan": terms}})
    admin.ok("PUT", "/api/providers/meaning", settings | {"enabled": False})
