"""Which models there are, and where each is kept. A model is a name to download, or the path of a GGUF file."""

from pathlib import Path

PUBLISHER = "HuggingFaceTB"
# The size of each download, in MB.
CATALOGUE: dict[str, int] = {
    "SmolLM2-135M-Instruct": 271,
    "SmolLM2-360M-Instruct": 726,
    "SmolLM2-1.7B-Instruct": 3425,
}
DEFAULT_MODEL = "SmolLM2-360M-Instruct"
# It is only for pictures, so it is not among those to choose from.
VISION_MODEL = "SmolVLM-256M-Instruct"
# These turn texts into vectors, for search by meaning.
EMBEDDING_PUBLISHER = "sentence-transformers"
ENGLISH_EMBEDDING_MODEL = "all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDING_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"
EMBEDDING_MODELS: dict[str, int] = {ENGLISH_EMBEDDING_MODEL: 91, MULTILINGUAL_EMBEDDING_MODEL: 480}
DOWNLOADABLE = frozenset({*CATALOGUE, VISION_MODEL, *EMBEDDING_MODELS})
CONTEXT_WINDOW = 8192


def display_name(model: str) -> str:
    """Give a model's name without its folder, which users must not see."""
    return Path(model).name.removesuffix(".gguf")


def repository_name(model: str) -> str:
    return f"{EMBEDDING_PUBLISHER if model in EMBEDDING_MODELS else PUBLISHER}/{model}"


def model_path(model: str, folder: Path) -> Path:
    return folder / f"{model}-Q8_0.gguf" if model in DOWNLOADABLE else Path(model)


def projector_path(model: str, folder: Path) -> Path | None:
    """Give the path of a vision model's second file, its projector."""
    return folder / f"{model}-projector-Q8_0.gguf" if model == VISION_MODEL else None


def is_on_disk(model: str, folder: Path) -> bool:
    return all(file.is_file() for file in (model_path(model, folder), projector_path(model, folder)) if file)
