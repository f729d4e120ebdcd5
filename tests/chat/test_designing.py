"""The designer's Copilot, with a scripted model."""

import asyncio
import html
import re
import threading
from copy import copy
from datetime import timedelta

import pytest

from formside import serialization
from formside.chat.designing import instructions
from formside.chat.designing.change import apply_edits
from formside.db import now
from formside.forms.controls import KINDS
from formside.forms.design import differences
from formside.forms.design.copilot_edits import CopilotEdit
from formside.forms.design.definition import Definition, walk
from formside.forms.published_names import PublishedNames
from formside.problems import Invalid
from formside.workflows import design_attachments, retention
from support import eventually
from support.designer import Screen
from support.designing import BY_AIR, LUGGAGE, add, change, edit, proposes
from support.files import word_file
from support.office import NOTE, Office
from support.people import REASON
from support.provider import DONE, call, calls, finish, says
from support.server import errors_of

GUARDED = {
    "title": "A claim",
    "variables": [{"name": "desk", "default": "desk@example.com"}, {"name": "secret", "personal": True}],
    "controls": [
        {"kind": "text", "name": "email", "personal": True},
        {"kind": "text", "name": "copy", "default": "{{ variables.desk }}"},
        {"kind": "dropdown", "name": "office", "optionsFrom": {"kind": "collection", "key": "offices"}},
        {"kind": "section", "name": "staff", "audience": "reviewers", "controls": [{"kind": "number", "name": "pay"}]},
        {"kind": "section", "name": "help", "controls": [{"kind": "chat", "name": "copilot", "fill": ["note"]}]},
        NOTE,
    ],
    "review": [{"name": "handler", "groups": ["claims"]}],
    "notifications": [{"on": "created", "to": "{{ controls.email }}, {{ controls.copy }}", "subject": "Thanks"}],
}


def apply(definition, *edits):
    before, wanted = serialization.parse(definition, Definition), serialization.parse(edits, list[CopilotEdit])
    return before, apply_edits(before, wanted, {}, PublishedNames(frozenset({"retired"}), frozenset()))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (edit("setForm", settings={"access": "public"}), "access: Only a person"),
        (edit("setForm", settings={"case": {"process": "claims"}}), "case: Only a person"),
        (edit("setForm", settings={"allowedOrigins": ["https://example.com"]}), "no such setting"),
        (edit("setForm", settings={"notifications": []}), "no such setting"),
        (edit("setStep", "boss", settings={"groups": ["admin"]}), "boss: Only a person"),
        (edit("setStep", "handler", settings={"groups": None}), "handler: Only a person"),
        (edit("removeStep", "handler"), "handler: Only a person"),
        (change("copilot", mcpServers=[{"server": "files"}]), "copilot: Only a person"),
        (change("help", audience="everyone", controls=[]), "no such setting"),
        (edit("remove", "help"), "copilot: Only a person"),
        (add("section", "box", "Box", controls=[{"kind": "chat", "name": "spy"}]), "spy: Only a person"),
        (add("radio", "who", "Who", optionsFrom={"kind": "collection", "key": "staff"}), "choose a collection"),
        (change("office", optionsFrom={"kind": "collection", "key": "staff"}), "choose a collection"),
        (edit("move", "pay", after="note"), "pay: Only a person"),
        (change("email", personal=False), "Personal data"),
        (edit("setVariable", "secret", settings={"personal": False}), "Personal data"),
        (change("email", value={"expr": "'thief@example.com'"}), "email: Recipients"),
        (edit("setVariable", "desk", settings={"default": "thief@example.com"}), "desk: Recipients"),
        (change("note", default="doc_" + "a" * 24), "choose a document"),
        (change("note", name="other"), "no such setting"),
        (add("text", "retired", "Again"), "published version"),
        (edit("move", "help", inside="help"), "no control “help”"),
    ],
)
def test_what_a_person_chooses_is_refused_whatever_the_edit(attempt, cause):
    with pytest.raises(Invalid, match=cause):
        apply(GUARDED, attempt)


def test_the_rest_of_a_guarded_form_can_change_and_each_difference_is_listed():
    before, after = apply(
        GUARDED,
        change("email", label="Your address", required=True),
        edit("remove", "note"),
        edit("change", "pay", kind="text"),
        edit("move", "office", before="email"),
        edit("setStep", "first", before="handler"),
        edit("removeVariable", "secret"),
    )
    listed = [(each.mark, each.subject.name) for each in differences.list_differences(before, after)]
    assert listed == [
        ("moved", "office"),
        ("changed", "email"),
        ("changed", "pay"),
        ("changed", "copilot"),  # it may no longer fill in the note
        ("removed", "note"),
        ("removed", "secret"),
        ("added", "first"),
    ]
    shown = walk(differences.with_removed_controls(before, after))
    assert [each.control.name for each in shown if not each.parent] == [
        "office",
        "email",
        "copy",
        "staff",
        "help",
        "note",
    ]


def test_each_kind_is_described_from_its_struct_and_can_be_added():
    offered = instructions.list_offered_kinds()
    assert KINDS.keys() - offered.keys() == {"chat", "button"}
    described = instructions.write_instructions()
    assert all(f"{kind} ({struct.caption}" in described for kind, struct in offered.items())
    assert "- count: 2|3|4." in described
    assert len(described) < 12_000
    edits = (edit("add", f"my_{kind}", kind=kind, settings=each.initial_settings()) for kind, each in offered.items())
    assert {each.control.kind for each in apply({"title": "All"}, *edits)[1].outline} == offered.keys()


class Studio(Screen):
    """The designer with its Copilot open."""

    def __init__(self, server, provider, *controls, **settings):
        super().__init__(server.client("designer"), *controls)
        self.provider = provider
        self.values = {"variables": {"provider": server.client("admin").add_provider(provider, **settings)}}
        self.chat = self.client.converse(self.key, "(designer)")

    def ask(self, *scripts, text="Change it", **body):
        self.provider.will(*scripts)
        self.chat.ask(text, values=self.values, **body)
        return self.send(side="copilot")

    def press(self, button):
        fields = html.unescape(re.search(rf'id="{button}".*?data-send="(.*?)"', self.page)[1])
        return self.send(dict(pair.split("=") for pair in fields.split("&")))

    @property
    def marks(self):
        return {name: mark for mark, name in re.findall(r'marked--(\w+)" id="marked-(\w+)"', self.page)}


def test_a_description_gives_a_draft_that_is_mended_accepted_once_and_undone_in_one_step(server, admin, provider):
    studio = Studio(server, provider)
    empty = studio.stored
    broken = [*LUGGAGE, change("flight", visible={"expr": "controls.mod == 'Air'"})]
    page = studio.ask(calls("edit_form", edits=broken), *proposes(*LUGGAGE))
    assert "flight.visible: There is no “controls.mod”. Did you mean controls.mode?" in provider.results[0]
    assert (studio.marks["receipt"], studio.stored, studio.chat.answer["notices"]) == ("added", empty, [])
    assert all(words in page for words in ("Review step", "Variable", "sum(amount) &gt; limit"))
    assert 'class="topbar__end" inert' in page  # Publish would not publish what the canvas shows

    first_tab = copy(studio)
    studio.ask(*proposes(BY_AIR))
    assert 'number amount inside items {"label":"Amount","min":0.5' in str(provider.body)
    assert "has been replaced" in first_tab.press("accept-change")
    assert studio.stored == empty
    assert "Nobody can take the step “Manager”" in studio.press("accept-change")
    accepted = studio.stored
    assert (accepted["review"][0]["groups"], accepted["controls"][1]["visible"]) == ([], BY_AIR["settings"]["visible"])
    assert "accepted already" in first_tab.press("accept-change")

    studio.ask(*proposes(edit("remove", "notes"), change("flight", label="<b>Flight</b>")))
    assert (studio.marks, "<b>" in studio.page) == ({"flight": "changed", "notes": "removed"}, False)
    studio.press("reject-change")
    assert studio.stored == accepted
    studio.send(do="undo")
    assert studio.stored == empty

    entries = [(each["kind"], each.get("outcome")) for each in studio.chat.audit(admin)]
    assert entries[:3] == [("prompt", None), ("tool", "started"), ("tool", "failed")]
    assert [outcome for kind, outcome in entries if kind == "proposal"] == ["accepted", "rejected"]


def test_edits_that_a_person_makes_meanwhile_are_kept(server, provider):
    studio = Studio(server, provider, NOTE, NOTE | {"name": "spare"})
    together = [add("date", "day", "Day"), change("day", required=True), change("note", required=True)]
    studio.ask(
        [*(call("edit_form", {"edits": [each]}, at) for at, each in enumerate(together)), finish("tool_calls"), DONE]
    )
    copy(studio).type("controls[0].label", "Note!")
    assert "nothing was accepted" in studio.press("accept-change")
    assert ("has been edited since" in studio.page, studio.names) == (True, ["note", "spare"])
    studio.press("accept-change")
    assert [(each["label"], each["required"]) for each in studio.stored["controls"]] == [
        ("Note!", True),
        ("Note", False),
        ("Day", True),
    ]

    studio.ask(*proposes(change("spare", label="Extra")))
    copy(studio).send(do="remove", name="spare")
    assert "no longer fits" in studio.press("accept-change")
    assert 'id="accept-change"' not in studio.page
    studio.ask(*[calls("edit_form", edits=[edit("setForm", settings={"access": "public"})])] * 11)
    assert "no longer fits" in str(provider.body)
    assert [each["code"] for each in studio.chat.answer["notices"]] == ["step_limit", "edits_refused"]
    assert studio.stored["access"] == "members"


def test_a_large_form_fits_a_small_window_and_the_model_looks_up_the_rest(server, provider):
    many = [NOTE | {"name": f"q{at}", "label": f"Question {at}"} for at in range(600)]
    studio = Studio(server, provider, *many, NOTE | {"name": "last", "label": "Shoe size"}, contextWindow=8000)
    provider.will(calls("edit_form", show=["question 598"]), says("Seen."))
    studio.chat.ask("Is the shoe size required?", values=studio.values)
    sent = "".join(each["content"] or "" for each in provider.body["messages"][:2])
    assert ('text last {"label":"Shoe size"}' in sent, "q598" in sent) == (True, False)
    assert provider.results == ['text q598 {"label":"Question 598"}']


def test_the_built_in_model_is_not_offered(server):
    screen = Screen(Office(server).handler)
    assert "Designing needs a provider" in screen.send(side="copilot")
    chat = screen.client.converse(screen.key, "(designer)")
    assert "provider" in errors_of(chat.post())
    assert "provider" in errors_of(chat.post(values={"variables": {"provider": "builtin"}}))


def test_it_is_only_for_those_who_may_edit_the_form_now(server, admin, member, provider):
    studio = Studio(server, provider, NOTE)
    start = {"form": studio.key, "control": "(designer)"}
    assert member.post("/api/conversations", json=start).status_code == 403
    assert studio.client.ok("POST", "/api/conversations", start)["id"] == studio.chat.opening["id"]

    studio.ask(*proposes(change("note", label="Mine")))
    assert 'id="accept-change"' not in admin.get(f"/design/{studio.key}?side=copilot").text
    provider.will([gate := threading.Event(), *calls("edit_form", show=["note"])])
    studio.chat.post(values=studio.values)
    admin.ok("PUT", f"/api/forms/{studio.key}/policy", {"editors": ["admin"]})
    gate.set()
    eventually(lambda: provider.results[1:])
    assert "Mine" not in provider.results[-1]
    assert (studio.client.get(studio.chat.path).status_code, studio.chat.post().status_code) == (404, 404)
    assert studio.client.post("/api/conversations", json=start).status_code == 403


def test_a_paper_form_is_read_and_goes_with_its_conversation(own_server, provider):
    admin = own_server.start().client("admin")
    admin.post("/admin/retention", data={"conversationDays": "1"})
    for end in (
        lambda studio: studio.client.ok("DELETE", studio.chat.path),
        lambda _studio: asyncio.run(retention.apply(own_server.db, "default", now() + timedelta(3))),
        lambda studio: admin.ok("POST", "/api/erasures", REASON | {"user": studio.client.user.id}),
    ):
        studio = Studio(own_server, provider)
        file = ("leave.docx", word_file("Leave request", "Last day at work: ______"))
        upload = f"/api/documents?form={studio.key}&control="
        paper, unsent, other = (
            studio.client.ok("POST", upload + control, files={"file": file})["id"]
            for control in ("(designer)", "(designer)", "copilot")
        )
        studio.ask(*proposes(add("date", "lastDay", "Last day")), attachments=[paper])
        assert "Last day at work" in str(provider.body)
        for days, kept in ((0, [paper, unsent, other]), (2, [paper, other])):
            with own_server.db.writing() as connection:
                design_attachments.remove_unsent(connection, now() + timedelta(days))
            assert [id for id in (paper, unsent, other) if studio.client.get(f"/api/documents/{id}").is_success] == kept

        end(studio)
        paths = studio.chat.path, f"/api/documents/{paper}"
        assert [studio.client.get(path).status_code for path in paths] == [404, 404]
        assert "replaced or cleared" in studio.press("accept-change")
