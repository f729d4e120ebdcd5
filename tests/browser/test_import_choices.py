import json

from playwright.sync_api import expect

from support.browser import button, violations

FILE = {
    "formatVersion": 1,
    "title": "Mileage claim",
    "allowedOrigins": ["https://test.example.com"],
    "controls": [
        {"kind": "number", "name": "rate", "label": "Rate", "value": {"expr": "globals.mileage"}},
        {"kind": "dropdown", "name": "site", "label": "Site", "optionsFrom": {"kind": "list", "key": "depots"}},
        {"kind": "chat", "name": "copilot", "provider": "trial"},
    ],
    "review": [{"name": "boss", "groups": ["admin"]}],
    "globals": {"mileage": {"type": "number", "value": 1.2}},
    "optionLists": {"depots": {"title": "Sites", "options": ["Leeds", "York"]}},
}


def upload(file):
    return {"name": "claim.json", "mimeType": "application/json", "buffer": json.dumps(file).encode()}


def test_the_import_asks_what_to_use_and_updates_a_form_unless_it_has_changed(visit, admin, provider):
    live = admin.add_provider(provider, title="Live")
    admin.ok("PUT", "/api/globals/mileage", {"type": "number", "value": 2})
    page = visit("/new-form", admin)
    page.get_by_label("Or import a form").set_input_files(upload(FILE))
    button(page, "Import").click()
    expect(page.get_by_label("For the group “admin”")).to_have_value("admin")
    expect(page.get_by_text("2 options · Leeds, York")).to_be_visible()
    expect(page.get_by_role("group", name="The global “mileage”")).to_contain_text("Here: 2")
    page.get_by_label("For the provider “trial”").select_option(live)
    assert violations(page) == []
    button(page, "Import").click()
    expect(page.get_by_text("The form is imported")).to_be_visible()
    assert admin.ok("GET", "/api/globals/mileage")["value"] == 2
    admin.ok("POST", "/api/forms/mileage-claim/publish")

    page.get_by_role("link", name="Update from a file").click()
    page.get_by_label("The file with its new design").set_input_files(upload(FILE | {"title": "Trips"}))
    button(page, "Continue").click()
    expect(page.get_by_label("For the provider “trial”")).to_have_value(live)
    page.get_by_label("Import it as").select_option("")
    expect(button(page, "Import")).to_be_visible()
    page.get_by_label("Import it as").select_option("mileage-claim")
    expect(button(page, "Update the draft")).to_be_visible()
    draft = admin.get("/api/forms/mileage-claim").json() | {"allowedOrigins": ["https://www.example.com"]}
    admin.ok("PUT", "/api/forms/mileage-claim", draft)
    button(page, "Update the draft").click()
    expect(page.get_by_text("so nothing was imported")).to_be_visible()
    page.get_by_role("group", name="The global “mileage”").get_by_label("Use the file’s").check()
    button(page, "Update the draft").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Trips")
    assert admin.get("/api/globals/mileage").json()["value"] == 1.2
    assert admin.ok("GET", "/api/forms/mileage-claim")["allowedOrigins"] == ["https://www.example.com"]
