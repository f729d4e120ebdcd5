"""What the designer's commands do, and what its screen then says."""

import html
import json
import re

import pytest

from support import pages
from support.designer import Screen
from support.server import unique

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)

CHAT = {"kind": "chat", "name": "copilot"}
SCAN = {"kind": "capture", "name": "scan"}
NOTE = {"kind": "text", "name": "note"}


def test_a_step_skips_the_places_where_a_control_cannot_stand(admin):
    lines = {"kind": "repeat", "name": "lines", "controls": [{"kind": "number", "name": "amount"}]}
    screen = Screen(admin, lines, {"kind": "number", "name": "total", "value": {"expr": "sum(controls.amount)"}})
    screen.send(do="step", name="total", direction="up")
    assert screen.names == ["total", "lines"]
    assert "It cannot move any further." in screen.send(do="step", name="total", direction="up")


def test_publishing_shows_at_once_and_makes_no_identical_version(admin):
    screen = Screen(admin, NOTE)
    assert "Version 1 is online<" in screen.send(do="publish")
    for command in ("publish", "publish-anyway"):
        assert "Version 1 is online already" in screen.send(do=command)
    screen.send(do="withdraw")
    assert "Version 2 is published" in screen.send(do="publish")
    assert admin.ok("POST", f"/api/forms/{screen.key}/publish")["version"] == 3


def test_the_inspector_shows_only_for_a_selected_chat_and_runs_the_load_actions(admin):
    loading = {"on": "load", "do": "set", "target": "controls.note", "value": "loaded"}
    screen = Screen(admin, NOTE, CHAT | {"instructions": "It is {{ controls.note }}."}, actions=[loading])
    assert "Request inspector" not in screen.page + screen.send(selected="note")
    assert "It is loaded." in screen.send(selected="copilot")
    assert "It is typed." in screen.send({"sample.controls.note": "typed"})


def test_the_inspector_shows_the_request_that_fill_from_document_sends(admin, provider):
    source = {"kind": "text", "document": {"expr": "controls.scan"}}
    screen = Screen(
        admin, SCAN, NOTE, CHAT | {"provider": admin.add_provider(provider), "fill": ["note"], "source": source}
    )
    assert "Add the document first." in screen.send(selected="copilot", inspected="fill")
    scan = admin.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]
    admin.converse(screen.key, version="draft", values={"controls": {"scan": scan}}).ask(fill=True)
    page = screen.send({"sample.controls.scan": scan}, inspector="json")
    shown = re.search(r'<pre id="request-json".*?>(.*?)</pre>', page, re.DOTALL)[1]
    assert json.loads(html.unescape(shown)) == provider.requests[0].body
    assert "Worked example" in screen.send({"sample.controls.scan": scan}, inspector="parts")


def assert_warns(screen, *messages):
    assert ("No problems" in screen.page, f"Warnings: {len(messages)}" in screen.page) == (not messages, bool(messages))
    for page in (screen.send(do="problems"), screen.send(selected="copilot"), screen.send(do="publish", selected="")):
        assert [each for each in messages if each not in page] == []
    assert [each for each in screen.publish() if "get only the tools" not in each] == list(messages)


def test_a_collection_that_the_forms_users_may_not_read_is_a_warning(admin):
    admin.ok("PUT", path := f"/api/collections/{(key := unique('rules'))}", {"title": "Rules"})
    chat = CHAT | {"knowledge": {"collection": key}}
    assert_warns(Screen(admin, chat), "Not all members may read the collection “Rules”, so the chat fails for some.")
    admin.ok("PUT", path, {"title": "Rules", "readers": ["member"]})
    assert_warns(Screen(admin, chat))
    outside = Screen(admin, chat, access="public", allowedOrigins=["https://example.com"])
    message = " may not read the collection “Rules”, so the chat fails for them."
    assert_warns(outside, "Visitors" + message, "Embedded users" + message)


@pytest.mark.parametrize("source", [{"kind": "image", "document": {"expr": "controls.scan"}}, {"kind": "inlineImage"}])
def test_images_with_no_vision_model_are_a_warning(admin, provider, source):
    chat = CHAT | {"provider": admin.add_provider(provider, title="Plain"), "source": source}
    assert_warns(Screen(admin, SCAN, chat), "The provider “Plain” has no vision model, so it cannot take images.")
    assert_warns(Screen(admin, SCAN, chat | {"model": "seeing"}))
    assert_warns(Screen(admin, SCAN, chat | {"provider": admin.add_provider(provider, visionModel="seeing")}))


def test_a_disabled_provider_is_a_warning(admin, provider):
    chat = CHAT | {"provider": admin.add_provider(provider, enabled=False)}
    assert_warns(Screen(admin, chat), f"The provider “{chat['provider']}” is disabled.")


def test_an_agent_with_no_enabled_provider_is_a_warning(admin, provider):
    own = admin.add_provider(provider, enabled=False)
    agent = admin.ok("POST", "/api/ai-agent", {"title": "Helper", "llmInstances": [{"id": own}]})
    admin.ok("PUT", f"/api/providers/{(key := unique('agent'))}", {"type": "agent", "agent": agent["id"]})
    assert_warns(Screen(admin, CHAT | {"provider": key}), "The agent “Helper” has no enabled provider.")


def test_the_canvas_is_in_each_designers_own_language(admin):
    screen = Screen(admin, NOTE)

    def read_caption(languages):
        page = admin.get(f"/design/{screen.key}", headers={"Accept-Language": languages}).text
        return re.search(r'id="select-note".*?aria-label="(.*?):', page, re.DOTALL)[1]

    # Both write numbers as in Icelandic, which has no catalogue.
    assert read_caption("is, en;q=0.5") == "Text" != read_caption("is, hu;q=0.5")


def test_a_control_for_reviewers_is_marked_on_the_canvas(admin):
    badge = '<span class="badge">Reviewers only</span>'
    screens = [Screen(admin, {"kind": "text", "name": "note", "audience": each}) for each in ("everyone", "reviewers")]
    assert [badge in each.send() for each in screens] == [False, True]
