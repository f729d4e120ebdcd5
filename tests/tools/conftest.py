import pytest


@pytest.fixture(scope="session", params=["sqlite"])
def server(request, shared_servers):
    """On SQLite alone: these tests are about connections."""
    return shared_servers(request)
