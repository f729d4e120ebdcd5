"""What an answer rests on: the sentences of its sources, and the figures that no source has."""

import pytest

from formside.chat.support.citations import find_citations, split_sentences
from formside.chat.support.figures import find_unsupported
from formside.search.ranking import Match
from support.designer import Screen
from support.knowledge import HANDBOOK, add_collection, text_pdf
from support.provider import calls, delta, says
from support.server import unique


def marked(answer, source=""):
    found = find_unsupported(answer, [source])
    assert all(answer.startswith(each.text, each.start) for each in found)
    return [each.text for each in found]


def marked_in(chat):
    return [each["text"] for each in chat.answer["unsupported"]]


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("It is €1,250.50.", "Summe: 1.250,5 EUR"),
        ("It is $40.", "Total 40.00"),
        ("5 days, or 250 at most, or twenty-one days", "five days, two hundred and fifty, 21"),
        ("On 3 August 2031", "August 3 , 2031"),
        ("14 Tage", "vierzehn Tage"),
        ("On 3 May, in May 2031, on May 3rd, 2031, in 2031", '{"due": "2031-05-03T14:30:00"}'),
        ("At 2:30 pm, or 10 am", "14:30, or before ten"),
        ("From 5 to 6 days, or 2–14", "5-6 days, between 2 and 14"),
        ("20% of 1.5 million", "rate 0.2; 1,500,000"),
        ("12.35 for order 1042, with 3 and 100", '{"sum":12.3456,"id":"INV-1042","rows":[1,2,3],"t":"2\\n100"}'),
        ("2 at 100.00", "Bolts 2 100.00"),
        ("1. See [2] on page 4\n2) Run `ping 8` at https://example.org/7\n```\nx = 9\n```", ""),
        ("Two things help with COVID-19 in 2nd class.", ""),
    ],
)
def test_a_figure_is_found_however_it_is_written_and_what_claims_nothing_is_not_marked(answer, source):
    assert marked(answer, source) == []


@pytest.mark.parametrize(
    ("answer", "source", "figures"),
    [
        ("😀 **12** days, or 312.50", "312.50", ["12"]),
        ("It is $140, or 15%.", "140 euros", ["$140", "15%"]),
        ("3 June 2031, 4 May, or 3 days", "3 May 2031", ["3 June 2031", "4 May", "3"]),
        ("Within seven days, by 9:15 pm", "five days, 09:15", ["seven", "9:15 pm"]),
        ("Wait 19 days", "COVID-19", ["19"]),
        ("Ring 020 7946 0958 in 5-6 days", "", ["020 7946 0958", "5-6"]),
    ],
)
def test_a_figure_that_differs_from_its_source_is_marked(answer, source, figures):
    assert marked(answer, source) == figures


@pytest.mark.parametrize(
    ("answer", "may_infer", "support"),
    [
        ("You can carry over 5 days [1].", False, ["Up to five unused"]),
        ("Your holiday is 25 days. [1] Unused days carry over [1].", False, ["Everyone has 25 d", "Up to five unused"]),
        ("Unused days carry over. See [1].", False, ["Up to five unused"]),
        ("[1] Leave", False, []),
        ("Bring a hat [1].", False, []),
        ("Everyone gets 25 days of paid holiday.", False, None),
        ("Everyone gets 25 days of paid holiday.", True, ["Everyone has 25 d"]),
        ("Ask about your holiday.", True, []),
        ("It is 25.", True, ["Everyone has 25 d"]),
    ],
)
def test_a_source_names_the_sentences_that_support_the_answer(answer, may_infer, support):
    match = Match("handbook", "leave", "Leave", HANDBOOK["leave"]["text"], None, 0, {}, 1)
    found = [[each[:17] for each in cited.support] for cited in find_citations(answer, [match], may_infer=may_infer)]
    assert found == ([] if support is None else [support])


def test_of_several_passages_none_is_listed_for_an_answer_that_repeats_none():
    matches = [Match("handbook", key, "Leave", HANDBOOK["leave"]["text"], None, 0, {}, 1) for key in "ab"]
    assert find_citations("Ask about your holiday.", matches, may_infer=True) == ()


def test_a_sentence_does_not_end_within_a_date_or_at_an_abbreviation():
    sentences = ["Seit dem 20. März gilt z. B. das hier.", "Es sind 20.", "Mehr nicht."]
    assert split_sentences(" ".join(sentences)) == sentences


def test_figures_are_checked_against_each_kind_of_source_and_the_marks_are_stored_and_audited(
    admin, member, provider, tool_form
):
    case = unique("case").translate(str.maketrans("0123456789", "ghijklmnop"))  # a 75 in it would be a source
    admin.ok("PUT", f"/api/cases/{case}", {"title": "Room 611", "readers": ["member"]})
    letter = member.ok("POST", "/api/documents", files={"file": ("bill.pdf", text_pdf("Total 433.20"))})["id"]
    form = tool_form(
        {"kind": "capture", "name": "letter"},
        knowledge={"collection": add_collection(admin)},
        source={"kind": "text", "document": {"expr": "controls.letter"}},
        case={"value": case},
        audit=True,
        persist=True,
    )
    chat = member.converse(form, values={"controls": {"letter": letter}})
    answer = "Hotels are paid up to €140 [1]. Order 905, room 611: 433.20 for 17 nights. Add €75, or call 212 555 0187."
    provider.will([delta(content="Looking."), *calls("find_order", number=905)], says(answer))
    [event] = [each for each in chat.ask("Is my hotel reimbursed for 17 nights?") if each["type"] == "sources"]
    assert marked_in(chat) == ["€75", "212 555 0187"]
    assert (event["unsupported"], event["sources"]) == (chat.answer["unsupported"], chat.answer["sources"])
    assert event["unsupported"][0]["start"] == chat.answer["text"].index("€75")
    assert event["sources"][0]["support"] == ["Hotels are reimbursed up to 140 euros a night."]
    assert chat.audit(admin)[-1]["details"]["unsupported"] == "€75\n[PHONE]"
    assert "Not found in the sources:" in admin.get("/audit", params={"open": chat.opening["reference"]}).text

    provider.will(says("€140 for 17 nights of order 905, and €75."))
    chat.ask("Say it again")
    assert marked_in(chat) == ["€75"]  # saying it twice does not support it


def test_a_starter_model_gets_a_question_and_is_not_asked_to_cite(admin):
    screen = Screen(admin, {"kind": "chat", "name": "copilot", "knowledge": {"collection": add_collection(admin)}})
    page = screen.send({"sample.prompt": "My laptop was stolen."}, selected="copilot")
    assert "My laptop was stolen. What should I know or do?" in page
    assert ("Report a lost or stolen laptop" in page, "[1]" in page) == (True, False)


def test_a_chat_with_nothing_to_answer_from_marks_nothing(member, provider, chat_form):
    provider.will(says("It is 42."))
    (chat := member.converse(chat_form())).ask()
    assert marked_in(chat) == []


def test_an_unmatched_question_gets_the_fixed_reply_and_no_model_is_asked(admin, member, provider, chat_form):
    knowledge = {"collection": add_collection(admin), "noMatchReply": "Sorry, {{ user.name }}. Ring 4400."}
    chat = member.converse(chat_form(knowledge=knowledge, audit=True))
    chat.ask("Which zebra won the derby?")
    reply = f"Sorry, {member.user.name}. Ring 4400."
    assert (chat.answer["text"], chat.answer["state"], marked_in(chat), provider.requests) == (
        reply,
        "complete",
        [],
        [],
    )
    response = chat.audit(admin)[-1]
    assert (response["outcome"], response["text"], "model" in response) == (
        "unmatched",
        "Sorry, [NAME]. Ring 4400.",
        False,
    )
    chat.ask("Are hotels reimbursed?")
    assert chat.answer["text"] == "Fine."

    screen = Screen(admin, {"kind": "chat", "name": "copilot", "knowledge": knowledge})
    assert "it gets the fixed reply" in screen.send({"sample.prompt": "Which zebra won the derby?"}, selected="copilot")
