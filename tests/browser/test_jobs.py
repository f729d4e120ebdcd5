"""The list of failing jobs, as an administrator meets it."""

from playwright.sync_api import expect

from support.browser import button, faults_at_both_widths
from support.jobs import CAUSE, add_failing_reading


def test_an_administrator_retries_a_failing_job_by_keyboard(server, admin, visit):
    add_failing_reading(server, admin.user)
    page = visit("/admin/settings", admin)
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_text(CAUSE)).to_be_visible()
    assert not faults_at_both_widths(page, ["/admin/jobs"])
    button(page, "Retry now").press("Enter")
    expect(page.get_by_role("heading", name="No job is failing")).to_be_visible(timeout=30_000)
    assert not faults_at_both_widths(page, ["/admin/jobs"])
