"""Models on the Hugging Face hub, and in its cache on this machine. Nothing else in the palace uses the network."""

import importlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mnemule.palace.vectors.models import MODEL_FILES, TOKENIZER_FILE, model_files, optional_files
from mnemule.palace.vectors.space import EncoderError


def is_switched_off() -> bool:
    """Whether the user has forbidden the hub's client to use the network."""
    return bool(_client().constants.HF_HUB_OFFLINE)


def revision_folder(repository: str, revision: str) -> Path:
    """Returns where the cache keeps one revision. Asking the client instead would add 0.3 s to every command."""
    return Path(_client().constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots", revision)


def cached_folder(repository: str) -> Path:
    """Returns where a model was downloaded to. It does not use the network."""
    try:
        found = _client().try_to_load_from_cache(repository, TOKENIZER_FILE)
    except ValueError as error:
        raise EncoderError(f"{repository!r} is not the name of a model: {error}") from error
    if not isinstance(found, str):
        raise EncoderError(f"{repository} is not downloaded; run `mnemule reindex --encoder hf:{repository}`")
    return Path(found).parent


def require_answer(repository: str, revision: str, name: str, seconds: float) -> None:
    """Raises EncoderError unless the hub offers this file within so many seconds."""
    hub = _client()
    url, ask = hub.hf_hub_url(repository, name, revision=revision), hub.get_hf_file_metadata
    outcome: list[Exception | None] = []

    def attempt() -> None:
        try:
            ask(url, token=False, timeout=seconds)
            outcome.append(None)
        except Exception as error:  # noqa: BLE001 - which errors come through depends on the client's release
            outcome.append(error)

    # The client's timeout covers neither the look-up of the host's name nor a chain of redirects.
    asking = threading.Thread(target=attempt, name="mnemule-hub", daemon=True)
    asking.start()
    asking.join(seconds)
    if not outcome:
        raise EncoderError(f"the model hub did not answer within {seconds:g} seconds")
    if outcome[0]:
        raise EncoderError(f"the model hub can't be reached: {_first_line(outcome[0])}") from outcome[0]


def download_revision(repository: str, revision: str, names: Iterable[str]) -> None:
    """Fetches these files of a public model into the cache, in place of any copies that are there."""
    hub = _client()
    try:
        with hub.utils.disable_progress_bars():
            for name in names:
                is_there = (revision_folder(repository, revision) / name).exists()
                hub.hf_hub_download(repository, name, revision=revision, token=False, force_download=is_there)
    except Exception as error:  # Which errors come through depends on the client's release.
        raise EncoderError(f"can't download {repository}: {_first_line(error)}") from error


def download(repository: str) -> None:
    """Fetches the newest revision of a model, unless one is here already."""
    try:
        model_files(cached_folder(repository))
    except EncoderError:
        try:
            graph = next((name for name in MODEL_FILES if _fetched(repository, name)), None)
            # The tokenizer comes last, since it marks the download as whole.
            whole = graph and [_fetched(repository, name) for name in (*optional_files(graph), TOKENIZER_FILE)][-1]
        except Exception as error:  # Which errors come through depends on the client's release.
            raise EncoderError(f"can't download {repository}; a folder with the model works too: {error}") from error
        if not whole:
            raise EncoderError(f"{repository} has no ONNX model with a {TOKENIZER_FILE}") from None


def _fetched(repository: str, name: str) -> bool:
    """Fetches a file, and returns whether the model has it."""
    hub = _client()
    try:
        hub.hf_hub_download(repository, name)
    except hub.errors.RemoteEntryNotFoundError:
        return False
    except hub.errors.LocalEntryNotFoundError as error:
        # A mirror answers with a bare 404, which the client takes for a failure to connect.
        if isinstance(error.__cause__, hub.errors.HfHubHTTPError) and error.__cause__.response.status_code == 404:
            return False
        raise
    return True


def _client() -> Any:
    # The client reads this as it is imported. Otherwise it tells the hub which programs it runs under.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    importlib.import_module("huggingface_hub.constants")
    return importlib.import_module("huggingface_hub")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
