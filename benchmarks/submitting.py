"""Whole submissions a second, while 500 visitors fill in one form at once. Every stored value is checked."""

import argparse
import asyncio
import html
import re
import statistics
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import aiohttp
import streams
import uvloop
from streams import Server

from audit import cpu_seconds
from support.postgres import Postgres

KINDS = ["Travel", "Hotel", "Meals", "Other"]
CONTROLS = [
    {"kind": "text", "name": "name", "label": "Name", "required": True},
    {"kind": "text", "name": "mail", "label": "E-mail", "format": "email", "required": True},
    {"kind": "date", "name": "day", "label": "Date"},
    {"kind": "dropdown", "name": "kind", "label": "Kind", "options": KINDS},
    {"kind": "number", "name": "net", "label": "Net", "validation": {"expr": "controls.net < 10000"}},
    {"kind": "number", "name": "gross", "label": "Gross", "value": {"expr": "round(controls.net * 1.2, 2)"}},
    {"kind": "longText", "name": "reason", "label": "Reason", "visible": {"expr": "controls.net > 500"}},
]


def make_answers(number: int) -> dict[str, Any]:
    return {
        "name": f"Zoë Person {number}",
        "mail": f"person{number}@example.com",
        "day": f"2026-03-{number % 28 + 1:02}",
        "kind": KINDS[number % len(KINDS)],
        "net": Decimal("500.25") + number,
        "reason": f"Trip number {number} <to> the client & back",
    }


class Visitor:
    """A published form's page. As its script does, it sends the hidden fields back with each event."""

    def __init__(self, session: aiohttp.ClientSession, url: str, number: int) -> None:
        self._session, self._url, self._number = session, url, number
        self._headers = {"X-Forwarded-For": f"10.0.{number // 256}.{number % 256}"}  # visits are limited by address
        self._hidden: dict[str, str] = {}
        self._submit_command: dict[str, str] = {}
        self.waits: list[float] = []

    async def fill_in(self) -> None:
        await self._request("GET")
        for name, answer in make_answers(self._number).items():
            await self._send({f"typed.{name}": str(answer), "left": f"typed.{name}"})
        assert 'id="thanks"' in await self._send(self._submit_command), "A submission was not taken"

    async def _send(self, fields: dict[str, str]) -> str:
        order = {"pageId": f"page{self._number}", "request": str(len(self.waits))}
        return await self._request("POST", order | self._hidden | fields)

    async def _request(self, method: str, fields: dict[str, str] | None = None) -> str:
        began, headers = time.perf_counter(), self._headers | ({"HX-Request": "true"} if fields else {})
        async with self._session.request(method, self._url, data=fields, headers=headers) as response:
            page = await response.text()
        assert response.ok, page
        self.waits.append(time.perf_counter() - began)
        for name, value in re.findall(r'name="(\w+)" value="([^"]*)" data-always', page):
            self._hidden[name] = html.unescape(value)
        if button := re.search(r'id="finish"[^>]*data-send="([^"]*)"', page):
            self._submit_command = dict(parse_qsl(html.unescape(button[1])))
        return page


async def fill_in_at_once(url: str, people: int) -> list[float]:
    """Give the seconds that each request waited."""
    connector, cookies = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(connector=connector, cookie_jar=cookies) as session:
        visitors = [Visitor(session, url, number) for number in range(people)]
        await asyncio.gather(*(visitor.fill_in() for visitor in visitors))
    return [wait for visitor in visitors for wait in visitor.waits]


def check_stored(admin: Any, form: str, people: int) -> None:
    stored, query = [], {}
    while True:
        page = admin.ok("GET", f"/api/forms/{form}/submissions", params=query)
        stored += [each["values"]["controls"] for each in page["items"]]
        if not page["next"]:
            break
        query["cursor"] = page["next"]
    expected = [each | {"gross": each["net"] * Decimal("1.2")} for each in map(make_answers, range(people))]
    assert sorted(stored, key=lambda each: each["net"]) == expected, "The stored submissions are not those sent"


def measure(name: str, people: int, postgres: Postgres | None = None, workers: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), postgres and postgres.new_database(), FORMSIDE_TRUSTED_PROXIES="127.0.0.1")
        database = postgres and (postgres.folder / "data/postmaster.pid").read_text().split()[0]

        def read_cpu_seconds() -> float:
            return streams.cpu_seconds(server.process.pid) + (cpu_seconds(database) if database else 0)

        try:
            admin = server.start("--workers", str(workers)).client("admin")
            warm_up, form = (admin.publish(*CONTROLS, access="public") for _form in range(2))
            uvloop.run(fill_in_at_once(f"{server.url}/f/default/{warm_up}", 10))
            cpu, began = read_cpu_seconds(), time.perf_counter()
            waits = uvloop.run(fill_in_at_once(f"{server.url}/f/default/{form}", people))
            cpu, seconds = read_cpu_seconds() - cpu, time.perf_counter() - began
            check_stored(admin, form, people)
        finally:
            server.stop()
        assert "Traceback" not in server.output, server.output
    print(
        f"| {name} | {people / seconds:.1f} | {len(waits) / seconds:.0f} | {cpu * 1000 / people:.0f} ms "
        f"| {statistics.median(waits):.1f} s | {max(waits):.1f} s |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=500)
    people = parser.parse_args().people
    print("| Database | Submissions a second | Requests a second | CPU a submission | Median wait | Longest wait |")
    print("|---|---|---|---|---|---|")
    measure("SQLite", people)
    postgres = Postgres(fsync="on")
    try:
        measure("PostgreSQL, two workers", people, postgres, workers=2)
    finally:
        postgres.stop()


if __name__ == "__main__":
    main()
