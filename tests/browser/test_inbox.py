"""A reviewer works through the Inbox."""

from playwright.sync_api import expect

from support import pages
from support.browser import PHONE, button, overflows, settle, violations
from support.provider import says
from support.review import CONTROLS, Claims, add_reviewer

TOTAL = {"kind": "number", "name": "amount", "label": "Total"}


def test_a_reviewer_checks_the_evidence_and_decides_by_keyboard_once(server, visit):
    claims = Claims(server, TOTAL, CONTROLS[2], {"kind": "capture", "name": "bill", "label": "Bill"})
    claims.republish(review=[claims.steps[0], claims.steps[1] | {"when": {"expr": "controls.payout > 1000"}}])
    bill = claims.claimant.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})
    claims.claimant.ok("GET", f"/api/documents/{bill['id']}/pages/1/words")
    first, second, third = claims.submit(amount=942.5, bill=bill["id"]), claims.submit(), claims.submit()
    page = visit("/inbox", claims.handler)
    comment, mark = page.get_by_label("Comment"), page.locator("mark[aria-current=true]")

    page.keyboard.press("j")
    expect(mark).to_be_in_viewport()
    assert (violations(page), overflows(page)) == ([], False)
    desktop = page.viewport_size
    page.set_viewport_size(PHONE)
    expect(mark).to_be_hidden()
    button(page, "Differs: invoice.pdf says 342.50").click()
    expect(mark).to_be_in_viewport()
    assert (violations(page), overflows(page)) == ([], False)
    page.set_viewport_size(desktop)

    page.keyboard.type("a stray")  # offers decisions, and makes none
    page.get_by_label("Payout").fill("1200")
    expect(button(page, "Approve and pass on")).to_be_visible()
    page.get_by_label("Payout").fill("342.5")
    page.get_by_label("Payout").blur()
    settle(page)
    page.keyboard.type("cjars")
    expect(comment).to_have_value("jars")

    page.route("**/submissions/**", lambda route: (route.fetch(), route.abort()), times=1)
    for key in ("Escape", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#refusal")).to_contain_text("may or may not be saved")
    button(page, "Approve").dblclick()
    expect(page.locator("#decided")).to_have_text(f"You approved {first['reference']}.")
    expect(page.get_by_role("heading", level=1)).to_contain_text(second["reference"])
    stored = claims.read(claims.admin, first).json()
    assert (stored["values"]["controls"]["payout"], [each["comment"] for each in stored["history"]]) == (
        342.5,
        [None, "jars"],
    )

    page.wait_for_load_state()
    comment.fill("Too late")
    claims.decide(rival := add_reviewer(server, claims.handlers), second)
    button(page, "Reject").click()
    expect(page.locator("#refusal")).to_contain_text(f"{rival.user.name} has decided")
    expect(comment).to_have_value("Too late")
    page.get_by_role("link", name="Back to the Inbox").click()
    expect(page.locator(".entry")).to_contain_text([third["reference"]])


def test_the_copilot_beside_the_files_knows_the_claim_and_what_the_reviewer_has_typed(server, admin, visit, provider):
    helper = {"kind": "chat", "name": "helper", "audience": "reviewers", "provider": admin.add_provider(provider)}
    mail = {"on": "created", "to": "desk@example.com", "subject": "A claim"}
    claims = Claims(server, *CONTROLS, {"kind": "capture", "name": "bill"}, helper, notifications=[mail])
    bill = claims.claimant.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})
    with_file, without = claims.submit(cause="Hail", bill=bill["id"]), claims.submit(cause="Flood")
    page = visit(f"/submissions/{claims.key}/{with_file['id']}", claims.handler)

    page.get_by_label("Payout").fill("4321")
    button(page, "Copilot").click()
    provider.will(says("They differ."))
    page.locator("formside-chat textarea").press_sequentially("a stray question\n")
    expect(page.locator("formside-chat")).to_contain_text("They differ.")
    assert all(part in str(provider.body) for part in ("a stray question", "Hail", "4321", "INV-20417"))
    assert (violations(page), overflows(page)) == ([], False)

    page.goto(f"/submissions/{claims.key}/{without['id']}")
    expect(page.locator("formside-chat textarea")).to_be_visible()
    expect(page.locator("formside-chat")).not_to_contain_text("They differ.")
    expect(page.locator(".history")).to_contain_text("E-mail: Notification Waiting")
