import ast
import contextvars
import re
import tomllib
from collections import defaultdict
from functools import cache

import pytest
from babel import Locale
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from formside import i18n
from formside.problems import NotFound
from formside.settings import ASSETS_ROOT
from formside.web.rendering import render, templates
from support.server import errors_of, unique

# Names that are the same in every language.
NAMES = {"Formside", "JSON", "Azure", "OpenAI"}
KEYWORDS = dict.fromkeys(["_", "N_", "t"]) | {"ngettext": (1, 2)}
PLACEHOLDER = re.compile(r"%\(\w+\)[.\d]*[a-z]|%%|\{\w+\}")


def test_no_template_has_words_outside_the_catalogue():
    for name in templates.list_templates():
        tokens = templates.lex((ASSETS_ROOT / "templates" / name).read_text())
        markup = "".join(text for _line, kind, text in tokens if kind == "data")
        labels = re.findall(r'\s(?:aria-label|title|placeholder|alt)="([^"]*)"', markup)
        text = re.sub(r'<[^>]*>|[\w-]+="[^"]*"', " ", markup)
        assert set(re.findall(r"[A-Za-z]{2,}", " ".join([text, *labels]))) <= NAMES, name


@cache
def marked_texts():
    """What `make catalogue` finds, by file."""
    mappings = tomllib.loads((ASSETS_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["babel"]["mappings"]
    methods = [(pattern, each["method"]) for each in mappings for pattern in each["pattern"]]
    is_ours = lambda folder: not re.search(r"/\.|vendor|tests", folder.removeprefix(str(ASSETS_ROOT)))  # noqa: E731
    found = defaultdict(set)
    for file, _line, text, *_more in extract_from_dir(
        ASSETS_ROOT, methods, keywords=KEYWORDS, directory_filter=is_ours
    ):
        found[file].add(text if isinstance(text, str) else text[0])
    return found


def test_no_marked_text_is_hidden_from_the_catalogue():
    """Babel does not look inside an f-string, or inside the argument of another `_`."""
    hidden = []
    for path in (ASSETS_ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(func=ast.Name(id="_" | "N_" | "ngettext"), args=[ast.Constant(value=text), *_]):
                    hidden += {text} - marked_texts()[path.relative_to(ASSETS_ROOT).as_posix()]
    assert hidden == []


@pytest.mark.parametrize("language", set(i18n.list_languages()) - {"en"})
def test_every_text_is_translated_and_keeps_its_placeholders(language):
    """To mend this, run `make catalogue` and fill in the gaps."""
    with (i18n.CATALOGUES / f"{language}.po").open("rb") as file:
        catalogue = {as_tuple(each.id)[0]: as_tuple(each.string) for each in read_po(file) if each.id}
    texts = set().union(*marked_texts().values())
    assert "New chat" in texts
    assert sorted(text for text in texts if not all(catalogue.get(text, [""]))) == []
    for text, translations in catalogue.items():
        for translation in translations:
            assert set(PLACEHOLDER.findall(translation)) == set(PLACEHOLDER.findall(text)), text


def as_tuple(forms):
    return (forms,) if isinstance(forms, str) else forms


@pytest.mark.parametrize(
    ("header", "language", "locale"),
    [
        ("sk,hu;q=0.9,en;q=0.5", "hu", "sk"),
        ("en;q=0.5, HU-hu;q=0.8", "hu", "hu-HU"),
        ("hu;q=0,de-CH", "en", "de-CH"),
        ("en-GB,hu", "en", "en-GB"),
        ("*, ;q=x,\xff", "en", "en"),
        ("", "en", "en"),
    ],
)
def test_text_is_in_the_best_accepted_language_and_numbers_in_the_first_locale(header, language, locale):
    def negotiate():
        i18n.negotiate_language(header)
        return i18n.current_language(), i18n.locale_tag()

    assert contextvars.copy_context().run(negotiate) == (language, locale)


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("decimals", "header", "message"),
    [
        (1, "en", "Use at most 1 decimal."),
        (2, "en", "Use at most 2 decimals."),
        (2, "sk,hu;q=0.9,en;q=0.5", "Legfeljebb 2 tizedesjegyet adjon meg."),
    ],
)
def test_a_message_agrees_with_its_count(admin, decimals, header, message):
    form = admin.publish({"kind": "number", "name": "hours", "decimals": decimals})
    body = {"values": {"controls": {"hours": 1.234}}}
    refused = admin.post(f"/api/forms/{form}/submissions", json=body, headers={"Accept-Language": header})
    assert list(errors_of(refused).values()) == [message]


def test_the_widgets_extras_use_their_own_catalogue():
    extras = (ASSETS_ROOT / "widget" / "extras").glob("*.js")
    assert [path.name for path in extras if 'from "../i18n.js"' in path.read_text(encoding="utf-8")] == ["i18n.js"]


def test_another_language_is_one_more_catalogue(tmp_path, monkeypatch):
    (tmp_path / "hu.po").write_text('msgid "Not available"\nmsgstr "Nem érhető el"\n', encoding="utf-8")
    monkeypatch.setattr(i18n, "CATALOGUES", tmp_path)
    i18n.list_languages.cache_clear()
    i18n._read_catalogue.cache_clear()
    token = i18n.current_locale.set(Locale("hu", "HU"))
    try:
        page = render("error.html", problem=NotFound("Gone"), user=None, path="/")
    finally:
        i18n.current_locale.reset(token)
        i18n.list_languages.cache_clear()
        i18n._read_catalogue.cache_clear()
    assert '<html lang="hu" data-locale="hu-HU">' in page
    assert "<h1>Nem érhető el</h1>" in page


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_roles_title_follows_the_language_until_it_is_renamed(server):
    admin, hungarian = server.client("admin", workspace=unique("roles")), {"Accept-Language": "hu"}
    assert "Tervezők" in admin.get("/admin/groups", headers=hungarian).text
    for posted, shown in {"Tervezők": "Designers", "Szerzők": "Szerzők"}.items():
        admin.post("/admin/groups/designer", data={"title": posted}, headers=hungarian)
        assert shown in admin.get("/admin/groups").text
