"""Converted models, kept between runs for as long as the code that converts them stays the same."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from formside.ops.download_command import download_models
from formside.providers import builtin

_CONVERTER = b"".join(path.read_bytes() for path in sorted(Path(builtin.__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_CONVERTER + version("gguf").encode()).hexdigest()[:12]

MODELS = user_cache_path("formside-tests") / f"models-{_DIGEST}"


def ensure_converted(model):
    """Put a model into `MODELS` without loading it. Only the first test of a run that needs it can have to wait."""
    download_models([model], MODELS, print)
