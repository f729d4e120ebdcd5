"""The time of a designer edit, of a form event and of a submit beside a slow form, and the weight of a form's page.

Each time is a whole HTTP round trip to a real server on SQLite, so it is a little more than the server's own.
"""

import gzip
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.ops import demo
from support.server import Client, Server

SIZES = (300, 1000, 2000)
WARM_UP, ROUNDS = 5, 40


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


def hidden(html: str, name: str) -> str:
    found = re.search(rf'name="{name}" value="([^"]*)"', html)
    assert found, html
    return found[1].replace("&#34;", '"')


def timed(client: Client, path: str, fields: Callable[[str, int], dict[str, str]]) -> str:
    html, times = client.get(path).text, []
    for turn in range(WARM_UP + ROUNDS):
        data, started = fields(html, turn), time.perf_counter()
        response = client.post(path, data=data)
        times.append((time.perf_counter() - started) * 1000)
        html = response.raise_for_status().text
    return f"{statistics.median(times[WARM_UP:]):.0f} ms (p95 {statistics.quantiles(times[WARM_UP:], n=20)[-1]:.0f})"


def edit(html: str, turn: int) -> dict[str, str]:
    return {"etag": hidden(html, "etag"), "selected": "name0", "set.controls[0].controls[0].label": f"Label {turn}"}


def keystroke(html: str, turn: int) -> dict[str, str]:
    return {"filling": hidden(html, "filling"), "typed.net0": str(480 + turn)}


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


def weight(client: Client, path: str) -> int:
    """The page and all that it loads, each gzipped. The chat is imported later, so it is not found here."""
    pending, sizes = [path], {}
    while pending:
        if (address := pending.pop()) not in sizes:
            text = client.get(address).raise_for_status().text
            sizes[address] = len(gzip.compress(text.encode()))
            links = re.findall(r'(?:href=|src=|@import |from |url\()"([^"#]+\.(?:css|js|svg))', text)
            pending += [urljoin(address, link) for link in links]
    return sum(sizes.values())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder)).start()
        try:
            client = server.client("admin")
            print("| Controls | Designer edit | Form event |\n|---|---|---|")
            for size in SIZES:
                key = client.publish(*map(section, range(size // 10)))
                edits, events = timed(client, f"/design/{key}", edit), timed(client, f"/f/default/{key}", keystroke)
                print(f"| {size:,} | {edits} | {events} |")
            print(f"\nBeside a slow form: {time_submits_beside_slow_form(server, client)}")
            with server.db.writing() as connection:
                demo.install(connection, server.installation.vault)
            kilobytes = weight(client, "/f/default/expense-claim") / 1000
            print(f"\nThe expense claim without its chat: {kilobytes:.0f} kB gzipped")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
