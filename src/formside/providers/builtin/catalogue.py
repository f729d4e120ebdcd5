"""Which models there are, and where each is kept. A model is a name from the catalogue, or the path of a GGUF file."""

from pathlib import Path

PUBLISHER = "HuggingFaceTB"
# The size of each download, in MB.
CATALOGUE: dict[str, int] = {
    "SmolLM2-135M-Instruct": 271,
    "SmolLM2-360M-Instruct": 726,
    "SmolLM2-1.7B-Instruct": 3425,
}
DEFAULT_MODEL = "SmolLM2-360M-Instruct"
CONTEXT_WINDOW = 8192


def name_of(model: str) -> str:
    return model if model in CATALOGUE else Path(model).stem


def file_of(model: str, folder: Path) -> Path:
    return folder / f"{model}-Q8_0.gguf" if model in CATALOGUE else Path(model)
