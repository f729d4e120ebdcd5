"""The built-in language, vision and embedding models, which work with no account, key or other software.

Each model has one child process, which downloads it, converts it and serves it with llama.cpp's OpenAI-compatible
server. So a crash in native code costs only that child, and the web server never pays for importing numpy, gguf,
huggingface_hub or xllamacpp.

`supervisor` runs in the web server. `child` runs in the child, with `install` and `server`. `install` has
`download` fetch a checkpoint, and `convert`, `projector` and `encoder` write its files through `tensors`.
`catalogue` and `reports` are what the two sides share.
"""

from formside.providers.builtin.catalogue import (
    CATALOGUE,
    CONTEXT_WINDOW,
    DEFAULT_MODEL,
    EMBEDDING_MODELS,
    ENGLISH_EMBEDDING_MODEL,
    MULTILINGUAL_EMBEDDING_MODEL,
    VISION_MODEL,
    display_name,
)
from formside.providers.builtin.reports import ModelEndpoint, ModelFailed, ModelProgress
from formside.providers.builtin.supervisor import BuiltinModels

__all__ = [
    "CATALOGUE",
    "CONTEXT_WINDOW",
    "DEFAULT_MODEL",
    "EMBEDDING_MODELS",
    "ENGLISH_EMBEDDING_MODEL",
    "MULTILINGUAL_EMBEDDING_MODEL",
    "VISION_MODEL",
    "BuiltinModels",
    "ModelEndpoint",
    "ModelFailed",
    "ModelProgress",
    "display_name",
]
