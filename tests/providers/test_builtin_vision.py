import asyncio
import io
from contextlib import aclosing

import pytest
from PIL import Image, ImageDraw, ImageFont

from formside.audit.log import Usage
from formside.providers.builtin import CATALOGUE, VISION_MODEL, BuiltinModels, ModelProgress
from formside.providers.builtin.catalogue import model_path, projector_path
from formside.providers.gateway import ProviderGateway
from formside.providers.messages import Delta, ModelMessage, ModelName, ModelRequest, Picture
from formside.providers.store import StoredProvider
from formside.providers.types import Builtin, model_for
from support.models import MODELS


def picture_of(word):
    picture = Image.new("RGB", (1024, 768), "white")
    ImageDraw.Draw(picture).text((512, 384), word, fill="black", font=ImageFont.load_default(200), anchor="mm")
    picture.save(png := io.BytesIO(), "PNG")
    return Picture(None, "image/png", png.getvalue())


@pytest.mark.model
def test_the_converted_vision_model_reads_a_word_from_one_tile():
    messages = (
        ModelMessage("system", "You are a helpful assistant."),
        ModelMessage("user", "Good morning."),
        ModelMessage("assistant", "Good morning! How can I help?"),
        ModelMessage("user", "What word is in this picture?", (picture_of("HELLO"),)),
    )
    request, heard = ModelRequest(messages, model_for(Builtin(), has_pictures=True), seed=1, max_tokens=16), []

    async def scenario():
        async with aclosing(BuiltinModels(MODELS)) as models, aclosing(ProviderGateway(None, models, 60)) as gateway:
            return [each async for each in gateway.stream(StoredProvider("builtin", Builtin()), request, heard.append)]

    signals = asyncio.run(scenario())

    assert "HELLO" in "".join(each.text for each in signals if isinstance(each, Delta)).upper()
    assert signals[0] == ModelName(VISION_MODEL)
    (usage,) = (each for each in signals if isinstance(each, Usage))
    assert usage.input_tokens < 200  # each further tile would add over 64
    assert heard[-1] == ModelProgress("loading")
    assert sorted(path.suffix for path in MODELS.glob(f"*{VISION_MODEL}*")) == [".gguf", ".gguf", ".lock"]


def test_the_vision_model_is_absent_until_it_has_both_files(tmp_path):
    models = BuiltinModels(tmp_path)
    model_path(VISION_MODEL, tmp_path).touch()
    assert models.progress(VISION_MODEL) == ModelProgress("absent")
    projector_path(VISION_MODEL, tmp_path).touch()
    assert models.progress(VISION_MODEL) == ModelProgress("stopped")


def test_the_vision_model_is_not_among_those_to_choose_from():
    assert VISION_MODEL not in CATALOGUE
