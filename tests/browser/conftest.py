from contextlib import suppress

import pytest
from playwright.sync_api import Locator, expect, sync_playwright

from formside.accounts import tokens
from support.browser import DESKTOP, Designer, launch
from support.server import Server, assert_no_traceback
from support.sites import HostSite

# Marks the page from when htmx posts a form that can lead elsewhere, until it is answered or the next page has come.
MARK_POSTS = """
document.addEventListener("htmx:before:request", ({ target }) => {
  if (target.matches("[hx-swap=none], [data-editor]")) document.documentElement.dataset.posting = "";
});
document.addEventListener("htmx:finally:request", ({ detail }) => {
  if (!detail.ctx.hx?.redirect) delete document.documentElement.dataset.posting;
});
"""


@pytest.fixture(scope="module")
def chromium():
    # Not for the whole session: Playwright keeps an event loop running, which would stop other tests from starting one.
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(autouse=True)
def wait_for_the_next_page_after_a_click(monkeypatch):
    """A test is quicker than a person: it would use a page that is about to leave, or one without its scripts."""
    click = Locator.click

    def click_and_wait(locator, **options):
        click(locator, **options)
        if not locator.page.is_closed():
            with suppress(AssertionError):  # a test may hold the request back, or refuse to leave the page
                expect(locator.page.locator("[data-posting], [data-starting]")).to_have_count(0, timeout=10_000)
            locator.page.wait_for_load_state()

    monkeypatch.setattr(Locator, "click", click_and_wait)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("browser")).start()
    yield running
    running.stop()
    assert_no_traceback(running.output)


@pytest.fixture
def site():
    with HostSite() as running:
        yield running


@pytest.fixture
def visit(chromium, server):
    """Opens a page in a new browser, as a client's user. A script error or a blocked resource fails the test."""
    contexts, errors = [], []

    def visit(path, client=None, **options):
        contexts.append(context := chromium.new_context(**{"base_url": server.url, "viewport": DESKTOP} | options))
        context.set_default_timeout(20_000)
        context.add_init_script(MARK_POSTS)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        if client:
            with server.db.writing() as connection:
                session = tokens.issue(connection, "session", client.user.id)
            context.add_cookies([{"name": "formside_session", "value": session, "url": server.url}])
        page = context.new_page()
        page.goto(path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def design(visit, admin):
    """Opens the designer on a new draft."""

    def design(*controls, **definition):
        designer = Designer(visit(f"/design/{(key := admin.draft(*controls, **definition))}", admin))
        designer.key, designer.stored = key, lambda: admin.ok("GET", f"/api/forms/{key}")
        return designer

    return design
