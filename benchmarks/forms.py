"""The time of a designer's edit and of a keystroke in a form, at two sizes, and what a large form costs.

It types in Chromium, against a real server on SQLite. The server's time runs from the request to the end of its reply,
and the whole time from the request until the page has taken the reply in and has been laid out.
"""

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from playwright.sync_api import Page, sync_playwright

from formside.accounts import tokens
from support.browser import DESKTOP, launch, settle
from support.server import Client, Server
from support.tabs import Tab

SIZES = (200, 2000)
WARM_UP, ROUNDS = 5, 40

TYPE = """async ([selector, text]) => {
  const form = document.getElementById("live"), field = form.querySelector(selector);
  performance.clearResourceTimings();
  const idle = new Promise((resolve) =>
    new MutationObserver(() => form.dataset.state || resolve()).observe(form, { attributeFilter: ["data-state"] }));
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  await idle;
  form.offsetHeight;
  const ended = performance.now();
  const [reply] = performance.getEntriesByType("resource").filter((each) => each.initiatorType === "fetch");
  return [reply.responseEnd - reply.requestStart, ended - reply.startTime, reply.decodedBodySize];
}"""
FILL_IN = """() => {
  const answers = { name: "Ada", mail: "a@example.com", day: "2026-01-02", kind: "Hotel", net: "700", reason: "So" };
  for (const field of document.querySelectorAll("#controls [name]:not([readonly])")) {
    field.value = answers[field.name.match(/typed.([a-z]+)/)[1]] ?? "true";
    if (field.type === "checkbox") field.checked = true;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}"""


def section(number: int) -> dict[str, Any]:
    """Ten controls, of which four have a rule."""
    net = f"controls.net{number}"
    controls = [
        {"kind": "text", "name": "name", "required": True},
        {"kind": "text", "name": "mail", "format": "email"},
        {"kind": "date", "name": "day"},
        {"kind": "dropdown", "name": "kind", "options": ["Travel", "Hotel", "Meals", "Other"]},
        {"kind": "checkbox", "name": "paid"},
        {"kind": "number", "name": "net", "default": 600, "validation": {"expr": f"{net} < 10000"}},
        {"kind": "number", "name": "gross", "value": {"expr": f"round({net} * 1.2, 2)"}},
        {"kind": "longText", "name": "reason", "visible": {"expr": f"{net} > 500"}},
        {"kind": "text", "name": "approver", "required": {"expr": f"controls.gross{number} > 1000"}},
    ]
    named = [control | {"name": f"{control['name']}{number}", "label": f"Label {number}"} for control in controls]
    return {"kind": "section", "name": f"section{number}", "label": f"Section {number}", "controls": named}


def build_forms(size: int) -> dict[str, list[dict[str, Any]]]:
    sections = [section(number) for number in range(size // 10)]
    return {"in sections": sections, "flat": [control for each in sections for control in each["controls"]]}


def fill_in(page: Page) -> None:
    """Answer every question of the form."""
    page.evaluate(FILL_IN)
    settle(page)


def time_typing(pages: list[Page], selector: str, write: Callable[[int], str]) -> str:
    """Type into the same field of each page in turn, so that a slow minute slows them alike."""
    times: list[list[Any]] = [[] for _page in pages]
    for turn in range(WARM_UP + ROUNDS):
        for page, taken in zip(pages, times, strict=True):
            taken.append(page.evaluate(TYPE, [selector, write(turn)]))
    medians = [[statistics.median(each) for each in zip(*taken[WARM_UP:], strict=True)] for taken in times]
    server, whole, size = zip(*medians, strict=True)
    cells = [
        " and ".join(f"{each:.0f}" for each in pair) + f" ms ({pair[-1] / pair[0]:.1f}×)" for pair in (server, whole)
    ]
    return " | ".join([*cells, f"{size[-1] / 1000:.0f} kB"])


def time_edits(server: Server, client: Client) -> None:
    print("| Typing, at 200 and 2,000 controls | The server | Whole | Reply |\n|---|---|---|---|")
    with server.db.writing() as connection:
        session = tokens.issue(connection, "session", client.user.id)
    with sync_playwright() as playwright:
        browser = launch(playwright).new_context(base_url=server.url, viewport=DESKTOP)
        browser.add_cookies([{"name": "formside_session", "value": session, "url": server.url}])
        pages = [browser.new_page() for _size in SIZES]

        def visit(path: str, keys: list[str]) -> None:
            for page, key in zip(pages, keys, strict=True):
                page.goto(path.format(key))

        def report(what: str, selector: str, write: Callable[[int], str]) -> None:
            print(f"| {what} | {time_typing(pages, selector, write)} |", flush=True)

        for shape in ("in sections", "flat"):
            keys = [client.publish(*build_forms(size)[shape]) for size in SIZES]
            visit("/f/default/{}", keys)
            if shape == "flat":
                for page in pages:
                    fill_in(page)
            state = "every question answered" if shape == "flat" else "empty"
            report(f"A number that three rules read; {shape}, {state}", "#field-net0", lambda turn: str(480 + turn))
            visit("/design/{}?selected=name0", keys)
            report(f"A label in the designer; {shape}", "#panel [name$='.label']", lambda turn: f"Label {turn}")
            visit("/design/{}?selected=gross0&panel=rules", keys)
            expression = "#panel [name$='.value:expr']"
            report(f"A calculation in the designer; {shape}", expression, lambda turn: f"controls.net0 * {turn}")


def weigh_long_table(client: Client) -> str:
    """Open 500 rows that each have a dropdown of 250 options, and choose in one."""
    row = [{"kind": "dropdown", "name": "item", "options": [f"Item {number}" for number in range(250)]}]
    tab = Tab(
        client, client.publish({"kind": "repeat", "name": "rows", "minRows": 500, "maxRows": 500, "controls": row})
    )
    drawing = re.findall(r'data-drawing="(\w+)"', tab.html)[0]
    reply = tab.post(drawing=drawing, **{f"typed.{tab.fields('item')[0]}": "Item 1"})
    return f"the page has {len(tab.html) / 1000:.0f} kB, and the reply to a choice {len(reply.text) / 1000:.0f} kB"


def time_submits_beside_slow_form(server: Server, client: Client) -> str:
    """Submit a small form again and again while a visitor opens one of 2,000 controls and 500 load actions."""
    actions = [{"on": "load", "do": "set", "target": f"controls.name{n % 200}", "value": str(n)} for n in range(500)]
    slow = client.publish(*map(section, range(200)), actions=actions, access="public")
    small, times = client.publish({"kind": "text", "name": "note"}), []
    with server.anonymous() as visitor, ThreadPoolExecutor(1) as pool:
        opening = pool.submit(visitor.get, f"/f/default/{slow}")
        while not opening.done():
            started = time.perf_counter()
            client.ok("POST", f"/api/forms/{small}/submissions", {})
            times.append((time.perf_counter() - started) * 1000)
        seconds = opening.result().raise_for_status().elapsed.total_seconds()
    return f"opening took {seconds:.1f} s, and the slowest of {len(times)} submits {max(times):.0f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder)).start()
        try:
            client = server.client("admin")
            time_edits(server, client)
            print(f"\n500 rows of a long dropdown: {weigh_long_table(client)}")
            print(f"\nBeside a slow form: {time_submits_beside_slow_form(server, client)}")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
