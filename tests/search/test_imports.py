import json
from decimal import Decimal

import pytest

from formside.problems import Invalid
from formside.search import imports
from formside.search.imports.report import build_report

CLEAN = """id,title,price,since
a,Café chair,1249.5,2031-03-19
b,"Lamp, brass",-7.25,2029-01-02
"""
WIDE = [f"f{number}" for number in range(101)]
AS_SAVED = {
    "by Excel, in UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "by Excel, as Unicode text": CLEAN.replace(",", "\t").replace("\t brass", ", brass").encode("utf-16"),
    "in Germany": b"ID;Title;price;since\na;Caf\xc3\xa9 chair;1.249,50;19.03.2031\nb;Lamp, brass;7,25-;02.01.2029",
    "in America": CLEAN.replace("1249.5,2031-03-19", '"1,249.50",3/19/2031').replace(
        "-7.25,2029-01-02", "(7.25),1/2/29"
    ),
    "in Japan": CLEAN.replace("1249.5", "１２４９．５"),
    "with its separator named": f"sep=,\n{CLEAN}",
    "as a report": f"Price list,,,\nPrinted on Monday\n\n{CLEAN},,,\nTotal,,1242.25,\n",
    "by pandas": "".join(f"{number},{line}\n" for number, line in zip(["", 0, 1], CLEAN.splitlines(), strict=True)),
    "from a chat": f"```csv\n{CLEAN}```\n",
    "as a JSON array": """[{"id": "a", "title": "Café chair", "price": 1249.5, "since": "2031-03-19"},
        {"id": "b", "title": "Lamp, brass", "fields": {"price": -7.25, "since": "2029-01-02"}}]""",
}


def parse(content, **options):
    return imports.read(content if isinstance(content, bytes) else content.encode(), imports.ImportOptions(**options))


def read(content, **options):
    return parse(content, **options).records


def fields(*cells, **options):
    rows = "".join(f"Row {number};{cell}\n" for number, cell in enumerate(cells))
    return [record.fields for record in read(f"title;value\n{rows}", **options).values()]


def test_a_clean_file_gives_typed_fields():
    assert [(key, record.title, record.fields) for key, record in read(CLEAN).items()] == [
        ("a", "Café chair", {"price": Decimal("1249.5"), "since": "2031-03-19"}),
        ("b", "Lamp, brass", {"price": Decimal("-7.25"), "since": "2029-01-02"}),
    ]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_file_as_people_save_it_imports_like_a_clean_one(saved):
    assert read(AS_SAVED[saved]) == read(CLEAN)


def test_one_currency_is_kept_beside_its_numbers():
    assert fields("1.200,50 €", "-€3") == [{"value unit": "€", "value": value} for value in (Decimal("1200.5"), -3)]


@pytest.mark.parametrize("cells", [("$5", "£6"), ("007", "12"), ("+441234", "12"), ("1.2.3", "1.2.4"), ("5 kg", "6")])
def test_what_only_looks_like_a_number_stays_text(cells):
    assert fields(*cells) == [{"value": cell} for cell in cells]


def test_a_cell_without_a_value_leaves_its_column_a_number():
    assert fields("5", "n/a", "#DIV/0!", "") == [{"value": 5}, {}, {}, {}]


def test_a_last_record_that_is_about_totals_is_kept():
    assert len(read("title,text\nNet,Before tax\nTotal,With 20% tax\n")) == 2


@pytest.mark.parametrize("last", ["Sum 41,1996", "Sum,1996", "Total,1996"])
def test_a_last_row_that_does_not_add_up_is_no_total(last):
    assert len(read(f"name,formed\nBlur,1988\nMuse,1994\n{last}")) == 3


@pytest.mark.parametrize("last", [",Total,5.5", ",Total,5.505", "Total,,99"])
def test_a_total_that_is_rounded_or_has_no_title_is_left_out(last):
    parsed = parse(f"id,name,price\na,Tea,2.004\nb,Jam,3.5002\n{last}")
    assert (list(parsed.records), [line for line, _reason in parsed.left_out]) == (["a", "b"], [4])


def test_a_total_that_does_not_add_up_is_pointed_out():
    last = build_report(parse("name,price\nTea,2\nJam,3.5\nTotal,7.5"), {}).rows[-1]
    assert (last.outcome, last.reason) == ("added", "It is named like a total, but has no column’s sum.")


@pytest.mark.parametrize("cell", ["Content", "Title", "a;name"])
def test_a_cell_with_a_usual_name_does_not_make_its_row_the_header(cell):
    content = f"Course,Category,Hours\nLaw,Basics,2\nBlogs,{cell},3\nTax,Money,4\n"
    with pytest.raises(Invalid, match="The file has: Course, Category, Hours"):
        read(content)
    assert [record.title for record in read(content, title_column="Course").values()] == ["Law", "Blogs", "Tax"]


def test_the_header_can_be_below_a_wide_note_or_be_named_by_its_line():
    assert read(f"Printed by,Ada,today\n{CLEAN}") == read(CLEAN)
    assert read(f"Printed by,Ada,on,Monday\n{CLEAN}") == read(CLEAN)
    assert read(f"Article,,Details,Dates\n{CLEAN}") == read(CLEAN)
    assert read(f"Name,Ada,Subject,Prices\n{CLEAN}", header_line=2) == read(CLEAN)


def test_identical_rows_without_ids_are_all_kept():
    assert len(read("title,price\nTea,2\nTea,2\nTea,2\n")) == 3


def test_every_row_that_is_left_out_has_its_reason():
    parsed = parse("Prices\nid,title,price\na,Tea,2\nid,title,price\nb,Jam,3\nb,Jam,3\nTotal,,8\n")
    assert parsed.lines == {"a": 3, "b": 5}
    assert sorted(parsed.left_out) == [
        (1, "It is above the header: “Prices”."),
        (4, "It repeats the header."),
        (6, "It repeats line 5, with the same id."),
        (7, "It is the total of “price”."),
    ]


@pytest.mark.parametrize(
    "content",
    [
        f"title,{','.join(WIDE)}\nNarrow,1\nWide,{','.join(WIDE)}",
        f"title,text\nNarrow,1\nWide,{','.join(WIDE)}",
        f'{{"title": "Narrow"}}\n\n{json.dumps({"title": "Wide", **dict.fromkeys(WIDE, 1)})}',
    ],
    ids=["named", "unnamed", "json"],
)
def test_a_row_with_too_many_fields_is_refused_and_not_skipped(content):
    with pytest.raises(Invalid, match="Line 3"):
        read(content)


def test_the_limit_on_fields_is_named():
    with pytest.raises(Invalid, match="fields: There can be at most 100 of these"):
        read(json.dumps({"title": "Wide", **dict.fromkeys(WIDE, 1)}))


def test_an_id_that_is_no_key_gets_one_and_stays_as_a_field():
    ((key, record),) = read("id,title\nHR 7/2031,Leave").items()
    assert (key[:10], record.fields) == ("hr-7-2031-", {"id": "HR 7/2031"})


def test_json_may_have_a_number_for_a_title_and_an_object_of_fields():
    record = read('{"id": 7, "title": 1984, "metadata": {"page": 2, "shelf": null}}')["7"]
    assert (record.title, record.fields) == ("1984", {"metadata.page": 2})


def test_options_settle_what_a_file_cannot_say():
    assert fields("1.234", decimals="comma") == [{"value": 1234}]
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == read(CLEAN)
    assert read("Kód;Név\n7;Szék\n", id_column="kod", title_column="Név")["7"].title == "Szék"


@pytest.mark.parametrize(
    ("content", "path", "cause"),
    [
        ("title;price\nChair;1.234", "decimals", "Line 2: “1.234” under “price” could be 1.234 or 1234"),
        (CLEAN.encode("cp1252"), "file", "Line 2: This is not text in UTF-8"),
        ("code,label\n1,Chair", "titleColumn", "The file has: code, label"),
        ("title,price\nLamp, brass,5", "file", "Line 2: “5” is under no column name"),
        ('title,price\n"Lamp,5', "file", "Line 2: This row cannot be read"),
        ("id,title\na,Chair\na,Lamp", "file", "Line 3: id: Line 2 has this id too"),
        ("title,price,price\nChair,1,2", "file", "Two columns are named “price”"),
        ('{"title": "Chair"}\n{"title": "Lamp",}', "file", "Line 2: This is not JSON"),
        ('// exported on Monday\n{"title": "Chair"}', "file", "Line 1: This is not JSON"),
        (b"PK\3\4", "file", "Import a workbook"),
        ("title,price\n", "file", "no records"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(content, path, cause):
    with pytest.raises(Invalid) as refused:
        read(content)
    (fault,) = refused.value.errors
    assert fault.path == path
    assert cause in fault.message
