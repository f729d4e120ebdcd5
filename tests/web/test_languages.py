import re

from babel import Locale
from babel.messages.extract import extract_from_dir

from formside import i18n
from formside.problems import NotFound
from formside.settings import SHIPPED
from formside.web.rendering import render, templates

# Names that are the same in every language.
NAMES = {"Formside", "JSON", "Azure", "OpenAI"}


def test_no_template_has_words_outside_the_catalogue():
    for name in templates.list_templates():
        tokens = templates.lex((SHIPPED / "templates" / name).read_text())
        markup = "".join(text for _line, kind, text in tokens if kind == "data")
        labels = re.findall(r'\s(?:aria-label|title|placeholder|alt)="([^"]*)"', markup)
        text = re.sub(r'<[^>]*>|[\w-]+="[^"]*"', " ", markup)
        assert set(re.findall(r"[A-Za-z]{2,}", " ".join([text, *labels]))) <= NAMES, name


def test_text_is_extracted_from_the_server_the_templates_and_the_widget():
    methods = [("src/**.py", "python"), ("templates/**.html", "jinja2"), ("widget/*.js", "javascript")]
    folders = lambda path: not re.search(r"/\.|vendor|tests", str(path).removeprefix(str(SHIPPED)))  # noqa: E731
    found = {
        each[2]
        for each in extract_from_dir(
            SHIPPED, methods, keywords={"_": None, "N_": None, "t": None}, directory_filter=folders
        )
    }
    assert {"Persist conversation", "Request inspector", "New chat"} <= found


def test_another_language_is_one_more_catalogue(tmp_path, monkeypatch):
    (tmp_path / "hu.po").write_text('msgid "Not available"\nmsgstr "Nem érhető el"\n', encoding="utf-8")
    monkeypatch.setattr(i18n, "CATALOGUES", tmp_path)
    i18n.catalogues.cache_clear()
    token = i18n.current_locale.set(Locale("hu", "HU"))
    try:
        page = render("error.html", problem=NotFound("Gone"), user=None, path="/")
    finally:
        i18n.current_locale.reset(token)
        i18n.catalogues.cache_clear()
    assert '<html lang="hu" data-locale="hu-HU">' in page
    assert "<h1>Nem érhető el</h1>" in page
