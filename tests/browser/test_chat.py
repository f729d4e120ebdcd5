import pytest
from playwright.sync_api import expect

from support.browser import violations
from support.provider import Refusal, says


@pytest.fixture
def open_chat(visit, member, chat_form):
    def open_chat(**settings):
        page = visit(f"/f/default/{chat_form(**settings)}", member)
        expect(page.get_by_text("how can I help you today?")).to_be_visible()
        return page

    return open_chat


def ask(page, text="Hello?"):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def answer(page):
    return page.locator(".assistant > div").nth(-2)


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
    expect(page.locator(".assistant")).to_contain_text("HalfStopped.")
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
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    ask(page, "Only once")
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    expect(page.get_by_label("Message")).to_have_value("Only once")
    page.get_by_role("button", name="Try again").click()
    expect(answer(page)).to_have_text("Fine.")
    expect(page.get_by_label("Message")).to_have_value("")
    assert len(provider.requests) == 1


def test_learn_more_leads_to_the_responsible_ai_page(open_chat):
    page = open_chat()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Learn more").click()
    expect(popup.value.get_by_role("heading", level=1)).to_have_text("About answers from AI")
