"""The finder, on words and their boxes, with no embedding model."""

from datetime import date
from decimal import Decimal

import pytest

from formside.documents.reading.words import ReadPage
from formside.extraction.fields import WantedField
from formside.extraction.finder import Finder
from formside.extraction.vocabulary import read_terms
from support import pages, paperwork


def field(label, shape="text", *other_names, options=(), columns=(), **more):
    return WantedField(label, shape, (label, *other_names), options={o: o for o in options}, columns=columns, **more)


def find(document, *fields):
    """Give each field's findings. A document is a sheet, or a text with tabs between its columns."""
    page = ReadPage(document, [], 0) if isinstance(document, str) else ReadPage("", document.words(), 0)
    return Finder(fields, [page], {}).find({})


def confirmed(document, *fields):
    """Give the values, in which an unconfirmed one is marked."""
    found = find(document, *fields)
    return {key: each.value if not each.doubt else ("doubted", each.value) for key, (each,) in found.items()}


def check(document, *wanted):
    """Each of `wanted` is a field, and its confirmed value or None."""
    expected = {each.key: value for each, value in wanted if value is not None}
    assert confirmed(document, *(each for each, _value in wanted)) == expected


def number(label, *other_names):
    return field(label, "number", *other_names)


def day(label):
    return field(label, "date")


def test_a_payslip():
    check(
        paperwork.payslip(),
        (field("Employer"), "Northfield Joinery Ltd"),
        (field("Employee"), "Priya Raman"),
        (field("Payroll number"), "004417"),
        (field("National Insurance number"), "QQ 12 34 56 C"),
        (field("Tax code"), "1257L"),
        (field("Department"), "Workshop"),
        (day("Payment date"), date(2026, 2, 28)),
        (number("Gross pay"), Decimal("2780.50")),
        (number("Net pay"), Decimal("2184.08")),
        (number("Tax"), Decimal("346.60")),
        (number("Tax, year to date"), Decimal("3663.40")),
        (number("Pension"), Decimal("111.22")),
        (number("Bonus"), None),
        (day("Date of birth"), None),
        (field("Invoice number"), None),
    )


def test_a_letter():
    check(
        paperwork.letter(),
        (field("Insurer"), "Calder Mutual Insurance plc"),
        (field("Recipient"), "Tomasz Nowak"),
        (field("Recipient's address"), "7 Linden Close, Whitby, YO21 3EJ"),
        (day("Date of the letter"), date(2026, 3, 9)),
        (field("Reference"), "CM/7731/KD"),
        (field("Policy number"), "HP-4471902"),
        (field("Claim number"), "CL-20931"),
        (day("Date of incident"), date(2026, 2, 17)),
        (day("Deadline"), date(2026, 3, 30)),
        (number("Excess"), Decimal(250)),
        (number("Settlement amount"), Decimal(1840)),
        (field("Crime reference"), None),
        (field("Employer"), None),
        (field("Your phone", sort="phone"), ("doubted", "01422 496 0100")),
    )


def test_a_filled_paper_form():
    check(
        paperwork.paper_form(),
        (field("Last name"), "Okafor"),
        (field("Given name"), "Adaeze"),
        (day("Born"), date(1988, 7, 23)),
        (field("Telephone", sort="phone"), "07700 900123"),
        (field("Email address", sort="email"), "ada@example.org"),
        (field("Blue badge number"), None),
        (field("Home address"), "14 Mill Lane, Ashford TN23 1AA"),
        (field("Vehicle registration"), "KX19 PLM"),
        (field("Make and model"), "Skoda Fabia"),
        (field("Engine", "option", options=["Petrol", "Diesel", "Electric"]), "Electric"),
        (field("Had a permit before", "boolean"), False),
        (field("Owner", "option", options=["Yes", "No"]), "Yes"),
        (field("Garage", "boolean"), None),
        (field("Zones", "options", options=["Harbour", "Old Town", "Station"]), ["Harbour", "Station"]),
        (field("I agree to the terms", "boolean"), True),
        (field("Reason for applying", "paragraph"), "I work night shifts at the hospital, and there is no bus."),
        (day("Date"), date(2026, 4, 2)),
    )


def test_a_form_with_its_labels_under_its_values():
    check(
        paperwork.form_with_captions(),
        (field("Surname"), "Moreau"),
        (field("First name"), "Inès"),
        (field("Street"), "8 Orchard Way"),
        (field("City"), None),
        (field("Phone"), "01304 496 011"),
        (day("Date of birth"), date(2001, 8, 19)),
    )


def test_a_form_with_numbered_labels():
    check(
        paperwork.numbered_form(),
        (field("Name"), "Henrik Olsen"),
        (day("Date of birth"), date(1975, 9, 4)),
        (field("Policy number"), "TR-5520981"),
        (number("Amount claimed"), 640),
        (field("Occupation"), None),
        (field("Insurer"), None),
    )


@pytest.mark.parametrize(
    ("document", "name"),
    [
        (paperwork.dutch_invoice(), "Steigerland B.V."),
        ("Bean There\nHarbour Catering Ltd\n4 Elm Road\nTotal\t3.00", "Harbour Catering Ltd"),
        (
            "Greenway Ltd\tApex Ltd\n14 Bridge Street\t2 Park Road\n\tTel 0115 496 0999\nTotal\t3.00",
            "Apex Ltd",
        ),
    ],
)
def test_a_supplier_is_doubted_where_another_name_could_be_meant(document, name):
    check(document, (field("Supplier"), ("doubted", name)))


@pytest.mark.parametrize(
    ("text", "wanted", "value"),
    [
        ("30 DEC 17 18:40:57", day("Date"), date(2017, 12, 30)),
        ("19/05/20181:12:43 PM", day("Date"), date(2018, 5, 19)),
        ("Köln, den 15. April 2026\nFrist: 30.06.2026", day("Date"), date(2026, 4, 15)),
        ("For 15 March 2026 to 14 June 2026", day("Period end"), date(2026, 6, 14)),
        ("Mietrechnung Nr. 4471", field("Invoice number"), "4471"),
        ("Tax code\t1257L\nTax\t210.40", number("Tax"), Decimal("210.40")),
        ("Shipping\t$25.00", field("Delivery address"), None),
    ],
)
def test_a_value_is_told_from_what_stands_near_it(text, wanted, value):
    check(text, (wanted, value))


def test_a_german_invoice_fills_an_english_form():
    check(
        paperwork.german_invoice(),
        (field("Supplier"), "Brandt Elektrotechnik GmbH"),
        (field("Supplier's address"), "Lindenstraße 8, 34117 Kassel"),
        (field("Customer"), ("doubted", "Bäckerei Vogel KG")),
        (field("Invoice number"), "RE-2026-0418"),
        (field("Customer number"), "10442"),
        (day("Invoice date"), date(2026, 3, 4)),
        (day("Due date"), date(2026, 4, 3)),
        (number("Net amount"), Decimal(1231)),
        (number("VAT"), Decimal("233.89")),
        (number("VAT rate"), Decimal(19)),
        (number("Total"), Decimal("1464.89")),
        (field("IBAN"), "DE02 1203 0000 0000 2020 51"),
        (field("VAT number"), "DE811907980"),
        (field("Currency", "option", options=["EUR", "GBP", "USD"]), "EUR"),
        (field("Order number"), None),
    )


def test_the_sums_show_the_total_in_any_language():
    found = find(paperwork.finnish_invoice(), number("Total"), number("Net"), number("Tax"))
    assert [each.value for (each,) in found.values()] == [496, 400, 96]


LINES = field("Lines", "rows", columns=(field("Item"), number("Quantity"), number("Unit price"), number("Amount")))


@pytest.mark.parametrize(
    ("document", "rows"),
    [
        (pages.invoice(), [("Copy paper", 20, 4.5, 90), ("Desk lamp", 3, 32, 96), ("Printer toner", 2, 78.25, 156.5)]),
        (paperwork.german_invoice(), [("LED-Leuchte 60 cm", 12, 84.5, 1014), ("Montage", 3.5, 62, 217)]),
    ],
)
def test_the_rows_of_a_table(document, rows):
    assert [(tuple(each.value.values()), each.doubt) for each in find(document, LINES)["Lines"]] == [
        (row, "") for row in rows
    ]


def test_a_row_that_does_not_multiply_is_doubted():
    table = "Item\tQty\tPrice\tAmount\nNails\t2\t4.00\t8.00\nGlue\t3\t5.00\t16.00\nTotal\t\t\t23.00"
    assert [each.doubt for each in find(table, LINES)["Lines"]] == [
        "",
        "The quantity times the price is not this row’s amount.",
    ]


def test_a_row_with_a_figure_under_an_unknown_heading_is_doubted():
    (row,) = find("Item\tQty\tÀ-hinta\tAmount\nNails\t2\t4.00\t8.00", LINES)["Lines"]
    assert row.doubt == "No column was found for “Unit price”."


def test_a_receipt_that_is_one_row_is_not_multiplied_by_its_count_of_items():
    costs = field("Costs", "rows", columns=(number("Quantity"), number("Price")))
    found = Finder([costs], [ReadPage("Qty: 4\nTotal\t12.00", [], 0)], {}).find({}, as_one_row=["Costs"])
    assert [each.value for each in found["Costs"]] == [{"Price": 12}]


def test_a_document_with_no_such_table_is_one_row():
    expenses = field("Expenses", "rows", columns=(field("Shop"), day("Date"), number("Amount")))
    (row,) = find(pages.invoice(), expenses)["Expenses"]
    assert row.value == {"Shop": "Harbour Lane Stationers", "Date": date(2025, 3, 14), "Amount": Decimal("342.50")}


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("Total\t25.44\nRounding\t0.01\nTo pay\t25.45\nCash\t30.00\nChange\t4.55", "25.45"),
        ("Total\t100.00\nVAT 20%\t20.00\nTotal\t120.00", "120.00"),
        ("Subtotal\t80.00\nDiscount\t8.00\nNet total\t72.00\nCard\t72.00", "72.00"),
        ("Total qty\t3.00\nTotal savings\t1.50\nTotal\t9.00\nTotal tax\t0.51", "9.00"),
        ("Total\t102.39\n\t0.01\nTotal\t102.40", "102.40"),
        ("Total incl. VAT: EUR\t18.35", "18.35"),
        ("Total TTC\t671,15 €\nAcompte\t201,00 €\nSolde à payer\t470,15 €", "671.15"),
    ],
)
def test_the_total_is_told_from_the_other_amounts(text, total):
    check(text, (number("Total"), Decimal(total)))


@pytest.mark.parametrize(
    ("text", "wanted", "doubt"),
    [
        ("Date: 14 Feb 2031", day("Date of the repair"), "The document calls this “Date”."),
        ("Date: 04/03/2026", day("Date"), "The day and the month in “04/03/2026” could be the other way round."),
        ("Order no: 118\nOrder no: 119", field("Order number"), "It could also be “119”."),
        (
            "Net\t100.00\nVAT\t20.00\nTotal\t170.00",
            number("Total"),
            "The document’s other amounts do not add up to this.",
        ),
        (
            "Write to ann@example.org",
            field("E-mail"),
            "The document has no label for this. It was chosen by its place or its form.",
        ),
    ],
)
def test_each_doubt_is_said_in_words(text, wanted, doubt):
    assert find(text, wanted)[wanted.key][0].doubt == doubt


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Invoice date: 14 March 2026", day("Due date")),
        ("Due date: 14 March 2026", day("Invoice date")),
        ("Invoice no: 118\nTel: 01422 496 0100", field("Insurance policy number")),
        ("Customer no: 118", field("Customer")),
        ("Order number:\nInvoice number: 118", field("Order number")),
        ("Order number:\tInvoice number:\n\t118", field("Order number")),
        ("Name: Ann Lee", field("Mother's name")),
        ("Police reference: CR/1182", field("Policy number")),
        ("Amount paid: $500.00", field("Payment terms")),
        ("Mill Works Ltd\n4 Elm Road\nName: Ann Lee", field("Landlord")),
        ("Total\t12.00", number("Tax")),
        ("Status: not paid", field("Status", "option", options=["Paid", "Cancelled"])),
        ("", number("Total")),
    ],
)
def test_what_the_document_lacks_is_left_empty(text, wanted):
    assert find(text, wanted) == {}


def test_another_date_settles_the_order_of_day_and_month():
    check("Date: 04/03/2026\nDue: 03/20/2026", (day("Date"), date(2026, 4, 3)))
    check("Date: 04/03/2026\nDue: 20/03/2026", (day("Date"), date(2026, 3, 4)))


def test_a_heading_says_whose_a_value_is():
    text = "Landlord\nName: Ann Lee\nPhone: 01422 496 0100\n\nTenant\nName: Bo Park\nPhone: 01422 496 0200"
    check(text, (field("Tenant's name"), "Bo Park"), (field("Landlord's phone"), "01422 496 0100"))


def test_a_list_of_labels_with_their_values_far_to_the_right():
    check(
        "Name of applicant\tJo Bloggs\nLocation\tHigh Street\nNumber of passengers\t3\nWas anyone injured?\tNo",
        (field("Applicant's name"), "Jo Bloggs"),
        (field("Location"), "High Street"),
        (number("Passengers"), 3),
        (field("Anyone injured", "boolean"), False),
    )


def test_a_field_answers_to_its_other_names():
    check(paperwork.statement(), (field("Shipment"), None))
    check(paperwork.statement(), (field("Shipment", "text", "Docket"), "4471-A"))


def test_a_label_has_the_same_terms_in_each_language_and_when_misread():
    wordings = "Invoice no.", "Rechnungs-Nr.", "N° de facture", "Számlaszám", "INV0ICE #", "Número de factura"
    assert {read_terms(each) for each in wordings} == {frozenset({"invoice", "number"})}
