"""What a published form's page shows is what is stored, and a refusal names its true cause."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from support.server import unique
from support.tabs import Tab, list_submitted

AMOUNT = {"kind": "number", "name": "amount", "label": "Amount"}
NOTE = {"kind": "text", "name": "note", "label": "Note"}
LINES = [
    {"kind": "repeat", "name": "lines", "minRows": 2, "controls": [
        {"kind": "text", "name": "item", "label": "Item", "required": True},
        {"kind": "checkbox", "name": "urgent"},
        {"kind": "number", "name": "fee", "value": {"expr": "5"}},
    ]},
    {"kind": "number", "name": "fees", "value": {"expr": "sum(controls.fee)"}},
]  # fmt: skip

on_one_database = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def page(name, *controls):
    return {"kind": "page", "name": name, "label": name.title(), "controls": controls}


def test_a_value_that_another_tab_changed_is_shown_before_it_is_submitted(admin, member):
    form = admin.publish(AMOUNT)
    first = Tab(member, form).type(amount="100")
    Tab(member, form).type(amount="9999")
    assert not first.submit()
    assert "Amount: was 100, is now 9999" in first.text
    assert list_submitted(admin, form) == []
    assert first.submit()
    assert list_submitted(admin, form) == [{"amount": 9999}]


@on_one_database
def test_a_price_that_a_global_changed_is_not_submitted_by_a_click_made_before_it_showed(admin, member):
    admin.ok("PUT", f"/api/globals/{(key := unique('price'))}", {"type": "number", "value": 50})
    tab = Tab(member, admin.publish(AMOUNT | {"value": {"expr": f"globals.{key}"}}, NOTE))
    click = tab.command("finish")
    admin.ok("PUT", f"/api/globals/{key}", {"type": "number", "value": 100})
    tab.type(note="Left by the click").send(**click)
    assert "Amount: was 50, is now 100" in tab.text
    assert tab.submit()


@on_one_database
def test_a_pages_own_edits_need_no_second_submit_and_win_over_another_tabs(admin, member):
    form = admin.publish(AMOUNT, {"kind": "number", "name": "twice", "value": {"expr": "controls.amount * 2"}}, NOTE)
    tab = Tab(member, form)
    Tab(member, form).type(note="Theirs")
    tab.send(**tab.command("finish"), **{"typed.amount": "4", "typed.note": "Mine"})
    assert list_submitted(admin, form) == [{"amount": 4, "twice": 8, "note": "Mine"}]


@on_one_database
def test_a_change_at_the_end_of_a_long_text_and_a_removed_row_are_noticed(admin, member):
    form = admin.publish(NOTE, LINES[0] | {"minRows": 0})
    tab = Tab(member, form).type(note="x" * 500)
    [item] = tab.fields("item")
    Tab(member, form).type(note="x" * 499).send(do="remove-row", control="lines", row=item.partition("@")[2])
    tab.type(**{item: "Tea"})
    assert f"Note: was {'x' * 80}…, is now" in tab.text
    assert "Item: was Tea, is now empty" in tab.text


@on_one_database
def test_each_tab_keeps_to_its_own_step(admin, member):
    form = admin.publish(page("one", AMOUNT), page("two", NOTE))
    tab = Tab(member, form).press("next")
    Tab(member, form).press("back")
    assert tab.submit()


def test_tabs_that_first_open_a_form_at_once_all_take_input(admin, member):
    form = admin.publish(NOTE)
    with ThreadPoolExecutor(4) as pool:
        tabs = list(pool.map(lambda _: Tab(member, form), range(4)))
    assert [tab.post(**{"typed.note": "Hi"}).status_code for tab in tabs] == [200] * 4


@on_one_database
def test_a_visitors_tab_works_after_another_that_opened_with_it_has_replaced_the_cookie(server, admin):
    form = admin.publish(NOTE, access="public")
    with server.anonymous() as browser:
        first = Tab(browser, form)
        browser.cookies.clear()
        Tab(browser, form)
        first.type(note="Kept")
        assert Tab(browser, form).value("note") == "Kept"


@on_one_database
def test_blank_rows_are_not_checked_counted_or_stored(admin, member):
    tab = Tab(member, form := admin.publish(*LINES))
    tab.press("field-lines-add").press("field-lines-add")
    _first, second, third, fourth = tab.fields("item")
    assert not tab.type(**{second: "Tea", third: "  "}).submit()
    assert "Fill in at least 2 rows." in tab.text
    assert "This is required." not in tab.text
    assert tab.type(**{fourth: "Cake"}).submit()
    rows = [{"item": item, "urgent": False, "fee": 5} for item in ("Tea", "Cake")]
    assert list_submitted(admin, form) == [{"lines": rows, "fees": 10}]


@on_one_database
def test_a_row_that_shows_a_default_is_stored_and_so_is_every_row_of_a_programs(admin, member):
    form = admin.publish({"kind": "repeat", "name": "lines", "minRows": 1, "controls": [AMOUNT | {"default": 1}]})
    assert Tab(member, form).submit()
    member.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"lines": [{"amount": None}]}}})
    assert list_submitted(admin, form) == [{"lines": [{"amount": None}]}, {"lines": [{"amount": 1}]}]


@on_one_database
def test_a_page_with_nothing_to_show_is_no_step(admin, member):
    hidden = {"kind": "section", "name": "more", "controls": [NOTE | {"visible": {"expr": "controls.amount > 1"}}]}
    last = {"kind": "content", "name": "bye", "text": "Bye"}
    tab = Tab(member, admin.publish(page("one", AMOUNT), page("two", hidden), page("three", last)))
    assert "Step 2 of 2 · Three" in tab.press("next").text
    assert "Step 2 of 3 · Two" in tab.press("back").type(amount="2").press("next").text


@on_one_database
def test_only_an_optional_radio_can_be_cleared(admin, member):
    radio = {"kind": "radio", "options": ["a", "b"], "default": "a"}
    tab = Tab(member, form := admin.publish(radio | {"name": "may"}, radio | {"name": "must", "required": True}))
    assert "field-must-clear" not in tab.html
    assert tab.press("field-may-clear").submit()
    assert list_submitted(admin, form) == [{"may": None, "must": "a"}]


@on_one_database
def test_a_field_that_is_left_shows_its_value_as_it_will_be_stored(admin, member):
    tab = Tab(member, admin.publish(AMOUNT | {"decimals": 2}, NOTE | {"format": "email"}))
    assert tab.send(**{"typed.amount": "399"}).value("amount") == "399"
    tab.type(amount="399", note="mailto:ann@example.com")
    assert (tab.value("amount"), tab.value("note")) == ("399.00", "ann@example.com")
    assert tab.type(amount="1.005").value("amount") == "1.005"


@on_one_database
@pytest.mark.parametrize("cause", ["has been deleted", "no longer open to visitors", "has been withdrawn"])
def test_a_visitor_is_told_what_became_of_the_form(server, admin, cause):
    form = admin.publish(NOTE, access="public")
    with server.anonymous() as browser:
        tab = Tab(browser, form).type(note="Half")
        if "deleted" in cause:
            admin.ok("DELETE", f"/api/forms/{form}")
        elif "withdrawn" in cause:
            admin.ok("POST", f"/api/forms/{form}/withdraw")
        else:
            admin.ok("PUT", f"/api/forms/{form}", {"title": "For members", "controls": [NOTE]})
            admin.ok("POST", f"/api/forms/{form}/publish")
        with (
            server.anonymous(browser.cookies["formside_visitor"]) as script,
            pytest.raises(AssertionError, match=cause),
        ):
            script.upload(Image.new("RGB", (8, 8)))
        for response in (tab.post(do="submit"), browser.get(tab.path, headers={"Accept": "text/html"})):
            assert (response.status_code, cause in response.text) == (404, True)


@on_one_database
def test_only_a_program_is_told_to_send_a_token(server):
    with server.anonymous() as caller:
        assert "send a valid token" in caller.get("/api/forms").json()["detail"]
        for response in (
            caller.post("/globals", headers={"HX-Request": "true"}),
            caller.post("/globals", headers={"Accept": "text/html"}),
            caller.post("/api/documents", headers={"User-Agent": "Mozilla/5.0"}),
        ):
            assert (response.status_code, "Your session has ended" in response.text) == (401, True)
