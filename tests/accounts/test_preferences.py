"""What a workspace sets for its chats, and what each user chooses."""

from support.server import unique


def test_a_user_follows_the_workspaces_mode_until_they_choose_and_while_they_may_not(server):
    admin = server.client("admin", workspace=(workspace := unique("enter")))
    member = server.client("member", workspace=workspace)

    def mode_under(**settings):
        fields = {"title": "Works", "ocrLanguages": "eng", "catalogued": "SmolLM2-360M-Instruct", **settings}
        assert not admin.post("/admin/settings", data=fields).is_error
        return member.ok("GET", "/api/preferences")["sendMode"]

    assert member.ok("GET", "/api/preferences")["sendMode"] == "off"
    assert mode_under(sendMode="multiline", mayChooseSendMode="true") == "multiline"
    assert member.ok("PATCH", "/api/preferences", {"sendMode": "on"})["sendMode"] == "on"
    assert mode_under(sendMode="off", mayChooseSendMode="true") == "on"
    assert mode_under(sendMode="off") == "off"
    assert member.patch("/api/preferences", json={"sendMode": "on"}).json()["code"] == "send_mode_fixed"
    assert member.post("/admin/settings", data={"sendMode": "on"}).status_code == 403


def test_learn_more_leads_to_the_workspaces_own_page_if_it_has_one(server):
    admin = server.client("admin", workspace=unique("team"))
    form = admin.publish({"kind": "chat", "name": "copilot"})
    assert "AI" in server.anonymous().get(admin.converse(form).opening["learnMore"]).text
    fields = {"title": "Works", "ocrLanguages": "eng", "catalogued": "SmolLM2-360M-Instruct"}
    assert admin.post("/admin/settings", data=fields | {"responsibleAiUrl": "javascript:1"}).status_code == 422
    admin.post("/admin/settings", data=fields | {"responsibleAiUrl": "https://works.example/ai"})
    assert admin.converse(form).opening["learnMore"] == "https://works.example/ai"
