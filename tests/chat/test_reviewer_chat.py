"""A chat that helps a reviewer with one submission."""

import pytest

from support.knowledge import text_pdf
from support.provider import says
from support.review import CONTROLS, Claims, add_reviewer
from support.server import errors_of, unique

INVOICE = {"kind": "capture", "name": "invoice", "label": "Invoice"}


@pytest.fixture
def claims(server, provider):
    chat = {"kind": "chat", "provider": server.client("admin").add_provider(provider), "audit": True}
    helper = chat | {"name": "helper", "audience": "reviewers", "instructions": "You help {{ user.name }}."}
    return Claims(server, *CONTROLS, INVOICE, chat | {"name": "copilot"}, helper)


def start(claims, client, control="helper", **body):
    return client.post("/api/conversations", json={"form": claims.key, "control": control} | body)


def test_it_reads_the_stored_values_and_files_and_goes_with_the_submission(server, claims, provider):
    file = ("invoice.pdf", text_pdf("The total that is due for this repair is 1440 pounds."))
    invoice = claims.claimant.ok("POST", "/api/documents", files={"file": file})["id"]
    claim = claims.submit(cause="Hail", invoice=invoice)
    claims.republish(title="Another version")
    claims.admin.ok("POST", f"/api/forms/{claims.key}/withdraw")

    provider.will(says("It was hail."))
    chat = claims.handler.converse(claims.key, "helper", submission=claim["id"])
    chat.ask("Does it add up?", values={"controls": {"payout": 4321}})
    assert all(part in str(provider.body) for part in ("Hail", "1440 pounds", "4321", claims.handler.user.name))
    assert "controls.cause" in errors_of(chat.post(values={"controls": {"cause": "Fire"}}))

    assert claims.handler.get(chat.path).is_success
    claims.admin.ok("DELETE", f"{claims.path}/{claim['id']}")
    assert claims.handler.get(chat.path).status_code == 404
    assert [each.get("text") for each in chat.audit(claims.admin)] == [None, None]
    assert server.command("audit", "verify").returncode == 0


def test_it_is_only_for_staff_who_may_read_the_submission_now(server, claims):
    claim, colleague = claims.submit(), add_reviewer(server, claims.handlers)
    assert start(claims, claims.claimant, submission=claim["id"]).status_code == 404
    assert start(claims, claims.manager, submission=claim["id"]).status_code == 403
    assert start(claims, claims.handler).status_code == 404
    assert start(claims, claims.handler, "copilot", submission=claim["id"]).status_code == 404

    chat = colleague.converse(claims.key, "helper", submission=claim["id"])
    claims.decide(claims.handler, claim)
    assert (colleague.get(chat.path).status_code, chat.post().status_code) == (404, 404)


@pytest.mark.parametrize(
    ("chat", "path"),
    [({"read": ["payout"]}, "read[0]"), ({"fill": ["cause"], "audience": "reviewers"}, "fill[0]")],
)
def test_no_chat_reaches_across_to_the_other_audience(admin, chat, path):
    definition = {"title": "A form", "controls": [{"kind": "chat", "name": "copilot"} | chat, *CONTROLS]}
    assert "reviewers" in errors_of(admin.put("/api/forms/across", json=definition))[f"controls[0].{path}"]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_document_that_only_it_names_is_for_staff(server, admin, provider):
    file = ("guide.pdf", text_pdf("Offer at most 4321 pounds for any claim about hail."))
    guide = admin.ok("POST", "/api/documents", files={"file": file})["id"]
    admin.ok("PUT", f"/api/globals/{(key := unique('guide'))}", {"type": "string", "value": guide})
    chat = {"kind": "chat", "provider": admin.add_provider(provider)}
    helper = chat | {"name": "helper", "source": {"kind": "text", "document": {"expr": f"globals.{key}"}}}
    copilot = chat | {"name": "copilot", "source": {"kind": "text", "document": {"expr": "controls.invoice"}}}
    office = {"kind": "section", "name": "office", "audience": "reviewers", "controls": [helper]}
    claims = Claims(server, *CONTROLS, INVOICE, copilot, office)

    claims.handler.converse(claims.key, "helper", submission=claims.submit()["id"]).ask()
    assert "4321 pounds" in str(provider.body)
    path = f"/api/documents/{guide}/content"
    assert [each.get(path).status_code for each in (claims.handler, claims.claimant)] == [200, 404]
    asked = claims.claimant.converse(claims.key).post(values={"controls": {"invoice": guide}})
    assert (asked.status_code, len(provider.requests)) == (404, 1)
