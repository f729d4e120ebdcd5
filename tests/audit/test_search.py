import csv
import html
import io
import json
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from formside.audit import index, log, search, text_erasure
from formside.audit.log import ChatRecord
from support.audit import call, exchange, write
from support.server import errors_of, unique


def prompts(client, **filters):
    response = client.get("/audit", params=filters)
    assert response.status_code == 200, response.text
    links = re.findall(r'class="table__link"[^>]*>(.*?)</a>', response.text, re.DOTALL)
    return [html.unescape(re.sub("<.*?>", "", each)) for each in links]


def test_the_api_filters_and_pages(server, keeper, write):
    for number in range(51):
        write(*exchange("Árvíztűrő 100% 'sure'" if number == 7 else f"Question {number}"))
    write(*exchange("Árvíz elsewhere"), form="other")

    def found(**filters):
        return keeper.ok("GET", "/api/audit", params={"form": "orders", **filters})

    first = found()
    rest = found(cursor=first["next"])
    assert [entry["sequence"] for entry in first["items"] + rest["items"]] == list(range(102, 0, -1))
    assert rest["next"] is None
    assert len(found(kind="prompt")["items"]) == 51
    assert [entry["sequence"] for entry in found(q="ARVIZ 100% 'sure")["items"]] == [15]
    assert found(q="\0")["items"] == found(to="2020-01-01")["items"] == found(cursor="0")["items"] == []
    assert len(found(**{"from": first["items"][1]["time"]})["items"]) == 2
    assert len(found(to=rest["items"][0]["time"])["items"]) == 2
    assert "from" in errors_of(keeper.get("/api/audit?from=yesterday"))
    assert "cursor" in errors_of(keeper.get("/api/audit?cursor=x"))
    assert server.client("auditor", workspace=unique("other")).ok("GET", "/api/audit?q=question")["items"] == []
    assert server.client("member").get("/api/audit").status_code == 403


def test_a_turn_matches_by_all_of_its_entries(keeper, write):
    write(*exchange("Is there an order?", "Yes.", *call("find", '{"id":1}', "Harbour Tools")), model="large")
    write(*exchange("Delete the order", "I may not.", *call("remove", "{}", "Denied", "denied")))
    broken = write(*exchange("Which orders failed?", "", outcome="failed"), form=None, control=None, agent="helper")
    rated = write(*exchange("请查订单"), turn=0)
    write(*exchange("Thanks"), reference=rated, turn=5)
    for rating in ("up", "down"):
        write(ChatRecord("feedback", "Too vague", outcome=rating), reference=rated, turn=0)
        assert prompts(keeper, feedback=rating) == ["请查订单"]

    assert prompts(keeper, q="order") == ["Which orders failed?", "Delete the order", "Is there an order?"]
    assert prompts(keeper, q="order harbour", tool="find", model="large", provider="main") == ["Is there an order?"]
    assert prompts(keeper, outcome="tool_denied") == ["Delete the order"]
    assert prompts(keeper, outcome="failed") == prompts(keeper, agent="helper") == ["Which orders failed?"]
    assert prompts(keeper, q=f" {broken.lower()}") == prompts(keeper, reference=broken) == ["Which orders failed?"]
    assert prompts(keeper, q="订单 vague") == ["请查订单"]
    assert prompts(keeper, feedback="up") == prompts(keeper, q="harbour", tool="remove") == []


def test_an_old_match_is_found_behind_many_newer_entries(server, keeper, write):
    write(*exchange("Needle"), *exchange("Needles"), *[note for _turn in range(25) for note in exchange("Hay")])
    with server.db.writing() as connection:
        index.index_next_batch(connection, keeper.user.workspace)
        first = search.search_entries(connection, keeper.user.workspace, search.AuditFilter("needle"), None, size=1)
        second = search.search_entries(
            connection, keeper.user.workspace, search.AuditFilter("needle"), first.next, size=1
        )
    assert ([entry.text for entry in first.items + second.items], second.next) == (["Needles", "Needle"], None)


def test_a_text_that_is_erased_between_splitting_and_indexing_is_not_indexed(server, keeper):
    workspace = keeper.user.workspace
    with server.db.writing() as connection:
        kept, erased = (log.append(connection, workspace, kind="access", text=text) for text in ("Pin", "Pin needle"))
        words_by_text = index.split_next_batch(connection, workspace)
        text_erasure.erase(connection, workspace, [erased])
        index.index_next_batch(connection, workspace, words_by_text=words_by_text)
        found = search.search_entries(connection, workspace, search.AuditFilter("pin"), None).items
    assert words_by_text["Pin needle"] == ["pin", "needle"]
    assert [entry.sequence for entry in found] == [kept]


def test_a_beginning_finds_its_words_however_many_they_are(keeper, write):
    many = " ".join(f"part{number}" for number in range(300))
    write(*exchange("First", many), *exchange("Second", "party"), *exchange("Third", "pars paru"))
    assert (prompts(keeper, q="part"), prompts(keeper, q="part29")) == (["Second", "First"], ["First"])


def test_no_search_text_gives_an_error(server):
    workspace = server.client("auditor", workspace=unique("team")).user.workspace

    @settings(max_examples=40)
    @given(
        st.text(st.sampled_from("\"'\\*:&|!()^-+§_%; aé\u0301ßİ½㎏中") | st.characters(codec="utf-8", min_codepoint=1))
    )
    @example('"a" OR NOT b* NEAR(c, d) words: e:* & !f')
    @example("x" * 5000)
    def check(typed):
        text = f"marker {typed}"
        reference = write(server.db, workspace, ChatRecord("prompt", text))
        with server.db.writing() as connection:
            index.index_next_batch(connection, workspace)
            search.search_turns(connection, workspace, search.AuditFilter(typed), None)
            found = search.search_entries(connection, workspace, search.AuditFilter(text), None).items
        assert found[0].reference == reference

    check()


def test_the_charts_count_what_matches(keeper, write):
    for outcome in ("complete", "complete", "complete", "failed"):
        write(*exchange("An order", outcome=outcome))
    write(*exchange("Something else"))
    prompts(keeper)
    assert re.findall("<dd>(.*?)</dd>", keeper.get("/audit/figures?q=order").text) == ["4", "25%", "600 ms", "4K"]
    for span in ("from=0001-01-01&to=9999-12-31", "to=0001-01-01", "from=9999-12-31"):
        assert keeper.get(f"/audit/figures?{span}").status_code == 200


def test_a_transcript_shows_all_that_happened_and_keeps_it_text(keeper, write):
    arguments = '{"order":9100000000000000123}'
    settings = json.dumps({"provider": "main", "seed": 7, "earlierTurns": 2})
    fuller = {"settings": settings, "context": "Be brief. The scan says 42."}
    reference = write(
        ChatRecord("prompt", "<script>alert(1)</script>", {"settings": settings, "context": "Be brief."}),
        ChatRecord("approval", outcome="once", tool="find", server="erp"),
        *call("find", arguments, "Open"),
        ChatRecord("proposal", '{"net":810.10}', outcome="accepted"),
        ChatRecord("response", "**Yes** ![x](https://elsewhere.example/x.png)", fuller, outcome="complete"),
    )
    keeper.ok("GET", "/api/audit/checkpoint")
    page = re.search("(?s)audit__conversation.*</main>", keeper.get("/audit", params={"reference": reference}).text)[0]
    shown = ("Seed 7", "Be brief.", "Allowed once", arguments, "entries 3 and 4", "212 ms", "810.10", "Version 1")
    assert [each for each in shown if each not in html.unescape(page)] == []
    assert (page.count("Sent with"), page.index("The scan says 42.") < page.index("Allowed once")) == (1, True)
    assert "These entries match the checkpoint" in page
    assert ("<script>alert" in page, "<img" in page, "<strong>Yes</strong>" in page) == (False, False, True)


def test_results_export_with_cells_that_stay_text(keeper, write):
    write(*exchange('=HYPERLINK("x") order', "9100000000000000123"), *exchange("Another matter"))
    rows = csv.DictReader(io.StringIO(keeper.get("/audit/results.csv?q=order").content.decode("utf-8-sig")))
    assert [(row["kind"], row["text"], row["inputTokens"]) for row in rows] == [
        ("prompt", '\'=HYPERLINK("x") order', ""),
        ("response", "'9100000000000000123", "900"),
    ]
    lines = keeper.get("/audit/results.jsonl?q=matter").text.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Another matter", "Fine."]
    exported = keeper.get("/audit/staff/results.jsonl?kind=access").text.splitlines()
    assert [json.loads(line)["action"] for line in exported] == ["results.exported"] * 2
