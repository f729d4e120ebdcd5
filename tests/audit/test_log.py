import threading

from support import eventually
from support.provider import says
from support.server import unique


def test_a_turn_is_two_entries_with_the_real_model_and_no_identity(server, admin, chat_form, provider):
    name = unique("Grace ")
    user = server.client("member", name)
    form = chat_form(
        {"kind": "text", "name": "iban", "personal": True}, audit=True, instructions="Help {{ user.name }}."
    )
    chat = user.converse(form)
    provider.will(says(f"Hello {name.upper()}."))
    chat.ask(f"I am {user.user.id}, with DE00 1234.", values={"controls": {"iban": "DE00 1234"}})
    prompt, response = chat.audit(admin)
    assert (prompt["text"], response["text"]) == ("I am [ID], with [PERSONAL].", "Hello [NAME].")
    assert (response["v"], response["form"], response["formVersion"], response["control"]) == (1, form, 1, "copilot")
    assert (response["model"], response["outcome"], response["time"][-1]) == ("real-model-1", "complete", "Z")
    assert response["provider"] == admin.ok("GET", f"/api/forms/{form}")["controls"][-1]["provider"]
    assert (response["usage"]["outputTokens"] > 0, "Help [NAME]." in prompt["details"]["context"]) == (True, True)
    assert ("actor" in prompt | response, name.lower() in str([prompt, response]).lower()) == (False, False)
    assert chat.opening["id"] not in str([prompt, response])
    assert user.converse(form).opening["reference"] != chat.opening["reference"]


def test_a_chat_that_is_not_audited_leaves_nothing(admin, member, chat_form):
    member.converse(form := chat_form()).ask()
    assert admin.ok("GET", "/api/audit", params={"form": form})["items"] == []


def test_the_prompt_is_in_the_log_before_the_provider_answers(admin, member, chat_form, provider):
    provider.will([threading.Event()])
    chat = member.converse(chat_form(audit=True))
    chat.post()
    eventually(lambda: provider.requests)
    assert [entry["kind"] for entry in chat.audit(admin)] == ["prompt"]
    member.ok("DELETE", chat.path)


def test_a_personal_value_of_an_earlier_turn_stays_masked(admin, member, chat_form, provider):
    chat = member.converse(chat_form({"kind": "text", "name": "passport", "personal": True}, audit=True))
    provider.will(says("Noted."), says("Before, it was AB123456."))
    for passport in ("AB123456", "CD654321"):
        chat.ask(values={"controls": {"passport": passport}})
    assert chat.audit(admin)[-1]["text"] == "Before, it was [PERSONAL]."
