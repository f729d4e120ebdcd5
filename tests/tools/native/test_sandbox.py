import asyncio
import io

import pytest
from PIL import Image

from formside.tools.interface import ToolFailure, ToolFile
from formside.tools.native.sandbox import Sandbox, bubblewrap, monty
from formside.tools.native.sandbox.interface import SandboxLimits


@pytest.fixture(scope="module")
def confined():
    """A container may forbid namespaces, even in CI. Monty is tested everywhere."""
    if lack := asyncio.run(bubblewrap.probe()):
        pytest.skip(lack)
    return bubblewrap.ENGINE


@pytest.fixture(params=["bubblewrap", "Monty"])
def run(request):
    engine = monty.ENGINE if request.param == "Monty" else request.getfixturevalue("confined")
    return lambda code, **limits: asyncio.run(Sandbox(SandboxLimits(**limits), engine).run(code))


def test_execute_python(caller):
    assert caller().result("execute_python", code="import math\nprint(math.factorial(10))").text == "3628800"


def test_without_bubblewrap_monty_is_chosen(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert asyncio.run(Sandbox().choose_engine()) == (monty.ENGINE, "bubblewrap is not installed")


def test_output_a_last_value_and_files_come_back(run):
    result = run("with open('sums.csv', 'w') as file:\n    file.write('é,3')\nprint('Grüße')\n6 * 7")
    assert result.text == "Grüße\n42\n\nThe user can download: sums.csv"
    assert (result.is_error, result.files) == (False, (ToolFile("sums.csv", "text/csv", "é,3".encode()),))


@pytest.mark.parametrize(("code", "said"), [("print('a')\n1 / 0", "ZeroDivisionError"), ("def (", "SyntaxError")])
def test_an_error_comes_back_with_its_place(run, code, said):
    result = run(code)
    assert (result.is_error, said in result.text, ", line " in result.text) == (True, True, True)


def test_code_reaches_no_server(run, site):
    result = run(f"import urllib.request\nurllib.request.urlopen({site.serve('/', 'Hello')!r})")
    assert (result.is_error, site.asked) == (True, [])


def test_code_sees_no_file_and_no_variable_of_the_host(run, tmp_path, monkeypatch):
    (file := tmp_path / "note.txt").write_text("marmalade")
    monkeypatch.setenv("BREAKFAST", "marmalade")
    for code in (f"open({str(file)!r}).read()", f"open({str(file)!r}, 'w')", "import os\nos.environ['BREAKFAST']"):
        result = run(code)
        assert (result.is_error, "marmalade" in result.text, file.read_text()) == (True, False, "marmalade")


def test_time_is_limited(run):
    with pytest.raises(ToolFailure, match=r"over 0\.5 seconds"):
        run("while True: pass", seconds=0.5)


def test_memory_and_processes_are_limited(run):
    assert "MemoryError" in run("text = 'x' * 600_000_000\nprint(len(text))").text
    assert run("import os\nos.fork()").is_error


def test_output_and_files_are_limited(run):
    flood = run("while True: print('x' * 1000)", written=100_000, output=500)
    assert (flood.is_error, len(flood.text) < 800, "characters left out" in flood.text) == (True, True, True)
    assert run("with open('big', 'w') as file:\n    file.write('x' * 150_000)", written=100_000).is_error
    many = run("from pathlib import Path\nfor name in 'abcd':\n    Path(name).write_text(name)", files=2)
    assert ([file.name for file in many.files], "Only the first 2" in many.text) == (["a", "b"], True)


def test_under_bubblewrap_numpy_and_pillow_can_draw(confined):
    code = "import numpy\nfrom PIL import Image\nImage.fromarray(numpy.eye(8, dtype='uint8')).save('dots.png')"
    (file,) = asyncio.run(Sandbox(engine=confined).run(code)).files
    assert (file.type, Image.open(io.BytesIO(file.content)).size) == ("image/png", (8, 8))
