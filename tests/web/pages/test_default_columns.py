import re

import pytest


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_the_list_of_submissions_starts_with_the_questions_that_everyone_is_asked(admin):
    first, *others = [{"kind": "text", "name": f"q{number}", "label": f"Question {number}"} for number in range(6)]
    sometimes = {"kind": "section", "name": "more", "visible": {"expr": "empty(controls.q0)"}, "controls": others[:3]}
    form = admin.publish(first, sometimes, *others[3:])
    admin.ok("POST", f"/api/forms/{form}/submissions", {"values": {"controls": {"q0": "Yes"}}})
    head = admin.get(f"/submissions/{form}").text.partition("<thead")[2].partition("</thead>")[0]
    assert list(dict.fromkeys(re.findall(r"Question (\d)", head))) == ["0", "1", "4", "5"]
