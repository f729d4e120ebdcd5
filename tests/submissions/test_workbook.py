"""The workbook, as another program reads it, and the ZIP with the files."""

import asyncio
import io
import tempfile
from datetime import date, datetime
from zipfile import ZipFile

import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from formside.submissions import reading
from formside.submissions.results import workbook
from formside.submissions.store import SubmissionFilter
from formside.workflows import workbook_export
from support.results import insert_submissions
from support.server import eventually

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

NOTE = {"kind": "longText", "name": "note", "label": "Note"}


def submit(client, key, **controls):
    return client.ok("POST", f"/api/forms/{key}/submissions", {"values": {"controls": controls}})


def read_sheets(content):
    """Each sheet's rows, keyed by its headings."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    tables = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    return {name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()}


async def begin(server, client, key):
    query = await reading.open_results(server.db, client.user, key, SubmissionFilter(), {})
    return workbook_export.stream_workbook(server.db, await reading.begin_export(server.db, query))


def test_cells_have_their_types_and_what_excel_cannot_hold_is_not_lost(admin):
    def repeat(name, label):
        return {"kind": "repeat", "name": name, "label": label, "controls": [NOTE | {"name": f"{name}Note"}]}

    key = admin.publish(
        NOTE,
        {"kind": "number", "name": "n", "label": "=Sum", "unit": "kg"},
        {"kind": "date", "name": "day", "label": "Day"},
        {"kind": "checkbox", "name": "paid", "label": "Note"},
        {"kind": "radio", "name": "kind", "label": "Kind", "options": [{"value": "t", "label": "Theft"}]},
        *(repeat(name, "'Costs: [a/b] and then much more than fits") for name in ("costs", "more")),
        repeat("past", "History"),
    )
    texts = ["02138", "07700900123", "=1+1", "{=1+1}", "https://example.com", "<r>x</r>", " a\x07b\n_x0041_ "]
    long = "😀" * 20_000 + "end"
    first = submit(admin, key, n=-2.5, day="2031-03-09", paid=True, kind="t", costs=[{"costsNote": long}, {}])
    submit(admin, key, n=1234567890123456, day="1899-12-31")
    for text in texts:
        submit(admin, key, note=text)

    content = admin.get(f"/api/forms/{key}/submissions.xlsx?sort=submission.time").content
    sheets = read_sheets(content)
    costs = "Costs   a b  and then much more"
    assert list(sheets) == ["Submissions", costs, "Costs   a b  and then much  (2)", "History (2)", "Long texts"]
    typed, extreme, *others = sheets["Submissions"]
    names = ("Reference", "State", "=Sum (kg)", "Day", "Note (paid)", "Kind")
    assert [typed[each] for each in names] == [first["reference"], "Received", -2.5, date(2031, 3, 9), True, "Theft"]
    assert abs(typed["Time (UTC)"] - datetime.fromisoformat(first["time"]).replace(tzinfo=None)).total_seconds() < 1.1
    assert (extreme["=Sum (kg)"], extreme["Day"]) == ("1234567890123456", "1899-12-31")
    assert [row["Note (note)"] for row in others] == texts
    assert [(row["Reference"], row["Row"]) for row in sheets[costs]] == [(first["reference"], each) for each in (1, 2)]
    assert sheets[costs][0]["Note"].startswith("[Too long for a cell. All of it is on the sheet “Long texts”.] 😀")
    assert "".join(row["Text"] for row in sheets["Long texts"]) == long
    markup = ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert (b"<f>" in markup, b"<f " in markup, b"hyperlink" in markup) == (False, False, False)


def test_the_zip_has_each_file_where_the_workbook_says(admin):
    scan = {"kind": "capture", "name": "scan", "label": "Scan"}
    key = admin.publish(NOTE, scan, {"kind": "repeat", "name": "rows", "controls": [scan | {"name": "proof"}]})
    red, blue, green = (
        admin.upload(Image.new("RGB", (40, 40), colour), name="../a:b.png") for colour in ("red", "blue", "green")
    )
    submit(admin, key, note="wanted", scan=red, rows=[{"proof": blue}, {"proof": red}])
    submit(admin, key, note="other", scan=green)

    archive = ZipFile(io.BytesIO(admin.get(f"/api/forms/{key}/submissions.zip?is.note=wanted&column=note").content))
    sheets = read_sheets(archive.read(f"{key}-submissions.xlsx"))
    paths = [row["Scan"] for row in (*sheets["Submissions"], *sheets["rows"])]
    assert [archive.read(each) for each in paths] == [
        admin.get(f"/api/documents/{each}/content").content for each in (red, blue, red)
    ]
    assert sorted(archive.namelist()) == sorted({f"{key}-submissions.xlsx", *paths})
    assert all(each.count("/") == 2 and ":" not in each for each in paths)
    assert len(read_sheets(admin.get(f"/api/forms/{key}/submissions.xlsx").content)["rows"]) == 2


def test_a_full_sheet_continues_and_a_cut_off_or_failed_export_leaves_nothing(server, admin, tmp_path, monkeypatch):
    key = admin.publish(NOTE)
    insert_submissions(server, key, [{"controls": {"note": str(each)}} for each in range(7)])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(workbook, "MAX_ROWS", 4)

    async def download():
        return b"".join([chunk async for chunk in await begin(server, admin, key)])

    sheets = read_sheets(asyncio.run(download()))
    assert {name: "".join(row["Note"] for row in rows) for name, rows in sheets.items()} == {
        "Submissions": "654",
        "Submissions (2)": "321",
        "Submissions (3)": "0",
    }

    async def cut_off():
        task, loop, add = asyncio.create_task(download()), asyncio.get_running_loop(), workbook.WorkbookWriter.add

        def add_and_hang_up(*arguments):
            assert list(tmp_path.iterdir())
            loop.call_soon_threadsafe(task.cancel)
            eventually(task.done)
            add(*arguments)

        monkeypatch.setattr(workbook.WorkbookWriter, "add", add_and_hang_up)
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cut_off())
    eventually(lambda: not list(tmp_path.iterdir()))

    def fail(*_arguments):
        raise OSError("No space left on device")

    async def take_first_chunk():
        return await anext(await begin(server, admin, key))

    monkeypatch.setattr(workbook.WorkbookWriter, "add", fail)
    with pytest.raises(OSError, match="No space"):
        asyncio.run(take_first_chunk())
    assert not list(tmp_path.iterdir())
