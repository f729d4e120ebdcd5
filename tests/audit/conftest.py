from functools import partial

import pytest

from support import audit
from support.server import unique


@pytest.fixture
def keeper(server):
    """The administrator of a workspace that is the test's own, and so has a log of its own."""
    with server.client("admin", workspace=unique("team")) as client:
        yield client


@pytest.fixture
def write(server, keeper):
    return partial(audit.write, server.db, keeper.user.workspace)
