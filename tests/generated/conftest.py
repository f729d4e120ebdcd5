import sys
from pathlib import Path

import pytest

import support
from support.provider import ScriptedProvider
from support.server import Server


@pytest.fixture(scope="package")
def provider():
    yield (scripted := ScriptedProvider())
    scripted.stop()


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory, provider):
    """Whatever settings it is sent, it reaches nothing but the scripted provider, which never calls a tool."""
    database_url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    confined = Server(tmp_path_factory.mktemp("confined"), database_url, ALLOWED_URL=provider.url)
    confined.start(program=(sys.executable, "-P", Path(support.__file__).with_name("confined.py")))
    yield confined
    confined.stop()
    assert "Traceback" not in confined.output, confined.output
