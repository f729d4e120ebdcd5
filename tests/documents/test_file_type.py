import io

import pytest
from PIL import Image

from formside.documents import file_type
from formside.problems import Problem
from support.files import HEIC_PHOTO
from support.pages import Sheet, pdf


@pytest.fixture
def identify(tmp_path):
    def identify_content(content):
        (tmp_path / "file").write_bytes(content)
        return file_type.identify(tmp_path / "file")

    return identify_content


def saved(format, pages=1, size=(40, 40), mode="RGB"):
    file, page = io.BytesIO(), Image.effect_noise(size, 50).convert(mode) if mode == "RGB" else Image.new(mode, size)
    page.save(file, format, **({"save_all": True, "append_images": [page] * (pages - 1)} if pages > 1 else {}))
    return file.getvalue()


def locked_pdf():
    """Its check value is not that of the empty password."""
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"
    return pdf(Sheet()).replace(b"trailer <<", f"trailer << {lock}".encode())


@pytest.mark.parametrize(
    ("format", "pages", "type"),
    [
        ("PDF", 3, "application/pdf"),
        ("TIFF", 2, "image/tiff"),
        *((name, 1, f"image/{name.lower()}") for name in ("PNG", "JPEG", "GIF", "WEBP")),
    ],
)
def test_a_file_is_told_by_its_bytes(identify, format, pages, type):
    assert identify(saved(format, pages)) == (type, pages)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"<svg onload='x'/>", "Upload a PDF"),
        (lambda: b"\0\0\0\x18ftypheic" + bytes(20), "cut off"),
        (lambda: HEIC_PHOTO[:-200], "cut off"),
        (lambda: saved("PNG")[:300], "cut off"),
        (lambda: saved("PDF")[:300], "cut off"),
        (lambda: saved("TIFF", 3)[:-3000], "cut off"),
        (locked_pdf, "protected by a password"),
        (lambda: b"PK\3\4\0\0" + saved("PDF"), "damaged"),
        (lambda: saved("PDF", 501, (1, 1)), "500 pages"),
        (lambda: saved("TIFF", 501, (1, 1)), "500 pages"),
        (lambda: saved("PNG", size=(10_001, 10_000), mode="1"), "100 megapixels"),
        (lambda: bytes(50_000_001), "50 MB"),
    ],
)
def test_a_file_that_does_not_open_is_refused_with_the_cause(identify, content, cause):
    with pytest.raises(Problem, match=cause):
        identify(content())
