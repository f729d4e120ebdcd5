import asyncio
import base64
import io
import json
from contextlib import aclosing

import httpx2
from PIL import Image, ImageDraw, ImageFont

from formside.providers.builtin import CATALOGUE, VISION_MODEL, BuiltinModels, Progress
from formside.providers.builtin.catalogue import file_of, projector_of


def picture_of(word):
    picture = Image.new("RGB", (1024, 768), "white")
    ImageDraw.Draw(picture).text((512, 384), word, fill="black", font=ImageFont.load_default(200), anchor="mm")
    png = io.BytesIO()
    picture.save(png, "PNG")
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"},
    }


def streamed_chunks(served, messages):
    response = httpx2.post(
        f"{served.url}/chat/completions",
        headers={"Authorization": f"Bearer {served.api_key}"},
        json={
            "model": "another",
            "messages": messages,
            "max_tokens": 16,
            "seed": 1,
            "stream": True,
            "stream_options": {"include_usage": True},
        },
        timeout=300,
        trust_env=False,
    )
    return [
        json.loads(line.removeprefix("data: ")) for line in response.text.splitlines() if line.startswith("data: {")
    ]


def test_the_vision_model_is_converted_on_first_use_and_reads_a_word_from_one_tile(tmp_path):
    messages = [
        {"role": "system", "content": "You are a helpful assistant."},
        {"role": "user", "content": "Good morning."},
        {"role": "assistant", "content": "Good morning! How can I help?"},
        {"role": "user", "content": [picture_of("HELLO"), {"type": "text", "text": "What word is in this picture?"}]},
    ]
    heard = []

    async def scenario():
        async with aclosing(BuiltinModels(tmp_path)) as models:
            assert models.progress(VISION_MODEL) == Progress("absent")
            return streamed_chunks(await models.serving(VISION_MODEL, heard.append), messages)

    chunks = asyncio.run(scenario())

    answer = "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"])
    assert "HELLO" in answer.upper()
    assert {chunk["model"] for chunk in chunks} == {VISION_MODEL}
    assert chunks[-1]["usage"]["prompt_tokens"] < 200  # each further tile would add over 64
    assert heard[-2:] == [Progress("converting", 100), Progress("loading")]
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".gguf", ".gguf", ".lock"]


def test_the_vision_model_is_absent_until_it_has_both_files(tmp_path):
    models = BuiltinModels(tmp_path)
    file_of(VISION_MODEL, tmp_path).touch()
    assert models.progress(VISION_MODEL) == Progress("absent")
    projector_of(VISION_MODEL, tmp_path).touch()
    assert models.progress(VISION_MODEL) == Progress("stopped")


def test_the_vision_model_is_not_among_those_to_choose_from():
    assert VISION_MODEL not in CATALOGUE
