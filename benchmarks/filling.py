"""How the built-in model does at Fill from document, and how many of its mistakes the evidence catches.

Each generated invoice is uploaded to a real server as a PDF with a text layer, so no mistake is the reader's. Half of
them have no order number, which a model should then leave out.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.pages import Sheet, pdf
from support.server import Client, Server

CONTROLS = [
    {"kind": "text", "name": "supplier", "label": "Supplier"},
    {"kind": "text", "name": "number", "label": "Invoice number"},
    {"kind": "text", "name": "order", "label": "Order number"},
    {"kind": "date", "name": "due", "label": "Due date"},
    {"kind": "number", "name": "net", "label": "Net", "min": 0},
]
PLACES = ["Alder", "Brook", "Castle", "Downs", "Elm", "Ferry", "Granite", "Heath", "Iris", "Juniper", "Kestrel"]
TRADES = ["Tools Ltd", "Print GmbH", "Catering", "Freight Inc.", "Electrical", "Timber & Sons"]
GOODS = ["Copy paper", "Desk lamp", "Pallet wrap", "Cable reel", "Work gloves", "Oak board", "Delivery", "Toner"]
DATE_FORMS = ["%d %B %Y", "%b %d, %Y", "%Y-%m-%d", "%d/%m/%Y"]
OUTCOMES = [
    "right and verified",
    "right, but unverified",
    "wrong, but verified",
    "wrong and caught",
    "missed",
    "rightly left out",
]


def invoice(pick: random.Random, *, has_order: bool) -> tuple[bytes, dict[str, object]]:
    """The file, and what is true of it."""
    seller, buyer = (f"{place} {pick.choice(TRADES)}" for place in pick.sample(PLACES, 2))
    number = f"{pick.choice(['INV-', 'R', '2026/'])}{pick.randrange(1000, 99999)}"
    order = f"PO-{pick.randrange(1000, 9999)}" if has_order else None
    issued = date(2026, 1, 1) + timedelta(pick.randrange(330))
    due, date_form = issued + timedelta(pick.choice([14, 30])), pick.choice(DATE_FORMS)
    marks = str.maketrans(",.", pick.choice([",.", ",.", ".,"]))
    lines = [
        (name, pick.randint(1, 12), Decimal(pick.randrange(200, 30000)) / 100)
        for name in pick.sample(GOODS, pick.randint(1, 4))
    ]
    net = sum((count * price for _name, count, price in lines), Decimal())

    def money(amount: Decimal) -> str:
        return f"{amount:,.2f}".translate(marks)

    sheet = Sheet()
    sheet.write(50, 70, seller, size=18)
    sheet.write(50, 90, f"{pick.randint(1, 90)} {pick.choice(PLACES)} Street")
    sheet.write(50, 140, "Bill to", buyer, f"{pick.randint(1, 90)} {pick.choice(PLACES)} Road")
    facts = {
        pick.choice(["Invoice number", "Invoice no."]): number,
        pick.choice(["Order number", "Your order"]): order,
        "Invoice date": issued.strftime(date_form),
        pick.choice(["Due date", "Pay by"]): due.strftime(date_form),
    }
    sheet.write(340, 140, *(f"{label}: {fact}" for label, fact in facts.items() if fact))
    rows = [(name, str(count), money(price), money(count * price)) for name, count, price in lines]
    y = sheet.table(250, (50, -340, -440, -545), [("Item", "Quantity", "Price", "Amount"), *rows])
    sums = {pick.choice(["Net", "Subtotal"]): net, "VAT 20%": net / 5, "Total due": net * 6 / 5}
    sheet.table(y + 10, (380, -545), [(label, money(amount)) for label, amount in sums.items()])
    return pdf(sheet), {"supplier": seller, "number": number, "order": order, "due": due.isoformat(), "net": net}


def outcome(proposal: dict[str, Any] | None, truth: object) -> str:
    if not proposal:
        return "rightly left out" if truth is None else "missed"
    if proposal["value"] == truth:
        return "right and verified" if proposal["verified"] else "right, but unverified"
    return "wrong, but verified" if proposal["verified"] else "wrong and caught"


def trials(admin: Client, count: int, seed: int) -> Iterator[tuple[str, str]]:
    """Each control of each invoice, with its outcome."""
    chat = {"kind": "chat", "name": "copilot", "fill": [each["name"] for each in CONTROLS]}
    chat["source"] = {"kind": "text", "document": {"expr": "controls.scan"}}
    form, pick = admin.publish({"kind": "capture", "name": "scan"}, *CONTROLS, chat), random.Random(seed)
    for number in range(count):
        file, truths = invoice(pick, has_order=number % 2 == 0)
        scan = admin.ok("POST", "/api/documents", files={"file": ("invoice.pdf", file)})["id"]
        conversation = admin.converse(form, values={"controls": {"scan": scan}})
        ending = conversation.ask("Fill in the form", fill=True)[-1]
        print(f"Invoice {number + 1}: {ending.get('error') or ending['state']}", file=sys.stderr)
        proposals = {each["control"]: each for each in conversation.answer["proposals"]}
        for name, truth in truths.items():
            found = proposals.get(name)
            yield name, (judged := outcome(found, truth))
            print(f"  {name} is {truth}: {judged}", found and (found["value"], found["quote"]), file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder)).start()
        try:
            for name, judged in trials(server.client("admin"), options.count, options.seed):
                counts[judged][name] += 1
        finally:
            server.stop()
    for judged in OUTCOMES:
        print(f"{judged}: {counts[judged].total()} {dict(counts[judged])}")


if __name__ == "__main__":
    main()
