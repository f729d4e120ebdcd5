"""How much of a labelled set of sentences the audit log masks, and how long masking takes on hostile text.

It makes up a set of its own. Give it more as files of `{"text", "spans": [[label, start, end]]}` lines, labelled as
microsoft/presidio-research does. Half of a file's templates are held back: leave out `--held-back` while
you change a rule.
"""

import argparse
import json
import random
import re
import time
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import phonenumbers
from faker import Faker
from stdnum import iban
from stdnum.us import ssn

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
    "single digits": "4 ",
    "wide gaps": "4111" + " " * 5000,
    "country codes": "+49 30 12 34 56 78 90 ",
    "a name that is a word": "grace ",
    "accents": "é",
    "backslashes": "\\",
}
GAPS = ("", " ", "  ", "\t", "\n", "\r\n", "/", "-", " - ", ".", "_", "\u00a0", "\u2013")
SPELLINGS = {
    "as in the account": lambda name: name,
    "in lower case": str.lower,
    "in capitals": str.upper,
    "without accents": lambda name: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)),
    "longest part, in lower case": lambda name: max(re.split("[ -]", name), key=len).lower(),
}
REGIONS = ("US", "GB", "DE", "FR")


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


def is_held_back(record: dict[str, Any]) -> bool:
    """Whether a sentence is in the half that is not looked at. All sentences of one template are in the same half."""
    template = record["text"]
    for label, start, end in sorted(record["spans"], key=lambda span: -span[1]):
        template = template[:start] + label + template[end:]
    return zlib.crc32(template.encode()) % 2 == 1


def list_labelled(records: list[dict[str, Any]], label: str) -> list[tuple[str, str, str]]:
    """List each value that has a label, between the text before it and the text after it."""
    return [
        (record["text"][:start], record["text"][start:end], record["text"][end:])
        for record in records
        for each, start, end in record["spans"]
        if each == label
    ]


def measure_names(records: list[dict[str, Any]]) -> None:
    """Take each labelled person as the user. Write their name in several ways, and then mask others' sentences."""
    people = list_labelled(records, "PERSON")
    for way, spell in SPELLINGS.items():
        masked = 0
        for before, name, after in people:
            text = before + spell(name) + after
            result = mask(text, {name: "NAME"})
            masked += all(result.count(part) < text.count(part) for part in re.findall(r"\w{3,}", spell(name)))
        print(f"Names {way}: {masked} of {len(people)}")
    names = sorted({name for _before, name, _after in people})
    texts = [each["text"] for each in records if all(span[0] != "PERSON" for span in each["spans"])]
    usual = {text: mask(text, {}) for text in texts}
    changed = sum(mask(text, {name: "NAME"}) != usual[text] for name in names for text in usual)
    print(f"Pairs of a user and a sentence about nobody that the name changed: {changed} of {len(names) * len(usual)}")


def measure_gaps(records: list[dict[str, Any]]) -> None:
    """Write each card again with random gaps: after every fourth digit, and in three random places."""
    chance, masked = random.Random(SEED), Counter()
    cards = list_labelled(records, "CREDIT_CARD")
    for before, card, after in cards:
        for way, places in ("in fours", range(4, len(card), 4)), ("anywhere", chance.sample(range(1, len(card)), 3)):
            written = "".join(chance.choice(GAPS) * (at in places) + digit for at, digit in enumerate(card))
            masked[way] += mask(before + written + after, {}) == mask(before + card + after, {})
    for way, count in masked.items():
        print(f"Cards with gaps {way}: {count} of {len(cards)}")


def measure_tables() -> None:
    """Count the tables of random numbers, five rows of four, in which something is taken for a card."""
    chance, changed = random.Random(SEED), 0
    shapes = ("%#", "%##", "%###", "%#######", "%##.##", "%,###.##", "2#.0%.203#")
    for _table in range(1000):
        columns, gap = chance.choices(shapes, k=4), chance.choice([" ", "\t", ";", " | "])
        table = "\n".join([gap.join(columns)] * 5)
        changed += "[CARD]" in mask(re.sub("[%#]", lambda sign: str(chance.randint(sign[0] == "%", 9)), table), {})
    print(f"Tables of numbers in which a card was seen: {changed} of 1000")


def measure_libraries(records: list[dict[str, Any]]) -> None:
    """Count what the libraries would find with none of our rules."""
    phones = list_labelled(records, "PHONE_NUMBER")
    clean = [each["text"] for each in records if all(span[0] not in FRAMES for span in each["spans"])]
    for level in ("VALID", "POSSIBLE"):
        leniency = getattr(phonenumbers.Leniency, level)
        found, changed = (
            sum(any(any(phonenumbers.PhoneNumberMatcher(text, each, leniency)) for each in REGIONS) for text in texts)
            for texts in ([value for _before, value, _after in phones], clean)
        )
        print(f"phonenumbers, {level}: {found} of {len(phones)}, and {changed} of {len(clean)} sentences without any")
    for label, module in ("IBAN_CODE", iban), ("US_SSN", ssn):
        values = [value for _before, value, _after in list_labelled(records, label)]
        print(f"{module.__name__}: {sum(map(module.is_valid, values))} of {len(values)}")


def report(title: str, records: list[dict[str, Any]]) -> None:
    print(f"\n{title}: {len(records)} sentences")
    measure(records)
    measure_gaps(records)
    if list_labelled(records, "PERSON"):
        measure_names(records)
    measure_libraries(records)


def time_masking(unit: str, size: int) -> float:
    text = unit * (size // len(unit))
    began = time.process_time()
    mask(text, KNOWN)
    return (time.process_time() - began) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--held-back", action="store_true", help="measure the held-back half too")
    arguments = parser.parse_args()
    report("Generated", list(generate_records(SEED)))
    measure_tables()
    for path in arguments.files:
        labelled = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        report(f"{path.name}, open half", [each for each in labelled if not is_held_back(each)])
        if arguments.held_back:
            report(f"{path.name}, held-back half", [each for each in labelled if is_held_back(each)])
    print()
    for name, unit in REPEATED.items():
        print(
            f"{name}: {time_masking(unit, 100_000):.0f} ms for 100 kB, {time_masking(unit, 1_000_000):.0f} ms for 1 MB"
        )
