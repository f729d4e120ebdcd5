"""The Embed dialog's origins, and the sample page."""

import html
import re

import pytest

CHAT = {"kind": "chat", "name": "copilot"}


def save(admin, form, typed, **fields):
    return admin.post(f"/design/{form}/embed", data={"allowedOrigins": typed, **fields})


def read_origins(admin, form):
    return admin.ok("GET", f"/api/forms/{form}").get("allowedOrigins", [])


def test_origins_are_stored_as_a_browser_sends_them(admin):
    form = admin.draft(CHAT)
    save(admin, form, "Kávézó.hu/étlap\r\n straße.de:443, http://intranet:8080 https://a.example.com\n")
    expected = ["https://xn--kvz-ela5b9c.hu", "https://xn--strae-oqa.de", "http://intranet:8080"]
    assert read_origins(admin, form) == [*expected, "https://a.example.com"]


@pytest.mark.parametrize("typed", ["my shop site", "shop", "ada@example.com", "https://a.example.com:x", "ftp://a.b"])
def test_what_is_not_an_address_is_refused_by_name(admin, typed):
    refused = save(admin, form := admin.draft(CHAT), typed)
    assert (refused.status_code, f"“{typed}”" in refused.text, read_origins(admin, form)) == (422, True, [])


def test_a_stale_dialog_does_not_undo_another_ones_origins(admin):
    dialog = admin.get(f"/design/{(form := admin.draft(CHAT))}/embed").text
    etag = html.unescape(re.search(r'name="originsEtag" value="(.*?)"', dialog)[1])
    saved = [save(admin, form, typed, originsEtag=etag).is_success for typed in ("a.example", "a.example", "b.example")]
    assert (saved, read_origins(admin, form)) == ([True, True, False], ["https://a.example"])


def test_the_sample_page_gives_lines_that_work_for_this_server(admin, server):
    page = html.unescape(admin.get(f"/sample-site/{admin.publish(CHAT, access='public')}").text)
    assert (f'src="{server.url}/widget/formside-chat.js"' in page, "TOKEN" in page) == (True, False)
