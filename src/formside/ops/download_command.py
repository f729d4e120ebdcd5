"""`formside download`: fills the folder of models, so that it can be copied to a server without the internet."""

from collections.abc import Callable, Sequence
from pathlib import Path

from formside.problems import Problem
from formside.providers.builtin.catalogue import DEFAULT_MODEL, DOWNLOADABLE, EMBEDDING_MODELS, VISION_MODEL, is_on_disk
from formside.providers.builtin.install import install
from formside.providers.builtin.reports import ModelFailed, ModelProgress, Stage


def download_models(models: Sequence[str], folder: Path, report: Callable[[str], None]) -> None:
    """Download and convert those models that are not in the folder yet. With none named, take a new server's."""
    if unknown := sorted(set(models) - DOWNLOADABLE):
        raise Problem(f"There is no built-in model {unknown[0]}. Choose from {', '.join(sorted(DOWNLOADABLE))}.")
    for model in models or (DEFAULT_MODEL, VISION_MODEL, *EMBEDDING_MODELS):
        if not is_on_disk(model, folder):
            _install(model, folder, report)
        report(f"{model} is in {folder}.")


def _install(model: str, folder: Path, report: Callable[[str], None]) -> None:
    reported: set[tuple[Stage, int]] = set()

    def report_each_tenth(stage: Stage, percent: int) -> None:
        if (step := (stage, percent // 10)) not in reported:
            reported.add(step)
            report(f"{model}: {ModelProgress(stage, percent).describe()}")

    try:
        install(model, folder, on_progress=report_each_tenth)
    except (ModelFailed, OSError) as error:
        raise Problem(str(error)) from None
