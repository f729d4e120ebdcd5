"""What a field learns from submitted values, and when that changes what is found."""

from datetime import date
from decimal import Decimal

from formside.documents.reading.words import ReadPage
from formside.extraction.fields import WantedField
from formside.extraction.finder import Finder
from formside.extraction.learning import FieldLearner
from formside.extraction.reading import DocumentReading

SHOP = WantedField("shop", "text", ("Shop",))
TOTAL = WantedField("total", "number", ("Total",))
DAY = WantedField("day", "date", ("Date",))


def teach(field, *submissions):
    """Each submission is a document's text, and the value that was submitted."""
    lessons = []
    for text, value in submissions:
        reading = DocumentReading([ReadPage(text, [], 0)], field.names)
        lessons = FieldLearner(field, reading, value, [str(value)]).update(lessons)
    return lessons


def find(field, text, lessons):
    """Give the value, and whether it is confirmed."""
    (found,) = Finder([field], [ReadPage(text, [], 0)], {field.key: lessons}).find({})[field.key]
    return found.value, not found.doubt


def receipt(*head):
    return "\n".join([*head, "4 Elm Road", "Tel: 01422 496 0100", "Date: 14 March 2026", "Total\t3.00"])


def test_a_label_that_was_right_by_chance_does_not_replace_the_finders_value():
    lessons = teach(TOTAL, ("Tea\t2.00\nCash\t2.00\nChange\t0.00", 2), ("Bun\t3.00\nCash\t3.00\nChange\t0.00", 3))
    assert any(each.label == "Cash" and each.is_used for each in lessons)
    assert find(TOTAL, "Total\t4.00\nCash\t10.00", lessons) == (4, True)


def test_a_value_that_the_finder_was_sure_of_is_replaced_after_two_corrections():
    corrections = [(f"Total\t{total}.00\nOur share\t{total - 5}.00", Decimal(total - 5)) for total in (20, 30)]
    unseen = "Total\t90.00\nOur share\t45.00"
    assert find(TOTAL, unseen, teach(TOTAL, corrections[0])) == (90, True)
    assert find(TOTAL, unseen, teach(TOTAL, *corrections)) == (45, True)


def test_a_label_that_could_be_a_name_is_spelled_out_only_after_five_documents():
    shipment = WantedField("shipment", "text", ("Shipment",))
    submissions = [(f"Total: 12.00\nLena Marsh: 447{number}-A", f"447{number}-A") for number in range(5)]
    assert {each.label for each in teach(shipment, *submissions[:4])} == {"L… M…"}
    assert find(shipment, "Lena Marsh: 9000-B", teach(shipment, *submissions[:2])) == ("9000-B", True)
    assert {each.label for each in teach(shipment, *submissions)} == {"Lena Marsh"}


def test_raised_digits_are_cents_or_a_footnote():
    assert [find(TOTAL, f"Total: {text}", [])[0] for text in ("$12⁹⁹", "100¹")] == [Decimal("12.99"), 100]


def test_a_name_is_learned_to_go_on_in_the_next_line():
    submissions = [
        (receipt(brand, "Harbour Catering Ltd"), f"{brand} Harbour Catering Ltd")
        for brand in ("Bean There", "Leaf Tea")
    ]
    unseen, lessons = receipt("Daily Crust", "Harbour Catering Ltd"), teach(SHOP, *submissions)
    assert find(SHOP, unseen, []) == ("Harbour Catering Ltd", False)
    assert find(SHOP, unseen, lessons) == ("Daily Crust Harbour Catering Ltd", True)
    assert "Harbour" not in str(lessons)


def test_one_company_is_written_without_its_legal_form_until_it_is_submitted_with_it():
    mill, other = receipt("Mill Works Ltd"), receipt("Harbour Catering Ltd")
    lessons = teach(SHOP, (mill, "Mill Works"))
    assert [find(SHOP, each, lessons)[0] for each in (mill, other)] == ["Mill Works", "Harbour Catering Ltd"]
    assert "Mill" not in str(lessons)
    assert teach(SHOP, (mill, "Mill Works"), (mill, "Mill Works Ltd")) == []


def test_the_order_of_day_and_month_is_followed_after_two_documents_and_confirmed_after_five():
    labels = "Date", "Issued", "Receipt date", "Invoice date", "Sale date"  # so that no two have one layout
    submissions = [(f"{label}: 0{day}/01/2026", date(2026, 1, day)) for day, label in enumerate(labels, 2)]
    found = [find(DAY, "04/03/2026", teach(DAY, *submissions[:count])) for count in (1, 2, 5)]
    assert found == [(date(2026, 4, 3), False), (date(2026, 3, 4), False), (date(2026, 3, 4), True)]


def test_the_name_of_a_street_is_not_kept_as_a_label():
    lessons = teach(SHOP, ("Bean There\nMühle GmbH\nBankstraße 20\nSumme\t3,00", "Bean There"))
    assert lessons
    assert "straße" not in str(lessons)
