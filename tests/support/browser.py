import shutil
from itertools import count
from pathlib import Path

from playwright.sync_api import expect

from support import eventually, missing

AXE = (Path(__file__).parents[1] / "browser" / "vendor" / "axe-core" / "axe.min.js").read_text(encoding="utf-8")
DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}

expect.set_options(timeout=20_000)


def launch(playwright, *flags):
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        missing("Chromium")
    return playwright.chromium.launch(executable_path=path, args=["--disable-quic", *flags])


def violations(page, within="html", rules=()):
    """Run axe, with these `rules` besides its default ones."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE)
    # Preloading would break our own policy, and the details of all that passed take long to gather and to send.
    options = {"preload": False, "resultTypes": ["violations"], "rules": {each: {"enabled": True} for each in rules}}
    found = page.evaluate("async (given) => (await axe.run(...given)).violations", [within, options])
    return [(each["id"], [node["html"][:120] for node in each["nodes"]]) for each in found]


def faults_at_both_widths(page, paths):
    errors = {}
    for path in paths:
        page.goto(path)
        for size in sorted([DESKTOP, PHONE], key=lambda size: size != page.viewport_size):
            page.set_viewport_size(size)
            if found := violations(page) + ["overflows"] * overflows(page):
                errors[path, size["width"]] = found
    return errors


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ask(page, text="Hello?"):
    page.locator("formside-chat .composer textarea").first.fill(text)
    page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def settle(page):
    """Wait until the live form has had the answer to all that was done."""
    expect(page.locator("html:not([data-starting]) #live")).not_to_have_attribute("data-state", "busy")


class HeldRequest:
    """Holds back the next request that matches. With `is_answered`, the server gets it, and only its reply waits."""

    def __init__(self, page, pattern, is_answered=False):
        self.page, self.held, arrivals = page, [], count()

        def hold(route):
            route.fallback() if next(arrivals) else self.held.append((route, is_answered and route.fetch()))

        page.route(pattern, hold)  # not with `times`: once a page has no route left, all that it holds goes on

    def wait(self):
        # Playwright hears of a request only during one of its own calls.
        return eventually(lambda: self.page.wait_for_timeout(1) or self.held)[0]

    def release(self):
        route, response = self.wait()
        route.fulfill(response=response) if response else route.continue_()

    def abort(self):
        self.wait()[0].abort()


class Designer:
    """The designer, worked as a person works it."""

    def __init__(self, page):
        self.page = page
        self.panel = page.locator("#panel")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()
        settle(self.page)

    def add(self, control, **settings):
        self.press(f"Add {control}")
        self.set(**settings)

    def select(self, name):
        self.page.locator(f"#select-{name}").click(position={"x": 12, "y": 12})
        settle(self.page)

    def set(self, within=None, **settings):
        """By label, with underscores for spaces."""
        for label, value in settings.items():
            field = (within or self.panel).get_by_label(label.replace("_", " "), exact=True)
            if isinstance(value, bool):
                field.set_checked(value)
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)
            settle(self.page)

    def pick(self, setting, source, within=None):
        self.press(f"Pick a value for {setting}", within)
        self.page.locator("#picker").get_by_role("option", name=source).click()
        settle(self.page)

    def order(self):
        return self.page.locator("#canvas [data-name]").evaluate_all(
            "frames => frames.map(frame => frame.dataset.name)"
        )
