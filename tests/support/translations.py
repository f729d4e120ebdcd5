"""A claim in several languages, and its Translations tab over HTTP."""

from formside import serialization

CONTROLS = [
    {"kind": "text", "name": "name", "label": "Your name", "required": True, "help": "As in your passport"},
    {"kind": "number", "name": "amount", "label": "Amount", "min": 1},
    {"kind": "radio", "name": "cause", "label": "Cause", "options": ["Fire", {"value": "w", "label": "Water"}]},
    {"kind": "content", "name": "hello", "text": "Hello {{ controls.name }}"},
]
TEXTS = ["Claim", "Your name", "As in your passport", "Amount", "Cause", "Fire", "Water", "Hello {{ controls.name }}"]
GERMAN = ["Schaden", "Ihr Name", "Wie im Pass", "Betrag", "Ursache", "Feuer", "Wasser", "Hallo {{ controls.name }}"]
WELSH = ["Hawliad", "Eich enw", "Fel yn eich pasbort", "Swm", "Achos", "Tân", "Dŵr", "Helo {{ controls.name }}"]
ARABIC = ["مطالبة", "اسمك", "كما في جواز السفر", "المبلغ", "السبب", "حريق", "ماء", "مرحبًا {{ controls.name }}"]
CLAIM = {
    "title": "Claim",
    "access": "public",
    "translations": {
        "de": dict(zip(TEXTS, GERMAN, strict=True)),
        "cy": dict(zip(TEXTS, WELSH, strict=True)) | {"Submit": "Cyflwyno <b>", "This is required.": "100%"},
        "ar": dict(zip(TEXTS, ARABIC, strict=True)),
    },
}


def save_translation(client, key, language, text, translation, replaces=""):
    fields = {"id": serialization.etag(text).strip('"'), "seen": serialization.etag(replaces)}
    return client.post(
        f"/design/{key}/translations/texts", data={"language": language, "translation": translation, **fields}
    )
