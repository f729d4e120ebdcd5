"""How much of a labelled set of sentences the audit log masks, and how long masking takes on hostile text.

It makes up a set of its own. Give it more as files of `{"text", "spans": [[label, start, end]]}` lines, labelled as
microsoft/presidio-research does.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from faker import Faker

from formside.audit.masking import mask

SEED = 2
LOCALES = "en_US en_GB en_AU en_IN de_DE fr_FR es_ES it_IT nl_NL sv_SE da_DK pl_PL hu_HU pt_BR ja_JP"
ANYWHERE = ("It changed to {} last week.", "{name}\n{address}\n{}", "| {name} | {} | {date} |", "Is {} still right?")
FRAMES = {
    "CREDIT_CARD": ("Refund it to {}, please.", "My card {} was declined on {date}.", '{{"payment":"{}"}}'),
    "IBAN_CODE": ("Pay {amount} to {} by {date}.", "Bankverbindung: {}"),
    "EMAIL_ADDRESS": ("Copy {name} <{}> on it.", "mailto:{}?subject=Order"),
    "IP_ADDRESS": ("The sign-in came from {}.", "client={} status=403"),
    "US_SSN": ("The W-9 gives {} for {name}.", "SSN: {}"),
    "PHONE_NUMBER": (
        *("Could someone call me back on {}?", "Send the code to {}.", "{name} | Sales | M: {}", "Tel. {}"),
        *("I am on {} until five.", "Rufen Sie mich unter {} an.", '{{"name":"{name}","phone":"{}"}}'),
        *(
            "I lost my phone, and the new number is {}.",
            "{} is the best number for me.",
            "I keep getting texts from {}",
        ),
    ),
}
CLEAN = (
    *("Invoice {number} of {date} comes to {amount}.", "Why was {number} paid twice?", "{name}\n{address}"),
    *("Please call {name} about order {number}.", "| {number} | {date} | {amount} |", "Rechnung Nr. {number}"),
    *("Contact {name} before {date}.", '{{"id":"{number}","total":"{amount}"}}', "The office spent {amount} in May."),
)
NUMBERS = ("INV-####-######", "%#######", "%#########", "20##/#####", "??-#######", "%##-#####", "00######")
KNOWN = {"Grace Hopper": "NAME", "grace@example.com": "NAME", "a" * 500 + "b": "PERSONAL"}
REPEATED = {
    "prose": "The invoice of 3 March lists 12 lines, with a net amount of 810.00. ",
    "one letter": "a",
    "one digit": "1",
    "groups of digits": "4111 ",
    "short numbers": "1234567, ",
    "dots": "1.",
    "colons": "a:",
    "at signs": "a@a.",
    "IBAN starts": "DE12 ",
}


def generate_records(seed: int) -> Iterator[dict[str, Any]]:
    """Fill each sentence frame ten times in each locale, in the ways that the locale writes things."""
    Faker.seed(seed)
    usual = Faker()
    for fake in map(Faker, LOCALES.split()):
        for _round in range(10):
            others = {
                "name": fake.name(),
                "address": fake.address(),
                "date": fake.date(fake.random_element(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %B %Y", "%Y%m%d"])),
                "amount": fake.pricetag(),
                "number": fake.bothify(fake.random_element(NUMBERS)).upper(),
            }
            yield from ({"text": frame.format(**others), "spans": []} for frame in CLEAN)
            makers = (fake.credit_card_number, fake.iban, fake.email, fake.random_element([fake.ipv4, fake.ipv6]))
            for (label, frames), make in zip(FRAMES.items(), (*makers, usual.ssn, fake.phone_number), strict=True):
                for frame in (*frames, *ANYWHERE):
                    text = frame.format(value := make(), **others)
                    yield {"text": text, "spans": [[label, text.index(value), text.index(value) + len(value)]]}


def measure(records: Iterable[dict[str, Any]]) -> None:
    found, masked, clean, changed = Counter(), Counter(), 0, 0
    for record in records:
        text, result = record["text"], mask(record["text"], {})
        spans = [span for span in record["spans"] if span[0] in FRAMES]
        for label, start, end in spans:
            found[label] += 1
            parts = (text[at : at + 6] for at in range(start, max(end - 5, start + 1)))
            masked[label] += all(result.count(part) < text.count(part) for part in parts)  # no six characters are left
        clean += not spans
        changed += not spans and result != text
    for label in FRAMES:
        print(f"{label}: {masked[label]} of {found[label]}")
    print(f"Sentences without any of these that were changed: {changed} of {clean}")


def time_masking(unit: str, size: int) -> float:
    text = unit * (size // len(unit))
    began = time.process_time()
    mask(text, KNOWN)
    return (time.process_time() - began) * 1000


if __name__ == "__main__":
    measure(generate_records(SEED))
    for name in sys.argv[1:]:
        print(name)
        measure(map(json.loads, Path(name).read_text(encoding="utf-8").splitlines()))
    for name, unit in REPEATED.items():
        print(
            f"{name}: {time_masking(unit, 100_000):.0f} ms for 100 kB, {time_masking(unit, 1_000_000):.0f} ms for 1 MB"
        )
