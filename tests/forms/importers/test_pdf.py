import io

import pypdfium2
import pytest
from PIL import Image

from formside import serialization
from formside.forms.design.definition import Definition
from formside.forms.importers.pdf.form import import_pdf
from formside.problems import Invalid
from support.pages import Sheet, pdf
from support.server import unique


class Paper(Sheet):
    """A page with fields, which are named as an editor names them."""

    def __init__(self):
        super().__init__()
        self.fields = []

    def field(self, x, y, width=200, entries="/FT /Tx", height=14, name=None):
        """Put a field on the line whose text is at `y`."""
        bottom, name = self.height - y - 3, name or f"undefined_{len(self.fields)}"
        self.fields.append(f"/Subtype /Widget /T ({name}) /Rect [{x} {bottom} {x + width} {bottom + height}] {entries}")

    def ask(self, y, label, entries="/FT /Tx", x=50):
        self.write(x, y, label)
        self.field(x + 110, y, 130, entries)

    def box(self, x, y, label, state="Yes", entries="", name=None, is_on=False):
        chosen = f"/V /{state} /AS /{state}" if is_on else "/AS /Off"
        self.field(x, y, 10, f"/FT /Btn /AP << /N << /{state} 8 0 R >> >> {chosen} {entries}", 10, name)
        self.write(x + 15, y, label)

    def save(self, **options):
        return pdf(self, annotations=self.fields, **options)


def script(event, text):
    return f"/FT /Tx /AA << /{event} << /S /JavaScript /JS ({text}) >> >>"


def claim():
    paper = Paper()
    paper.write(50, 50, "Claim for lost luggage", size=20)
    paper.write(50, 85, "About you", size=14)
    paper.ask(110, "1. Full name:", "/FT /Tx /Ff 2 /MaxLen 40")
    paper.ask(130, "Flown on:", script("F", 'AFDate_FormatEx("dd.mm.yyyy");'))
    paper.ask(150, "Amount:", script("F", 'AFNumber_Format(2, 0, 0, 0, "$", true);'))
    paper.ask(170, "With tax:", script("C", "event.value = 1.2 * amount") + " /Ff 1")
    paper.ask(190, "Office:", "/FT /Tx /Ff 1 /V (Desk {{ 4 }})")
    paper.ask(210, "Airport:", "/FT /Ch /Ff 131072 /Opt [(Select one) (Oslo) [(b) (Bergen)]] /V (b)")
    paper.ask(230, "Bags:", "/FT /Ch /Ff 2097152 /Opt [(Case) (Pram)]")
    paper.write(50, 275, "The journey", size=14)
    paper.write(50, 300, "Class:")
    paper.box(120, 300, "Economy", "0", "/Ff 32768", "lhofcr", is_on=True)
    paper.box(220, 300, "Business", "1", "/Ff 32768", "lhofcr")
    paper.write(50, 325, "Was it insured?")
    paper.box(220, 325, "Yes")
    paper.box(280, 325, "No")
    paper.write(50, 355, "What was in it?")
    for at, label in enumerate(("Clothes", "Books")):
        paper.box(60, 370 + 15 * at, label)
    paper.write(50, 420, "Tell us what happened:")
    for at in range(3):
        paper.field(50, 438 + 16 * at, 400)
    for x, header in ((50, "Item"), (250, "Price")):
        paper.write(x, 510, header)
        for at in range(2):
            paper.field(x, 528 + 16 * at, 190)
    paper.write(50, 590, "We answer *each* claim within ten days.")
    paper.box(50, 620, "All of this is true.")
    paper.field(50, 660, entries="/FT /Sig")
    paper.write(50, 672, "Your signature", size=8)
    paper.field(400, 710, 100, "/FT /Tx /TU (Booking code)")
    paper.field(400, 760, 100)
    paper.write(50, 800, "Form 7")
    return paper


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "form.pdf").write_bytes(content)
        return serialization.load(import_pdf(path), Definition)

    return read


def labels(definition):
    return [each.label for each in definition.value_controls.values()]


@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_fields_arrive_in_reading_order_with_their_types_and_the_words_around_them(read, rotate):
    paper = claim()
    paper.fields.reverse()
    form = read(paper.save(rotate=rotate))
    assert (form.title, [each.label for each in form.controls]) == (
        "Claim for lost luggage",
        ["About you", "The journey"],
    )
    assert [(each.kind, each.label, *getattr(each, "options", ())) for each in form.value_controls.values()] == [
        ("text", "Full name"),
        ("date", "Flown on"),
        ("number", "Amount"),
        ("text", "With tax"),
        ("text", "Office"),
        ("dropdown", "Airport", "Oslo", "Bergen"),
        ("checklist", "Bags", "Case", "Pram"),
        ("radio", "Class", "Economy", "Business"),
        ("radio", "Was it insured?", "Yes", "No"),
        ("checklist", "What was in it?", "Clothes", "Books"),
        ("longText", "Tell us what happened"),
        *(("text", f"{column} (row {row})") for row in (1, 2) for column in ("Item", "Price")),
        ("checkbox", "All of this is true."),
        ("signature", "Your signature"),
        ("text", "Booking code"),
        ("text", "Unnamed field"),
    ]
    name, amount, tax, office, airport, seat = map(
        form.find, ("fullName", "amount", "withTax", "office", "airport", "class")
    )
    assert (name.required, name.max_length, amount.decimals, amount.unit) == (True, 40, 2, "$")
    assert (office.read_only, tax.read_only, airport.default, seat.default) == (True, False, "Bergen", "Economy")
    assert form.find("content1").text == r"We answer \*each\* claim within ten days."
    assert [(each.control, each.message) for each in form.losses] == [
        ("withTax", "Its calculation was left out, so it is typed in: event.value = 1.2 * amount"),
        ("unnamedField", "No words stand near this field, so check its label."),
        (None, "This printed text was left out: Form 7"),
    ]


@pytest.mark.parametrize("offset", [-14, 11], ids=["above", "under"])
def test_words_between_two_fields_go_to_the_right_one(read, offset):
    paper = Paper()
    for at, label in enumerate(("Name", "Street", "Town")):
        paper.field(50, 100 + 25 * at)
        paper.write(50, 100 + 25 * at + offset, label, size=8)
    assert labels(read(paper.save())) == ["Name", "Street", "Town"]


@pytest.mark.parametrize(
    ("right", "expected"),
    [(["Name", "Town"], ["Name", "Town"] * 2), (["Age", "Code"], ["Name", "Age", "Town", "Code"])],
)
def test_columns_are_read_one_after_the_other_but_fields_side_by_side_are_not(read, right, expected):
    paper = Paper()
    for y, *row in zip((100, 120), ["Name", "Town"], right, strict=True):
        for x, label in zip((40, 310), row, strict=True):
            paper.ask(y, f"{label}:", x=x)
    assert labels(read(paper.save())) == expected


def test_a_scan_with_fields_and_a_picture_beside_text_are_reported(read):
    scan, picture = Paper(), Image.new("L", (2, 2))
    scan.field(50, 100, name="dateOfIssue")
    form = read(scan.save(picture=picture))
    assert (labels(form), "as with a scan" in form.losses[-1].message) == (["Date of issue"], True)
    scan.write(50, 200, *["These terms apply to each and every claim that is made with this form."] * 12)
    assert read(scan.save(picture=picture)).losses[-1].message == "This page’s pictures were left out."


def test_a_pdf_that_cannot_become_a_form_gets_one_sentence(read):
    flat, whole = pdf(Sheet()), claim().save()
    pypdfium2.PdfDocument(flat.replace(b"/Fields [7 0 R ]", b"/XFA 5 0 R      ")).save(xfa := io.BytesIO())
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >> /ID [<00> <00>] /Root"
    refused = {"Copilot": flat, "XFA": xfa.getvalue(), "password": whole.replace(b"/Root", lock.encode())}
    for word, content in (refused | {"damaged": whole[:2000]}).items():
        with pytest.raises(Invalid) as refusal:
            read(content)
        assert word in refusal.value.errors[0].message


@pytest.mark.slow
def test_a_pdf_is_imported_published_and_filled_in(admin):
    reply = admin.ok(
        "POST", f"/api/form-imports?key={(key := unique('pdf'))}", files={"file": ("a.pdf", claim().save())}
    )
    assert [each["path"] for each in reply["losses"]] == ["undefined_3", "undefined_23", "page 1"]
    admin.ok("POST", f"/api/forms/{key}/publish")
    sent = admin.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": {"fullName": "Ada"}}})
    assert sent["values"]["controls"]["office"] == "Desk {{ 4 }}"
    flat = admin.post(f"/api/form-imports?key={key}", files={"file": ("flat.pdf", pdf(Sheet()))})
    assert (flat.status_code, flat.json()["code"]) == (422, "no_fields")


def test_yes_and_no_belong_to_their_boxes_on_either_side(tmp_path):
    paper = Paper()
    paper.write(50, 100, "Own a car? Yes")
    paper.box(130, 100, "No")
    paper.box(170, 100, "Its value:")
    paper.field(245, 100, 100)
    paper.write(50, 200, "Was it stolen?")
    paper.box(150, 200, "Yes")
    paper.box(200, 200, "No")
    paper.field(250, 200, 100, name="Theft reference")
    (path := tmp_path / "car.pdf").write_bytes(paper.save())
    controls = serialization.load(import_pdf(path), Definition).value_controls.values()
    assert [(each.label, list(getattr(each, "labels", ()))) for each in controls] == [
        ("Own a car?", ["Yes", "No"]),
        ("Its value", []),
        ("Was it stolen?", ["Yes", "No"]),
        ("Theft reference", []),
    ]


def test_sideways_text_drawings_comments_and_cut_options_are_reported_but_rules_and_frames_are_not(read):
    def list_losses(drawing="", entries="/FT /Tx", comment=()):
        paper = Paper()
        paper.ask(100, "Name and title:", entries)
        paper.fields += comment
        return [each.message for each in read(paper.save(drawing=drawing)).losses]

    assert list_losses("50 600 m 500 600 l S 50 500 200 50 re S") == []
    assert list_losses("BT /F 9 Tf 0 1 -1 0 30 400 Tm (Office copy) Tj ET") == [
        "This printed text was left out: Office copy"
    ]
    drawn = ["This page’s drawings or comments were left out."]
    assert list_losses("100 300 m 150 400 250 400 300 300 c S") == drawn
    assert list_losses(comment=["/Subtype /Text /Rect [9 9 29 29] /Contents (Sign twice)"]) == drawn
    assert list_losses(entries=f"/FT /Ch /Ff 131072 /Opt [({'a' * 201})]") == [
        f"This option was cut short: {'a' * 201}"
    ]
