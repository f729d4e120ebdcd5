"""Retakes the manual's pictures from the demo, with the built-in model's own answers: `make screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

from formside.accounts import tokens
from support.browser import DESKTOP, Designer, button, launch
from support.server import Client, Server

DOCS = Path(__file__).parents[1] / "docs"
MODEL_PATIENCE = 900_000  # milliseconds; its first start downloads it

QUESTIONS = {
    "help-desk": ["How do I reset my password?", "My laptop will not start. Write to me at jo@example.com"],
    "supplier-invoice": ["Who is the supplier?", "When is the invoice due?", "What is the total due?"],
}


def designer(page: Page) -> None:
    page.goto("/design/supplier-invoice")
    Designer(page).select("copilot")
    expect(page.get_by_text("Harbour Tools Ltd").first).to_be_visible()


def filling(page: Page) -> None:
    page.goto("/f/default/supplier-invoice")
    button(page, "Fill from document").click()
    expect(page.locator("#pane mark").first).to_be_visible(timeout=MODEL_PATIENCE)
    page.locator("#field-net").focus()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()


def review(page: Page) -> None:
    page.goto("/inbox")
    expect(page.locator(".entry")).to_be_visible()
    page.locator(".entry").click()
    expect(page.locator("mark[aria-current=true]")).to_be_in_viewport()
    page.locator(".to-check").evaluate("row => row.scrollIntoView({ block: 'center' })")


def audit(page: Page) -> None:
    page.goto("/audit")
    page.get_by_role("link", name="What is the total due?").click()
    button(page, "Verify now").click()
    expect(page.get_by_text("Verified up to entry").first).to_be_visible()


def ask_the_questions(admin: Client) -> None:
    admin.timeout = MODEL_PATIENCE / 1000
    for form, questions in QUESTIONS.items():
        for question in questions:
            admin.converse(form).ask(question)


def retake(server: Server) -> None:
    ask_the_questions(admin := server.client("admin", "Ada"))
    with server.db.writing() as connection:
        session = tokens.issue(connection, "session", admin.user.id)
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(base_url=server.url, viewport=DESKTOP, color_scheme="light")
        page.context.add_cookies([{"name": "formside_session", "value": session, "url": server.url}])
        for scene in (designer, filling, review, audit):
            scene(page)
            page.mouse.move(0, 0)
            page.screenshot(path=DOCS / f"{scene.__name__}.png", animations="disabled")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        demo = Server(Path(folder)).start("--demo")
        try:
            retake(demo)
        finally:
            demo.stop()
