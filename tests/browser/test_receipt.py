from PIL import Image
from playwright.sync_api import expect

from support.browser import PHONE, button, overflows, settle, violations
from support.review import CONTROLS, Claims

PAGES = [
    {"kind": "page", "name": "first", "label": "Your claim", "controls": CONTROLS},
    {
        "kind": "page",
        "name": "second",
        "label": "Evidence",
        "controls": [
            {"kind": "capture", "name": "bill", "label": "Bill"},
            {"kind": "signature", "name": "signed", "label": "Signed"},
        ],
    },
]


def test_a_visitor_keeps_a_receipt_and_corrects_on_their_phone(server, visit, tmp_path):
    claims = Claims(server, *PAGES, access="public")
    Image.new("L", (40, 40), 255).save(bill := tmp_path / "garage.png")
    page = visit(f"/f/default/{claims.key}")
    page.get_by_label("Amount").fill("50")
    button(page, "Continue").click()
    page.locator("input[type=file]").first.set_input_files(bill)
    page.get_by_label("Or type your name").fill("Eve")
    button(page, "Sign").click()
    expect(page.locator("document-thumbnail")).to_have_count(2)
    button(page, "Submit").click()
    expect(page.locator("#thanks")).to_be_focused()
    link = page.get_by_label("Your private link").input_value()
    page.reload()
    [sent] = claims.admin.ok("GET", claims.path)["items"]
    expect(page.locator("#reference")).to_have_text(sent["reference"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download a PDF").click()
    assert download.value.suggested_filename.endswith(f"{sent['reference']}.pdf")
    page.go_back()
    expect(page.get_by_label("Amount")).to_have_value("")
    page.wait_for_load_state()
    page.go_forward()
    button(page, "Close the receipt").click()
    expect(page.get_by_text("closed in this browser")).to_be_visible()

    claims.decide(claims.handler, sent, "return", comment="Please say what caused the damage.")
    phone = visit(link, viewport=PHONE)
    phone.get_by_text("Your answers").click()
    assert (link.startswith(server.url), violations(phone), overflows(phone)) == (True, [], False)
    phone.get_by_role("link", name="Correct it").click()
    expect(phone.get_by_text("Please say what caused the damage.")).to_be_visible()
    phone.get_by_label("Cause").fill("Hail")
    button(phone, "Continue").click()
    expect(phone.locator("document-thumbnail img:visible")).to_have_count(2)
    settle(phone)

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    phone.route("**/correction", lose_the_answer, times=1)
    button(phone, "Send the correction").click()
    expect(phone.locator("#offline")).to_contain_text("There is no connection")
    button(phone, "Send the correction").click()
    expect(button(phone, "See the receipt")).to_be_visible()
    button(phone, "See the receipt").click()
    expect(phone.get_by_text("Your correction has been sent.")).to_be_visible()
    [corrected] = claims.admin.ok("GET", claims.path)["items"]
    assert corrected["values"]["controls"] == sent["values"]["controls"] | {"cause": "Hail"}
    assert corrected["revision"] == 3
