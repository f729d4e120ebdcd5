import re
import threading

import pytest
from playwright.sync_api import expect

from support.browser import button, violations
from support.provider import Refusal, calls, delta, says


@pytest.fixture
def open_chat(visit, member, chat_form):
    def open_chat(*controls, form=None, **settings):
        page = visit(f"/f/default/{form or chat_form(*controls, **settings)}", member)
        expect(page.get_by_text("how can I help you today?")).to_be_visible()
        return page

    return open_chat


def ask(page, text="Hello?"):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def answer(page):
    return page.locator(".assistant > .text").last


def test_markdown_is_drawn_and_nothing_in_it_runs_or_loads(open_chat, provider):
    page, requested = open_chat(), []
    page.on("request", lambda request: requested.append(request.url))
    provider.will(says(
        "# Title\n\n**bo", "ld** `a<b` &amp; [site](https://example.com/)\n\n- one\n\n| h |\n|---|\n| c |\n\n",
        "![chart](https://example.com/leak) [x](javascript:alert(1)) ",
        "<img src='/leak' onerror='alert(1)'>\n\n<script>1</script>",
    ))  # fmt: skip
    ask(page, "<b>plain</b>")
    expect(answer(page)).to_contain_text("<script>1</script>")
    expect(answer(page).locator("h3, strong, code, li, td")).to_have_text(["Title", "bold", "a<b", "one", "c"])
    expect(answer(page).get_by_role("link")).to_have_text(["site", "chart"])
    expect(answer(page)).to_contain_text("a<b & site")
    expect(page.locator(".user")).to_contain_text("<b>plain</b>")
    assert [url for url in requested if "leak" in url] == violations(page) == []


def test_the_format_none_is_shown_as_it_is(open_chat, provider):
    page = open_chat(responseFormat="none")
    provider.will(says("**stars**"))
    ask(page)
    expect(answer(page)).to_have_text("**stars**")


def test_a_reload_in_the_middle_of_an_answer_finds_it_again(open_chat, provider):
    page, gate = open_chat(), provider.will_pause()
    ask(page)
    expect(answer(page)).to_have_text("Half")
    page.reload()
    expect(answer(page)).to_have_text("Half")
    gate.set()
    expect(answer(page)).to_have_text("Half and the rest")
    expect(page.get_by_role("button", name="Send")).to_be_visible()


def test_stop_keeps_the_text_and_a_new_chat_clears_it(open_chat, provider):
    page = open_chat(persist=True)
    provider.will_pause()
    ask(page)
    expect(answer(page)).to_have_text("Half")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".assistant")).to_contain_text(re.compile("Half.*Stopped."))
    page.get_by_role("button", name="New chat").click()
    expect(page.locator(".message")).to_have_count(0)
    ask(page, "Afresh")
    expect(answer(page)).to_have_text("Fine.")
    assert len(provider.body["messages"]) == 2


def test_a_failed_answer_says_why_and_can_be_tried_again(open_chat, provider):
    page = open_chat()
    provider.will(Refusal(401))
    ask(page, "Once more")
    expect(page.locator(".assistant").get_by_role("alert")).to_contain_text("refused the API key")
    page.get_by_role("button", name="Try again").click()
    expect(answer(page)).to_have_text("Fine.")
    assert provider.body["messages"][-1]["content"] == "Once more"


def test_a_prompt_whose_reply_was_lost_is_kept_and_not_sent_twice(open_chat, provider):
    page = open_chat()
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=3)
    ask(page, "Only once")
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    expect(page.get_by_label("Message")).to_have_value("Only once")
    page.get_by_role("button", name="Try again").click()
    expect(answer(page)).to_have_text("Fine.")
    expect(page.get_by_label("Message")).to_have_value("")
    expect(page.locator(".user")).to_have_count(1)
    assert len(provider.requests) == 1


def test_learn_more_leads_to_the_responsible_ai_page(open_chat):
    page = open_chat()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Learn more").click()
    expect(popup.value.get_by_role("heading", level=1)).to_have_text("About answers from AI")


def test_an_answer_has_folded_reasoning_coloured_code_copying_thumbs_and_a_retry(open_chat, provider, member):
    page, text = open_chat(suggestions=["Show me code"]), "Here:\n\n```python\nreturn 1\n```"
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    provider.will([delta(reasoning_content="Let me think"), *says(text)])
    button(page, "Show me code").click()
    expect(page.locator(".token-kwd")).to_have_text("return")
    expect(page.get_by_text("Let me think")).to_be_hidden()
    expect(button(page, "Show me code")).to_be_hidden()
    for name, copied in {"Copy the code": "return 1", "Copy the answer": text}.items():
        button(page, name).click()
        assert page.evaluate("navigator.clipboard.readText()") == copied

    button(page, "Bad answer").click()
    page.get_by_label("Add a comment").fill("Too short")
    assert violations(page) == []
    button(page, "Save the comment").click()
    expect(button(page, "Bad answer")).to_be_focused()
    stored = member.ok("GET", f"/api/conversations/{page.locator('formside-chat').evaluate('c => c.conversation')}")
    assert stored["messages"][1]["feedback"] == {"rating": "down", "comment": "Too short"}
    page.reload()
    expect(button(page, "Bad answer")).to_have_attribute("aria-pressed", "true")
    button(page, "Answer again").click()
    expect(answer(page)).to_have_text("Fine.")
    assert provider.body["messages"][-1]["content"] == "Show me code"


def test_new_text_keeps_the_selection_and_never_pulls_a_reader_down(open_chat, provider):
    page, gates = open_chat(), [threading.Event(), threading.Event()]
    start = "".join(f"Paragraph {number}\n\n" for number in range(40)) + "Last **words** so"
    provider.will([delta(content=start), gates[0], delta(content=" far"), gates[1], *says("\n\nThe end")])
    ask(page)
    last, scroller = page.get_by_text("Last words so"), page.get_by_role("region", name="Conversation")
    expect(last).to_be_in_viewport()
    last.evaluate("p => getSelection().setBaseAndExtent(p.firstChild, 0, p.lastChild, 3)")
    gates[0].set()
    expect(last).to_have_text("Last words so far")
    scroller.evaluate("box => box.scrollTop = 100")
    expect(button(page, "Jump to the end")).to_be_visible()
    gates[1].set()
    expect(page.locator("formside-chat").get_by_role("status")).to_contain_text("The end")
    assert (page.evaluate("`${getSelection()}`"), scroller.evaluate("box => box.scrollTop")) == ("Last words so", 100)
    button(page, "Jump to the end").click()
    expect(answer(page).get_by_text("The end")).to_be_in_viewport()


def test_each_enter_mode_does_what_its_table_says(open_chat, provider):
    page = open_chat()
    field = page.get_by_label("Message")
    # What Enter does with one line, and with two.
    modes = {"Always off": (True, True), "Multiline only": (True, False), "Always on": (False, False)}
    for mode, enter_sends in modes.items():
        button(page, "Enter key").click()
        with page.expect_response("**/preferences"):
            page.get_by_role("radio", name=re.compile(f"^{mode}")).check()
        page.keyboard.press("Escape")
        expect(button(page, "Enter key")).to_be_focused()
        for draft, plain in zip(["wrapped " * 30, "one\ntwo"], enter_sends, strict=True):
            for key, sends in {"Enter": plain, "Control+Enter": True, "Meta+Enter": True, "Shift+Enter": False}.items():
                field.fill(draft)
                field.press(key)
                expect(field).to_have_value("" if sends else f"{draft}\n")
                expect(button(page, "Send")).to_be_visible()
    assert len(provider.requests) == 15


def test_enter_sends_nothing_while_an_input_method_is_composing(open_chat, provider):
    page = open_chat()
    field = page.get_by_label("Message")
    field.fill("にほん")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        field.dispatch_event("keydown", {"key": "Enter", **composing})
    ask(page, "日本")
    expect(answer(page)).to_have_text("Fine.")
    assert [request.body["messages"][-1]["content"] for request in provider.requests] == ["日本"]


def test_a_change_of_language_keeps_the_draft_the_answer_and_the_numbers(open_chat, provider):
    page, gate = open_chat({"kind": "number", "name": "net", "label": "Net"}), provider.will_pause()
    account = page.context.new_page()
    account.goto("/account")
    account.get_by_label("What is the token for?").fill("Typed")
    page.get_by_label("Net", exact=True).fill("1.5")
    ask(page)
    expect(answer(page)).to_have_text("Half")
    page.get_by_label("Message").fill("A draft")
    page.evaluate("window.wasNotReloaded = true")
    page.get_by_label("Language").select_option("hu")

    expect(button(page, "Leállítás")).to_be_visible()
    expect(button(page, "Beküldés")).to_be_visible()
    expect(page.get_by_text("Miben segíthetek?")).to_be_visible()
    expect(page.get_by_label("Üzenet")).to_have_value("A draft")
    expect(page.get_by_label("Net", exact=True)).to_have_value("1,5")
    gate.set()
    expect(answer(page)).to_have_text("Half and the rest")
    expect(button(page, "A válasz másolása")).to_be_visible()
    expect(account.get_by_label("Mire szolgál a token?")).to_have_value("Typed")

    account.get_by_label("A felület nyelve").select_option("")
    expect(button(page, "Copy the answer")).to_be_visible()
    expect(page.get_by_label("Net", exact=True)).to_have_value("1.5")
    assert page.evaluate("wasNotReloaded")


def test_a_floating_chat_stays_across_the_forms_pages(visit, admin, member):
    chat = {"kind": "chat", "name": "copilot", "style": {"display": "floating", "headerColor": "#ffd400"}}
    pages = [{"kind": "page", "name": "one", "controls": [chat]}, {"kind": "page", "name": "two"}]
    page = visit(f"/f/default/{admin.publish(*pages)}", member)
    button(page, "Open the Copilot").click()
    page.get_by_label("Message").fill("A draft")
    button(page, "Continue").click()
    expect(page.get_by_text("Step 2 of 2")).to_be_visible()
    expect(page.get_by_role("dialog").get_by_label("Message")).to_have_value("A draft")
    expect(page.get_by_role("heading", name="Generative AI Chat")).to_have_css("color", re.compile(r"0,? 0,? 0\)"))
    assert violations(page) == []


def test_a_permission_prompt_shows_exact_arguments_survives_a_reload_and_is_obeyed(open_chat, tool_form, provider):
    page, order = open_chat(form=tool_form()), 9100000000000000123
    provider.will(calls("refund", order=order), says("Denied."), calls("refund", order=order), says("Done."))
    ask(page)
    prompt = page.get_by_role("group", name="Tool Permission Required")
    expect(prompt).to_contain_text(str(order))
    page.reload()
    expect(prompt).to_contain_text("Run refund on")
    assert violations(page) == []
    button(page, "Deny").click()
    expect(page.get_by_text("refund was not allowed to run.")).to_be_visible()
    expect(page.get_by_label("Message")).to_be_focused()
    expect(answer(page)).to_have_text("Denied.")
    expect(button(page, "Send")).to_be_visible()
    ask(page)
    button(page, "Allow once").click()
    expect(answer(page)).to_have_text("Done.")
    assert provider.body["messages"][-1]["content"] == f"Refunded {order}."


@pytest.mark.parametrize("is_shown", [True, False])
def test_a_running_tool_is_named_only_where_the_designer_wants(open_chat, tool_form, provider, is_shown):
    page = open_chat(form=tool_form(showToolProgress=is_shown))
    provider.will(calls("chart"), calls("stall"))
    ask(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == b"\x89PNG made up"
    expect(page.locator(".tool")).to_have_count(2)
    expect(page.get_by_text("Running stall…")).to_have_count(int(is_shown))
    button(page, "Stop").click()
    expect(page.get_by_text("Running stall…")).to_have_count(0)


def test_the_tool_menu_narrows_the_tools_of_the_next_answer(open_chat, tool_form, provider):
    page = open_chat(form=tool_form(use={"tools": ["find_order", "refund"]}))
    button(page, "Tools").click()
    page.get_by_label("All tools").uncheck()
    page.get_by_label("find_order").check()
    assert violations(page) == []
    ask(page)
    expect(answer(page)).to_have_text("Fine.")
    assert [tool["function"]["name"] for tool in provider.body["tools"]] == ["find_order"]
    page.reload()
    button(page, "Tools").click()
    expect(page.get_by_label("find_order")).to_be_checked()
    expect(page.get_by_label("refund")).not_to_be_checked()
