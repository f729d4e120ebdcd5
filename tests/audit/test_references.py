import pytest

from formside.audit.references import generate_reference, normalize_reference
from support import eventually


@pytest.mark.parametrize(
    "typed",
    ["K7M2P-9XQ4T", "(k7m2p-9xq4t).", "K7M2P9XQ4T", " [K7M2P 9XQ4T] ", "K7M2P–9XQ4T", "（Ｋ7M2P-9XQ4T）\u200e"],
)
def test_a_reference_is_read_however_it_is_typed(typed):
    assert normalize_reference(typed) == "K7M2P-9XQ4T"


def test_other_text_is_not_made_into_a_reference():
    assert [normalize_reference(text) for text in ("hello world", "K7M2P9XQ4")] == ["HELLO WORLD", "K7M2P9XQ4"]
    assert normalize_reference(reference := generate_reference()) == reference


def test_a_reference_in_brackets_and_without_its_hyphen_finds_its_conversation(admin, member, chat_form):
    (conversation := member.converse(chat_form(audit=True))).ask("Where is the okapi?")
    reference = conversation.opening["reference"]
    typed = f"({reference.replace('-', '').lower()})"
    for parameter in ("q", "reference"):
        found = eventually(lambda name=parameter: admin.ok("GET", "/api/audit", params={name: typed})["items"])
        assert reference in {entry["reference"] for entry in found}
    for parameter in ("q", "reference", "open"):
        assert f"Conversation {reference}" in admin.get("/audit", params={parameter: typed}).text
    assert admin.post("/api/erasures", json={"reference": typed, "reason": "Asked", "preview": True}).is_success
