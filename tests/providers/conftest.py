import pytest

from support import pages
from support.server import unique
from support.vendors import VENDORS


@pytest.fixture
def start_vendor():
    started = []

    def start(name):
        started.append(VENDORS[name]())
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def add_vendor(admin):
    """Saves a provider that reaches a stand-in, and gives its key."""

    def add(vendor, **settings):
        admin.ok("PUT", f"/api/providers/{(key := unique('vendor'))}", vendor.settings | settings)
        return key

    return add


@pytest.fixture
def open_chat(admin, member):
    """Publishes a form with an audited chat that remembers, and opens it as a member."""

    def open(provider, *controls, values=None, **settings):
        chat = {"kind": "chat", "name": "copilot", "provider": provider, "audit": True, "persist": True, **settings}
        return member.converse(admin.publish(*controls, chat), values={"controls": values or {}})

    return open


@pytest.fixture
def invoice(member):
    return member.ok("POST", "/api/documents", files={"file": ("invoice.pdf", pages.pdf(pages.invoice()))})["id"]
