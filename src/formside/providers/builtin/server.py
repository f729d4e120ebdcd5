"""Starts llama.cpp's OpenAI-compatible server on threads of this process, set up for a small model on a CPU."""

import os
import sys
from pathlib import Path

import xllamacpp

from formside.providers.builtin.catalogue import CATALOGUE, CONTEXT_WINDOW, EMBEDDING_MODELS
from formside.providers.builtin.reports import ModelFailed

# Small models can loop. A request's own `max_tokens` replaces this.
MAX_ANSWER_TOKENS = 1024
# More threads than this only wait for memory.
MAX_THREADS = 8
MAX_EMBEDDED_TOKENS = 512


def serve(file: Path, *, projector: Path | None, name: str, api_key: str) -> xllamacpp.Server:
    """Load the model and listen. The server runs for as long as the result is kept."""
    _check_is_gguf(file)
    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    if projector:
        params.mmproj.path = str(projector)
    params.model_alias = {name}
    if name in CATALOGUE:
        params.chat_template = Path(__file__).with_name("chat.jinja").read_text(encoding="utf-8")

    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [api_key]
    params.ui = False
    params.endpoint_slots = False

    params.n_ctx = CONTEXT_WINDOW
    params.n_predict = MAX_ANSWER_TOKENS
    # Rounding depends on how tokens are batched, so a seed repeats only if requests take turns and each prompt is
    # read whole. A request with no seed can ask for `cache_prompt`.
    params.n_parallel = 1
    params.cache_prompt = False
    params.cache_ram_mib = 0

    # As SmolLM2's model card has them. A repeat penalty would stop it copying values from a document.
    params.sampling.temp = 0.2
    params.sampling.top_p = 0.9

    # Threads meet many times for each token written, so one that shares its core holds up the rest.
    # Reading a prompt comes in long stretches, and gains from every core.
    # Pictures are encoded on the writing threads. More would be quicker when idle, and far slower when busy.
    cores = _count_usable_cores()
    params.cpuparams.n_threads = min(max(cores // 2, 1), MAX_THREADS)
    params.cpuparams_batch.n_threads = min(cores, MAX_THREADS)

    if name in EMBEDDING_MODELS:
        params.embedding = True
        params.n_ctx = params.n_batch = params.n_ubatch = MAX_EMBEDDED_TOKENS  # an encoder reads a text all at once
        params.cpuparams_batch.n_threads = params.cpuparams.n_threads  # it can be busy for hours, beside the server

    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelFailed(
            f"Cannot load {file}: it is damaged, too large for the memory, or not a model that llama.cpp knows."
        ) from error


def _check_is_gguf(file: Path) -> None:
    if not file.is_file():
        raise ModelFailed(f"There is no file at {file}.")
    with file.open("rb") as content:
        if content.read(4) != b"GGUF":
            raise ModelFailed(f"{file} is not a GGUF file.")


def _count_usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
