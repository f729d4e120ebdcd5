import gzip

import pytest

from formside import outbound
from formside.tools.native import web
from support.site import Site

STORY = "The café by the harbour opens at seven, and its ferry tickets are sold at the counter until noon. " * 4
PAGE = f"""<html><head><title>Harbour  news</title><script>track()</script></head><body>
<nav><a href="/">Home</a> <a href="about#team">About us</a> <a href="mailto:a@example.com">Mail</a></nav>
<article><h1>Opening hours</h1><p>{STORY}</p><p>See the <a href="../ferries">Ferry times</a> for more.</p></article>
<footer>All rights reserved</footer></body></html>"""


@pytest.fixture(scope="module")
def call(caller):
    return caller()


@pytest.fixture
def public(site, monkeypatch):
    """The site, with its one address counting as public."""
    monkeypatch.setattr(outbound.addresses, "is_public", lambda address: str(address) == "127.0.0.1")
    return site


def test_fetch_webpage_gives_the_main_text(call, public):
    public.serve("/news/today", PAGE.encode("cp1252"), type="text/html; charset=windows-1252")
    page = call("fetch_webpage", url=public.serve("/old", status=301, Location="/news/today"))
    assert (page["url"], page["title"]) == (f"{public.url}/news/today", "Harbour news")
    assert STORY.strip() in page["text"]
    assert [word for word in ("About us", "rights", "track") if word in page["text"]] == []
    assert call("fetch_webpage", url=public.serve("/a.txt", "<b>Plain", type="text/plain"))["text"] == "<b>Plain"


def test_extract_links(call, public):
    url = public.serve("/news/links", PAGE)
    links = call("extract_links", url=url)["links"]
    assert [link["url"].removeprefix(public.url) for link in links] == ["/", "/news/about", "/ferries"]
    assert call("extract_links", url=url, keyword="FERRY")["links"] == links[2:]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"status": 404}, "answered 404"),
        ({"body": "%PDF", "type": "application/pdf"}, "not a web page"),
        ({"body": "<html><body><script>draw()</script></body></html>"}, "has no text"),
        ({"body": b" " * 5_000_001}, "limit of 5 MB"),
        ({"body": gzip.compress(b" " * 20_000_000), "Content_Encoding": "gzip"}, "limit of 5 MB"),
        ({"status": 302, "Location": "/bad"}, "more than 5 times"),
    ],
    ids=["missing", "pdf", "empty", "large", "packed", "loop"],
)
def test_a_page_that_cannot_be_read_says_why(call, public, reply, said):
    assert said in call.failure("fetch_webpage", url=public.serve("/bad", **reply))


def test_a_silent_site_is_given_up_on(call, public, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", 0.1)
    assert "did not answer" in call.failure("fetch_webpage", url=public.serve("/slow", None))


@pytest.mark.parametrize("tool", ["fetch_webpage", "extract_links"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_address_is_not_reached_by_number_or_by_name(caller, site, tool, host):
    before = len(site.asked)
    assert "private network" in caller().failure(tool, url=f"http://{host}:{site.port}/")
    assert len(site.asked) == before


def test_a_redirect_does_not_lead_to_a_private_address_or_a_file(call, public, tmp_path):
    inner = Site("127.0.0.2")
    try:
        redirect = public.serve("/in", status=302, Location=inner.serve("/", PAGE))
        assert ("private network" in call.failure("fetch_webpage", url=redirect), inner.asked) == (True, [])
    finally:
        inner.stop()
    (file := tmp_path / "page.html").write_text(PAGE)
    for url in (file.as_uri(), public.serve("/file", status=302, Location=file.as_uri())):
        assert "Only http and https" in call.failure("fetch_webpage", url=url)
