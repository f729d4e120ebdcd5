"""One worked example, sent before Fill from document. Without it, a small model pairs unrelated quotes and values."""

import json

from formside.chat.proposals.prompt import build_fill_task
from formside.chat.request.prompt_context import with_preface, wrap_in_tag
from formside.chat.turns import Turn

_DOCUMENT = """\
Lakeside Hotel
7 Shore Lane

Reservation ref.: BK-771
Booked on: 20 April 2019
Check-in: 3 May 2019

Deposit 200.00
Room total 1,250.50"""

_WANTED = {
    "hotel": ("Hotel", {"quote": "Lakeside Hotel", "value": "Lakeside Hotel"}),
    "code": ("Booking code", {"quote": "BK-771", "value": "BK-771"}),
    "voucher": ("Voucher number", None),
    "arrival": ("Arrival (as YYYY-MM-DD)", {"quote": "3 May 2019", "value": "2019-05-03"}),
    "price": ("Price", {"quote": "1,250.50", "value": 1250.5}),
}

_TASK = build_fill_task({name: label for name, (label, _found) in _WANTED.items()})

EXAMPLE = Turn(
    prompt=f"{with_preface([wrap_in_tag('document', _DOCUMENT)])}\n\n{_TASK}",
    answer=json.dumps({name: found for name, (_label, found) in _WANTED.items()}),
)
