"""Reading in child processes."""

import asyncio
import io
import os
import time
from contextlib import aclosing
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import select

from formside.documents import file_type, store
from formside.documents.workers import WorkerPool
from formside.problems import Problem
from support import eventually, require_tesseract
from support.pages import scanned_invoice, transcript
from support.server import Server, errors_of, unique


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ((os._exit, 1), "could not be read"),
        ((time.sleep, 600), "took over 3 seconds"),
        ((int, "x"), "ValueError"),
        ((file_type.identify, Path(os.devnull)), "empty"),
    ],
)
def test_a_job_that_crashes_or_stalls_fails_alone(job, cause):
    async def main():
        async with aclosing(WorkerPool(1, seconds=3)) as workers:
            with pytest.raises(Problem, match=cause):
                await workers.run(*job)
            return await workers.run(len, "four")

    assert asyncio.run(main()) == 4


def test_an_upload_is_refused_with_its_cause(member):
    heic = b"\0\0\0\x18ftypheic" + bytes(20)
    assert (
        "damaged" in errors_of(member.post("/api/documents", files={"file": ("photo.png", heic, "image/png")}))["file"]
    )
    assert "file" in errors_of(member.post("/api/documents", data={"file": "text"}))
    assert "file name" in errors_of(member.post("/api/documents", files={"file": (None, b"\x89PNG")}))["file"]


def test_reading_starts_at_upload_and_keeps_each_words_box(server, member):
    require_tesseract()
    document = member.upload(scanned_invoice())

    def words():
        with server.db.reading() as connection:
            return connection.scalar(select(store.pages.c.words).filter_by(document_id=document))

    assert all(0 <= word.left < word.right <= 1 and 0 <= word.top < word.bottom <= 1 for word in eventually(words, 120))


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_page_that_lies_on_its_side_is_drawn_straight_once_it_is_read(member):
    require_tesseract()
    page = f"/api/documents/{member.upload(transcript().scan(150, turn=90))}/pages/1"

    def is_upright(**query):
        picture = Image.open(io.BytesIO(member.get(page, params={"size": 100, **query}).content))
        return picture.height > picture.width

    assert eventually(lambda: is_upright(straight=True), 120)
    assert not is_upright()


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_missing_language_data_is_named_and_does_not_condemn_the_document(server):
    require_tesseract()
    admin = server.client("admin", workspace=unique("team"))
    settings = {"title": "T", "catalogued": "SmolLM2-135M-Instruct"}
    admin.post("/admin/settings", data=settings | {"ocrLanguages": "zzz"})
    source = {"kind": "text", "document": admin.upload(scanned_invoice())}
    chat = admin.converse(admin.publish({"kind": "chat", "name": "copilot", "source": source, "model": "none"}))
    assert "lacks the data for: zzz" in chat.ask()[-1]["error"]["detail"]
    assert "lacks the data for: zzz" in admin.get("/admin/settings").text
    admin.post("/admin/settings", data=settings | {"ocrLanguages": "eng"})
    assert chat.ask()[-1]["error"]["code"] == "provider_not_found"  # so it was read, and got as far as the model


def test_read_prints_pages_between_form_feeds_or_one_clear_line(tmp_path):
    require_tesseract()
    commands, invoice = Server(tmp_path), scanned_invoice()
    invoice.save(tmp_path / "two.pdf", save_all=True, append_images=[invoice.rotate(180)], resolution=200)
    first, second = commands.command("read", str(tmp_path / "two.pdf")).stdout.split("\f")
    assert ("Total" in first, "Total" in second) == (True, True)
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "two.pdf").read_bytes()[:-900])
    Image.new("L", (400, 400), 255).save(tmp_path / "blank.png")
    for name, cause in (("cut.pdf", "cut off"), ("blank.png", "No text")):
        result = commands.command("read", str(tmp_path / name))
        assert (result.returncode, cause in result.stderr, result.stderr.count("\n")) == (1, True, 1)
