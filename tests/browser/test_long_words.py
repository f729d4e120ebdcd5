"""Hungarian has the longest words."""

from support.browser import PHONE, overflows


def is_cut_off(page, selector):
    return page.locator(selector).evaluate("box => box.scrollWidth > box.clientWidth")


def test_many_pages_with_long_titles_fit_their_form(visit, admin):
    pages = (
        {
            "kind": "page",
            "name": f"p{at}",
            "label": "Further information",
            "controls": [{"kind": "text", "name": f"q{at}"}],
        }
        for at in range(16)
    )
    page = visit(f"/f/default/{admin.publish(*pages)}", admin)
    assert not is_cut_off(page, "#paper")
    page.set_viewport_size(PHONE)
    assert not is_cut_off(page, "#paper")


def test_longer_words_fit_the_designer_and_the_administration(visit, admin):
    page = visit(f"/design/{admin.draft({'kind': 'chat', 'name': 'copilot'})}", admin, locale="hu-HU")
    page.locator("#select-copilot").click(position={"x": 12, "y": 12})
    page.get_by_role("button", name="Események").wait_for()
    assert not is_cut_off(page, ".palette")
    assert not is_cut_off(page, "#panel .tabs")
    assert page.locator("#publish").bounding_box()["y"] == page.locator("#embed").bounding_box()["y"]
    page.set_viewport_size(PHONE)
    assert not overflows(page)

    page = visit("/admin/settings", admin, locale="hu-HU")
    assert not is_cut_off(page, "nav[aria-label=Adminisztráció]")
