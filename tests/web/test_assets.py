"""Scripts, as they are served."""

import json
import shutil
import subprocess

import pytest

from formside.settings import ASSETS_ROOT
from formside.web.joined_modules import join_modules
from support import missing

CHAT_WINDOW = ASSETS_ROOT / "widget/formside-chat.js"

# With the parser that Node.js itself carries.
PARSE_EACH = """
const { parse } = require("internal/deps/acorn/acorn/dist/acorn");
const sources = JSON.parse(require("fs").readFileSync(0));
const trees = sources.map((source) => parse(source, { ecmaVersion: "latest", sourceType: "module" }));
console.log(JSON.stringify(trees, (key, value) => (key === "start" || key === "end" ? undefined : value)));
"""


def parse_each(sources):
    program = [shutil.which("node") or missing("Node.js"), "--expose-internals", "-e", PARSE_EACH]
    return json.loads(subprocess.check_output(program, input=json.dumps(sources), text=True))


def test_the_modules_that_other_sites_load_are_minified_and_mean_the_same(server):
    """The minifier does not understand a template literal inside another."""
    paths = [
        *ASSETS_ROOT.glob("widget/*.js"),
        *ASSETS_ROOT.glob("widget/extras/*.js"),
        *ASSETS_ROOT.glob("widget/form/*.js"),
    ]
    always = len(paths)
    paths += [*ASSETS_ROOT.glob("static/js/*.js"), *ASSETS_ROOT.glob("static/js/*-form/*.js")]
    sources = [join_modules(path, paths) if path == CHAT_WINDOW else path.read_text() for path in paths]
    served = [server.anonymous().get(f"/{path.relative_to(ASSETS_ROOT)}").text for path in paths]
    assert all(len(small) < len(source) for small, source in zip(served[:always], sources, strict=False))
    trees = zip(paths, parse_each(served), parse_each(sources), strict=True)
    assert [path.name for path, small, source in trees if small != source] == []


def test_a_script_is_joined_with_the_modules_that_no_other_file_imports(tmp_path):
    scripts = {
        "entry.js": 'import { a } from "./own.js";\nimport { b, c } from "./shared.js";\nimport("./late.js");',
        "own.js": 'import { b, d } from "./shared.js";\nimport { e } from "./also-late.js";\nexport const a = b;',
        "late.js": 'import("../widget/also-late.js");',
    }
    for name, source in scripts.items():
        (tmp_path / name).write_text(source)
    assert list(filter(None, join_modules(tmp_path / "entry.js", tmp_path.iterdir()).splitlines())) == [
        'import { b, c, d } from "./shared.js";',
        'import { e } from "./also-late.js";',
        "export const a = b;",
        'import("./late.js");',
    ]


def test_a_style_sheet_is_served_with_what_it_imports(server):
    served = server.anonymous().get("/static/css/published-form.css")
    assert served.headers["Content-Type"].startswith("text/css")
    assert ("@import" in served.text, ".paper{" in served.text) == (False, True)
    assert 'url("/static/chevron.svg")' in served.text


@pytest.mark.parametrize("address", ["/widget/formside-chat.js", "/widget/extras/menu.js", "/static/js/toast.js"])
def test_a_browser_checks_its_copy_of_a_script_before_it_uses_it(server, address):
    client = server.anonymous()
    first = client.get(address)
    assert first.headers["Cache-Control"] == "no-cache"
    assert first.headers["Content-Type"].startswith("text/javascript")
    unchanged = client.get(address, headers={"If-None-Match": f"W/{first.headers['ETag']}"})
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    assert client.get(address, headers={"If-None-Match": '"of-another-release"'}).text == first.text
    assert (client.head(address).status_code, client.get(f"{address}.js").status_code) == (200, 404)
