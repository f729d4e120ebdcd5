"""What Enter does: the workspace's default, and each user's choice."""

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
