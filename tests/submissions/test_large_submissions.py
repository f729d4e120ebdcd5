import csv
import io


def test_large_submissions_come_in_short_pages_and_none_is_missed(admin):
    names = [f"text{number}" for number in range(7)]
    form = admin.publish(*({"kind": "longText", "name": name} for name in names))
    path, values = f"/api/forms/{form}/submissions", {"controls": dict.fromkeys(names, "語" * 100_000)}  # 2.1 MB
    newest_first = [admin.ok("POST", path, {"values": values})["id"] for _ in range(5)][::-1]

    pages = [admin.ok("GET", path)]
    while cursor := pages[-1]["next"]:
        pages.append(admin.ok("GET", path, params={"cursor": cursor}))
    assert [len(page["items"]) for page in pages] == [2, 2, 1]
    assert [each["id"] for page in pages for each in page["items"]] == newest_first
    assert [each["id"] for each in admin.ok("GET", f"{path}.json")] == newest_first
    assert [row[0] for row in csv.reader(io.StringIO(admin.get(f"{path}.csv").text))][1:] == newest_first
    assert f"cursor={newest_first[1]}" in admin.get(f"/submissions/{form}").text
