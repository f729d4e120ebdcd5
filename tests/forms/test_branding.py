import io
import random
import re
from datetime import timedelta

import pypdfium2
import pytest
from PIL import Image
from sqlalchemy import update

from formside.db import now
from formside.forms.branding.brand import FONTS
from formside.forms.branding.palette import DEFAULT_COLOUR, derive_palette, measure_contrast
from formside.forms.branding.store import logos
from formside.settings import ASSETS_ROOT
from formside.submissions import pdf_typesetting
from support.brands import BRAND, LOGO, give_brand, post_logo
from support.designer import Screen
from support.mail import MailServer, give_address, text_of
from support.server import Server, errors_of, unique

BROWSING = {"Accept": "text/html"}
NAME = {"kind": "text", "name": "name", "label": "Name"}


def as_png(colour, size=(60, 20)):
    picture = Image.new("RGBA", (size[0] + 40, size[1] + 40))
    picture.paste(colour, (20, 20, size[0] + 20, size[1] + 20))
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def owner(admin):
    yield admin
    admin.ok("PUT", "/api/brand", {})


def test_every_colour_gives_readable_text_links_and_focus_rings():
    assert [round(measure_contrast(each, "#ffffff"), 2) for each in ("#000000", "#767676", "#0000ff")] == [
        21,
        4.54,
        8.59,
    ]
    written = (ASSETS_ROOT / "static/css/components/tokens.css").read_text().replace("#fff;", "#ffffff;")
    tokens = dict(re.findall(r"--([\w-]+): (#\w{6});", written))
    grounds = [each for name, each in tokens.items() if name in ("page", "surface") or name.endswith("-tint")]
    chosen = random.Random(22)
    colours = [f"#{chosen.getrandbits(24):06x}" for _ in range(1000)] + ["#" + f"{grey:02X}" * 3 for grey in range(256)]
    for colour in colours:
        palette = derive_palette(colour)
        pairs = [(palette.on_fill, palette.fill), (palette.on_fill, palette.hover)]
        pairs += [(palette.accent, ground) for ground in (*grounds, palette.tint)]
        pairs += [(tokens[text], palette.tint) for text in ("text", "muted", "warning", "bad")]
        assert [pair for pair in pairs if measure_contrast(*pair) < 4.5] == [], colour
        assert palette.fill == colour.lower()
    assert not derive_palette(DEFAULT_COLOUR).is_darkened


def test_each_font_has_its_files():
    for key in FONTS:
        assert len([*(ASSETS_ROOT / "widget/fonts").glob(f"{key}-*.woff2")]) == 2
        assert len([*(pdf_typesetting.FONTS / "brand").glob(f"{key}-*")]) == 2


@pytest.mark.slow
def test_a_form_overrides_its_workspaces_brand_setting_by_setting(server, owner, provider):
    chat = {"kind": "chat", "name": "copilot", "provider": owner.add_provider(provider)}
    plain = owner.publish(NAME, chat, access="public")
    own_style = chat | {"style": {"headerColor": "#222222"}}
    own = owner.publish(NAME, own_style, access="public", brand={"color": "#6b2d5c", "logo": "none", "footer": ""})

    def show(form):
        return server.anonymous().get(f"/f/{owner.user.workspace}/{form}", headers=BROWSING).text

    assert ("/static/logo.svg" in show(plain), "/brand/" in show(plain)) == (True, False)
    assert owner.converse(plain).opening["brand"] is None
    before = owner.get("/api/brand").headers["ETag"]
    logo = give_brand(owner)["logo"]

    page = show(plain)
    wanted = [f"/brand/logos/{logo}", "© Harbour &lt;Mutual&gt;", 'href="https://example.com/privacy?a=1&amp;b=2"']
    assert [each for each in wanted if each not in page] == []
    assert [each for each in ("/static/logo.svg", "· Formside", 'href="javascript') if each in page] == []
    assert "color=%236b2d5c&amp;font=manrope&amp;radius=2" in (page := show(own))
    assert [each for each in ("/static/logo.svg", "/brand/logos", "Privacy") if each in page] == []
    openings = [owner.converse(each).opening for each in (plain, own)]
    assert [each["style"]["headerColor"] for each in openings] == ["#ffc400", "#222222"]
    assert openings[1]["brand"] == {"font": "manrope", "radius": 2, "cardRadius": 3}
    owner.ok("PUT", f"/api/forms/{plain}/policy", {"closesAt": "2020-01-01T00:00:00Z"})
    assert all(each in show(plain) for each in ("is closed", logo))

    owner.ok("POST", f"/api/forms/{own}/withdraw")
    assert [each for each in ("has been withdrawn", "color=%236b2d5c") if each not in show(own)] == []
    assert "/static/logo.svg" not in show(own)
    private = owner.publish(NAME, brand={"color": "#6b2d5c"})
    outsider = server.client("member", workspace=unique("other"))
    refusal = outsider.get(f"/f/{owner.user.workspace}/{private}", headers=BROWSING).text
    assert (logo in refusal, "6b2d5c" in refusal) == (True, False)

    assert owner.put("/api/brand", json={}, headers={"If-Match": before}).status_code == 412
    assert owner.post("/admin/brand", data={"etag": before}).status_code == 412
    designer = server.client("designer", workspace=owner.user.workspace)
    assert (designer.get("/api/brand").json()["logo"], designer.put("/api/brand", json={}).status_code) == (logo, 403)
    wrong = {"color": "red;}", "font": "Comic", "radius": 21, "logo": "x"}
    assert set(errors_of(owner.put("/api/brand", json=wrong))) == set(wrong)
    assert server.anonymous().get("/brand/tokens.css", params={"color": "red;}"}).status_code == 422
    logged = {each["action"] for each in owner.ok("GET", "/api/audit", params={"kind": "config"})["items"]}
    assert {"brand.changed", "logo.added"} <= logged

    stranger = server.client("admin", workspace=unique("other"))
    assert set(errors_of(stranger.put("/api/brand", json={"logo": logo}))) == {"logo"}
    imported = Screen(stranger, NAME, brand={"logo": logo})
    assert "does not have that logo" in str(imported.publish())
    assert logo not in stranger.get(f"/f/{stranger.user.workspace}/{imported.key}").text
    owner.ok("PUT", "/api/brand", {})
    assert "/static/logo.svg" in show(plain)


@pytest.mark.slow
def test_a_logo_is_a_plain_picture_that_stays_while_anything_uses_it(server, owner):
    def load(logo):
        return server.anonymous().get(f"/brand/logos/{logo}")

    designer = server.client("designer", workspace=owner.user.workspace)
    files = [LOGO, as_png("white"), as_png("navy", (3000, 300)), as_png(f"#{random.getrandbits(23):06x}", (9, 99))]
    drawn, pale, wide, unused = (post_logo(designer, each).json()["id"] for each in files)
    response = load(drawn)
    assert (response.headers["Content-Type"], b"alert" in response.content) == ("image/png", False)
    assert "immutable" in response.headers["Cache-Control"]
    assert Image.open(io.BytesIO(load(wide).content)).size == (720, 72)
    assert Image.open(io.BytesIO(load(pale).content)).getpixel((0, 0)) == (0x1B, 0x24, 0x30, 255)
    assert post_logo(designer).json()["id"] == drawn

    linked = LOGO.replace("<circle", '<image href="other.png"/><circle')
    refused = [linked, "<html/>", "<svg", "words", "", as_png((0, 0, 0, 0)), as_png("red")[:60], b"x" * 5_000_001]
    assert [post_logo(designer, each).status_code for each in refused] == [422] * 7 + [413]

    owner.ok("PUT", "/api/brand", {"logo": drawn})
    form = designer.publish(NAME, brand={"logo": pale})
    designer.ok("PUT", f"/api/forms/{form}", {"title": "Draft", "brand": {"logo": wide}})
    owner.ok("POST", "/api/erasures", {"user": designer.user.id, "reason": "Left"})
    with server.db.writing() as connection:
        connection.execute(update(logos).values(added=now() - timedelta(days=2)))
    post_logo(owner, as_png("teal"))
    assert [load(each).status_code for each in (drawn, pale, wide, unused)] == [200, 200, 200, 404]


@pytest.mark.slow
def test_the_brand_reaches_the_receipt_the_pdf_and_the_mail(tmp_path):
    with MailServer() as smtp:
        server = Server(tmp_path, **smtp.settings()).start()
        try:
            admin = server.client("admin")
            logo = give_brand(admin)["logo"]
            note = {"on": "created", "to": "ada@example.com", "subject": "Thanks", "attachPdf": True}
            note["body"] = "See [our terms](https://example.com/terms)."
            form = admin.publish(NAME, notifications=[note], brand={"font": "roboto-slab"})
            sent = admin.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"name": "Ada Ελένη"}}})
            mail = smtp.wait_for("ada@example.com")
            assert logo in admin.get(f"/f/default/{form}/receipts/{sent['id']}").text
            give_address(admin, "admin@example.com")
            Screen(admin, NAME, notifications=[note], brand={"color": "#6b2d5c"}).send(
                do="test-notification", position="0", tab="email"
            )
            assert "solid #6b2d5c" in text_of(smtp.wait_for("admin@example.com"), "html")
        finally:
            server.stop()

    parts = {each.get_content_type(): each for each in mail.walk()}
    html, accent = text_of(mail, "html"), derive_palette(BRAND["color"]).accent
    assert parts["image/png"].get_content_disposition() == "inline"
    assert f'src="cid:{parts["image/png"]["Content-ID"].strip("<>")}"' in html
    assert (html.count(f'<a style="color: {accent}"'), "&lt;Mutual&gt;" in html) == (2, True)
    assert "Privacy (https://example.com/privacy?a=1&b=2)" in text_of(mail)
    pdf = parts["application/pdf"].get_content()
    (page,) = pypdfium2.PdfDocument(pdf)
    assert all(each in page.get_textpage().get_text_range() for each in ("Ελένη", "© Harbour <Mutual>", "Privacy"))
    assert len([*page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]) == 1
    assert all(each in pdf for each in (b"RobotoSlab-Bold", b"https://example.com/privacy?a=1&b=2"))
