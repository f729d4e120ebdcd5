"""Retakes the manual's pictures: `make screenshots`. Name `tutorial` or `demo` as an argument to take only those.

The tutorial's pictures are taken by following its steps on an empty installation, so a run also shows that they work.
"""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Browser, FloatRect, Locator, Page, ViewportSize, expect, sync_playwright

from formside.accounts import tokens
from support import eventually, manual
from support.browser import DESKTOP, Designer, button, launch
from support.server import Client, Server

DOCS = Path(__file__).parents[1] / "docs"
WINDOW: ViewportSize = {"width": 1280, "height": 800}
MODEL_PATIENCE = 900  # seconds; its first start downloads it

QUESTIONS = {
    "help-desk": ["How do I reset my password?", "My laptop will not start. Write to me at jo@example.com"],
    "supplier-invoice": ["Who is the supplier?", "When is the invoice due?", "What is the total due?"],
}


def save_picture(page: Page, name: str, area: FloatRect | None = None) -> None:
    """Save a small picture: a JPEG if it shows a photo, and otherwise a PNG of 256 colours."""
    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot(clip=area, animations="disabled"))).convert("RGB")
    if name.endswith(".jpg"):
        picture.save(DOCS / name, quality=75, subsampling=0, optimize=True)
    else:
        picture.quantize(dither=Image.Dither.NONE).save(DOCS / name, optimize=True)


def measure_area(first: Locator, last: Locator, margin: int = 16) -> FloatRect:
    """Give the area from the top of one element to the bottom of another, as wide as the first."""
    top, bottom = first.bounding_box(), last.bounding_box()
    assert top
    assert bottom
    height = bottom["y"] + bottom["height"] - top["y"] + 2 * margin
    return {"x": top["x"] - margin, "y": top["y"] - margin, "width": top["width"] + 2 * margin, "height": height}


def named(label: str) -> str:
    """Give back a label, or fail if the tutorial does not tell its reader to use it."""
    assert f"**{label}**" in " ".join(manual.text("tutorial").split()), f"The tutorial does not name “{label}”."
    return label


class Reader:
    """Someone who follows the tutorial, and finds things by the labels that it names."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def find(self, label: str) -> Locator:
        """Find a button or a link. A count may follow its label."""
        name = re.compile(rf"^{re.escape(named(label))}( \d+)?$")
        return self.page.get_by_role("button", name=name).or_(self.page.get_by_role("link", name=name)).first

    def find_field(self, label: str) -> Locator:
        return self.page.get_by_label(re.compile(rf"^\s*{re.escape(named(label))}[\s*]*$")).filter(visible=True)

    def find_group(self, label: str) -> Locator:
        return self.page.get_by_role("group", name=named(label), exact=True)

    def press(self, label: str) -> None:
        self.find(label).click()
        self.wait()

    def open_tab(self, label: str) -> None:
        """Go to a part of the designer that is under More."""
        self.page.locator("summary", has_text=named("More")).first.click()
        self.press(label)

    def add(self, control: str, label: str = "") -> None:
        Designer(self.page).add(named(control))
        if label:
            self.type("Label", label)

    def type(self, label: str, text: str) -> None:
        self.find_field(label).fill(text)
        self.wait()

    def choose(self, label: str, option: str) -> None:
        self.find_field(label).select_option(label=named(option))
        self.wait()

    def tick(self, label: str, under: str = "") -> None:
        (self.find_group(under) if under else self.page).get_by_label(named(label)).check()
        self.wait()

    def wait(self) -> None:
        expect(self.page.locator("#live[data-state=busy]")).to_have_count(0)


def create_administrator(admin: Reader, server: Server) -> None:
    admin.page.goto(eventually(lambda: re.search(r"Create the administrator at (\S+)", server.output))[1])
    admin.type("Your name", "Ada")
    admin.type("User name", "ada")
    admin.type("Password", "only for the tutorial")
    admin.press("Create the administrator")


def build_form(admin: Reader) -> None:
    admin.press("New form")
    admin.type("Title", "Office expenses")
    admin.press("Create the form")
    admin.choose("Open to", "Anyone with the link")
    admin.add("Capture", "Receipt")
    admin.add("Text", "Shop")
    admin.add("Date", "Date")
    admin.add("Number", "Total")
    admin.type("Currency", "GBP")
    admin.choose("Required", "Always")
    admin.add("Number", "VAT")
    admin.type("Currency", "GBP")
    admin.add("Text", "What was it for?")
    Designer(admin.page).select("total")
    save_picture(admin.page, "tutorial/controls.png")


def add_copilot(admin: Reader) -> None:
    admin.add("Generative AI chat")
    admin.choose("Source", "Text")
    Designer(admin.page).pick(named("Document"), named("Receipt"))
    for label in ("Shop", "Date", "Total", "VAT"):
        admin.tick(label, under="May fill in")
    admin.tick("Fill in when a file is added")
    admin.page.set_viewport_size({"width": WINDOW["width"], "height": 1600})  # to show the panel without scrolling
    first = admin.page.locator(".setting", has=admin.find_field("Source"))
    last = admin.page.locator(".setting", has=admin.find_field("Fill in when a file is added"))
    save_picture(admin.page, "tutorial/copilot.png", measure_area(first, last, margin=10))
    admin.page.set_viewport_size(WINDOW)


def add_review_step(admin: Reader) -> None:
    admin.open_tab("Review")
    admin.press("Add a step")
    admin.type("Title", "Finance")
    admin.tick("Administrators", under="Reviewed by")
    area = measure_area(admin.page.locator("#review-head"), admin.page.locator("#review-steps"))
    save_picture(admin.page, "tutorial/review.png", area)


def publish(admin: Reader) -> str:
    admin.press("Publish")
    return admin.find("Open the form").evaluate("link => link.href")


def send_claim(visitor: Reader, address: str) -> None:
    page = visitor.page
    page.goto(address)
    page.locator("#live input[type=file]").first.set_input_files(DOCS / "tutorial" / "receipt.jpg")
    expect(visitor.find("Accept 4")).to_be_visible(timeout=120_000)
    page.locator("#field-total").focus()
    expect(page.locator("#pane mark[aria-current=true]")).to_be_in_viewport()
    save_picture(page, "tutorial/filling.jpg", page.get_by_role("main").bounding_box())
    visitor.press("Accept 4")
    visitor.type("What was it for?", "A workshop for new staff")
    visitor.press("Submit")
    expect(page.get_by_text("In review").first).to_be_visible()


def approve_claim(admin: Reader, visitor: Reader) -> None:
    page = admin.page
    page.get_by_role("link", name="Forms", exact=True).click()
    admin.press("Inbox")
    page.get_by_role("link", name="Office expenses").click()
    page.get_by_role("definition").filter(has_text="£47.40").get_by_role("button", name=named("In receipt.jpg")).click()
    expect(page.locator("mark[aria-current=true]")).to_be_in_viewport()
    save_picture(page, "tutorial/inbox.jpg")
    admin.press("Approve")
    expect(admin.find("Approve")).to_be_hidden()
    visitor.page.reload()
    expect(visitor.page.get_by_text(named("Approved")).first).to_be_visible()


def follow_tutorial(browser: Browser) -> None:
    admin, visitor = (Reader(browser.new_page(viewport=WINDOW, color_scheme="light", locale="en-GB")) for _ in range(2))
    with serve() as server:
        create_administrator(admin, server)
        build_form(admin)
        add_copilot(admin)
        add_review_step(admin)
        send_claim(visitor, publish(admin))
        approve_claim(admin, visitor)


def show_inspector(page: Page) -> None:
    page.goto("/design/supplier-invoice")
    Designer(page).select("copilot")
    expect(page.get_by_text("Harbour Tools Ltd").first).to_be_visible()


def show_review(page: Page) -> None:
    page.goto("/inbox")
    page.locator(".entry").click()
    expect(page.locator("mark[aria-current=true]")).to_be_in_viewport()
    page.locator(".to-check").evaluate("row => row.scrollIntoView({ block: 'center' })")


def show_audit(page: Page) -> None:
    page.goto("/audit")
    page.get_by_role("link", name="What is the total due?").click()
    button(page, "Verify now").click()
    expect(page.get_by_text("Verified up to entry").first).to_be_visible()


def ask_the_questions(admin: Client) -> None:
    admin.timeout = MODEL_PATIENCE
    for form, questions in QUESTIONS.items():
        for question in questions:
            admin.converse(form).ask(question)


def tour_demo(browser: Browser) -> None:
    """Take the pictures of the other pages, with the built-in model's own answers."""
    with serve("--demo") as server:
        ask_the_questions(admin := server.client("admin", "Ada"))
        with server.db.writing() as connection:
            session = tokens.issue(connection, "session", admin.user.id)
        page = browser.new_page(base_url=server.url, viewport=DESKTOP, color_scheme="light")
        page.context.add_cookies([{"name": "formside_session", "value": session, "url": server.url}])
        for name, show in {"designer.png": show_inspector, "review.png": show_review, "audit.png": show_audit}.items():
            show(page)
            save_picture(page, name)


@contextmanager
def serve(*options: str) -> Iterator[Server]:
    with TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            yield server.start(*options)
        finally:
            server.stop()


if __name__ == "__main__":
    parts = {"tutorial": follow_tutorial, "demo": tour_demo}
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        for part in sys.argv[1:] or parts:
            parts[part](chromium)
