"""What a passage carries with it, and what a follow-up does."""

import pytest

from formside.search import follow_ups, idf, passages, scoring
from formside.search.embedder import Spread
from support.knowledge import add_collection, search
from support.provider import says

PROSE = "We pay for the damage to the building, unless it came about slowly.\n" * 12


def context_of(word, *pages):
    return next(each.context for each in passages.split(pages) if word in each.text)


@pytest.mark.parametrize(
    ("above", "context"),
    [
        ("# Policy\n## Fire\nAll of it.\n## Water ##\n", "Policy\nWater"),
        ("# Scripts\n```\n# not a heading\n```\n", "Scripts"),
        ("4 Cover\n4.1 Fire\nAll of it is paid.\n4.2 Water damage\n", "4 Cover\n4.2 Water damage"),
        ("HOME POLICY\nIt is a contract.\n\nEscape of water\n", "HOME POLICY\nEscape of water"),
        ("Do this:\n1. Shut the valve\n2. Ring us\n", ""),
        ("It was a line that was broken\nShort of its end and\nthat went on.\n", ""),
        ("It is yours.\nPolicy number: H 17\n", ""),
    ],
)
def test_a_passage_carries_the_headings_above_it(above, context):
    assert context_of("excess", f"{above}{PROSE}The excess is 350.") == context
    assert context_of("excess", f"{above}{PROSE}", "The excess is 350.") == context


def test_a_heading_begins_a_passage_and_stays_with_its_text():
    cut = passages.split(["# Policy\n\n## Fire\n\nAll of it.\n\n## Theft\n\nHalf."])
    assert [each.whole for each in cut] == ["# Policy\n\n## Fire\n\nAll of it.", "Policy\n## Theft\n\nHalf."]


@pytest.mark.parametrize(
    "sentence",
    ["We pay for leaks, e.g. Frost damage. ", "Wir zahlen, z. B. Frostschäden.\xa0", "水漏れの損害を補償します。"],
)
def test_a_long_paragraph_is_cut_between_sentences_and_stays_with_its_heading(sentence):
    first, *others = (each.text for each in passages.split([f"# Water\n{sentence * 120}"]))
    texts = [first.removeprefix("# Water\n"), *others]
    counts = [text.count(sentence.strip()) for text in texts]
    assert (texts, sum(counts), min(counts) > 0) == ([(sentence * count).strip() for count in counts], 120, True)


def test_a_sentence_that_is_longer_than_a_passage_is_cut_between_words():
    cut = [each.text for each in passages.split(["and so on " * 200 + "\nThe end"])]
    assert " ".join(cut).split() == ("and so on " * 200 + "The end").split()
    assert max(map(len, cut)) <= passages.PASSAGE_LENGTH


@pytest.mark.parametrize("row", ["| {} | {} | {} |", "{}\t{}\t{}", "{} {} {}"])
def test_a_row_carries_its_column_names_as_far_as_its_table_goes(row):
    names = row.format("Town", "Hotel", "Meals")
    rows = "\n".join(row.format(f"Town{number}", 100 + number, 30) for number in range(99))
    pages = f"These are the rates.\n{names}\n{rows}", f"{row.format('Oslo', 190, 55)}\n{PROSE}That is all."
    assert [context_of(word, *pages) for word in ("Town98", "Oslo", "That is all")] == [names, names, ""]


def test_a_search_and_a_cited_source_have_the_headings_and_column_names(admin, provider, chat_form):
    table = "# Allowances\n| Town | Lodging |\n" + "| Somewhere else | 100 |\n" * 60 + "| Oslo | 190 |"
    row = {"title": "Bergen", "fields": {"Lodging": 170, "Meals": 50}}
    key = add_collection(admin, {"rates": {"title": "Rates", "text": table}, "bergen": row})
    assert search(admin, key, "lodging allowance in Oslo")[0]["text"].startswith("Allowances\n| Town | Lodging |\n")
    assert [match["record"] for match in search(admin, key, "meals")] == ["bergen"]

    chat = admin.converse(chat_form(knowledge={"collection": key}))
    provider.will(says("190 [1]."), says("170 [1]."))
    chat.ask("What does a night in Oslo cost?")
    assert chat.answer["sources"][0]["text"].startswith("Allowances\n| Town | Lodging |\n")
    chat.ask("What does a night in Bergen cost?")
    assert chat.answer["sources"][0]["text"] == "Lodging: 170\nMeals: 50"


@pytest.mark.parametrize(
    ("question", "language", "leans"),
    [
        ("And is there a time limit on that?", "en", True),
        ("What about the excess?", "en", True),
        ("Why?", "en", True),
        ("Gibt es dafür eine Frist?", "de", True),
        ("Is a stolen bicycle covered abroad?", "en", False),
        ("My bicycle was stolen outside the station last week, and it cost 900. Do you pay?", "en", False),
        ("Ist ein gestohlenes Fahrrad im Ausland versichert?", "de", False),
    ],
)
def test_a_follow_up_gets_the_last_question_that_had_a_topic(question, language, leans):
    earlier = ["Und dafür? And that?", "", "A pipe burst.", "There was a fire."]
    assert follow_ups.find_topic(question, earlier, language) == ("A pipe burst." if leans else None)
    assert follow_ups.find_topic(question, [], language) is None


def test_a_weak_match_of_words_does_not_outweigh_meaning():
    others = [scoring.Candidate("cover theft", 0.2)] * 5
    weights = {"pipe": idf.inverse_frequency(0, 12), "cover": idf.inverse_frequency(5, 12)}
    water, theft, *_rest = scoring.score_candidates([scoring.Candidate("water leak", 0.3), *others], weights, [], 12)
    assert water.value > theft.value


def test_a_model_that_finds_more_alike_by_chance_must_be_surer():
    candidates = [scoring.Candidate("", 0.3)]
    usual, wide = (scoring.score_candidates(candidates, {}, [], 600, Spread(each))[0] for each in (0.07, 0.1))
    assert usual.relevance > 1 > wide.relevance


@pytest.mark.parametrize(("effect", "is_found"), [(0, True), (0.25, False)])
def test_a_model_that_finds_short_passages_alike_must_be_surer_of_them(effect, is_found):
    candidates = [scoring.Candidate("word " * length, 0.4) for length in (5, 80, 80)]
    short, long, _other = scoring.score_candidates(candidates, {}, [], 600, Spread(0.1, effect))
    assert (short.relevance > 1, long.relevance > 1, short.value) == (is_found, True, long.value)


def test_a_table_of_codes_is_narrowed_to_the_row_that_is_asked_for():
    table = "Errors\n| Code | Meaning |\n| HT-201 | Jam, unlike HT-204 |\n| HT-204 | No toner |\nOr ring 4400."
    narrowed = passages.drop_other_codes(table, "What is ht-204?")
    assert narrowed == "Errors\n| Code | Meaning |\n| HT-204 | No toner |\nOr ring 4400."
    assert passages.drop_other_codes(table, "What is HT-999?") == passages.drop_other_codes(table, "Toner?") == table


def test_a_code_is_not_an_amount_or_a_year():
    codes = scoring.find_codes("Did HT-204 or 55012 cost 350 on the 2nd of May 2031, under 4.2.1?", "en")
    assert codes == [["ht", "204"], ["55012"], ["4", "2", "1"]]
