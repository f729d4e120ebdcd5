"""Fetches a checkpoint into the Hugging Face cache, where other programs can share it.

The hub's own settings apply, such as `HF_ENDPOINT` for a mirror and `HF_HOME` for the cache.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    set_client_factory,
    try_to_load_from_cache,
)
from huggingface_hub.errors import FileMetadataError, HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.utils._http import hf_request_event_hook
from huggingface_hub.utils.tqdm import tqdm

from formside import outbound
from formside.providers.builtin.catalogue import repository_name
from formside.providers.builtin.reports import ModelFailed

WEIGHTS = "model.safetensors"
SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


def download(model: str, *, on_percent: Callable[[int], None]) -> Path:
    """Download a model's checkpoint unless it is cached, and give its folder."""
    repository = repository_name(model)
    cached = [try_to_load_from_cache(repository, file) for file in (WEIGHTS, *SMALL_FILES)]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent

    check_download(model)  # it fails at once and says why, where a download would first retry for half a minute
    with _use_hub(model):
        for file in SMALL_FILES:
            hf_hub_download(repository, file)
        return Path(hf_hub_download(repository, WEIGHTS, tqdm_class=_make_progress_bar(on_percent))).parent


def check_download(model: str) -> None:
    """Raise `ModelFailed` unless the hub can be reached, and has the model."""
    with _use_hub(model):
        get_hf_file_metadata(hf_hub_url(repository_name(model), WEIGHTS))


@contextmanager
def _use_hub(model: str) -> Iterator[None]:
    """Send the hub's requests through `outbound`, and explain a failure."""
    set_client_factory(_create_client)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # it has an HTTP client of its own, which knows nothing of our proxy
    hub = urlsplit(constants.ENDPOINT).hostname
    offline = (
        "Without the internet, run `formside download` elsewhere, and set FORMSIDE_MODELS to a copy of its folder."
    )
    advice = f"Check the network and any proxy, or set HF_ENDPOINT to a mirror. {offline}"
    try:
        yield
    except OfflineModeIsEnabled as error:
        raise ModelFailed(f"Cannot download {model} while HF_HUB_OFFLINE is set. {offline}") from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        raise ModelFailed(f"Cannot download {model}: {hub} answered with HTTP {status}. {advice}") from error
    except (httpx2.TransportError, FileMetadataError, LocalEntryNotFoundError) as error:
        if cause := outbound.find_setup_error(error):
            host = error.request.url.host if isinstance(error, httpx2.TransportError) else hub  # after redirects
            raise ModelFailed(f"Cannot download {model} from {host}. {cause}") from error
        reason = str(error).rstrip(".")
        raise ModelFailed(f"Cannot reach {hub} to download {model} ({reason}). {advice}") from error


def _create_client() -> httpx2.Client:
    client = outbound.create_download_client()
    client.event_hooks = {"request": [hf_request_event_hook]}  # which enforces HF_HUB_OFFLINE
    return client


def _make_progress_bar(on_percent: Callable[[int], None]) -> type[tqdm]:
    """Make a progress bar class, which is the only way that the hub's client tells how far it is."""

    class Bar(tqdm):
        def __init__(self, *, total: int, **_appearance: Any) -> None:
            super().__init__(total=total, disable=True)  # type: ignore[no-untyped-call]
            self.size = total
            self.received = 0

        def update(self, n: int = 1) -> None:
            self.received += n
            on_percent(min(100, 100 * self.received // self.size))

    return Bar
