import signal

import pytest
from hypothesis import settings

from support.mcp import Desk
from support.postgres import Postgres
from support.provider import ScriptedProvider
from support.server import Server, assert_no_traceback
from support.webhooks import Receiver

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgresql"]
# These start programs of their own test after test, or wait for jobs and races.
SLOW = (
    "tests/ops/",
    "tests/generated/",
    "tests/releases/",
    "tests/db/",
    "tests/checks/test_checks.py",
    "tests/documents/test_service.py",
    "tests/search/test_meaning.py",
    "tests/providers/test_quirks.py",
    "tests/providers/test_conformance.py",
    "tests/tools/test_servers.py",
    "tests/documents/reading/test_reading.py",
)
MODEL_DEADLINE = 1200  # seconds, since the first use of a model downloads it


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before -m selects by these marks
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if "postgres" in item.fixturenames or "postgresql" in parameters:
            item.add_marker("postgresql")
        if "own_server" in item.fixturenames or item.nodeid.startswith(SLOW):
            item.add_marker("slow")
        if item.get_closest_marker("model"):
            item.add_marker(pytest.mark.timeout(MODEL_DEADLINE))


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.stop()


def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture(scope="session")
def shared_servers(tmp_path_factory):
    """One for each database, kept to the end. pytest would stop one whenever a test asks for the other."""
    started = {}

    def server_for(request):
        if request.param not in started:
            leaks = {"OPENAI_API_KEY": "from-environment", "OPENAI_CUSTOM_HEADERS": "X-Leak: from-environment"}
            started[request.param] = Server(tmp_path_factory.mktemp("server"), database_url(request), **leaks).start()
        return started[request.param]

    yield server_for
    for running in started.values():
        running.stop()


@pytest.fixture(scope="session", params=DATABASES)
def server(request, shared_servers):
    """Shared by many tests, which keep apart by using new users and keys."""
    running = shared_servers(request)
    earlier = len(running.output)
    yield running
    assert_no_traceback(running.output[earlier:])


@pytest.fixture(params=DATABASES)
def own_server(request, tmp_path):
    """Not started, so that a test can change its settings first."""
    unstarted = Server(tmp_path, database_url(request))
    yield unstarted
    unstarted.stop()


@pytest.fixture
def admin(server):
    with server.client("admin") as client:
        yield client


@pytest.fixture
def member(server):
    with server.client("member") as client:
        yield client


@pytest.fixture
def provider():
    scripted = ScriptedProvider()
    yield scripted
    scripted.stop()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def chat_form(admin, provider):
    """Publishes a form whose chat `copilot` uses the scripted provider."""

    def publish(*controls, variables=(), provider_settings=None, **settings):
        key = admin.add_provider(provider, **provider_settings or {})
        chat = {"kind": "chat", "name": "copilot", "provider": key, **settings}
        return admin.publish(*controls, chat, variables=variables)

    return publish


@pytest.fixture(scope="session")
def desk():
    """An MCP server over Streamable HTTP. `support/peers/desk.py` has its tools."""
    with Desk() as running:
        yield running


@pytest.fixture
def tool_form(admin, chat_form, desk):
    """Publishes a form whose chat has the desk's tools."""

    def publish(*controls, use=None, server_settings=None, **settings):
        publish.server = admin.add_server(desk.settings | (server_settings or {}))
        return chat_form(*controls, mcpServers=[{"server": publish.server, **(use or {})}], **settings)

    return publish


@pytest.fixture(scope="module")
def identity_provider():
    from support.identity import IdentityProvider  # Flask and Authlib are slow to import

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield (running := IdentityProvider())
        running.stop()
