import pytest

from formside.forms import store
from formside.forms.runtime import form_states
from support.tabs import Tab

NAMES = [f"text{number}" for number in range(15)]
LONGEST = "語" * 100_000  # 300 kB


@pytest.fixture
def form(admin):
    return admin.publish(*({"kind": "text", "name": name, "label": name.title()} for name in NAMES))


def test_an_edit_past_a_limit_is_refused_and_the_draft_stays_as_it_was(member, form):
    tab = Tab(member, form).type(text0="Kept")
    refused = tab.post(**{"typed.text0": "x" * 100_001})
    assert (refused.status_code, refused.json()["code"]) == (413, "draft_too_large")
    assert "“Text0” has 100,001 characters, and a text can have up to 100,000." in refused.json()["detail"]

    tab.type(**dict.fromkeys(NAMES[1:8], LONGEST)).type(**dict.fromkeys(NAMES[8:14], LONGEST))
    for fields in ({"typed.text14": LONGEST}, {"do": "go-to", "page": LONGEST}):
        assert "up to 4 MB" in tab.post(**fields).json()["detail"]
    reopened = Tab(member, form)
    assert [reopened.value(name) for name in ("text0", "text13", "text14")] == ["Kept", LONGEST, ""]


def test_a_draft_that_was_stored_without_limits_opens_whole_and_can_be_shortened(server, member, form):
    Tab(member, form).type(text0="Begun")
    with server.db.writing() as connection:
        stored_form = store.get(connection, "default", form)
        state = form_states.find(connection, stored_form, member.user, is_preview=False)
        state.typed |= {name: ["x" * 2_500_000] for name in NAMES[:3]}
        form_states.save(connection, stored_form, member.user, state)

    tab = Tab(member, form)
    assert len(tab.value("text0")) == 2_500_000
    assert tab.type(text0="Short").type(text1="", text2="").submit()
