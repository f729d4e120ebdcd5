import subprocess
import sys
import tempfile

import pytest

from formside import scratch

WRITE_AND_DIE = """
import os, signal
from formside import scratch
with scratch.open_folder() as folder:
    (folder / "rows").write_text("Ann")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)
def test_a_server_removes_what_a_killed_one_left_and_nothing_that_is_in_use(own_server, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    own_server.environment["TMPDIR"] = str(temporary)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    subprocess.run([sys.executable, "-c", WRITE_AND_DIE], env=own_server.environment)

    with scratch.open_folder() as folder:
        (folder / "rows").write_text("Bob")
        assert sorted(each.read_text() for each in temporary.rglob("rows")) == ["Ann", "Bob"]
        own_server.start()
        assert [each.read_text() for each in temporary.rglob("rows")] == ["Bob"]
    assert not list(temporary.iterdir())
