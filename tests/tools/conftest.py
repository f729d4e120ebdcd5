import pytest

from support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """On SQLite alone: these tests are about connections."""
    running = Server(tmp_path_factory.mktemp("tools")).start()
    yield running
    running.stop()
    assert "Traceback" not in running.output, running.output
