"""Single sign-on, the usage and its budgets, as an administrator meets them."""

from playwright.sync_api import expect

from formside.db import now
from formside.usage import token_usage
from formside.usage.token_usage import UsageRecord
from support.browser import PHONE, overflows, violations
from support.server import unique


def check(page):
    assert violations(page) == []
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    assert not overflows(page)
    page.set_viewport_size(size)


def test_an_administrator_sets_up_single_sign_on_and_a_designer_uses_it(server, admin, visit, identity_provider):
    client = identity_provider.register(server)
    settings = visit("/admin/people", admin)
    settings.get_by_role("link", name="Single sign-on").click()
    expect(settings.get_by_label("Redirect address")).to_have_value(f"{server.url}/sign-in/oidc/default")
    typed = {"Name": "Staff login", "Client ID": client["clientId"], "Client secret": client["clientSecret"]}
    for label, text in (typed | {"Issuer address": f"{client['url']}/wrong", "Designers": "design"}).items():
        settings.get_by_label(label, exact=True).fill(text)
    settings.get_by_role("button", name="Save").click()
    expect(settings.get_by_text("HTTP 404")).to_be_visible()
    settings.get_by_label("Issuer address").fill(client["url"])
    settings.keyboard.press("Enter")
    expect(settings.get_by_text("One is stored")).to_be_visible()
    check(settings)

    page = visit("/globals")
    check(page)
    # The provider's page names a stylesheet on the internet.
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.locator("[hx-post='/sign-in/oidc']").click()
    page.get_by_placeholder("sub").fill(identity_provider.person(name="Ada Okafor", groups=["design"]))
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.url}/globals")
    page.get_by_role("link", name="Account of Ada Okafor").click()
    expect(page.get_by_text("You sign in with Staff login")).to_be_visible()
    check(page)

    settings.on("dialog", lambda dialog: dialog.accept())
    settings.get_by_role("button", name="Switch off").click()
    expect(settings.get_by_label("Issuer address")).to_be_empty()


def test_the_usage_is_charted_and_a_budget_is_set(server, visit):
    admin = server.client("admin", workspace=(workspace := unique("team")))
    page = visit("/admin/providers", admin)
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_text("No tokens were used")).to_be_visible()

    form, agent = (
        admin.draft(title="Supplier invoice"),
        admin.ok("POST", "/api/ai-agent", {"title": "Researcher"})["id"],
    )
    with server.db.writing() as connection:
        for age in range(20):
            day, tokens = now().toordinal() - age, 9000 + age * 7919 % 30_000
            token_usage.add_records(connection, [UsageRecord(workspace, day, form, "", "large-2", 12, tokens, 1000)])
            token_usage.add_records(connection, [UsageRecord(workspace, day - age, "", agent, "small-1", 3, 4000, 500)])
    page.get_by_role("link", name="Daily budgets").click()
    page.get_by_label("Supplier invoice").fill("10,000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Used today: 10,000. New messages are refused.")).to_be_visible()
    check(page)
    page.get_by_role("link", name="Back to the usage").click()
    for name in ("Supplier invoice", "Researcher", "large-2"):
        expect(page.get_by_role("img", name=f"Tokens a day for {name}")).to_be_visible()
    expect(page.get_by_text("Budget used up")).to_be_visible()
    check(page)
