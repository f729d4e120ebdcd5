"""A claim that is filled in from receipts, and what a model would find in them."""

import json

from support import pages
from support.provider import says

TOTAL = {"kind": "number", "name": "total", "label": "Total due", "decimals": 2}
SELLER = {"kind": "text", "name": "seller", "label": "Seller"}
TWO_FILES = [{"kind": "capture", "name": "bill", "label": "Bill"}, {"kind": "capture", "name": "offer"}, TOTAL]
FROM_TWO_FILES = {
    "source": {"kind": "text", "documents": [{"expr": "controls.bill"}, {"expr": "controls.offer"}]},
    "fill": ["total"],
}
COSTS = {
    "kind": "repeat",
    "name": "costs",
    "label": "Costs",
    "controls": [{"kind": "capture", "name": "receipt", "label": "Receipt"}, SELLER, TOTAL],
}
FROM_EACH_ROW = {"source": {"kind": "text", "documents": [{"expr": "controls.receipt"}]}, "fill": ["costs"]}


def make_receipt(seller, total):
    return pages.pdf(pages.receipt(seller, total))


def upload_receipt(client, seller, total, name=None):
    file = (name or f"{seller}.pdf", make_receipt(seller, total))
    return client.ok("POST", "/api/documents", files={"file": file})["id"]


def finds_totals(*totals):
    return says(json.dumps({"total": [{"value": float(each), "quote": f"Total due {each}"} for each in totals]}))


def finds_costs(**totals):
    rows = [
        {"value": {"seller": seller, "total": float(total)}, "quote": f"{seller} Date: 14 March 2025 Total due {total}"}
        for seller, total in totals.items()
    ]
    return says(json.dumps({"costs": rows}))
