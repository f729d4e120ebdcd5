import pytest

from formside.audit import checkpoints, verification


@pytest.fixture
def copilot(provider):
    """Starts an audited chat on a server of the test's own."""

    def start(server, desk=None):
        admin = server.client("admin")
        chat = {"kind": "chat", "name": "copilot", "provider": admin.add_provider(provider), "audit": True}
        chat |= {"persist": True, "mcpServers": desk and [{"server": admin.add_server(desk.settings)}]}
        return admin.converse(admin.publish({name: value for name, value in chat.items() if value}))

    return start


@pytest.fixture
def recovered(provider):
    """Asserts that all that the client saw is stored, that the log verifies, and that the next message works."""

    def check(server, chat, seen):
        run = chat.ended()
        assert chat.answer["text"].startswith(seen)
        assert chat.audit(chat.client)[-1].get("text", "") == chat.answer["text"]
        provider.scripts.clear()
        assert chat.ask()[-1]["state"] == "complete"
        with server.db.reading() as connection:
            keys = checkpoints.load_public_keys(connection, server.installation.vault, "default")
            assert verification.verify_database(connection, "default", keys, None).sequence
        return run

    return check
