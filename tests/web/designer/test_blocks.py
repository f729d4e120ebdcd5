"""Ready blocks, and sections that are saved as blocks."""

import re

from support.designer import Screen
from support.server import unique

NET = {"kind": "number", "name": "net", "label": "Net"}
GROSS = {"kind": "number", "name": "net2", "label": "Gross", "value": {"expr": "controls.net * 2"}}


def section(title, *controls):
    return {"kind": "section", "name": "price", "label": title, "controls": list(controls)}


def refusal(screen, **fields):
    return screen.client.post(f"/design/{screen.key}", data=screen.state | fields).json()["detail"]


def test_ready_blocks_follow_each_other_and_can_be_published(admin):
    screen = Screen(admin)
    for key in ("fullName", "address", "bankDetails", "address"):
        screen.send(do="add", kind=f"block:{key}")
    assert screen.names == ["fullName", "address", "bankDetails", "address2"]
    assert screen.stored["controls"][3]["controls"][0]["name"] == "addressLine1_2"
    assert screen.publish() == []


def test_a_saved_block_is_inserted_under_free_names_and_can_be_deleted(server):
    designer = server.client("designer", workspace=unique("blocks"))
    source = Screen(designer, section("Price", NET, GROSS))
    source.send(do="save-block", name="price")
    [kind] = re.findall(r'data-kind="(block:\w+)" class', source.send(do="save-block", name="price"))
    source.type("controls[0].controls[0].help", "Changed")
    assert "There is a block “Price” already" in refusal(source, do="save-block", name="price")

    other = Screen(designer, NET)
    other.send(do="add", kind=kind)
    net, gross = other.stored["controls"][1]["controls"]
    assert (net["name"], gross["name"], gross["value"]) == ("net3", "net2", {"expr": "controls.net3 * 2"})
    assert "deleted" in refusal(Screen(server.client("designer")), do="add", kind=kind)  # in another workspace

    for _twice in range(2):
        assert kind not in source.send(do="remove-block", block=kind.removeprefix("block:"))
    assert refusal(other, do="add", kind=kind) == "This block has been deleted."
    assert other.names == ["net", "price"]


def test_a_block_that_reads_something_outside_itself_is_refused_with_its_name(admin):
    assert "reads controls.net (Gross)" in refusal(
        Screen(admin, NET, section("A", GROSS)), do="save-block", name="price"
    )

    admin.ok("PUT", f"/api/globals/{(key := unique('rate'))}", {"type": "number", "value": 2})
    screen = Screen(admin, section(key, NET | {"default": {"expr": f'globals["{key}"]'}}))
    kind = re.search(
        rf'data-kind="(block:\w+)" class[^>]*>\s*<button[^>]*{key}', screen.send(do="save-block", name="price")
    )
    admin.delete(f"/api/globals/{key}")
    assert f"Net: There is no “globals.{key}”." in refusal(Screen(admin), do="add", kind=kind[1])
