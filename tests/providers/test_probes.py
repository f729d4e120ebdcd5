"""Test, and the list of models, on a provider's page."""

import re

import pytest

from support.vendors import KEY, Call, Reply
from support.vendors.stand_in import Refused

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

ABLE = Reply("OK"), Reply(calls=(Call("get_weather", {"city": "Oslo"}),)), Reply('{"city": "Oslo"}'), Reply("Red.")


def probe(admin, vendor, **settings):
    """Give the verdicts on a tool call, a schema and an image, and what is ticked as lacking."""
    page = admin.post("/admin/test-provider", data=vendor.settings | {"key": "new"} | settings).text
    assert "real-model answered" in page
    return re.findall(r'class="badge[^>]*>([^<]+)', page), re.findall(r'value="(\w+)" checked', page)


@pytest.mark.parametrize("name", ["openai", "azure-chat", "anthropic", "deepseek"])
def test_all_four_probes_work_on_each_protocol(admin, start_vendor, name):
    (vendor := start_vendor(name)).will(*ABLE)
    assert probe(admin, vendor, lacks="tools") == (["Works"] * 3, [])
    assert [len(each.images) for each in vendor.heard] == [0, 0, 0, 1]


def test_what_is_refused_or_ignored_is_lacking_and_a_busy_server_tells_nothing(admin, start_vendor):
    vendor = start_vendor("ollama")
    vendor.failures = vendor.failures | {"no tools": Refused("gemma does not support tools")}
    vendor.will(Reply("OK"), "no tools", Reply("Oslo."), Reply("I see no picture."))
    assert probe(admin, vendor) == (["Does not work"] * 3, ["tools", "schema", "images"])
    vendor.will(Reply("OK"), "busy", Reply(reasoning="Hmm", ending="length"))
    assert probe(admin, vendor, visionModel="", lacks="schema") == (["Not known"] * 3, ["schema"])


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_the_provider_s_models_are_offered_without_those_that_are_shut_down(admin, start_vendor, add_vendor, name):
    key = add_vendor(vendor := start_vendor(name))
    vendor.models = [
        {"id": "models/new<"},
        {"id": "standard", "shutdown_date": "2020-01-01"},
        {"id": "ageing", "retires_at": "2999-01-01T00:00:00Z"},
    ]
    page = admin.post("/admin/provider-models", data=vendor.settings | {"key": key, "apiKey": ""}).text
    assert re.findall(r'data-model="([^"]+)">([^<]+)', page) == [
        ("ageing", "ageing, until 2999-01-01"),
        ("new&lt;", "new&lt;"),
    ]
    assert "does not list “standard”" in page


def test_a_list_that_fails_says_why_and_a_stored_key_stays_with_its_host(admin, start_vendor, add_vendor):
    key, other = add_vendor(start_vendor("anthropic")), start_vendor("anthropic")
    for changed, told in (
        ({"apiKey": ""}, "Check the key."),
        ({"url": other.origin + "/v2"}, "no such model or address"),
    ):
        page = admin.post("/admin/provider-models", data=other.settings | {"key": key, "model": ""} | changed).text
        assert (told in page, KEY in page) == (True, False)
    other.models = "none"
    assert "not a list of models" in admin.post("/admin/provider-models", data=other.settings | {"key": key}).text
    assert admin.post("/admin/provider-models", data={"type": "custom", "url": other.origin}).status_code == 422
