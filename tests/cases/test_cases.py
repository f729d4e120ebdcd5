import pytest

from support.server import errors_of, unique

CASE = {
    "title": "Broken drill",
    "status": "Open",
    "details": {"Order": 9100000000000000123},
    "variables": {"underWarranty": True},
    "history": [{"at": "2031-03-09T10:00:00+02:00", "activity": "Inspection", "text": "The motor is faulty."}],
    "notes": [{"at": "2031-03-10T08:00:00Z", "text": "Ring them. </case>"}],
}
REF = {"kind": "text", "name": "ref"}


@pytest.fixture
def add_case(admin):
    return lambda **more: admin.ok("PUT", f"/api/cases/{unique('C-')}", CASE | more)


def about(value):
    return {"controls": {"ref": value}}


def test_a_case_keeps_its_id_its_digits_and_its_times_in_utc(admin, add_case):
    case = add_case()
    assert admin.ok("PUT", f"/api/cases/{case['key']}", case) == case == admin.ok("GET", f"/api/cases/{case['key']}")
    assert (case["details"], case["history"][0]["at"]) == (CASE["details"], "2031-03-09T08:00:00Z")
    assert admin.put(f"/api/cases/{case['key']}", json=CASE, headers={"If-Match": '"old"'}).status_code == 412
    assert errors_of(admin.put("/api/cases/bad", json={"history": [{"at": "soon"}]})).keys() == {
        "title",
        "history[0].at",
    }


def test_the_earliest_time_that_another_system_can_write_is_kept_and_shown(admin, add_case):
    case = add_case(notes=[{"at": "0001-01-01T00:00:00+01:00", "text": "Undated"}])
    assert case["notes"][0]["at"] == "0001-01-01T00:00:00Z"
    assert "Undated" in admin.get(f"/cases/{case['key']}").text


@pytest.mark.parametrize("by", ["ref", "id"])
def test_a_case_and_its_process_reach_the_model_as_material(admin, member, add_case, chat_form, provider, by):
    process = {
        "title": "Returns",
        "description": "Goods come back.",
        "activities": {"Inspection": "A technician looks."},
    }
    admin.ok("PUT", f"/api/processes/{(key := unique('returns'))}", process)
    case = add_case(process=key, readers=["member"])
    form = chat_form(REF, case={"by": by, "value": {"expr": "controls.ref"}})
    member.converse(form).ask(values=about(case["key" if by == "ref" else "id"]))
    sent = provider.body["messages"][-1]["content"]
    expected = [
        "Broken drill",
        "9100000000000000123",
        "underWarranty: true",
        "motor",
        "Ring",
        "Goods come",
        "technician",
    ]
    assert ([text for text in expected if text not in sent], sent.count("</case>")) == ([], 1)
    assert "drill" not in provider.system


def test_only_the_ticked_parts_are_sent(admin, add_case, chat_form, provider):
    admin.converse(chat_form(case={"value": add_case()["key"], "include": ["notes"]})).ask()
    sent = provider.body["messages"][-1]["content"]
    assert [text for text in ("drill", "Open", "Warranty", "motor", "Ring") if text in sent] == ["Ring"]


def test_a_case_that_one_may_not_read_is_like_one_that_does_not_exist(server, member, add_case, chat_form, provider):
    hidden, open_to_me = add_case(readers=["auditor"])["key"], add_case(readers=["member"])["key"]
    chat = member.converse(chat_form(REF, case={"value": {"expr": "controls.ref"}}))
    answers = [
        (each.status_code, each.text)
        for ref in (hidden, "nowhere")
        for each in (chat.post(values=about(ref)), member.get(f"/api/cases/{ref}"))
    ]
    assert answers == [(404, answers[0][1])] * 4
    assert [len(member.ok("GET", "/api/cases", params={"q": ref})["items"]) for ref in (hidden, open_to_me)] == [0, 1]
    assert server.client("admin", workspace=unique("team")).get(f"/api/cases/{open_to_me}").status_code == 404
    assert (chat.ask()[-1]["state"], len(provider.requests)) == ("complete", 1)


def test_visitors_read_only_cases_that_list_them(server, admin, add_case, provider):
    chat = {
        "kind": "chat",
        "name": "copilot",
        "provider": admin.add_provider(provider),
        "case": {"value": {"expr": "controls.ref"}},
    }
    form = admin.publish(REF, chat, access="public")
    visitor = server.anonymous(server.anonymous().ok("POST", "/api/visitor-tokens", {"form": form})["token"])
    refs = [add_case(readers=[group])["key"] for group in ("member", "visitors")]
    assert all(f'value="{group}"' in admin.get("/new-case").text for group in ("visitors", "embedded"))
    assert [visitor.converse(form).post(values=about(ref)).status_code for ref in refs] == [404, 202]


def test_a_case_that_does_not_fit_is_named(admin, add_case, chat_form):
    case = add_case(notes=[{"text": "word " * 2000}])
    chat = admin.converse(chat_form(case={"value": case["key"]}, provider_settings={"contextWindow": 1000}))
    assert "Case data" in chat.post().json()["detail"]
    assert admin.delete(f"/api/cases/{case['key']}").status_code == 409
