"""Real parts for the tests to drive: a server process, PostgreSQL, and a scripted provider on loopback."""

import os
import shutil
import time

import pytest


def missing(program):
    """A developer may lack a program. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def eventually(check, timeout=30):
    """Wait for something that happens in another process, and give its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def require_tesseract():
    if not shutil.which("tesseract"):
        missing("Tesseract")
