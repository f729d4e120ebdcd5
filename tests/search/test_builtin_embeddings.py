"""Search by meaning with the built-in models. Only these tests start them."""

import asyncio
from contextlib import aclosing

import pytest

from formside.ops import demo
from formside.providers.builtin import BuiltinModels
from formside.providers.embedders import Embedders
from formside.search import similarity
from support import eventually
from support.embeddings import wait_until_indexed
from support.knowledge import add_collection, found, search
from support.models import MODELS

pytestmark = pytest.mark.parametrize("own_server", ["sqlite"], indirect=True)


@pytest.mark.model
def test_the_demos_help_desk_finds_its_answers_in_peoples_own_words(own_server, provider):
    own_server.environment |= {"FORMSIDE_EMBEDDING_MODEL": "auto", "FORMSIDE_MODELS": str(MODELS)}
    with own_server.db.writing() as connection:
        demo.install(connection, own_server.installation.vault)
    admin = own_server.start().client("admin")
    wait_until_indexed(admin, "it-guide", timeout=600)
    for question, answer in {
        "I knocked my coffee over the computer": "Liquid damage",
        "How do I get on the wifi?": "Wireless network",
        "What is HT-240?": "Printer errors",
    }.items():
        assert answer in search(admin, "it-guide", question)[0]["text"]
    assert found(admin, "it-guide", "Who won the football last night?") == []

    form = admin.ok("GET", "/api/forms/help-desk/export")
    form["controls"][-1]["provider"] = admin.add_provider(provider)
    chat = admin.converse(admin.publish(*form["controls"], variables=form["variables"]))
    chat.ask("I knocked my coffee over the computer")
    chat.ask("And is there a time limit on that?")
    assert "Liquid damage" in provider.body["messages"][-1]["content"].partition("[2]")[0]


@pytest.mark.model
def test_the_multilingual_model_compares_texts_across_languages(own_server):
    async def embed(*texts):
        async with aclosing(BuiltinModels(MODELS)) as models, aclosing(Embedders(None, models, "auto")) as embedders:
            return await (await own_server.db.read(embedders.choose, "default", None)).embed(texts)

    label, *names = asyncio.run(embed("Rechnungsnummer", "Due date", "Invoice number", "1 . " * 400, "", "<s> \ufffd"))
    similarities = similarity.compare(label, names)
    assert similarities.index(max(similarities)) == 1


def test_words_serve_when_the_model_cannot_be_had(own_server, tmp_path):
    own_server.environment |= {"FORMSIDE_EMBEDDING_MODEL": "auto", "FORMSIDE_MODELS": str(tmp_path / "models")}
    own_server.environment |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    admin = own_server.start().client("admin")
    key = add_collection(admin)
    eventually(lambda: "Cannot download all-MiniLM-L6-v2" in admin.get(f"/collections/{key}").text)
    assert (found(admin, key, "hotel"), admin.ok("GET", f"/api/collections/{key}")["pending"]) == (["travel"], 4)
    assert "search by meaning in default: all-MiniLM-L6-v2 is not in" in own_server.command("doctor").stdout
