"""The CPU of a form's list and Summary at 100,000 submissions, and the memory of its exports. It needs Linux.

The CPU is that of the server and of PostgreSQL's processes together, for a whole request.
"""

import argparse
import asyncio
import random
import sys
import tempfile
from contextlib import ExitStack
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from formside.submissions.content import OfficeContent
from formside.submissions.provenance import ValueProvenance
from formside.submissions.results import blocks
from formside.submissions.store import submissions
from support.postgres import Postgres
from support.results import insert_submissions, wait_until_packed
from support.server import Client, Server

ROUNDS = 5
CAUSES = ["Escape of water", "Theft", "Storm", "Fire", "Accidental damage"]
ROOMS = ["Kitchen", "Bathroom", "Bedroom", "Garden"]
WORDS = "the pipe roof window burst broke night kitchen door ceiling neighbour found wet floor after storm".split()  # noqa: SIM905
CONTROLS = [
    {"kind": "text", "name": "name", "label": "Name"},
    {"kind": "dropdown", "name": "cause", "label": "Cause", "options": CAUSES},
    {"kind": "number", "name": "amount", "label": "Amount claimed", "decimals": 2, "unit": "£"},
    {"kind": "date", "name": "day", "label": "Date of the loss"},
    {"kind": "text", "name": "mail", "label": "E-mail"},
    {"kind": "checklist", "name": "rooms", "label": "Rooms", "options": ROOMS},
    {"kind": "checkbox", "name": "police", "label": "Reported to the police"},
    {"kind": "number", "name": "score", "label": "How easy was this form?"},
    {"kind": "longText", "name": "story", "label": "What happened"},
    {
        "kind": "repeat",
        "name": "items",
        "label": "Items",
        "controls": [
            {"kind": "text", "name": "item", "label": "Item"},
            {"kind": "number", "name": "price", "label": "Price", "decimals": 2},
        ],
    },
    {"kind": "number", "name": "payout", "label": "Payout", "decimals": 2, "audience": "reviewers"},
]
REVIEW = [{"name": "desk", "title": "Claims desk", "groups": ["admin"]}]
PAGES = {
    "The list": "",
    "Sorted by a number, at row 90,000": "?sort=-amount&cursor=90000",
    "Sorted by a text that differs in each, at row 90,000": "?sort=mail&cursor=90000",
    "A search for two words": "?q=burst+ceiling",
    "A state, a date and three values, sorted": "?state=approved&from=2000-01-01&min.payout=50&is.cause=Theft"
    "&has.story=roof&sort=day",
    "The Summary": "/summary",
    "The Summary of a state and two values": "/summary?state=approved&min.amount=100&is.rooms=Kitchen",
    "The Summary of a search": "/summary?q=burst",
}


def make_row(chance: random.Random) -> dict[str, Any]:
    def money() -> Decimal:
        return Decimal(int(chance.triangular(100, 500_000, 30_000))).scaleb(-2)

    name = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=9))
    controls = {
        "name": name.title(),
        "cause": chance.choices(CAUSES, [8, 4, 3, 1, 5])[0],
        "amount": money(),
        "day": str(date(2029, 1, 1) + timedelta(chance.randrange(700))),
        "mail": f"{name}@example.com",
        "rooms": chance.sample(ROOMS, chance.randint(1, 2)),
        "police": chance.random() < 0.2,
        "score": chance.choices(range(1, 6), [1, 1, 3, 6, 4])[0],
        "story": " ".join(chance.choices(WORDS, k=20)),
        "items": [{"item": chance.choice(WORDS), "price": money()} for _row in range(chance.randint(1, 3))],
    }
    return {
        "controls": controls,
        "state": chance.choices(["approved", "rejected", "returned", "inReview"], [16, 2, 1, 1])[0],
        "wait": timedelta(hours=chance.expovariate(1 / 40)),
        "office": OfficeContent(values={"payout": money()}),
        "copilot": (ValueProvenance("amount", None, verified=True, changed=chance.random() < 0.1),),
    }


def read_cpu(*parents: int) -> dict[Path, int]:
    """Give the nanoseconds of CPU that each thread of these processes and of their children has used."""
    children = (Path(f"/proc/{pid}/task/{pid}/children").read_text().split() for pid in parents)
    pids = [*parents, *(pid for each in children for pid in each)]
    return {
        file: int(file.read_text().split()[0]) for pid in pids for file in Path(f"/proc/{pid}").glob("task/*/schedstat")
    }


def measure_cpu(client: Client, path: str, pids: list[int]) -> float:
    """Give the median CPU of a request, in milliseconds."""
    times = []
    for _round in range(ROUNDS):
        before = read_cpu(*pids)
        client.get(path).raise_for_status()
        times.append(sum(used - before.get(thread, 0) for thread, used in read_cpu(*pids).items()) / 1e6)
    return sorted(times)[ROUNDS // 2]


def measure_export(server: Server, client: Client, path: str) -> str:
    """Say how far an export raises the server's resident memory, and how much of its CPU it takes."""
    process = Path(f"/proc/{server.process.pid}")

    def read_peak() -> float:
        return int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1000

    (process / "clear_refs").write_text("5")  # which resets the peak
    before, cpu = read_peak(), sum(read_cpu(server.process.pid).values())
    with client.stream("GET", path, timeout=None) as response:
        size = sum(map(len, response.raise_for_status().iter_bytes()))
    seconds = (sum(read_cpu(server.process.pid).values()) - cpu) / 1e9
    return f"{size / 1e6:.0f} MB sent, memory +{read_peak() - before:.0f} MB, {seconds:.0f} s of CPU"


def run(server: Server, count: int, database_pids: list[int], exports: list[str]) -> None:
    client, chance, pids = server.client("admin"), random.Random(1), [server.process.pid, *database_pids]
    key = client.publish(*CONTROLS, review=REVIEW)
    insert_submissions(server, key, [make_row(chance) for _each in range(count)], apart=timedelta(minutes=10))
    cpu = sum(read_cpu(server.process.pid).values())
    wait_until_packed(server, key, timeout=900)
    print(f"Packing: {(sum(read_cpu(server.process.pid).values()) - cpu) / 1e9:.0f} s of the server's CPU")
    asyncio.run(server.db.vacuum_analyze(submissions, *blocks.TABLES))
    for _each in range(blocks.MAX_UNPACKED - 1):  # the most that a page packs for itself
        client.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": {"name": "Late", "amount": 5}}})
    for name, address in PAGES.items():
        print(f"| {name} | {measure_cpu(client, f'/submissions/{key}{address}', pids):.0f} ms |", flush=True)
    if exports:
        server.stop()  # so that no export can use the memory that the pages have freed
        server.start()
        client.get(f"/api/forms/{key}/submissions.xlsx?is.name=late").raise_for_status()
    for each in exports:
        print(f"{each}: {measure_export(server, client, f'/api/forms/{key}/submissions.{each}')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=100_000)
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--exports", nargs="*", default=["csv", "zip"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        url, pids = None, []
        if options.postgresql:
            running.callback((cluster := Postgres()).stop)
            url, pids = (
                cluster.new_database(),
                [int(next(Path(cluster.folder).rglob("postmaster.pid")).read_text().split()[0])],
            )
        running.callback((server := Server(Path(folder), url)).stop)
        run(server.start(), options.submissions, pids, options.exports)


if __name__ == "__main__":
    main()
