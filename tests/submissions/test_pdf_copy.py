import pypdfium2
from PIL import Image, ImageDraw

from formside.submissions import pdf_copy
from support.review import CONTROLS, Claims

COLUMNS = [{"kind": "text", "name": f"part{number}", "label": f"Part {number}"} for number in range(9)]
LINES = {"kind": "repeat", "name": "lines", "label": "Lines", "controls": COLUMNS, "maxRows": 100}


def read_pdf(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "application/pdf"), response.text
    return pypdfium2.PdfDocument(response.content)


def text_of(response):
    return " ".join(word for page in read_pdf(response) for word in page.get_textpage().get_text_range().split())


def test_a_copy_has_titles_tables_signatures_and_files_and_keeps_text_as_text(server):
    about = [
        {"kind": "text", "name": name, "label": name.title()} for name in ("latin", "markup", "hebrew", "arabic", "han")
    ]
    claims = Claims(
        server,
        {
            "kind": "page",
            "name": "first",
            "label": "Your claim",
            "controls": [{"kind": "section", "name": "about", "label": "About you", "controls": about}, *CONTROLS],
        },
        {
            "kind": "page",
            "name": "second",
            "label": "Evidence",
            "controls": [
                LINES,
                {"kind": "text", "name": "skipped", "label": "Never asked", "visible": False},
                {"kind": "capture", "name": "bill", "label": "Bill"},
                {"kind": "signature", "name": "signed", "label": "Signed"},
            ],
        },
    )
    ImageDraw.Draw(picture := Image.new("RGBA", (900, 240))).line([(40, 200), (300, 30), (860, 190)], "black", 6)
    bill, signed = (claims.claimant.upload(picture, name=name) for name in ("garage.png", "signature.png"))
    latin, markup = "Árvíztűrő Nguyễn Łódź Ελλάδα Україна", '#read("/x") *a* $b$ <c> @d \\'
    row = {each["name"]: f"Windscreen{each['name']}" for each in COLUMNS}
    texts = {"latin": latin, "markup": markup, "hebrew": "שלום עולם!", "arabic": "مرحبا بالعالم", "han": "Li 李"}
    submission = claims.submit(**texts, lines=[row, {"part0": "x" * 300}], bill=bill, signed=signed)

    response = claims.read(claims.claimant, submission, "/pdf")
    text = text_of(response)

    assert submission["reference"] in response.headers["content-disposition"]
    wanted = [submission["reference"], "In review", "Your claim About you", latin, markup, "Evidence Lines Part 0"]
    wanted += [*row.values(), "Files Bill garage.png", "שלום", "Li [U+674E]", "its Unicode number"]
    assert [each for each in wanted if each not in text] == []
    assert "Never asked" not in text
    pictures = [each for page in read_pdf(response) for each in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
    assert len(pictures) == 1


def test_the_submitters_copy_is_in_their_language_and_has_nothing_of_the_reviewers(server):
    claims = Claims(server, *CONTROLS, {"kind": "checkbox", "name": "agreed", "label": "Agreed"})
    body = {"values": {"controls": {"amount": 12.5, "agreed": True}}}
    submission = claims.claimant.ok("POST", claims.path, body, headers={"Accept-Language": "hu"})
    claims.decide(claims.handler, submission, "reject", comment="Not covered", controls={"payout": 777})

    own, staffs = (text_of(claims.read(each, submission, "/pdf")) for each in (claims.claimant, claims.handler))

    assert "Amount 12,5 Agreed Igen" in own
    assert "Not covered" in own
    assert "Payout" not in own
    assert claims.handler.user.name not in own
    assert "Payout 777" in staffs
    assert claims.read(claims.manager, submission, "/pdf").status_code == 403


def test_a_huge_submission_is_cut_and_its_copy_says_so(server):
    claims = Claims(server, *CONTROLS, LINES)
    row = {each["name"]: "word " * 100 for each in COLUMNS}

    text = text_of(claims.read(claims.claimant, claims.submit(lines=[row] * 100), "/pdf"))

    assert "too long for a PDF" in text
    assert pdf_copy.MAX_CHARACTERS * 0.9 < len(text) < pdf_copy.MAX_CHARACTERS * 1.1
