"""ONNX sentence models, from a folder or from the Hugging Face hub. They need the `semantic` extra."""

import importlib
import importlib.util
import json
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mnemule.palace.forks import ForkAware
from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.vectors.space import EncoderError

WINDOW_MAX_TOKENS = 256
# In order of preference: the quantised model is twice as fast, and finds as much.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER_FILE = "tokenizer.json"
POOLING_FILE = "1_Pooling/config.json"
PROMPTS_FILE = "config_sentence_transformers.json"

_EXTRA_MODULES = ("onnxruntime", "tokenizers", "huggingface_hub")


def require_extra() -> None:
    if missing := [name for name in _EXTRA_MODULES if importlib.util.find_spec(name) is None]:
        raise EncoderError(
            f"a model needs {', '.join(missing)}. In mnemule's source folder, run pip install '.[semantic]'"
            " or uv tool install '.[semantic]'"
        )


def model_files(folder: Path) -> list[str]:
    """Returns the names of the files in a folder that make up its model, the graph first."""
    graph = next((name for name in MODEL_FILES if (folder / name).is_file()), None)
    if graph is None or not (folder / TOKENIZER_FILE).is_file():
        raise EncoderError(f"{folder} must hold {TOKENIZER_FILE} and one of {', '.join(MODEL_FILES)}")
    return [graph, TOKENIZER_FILE, *(name for name in _optional_files(graph) if (folder / name).is_file())]


def _optional_files(graph: str) -> list[str]:
    return [f"{graph}_data", POOLING_FILE, PROMPTS_FILE]


def cached_folder(repository: str) -> Path:
    """Returns where a hub model was downloaded to. It does not use the network."""
    hub = importlib.import_module("huggingface_hub")
    try:
        found = hub.try_to_load_from_cache(repository, TOKENIZER_FILE)
    except ValueError as error:
        raise EncoderError(f"{repository!r} is not the name of a model: {error}") from error
    if not isinstance(found, str):
        raise EncoderError(f"{repository} is not downloaded; run `mnemule reindex --encoder hf:{repository}`")
    return Path(found).parent


def download(repository: str) -> None:
    """Fetches a hub model, unless it is here already."""
    hub = importlib.import_module("huggingface_hub")

    def fetched(name: str) -> bool:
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

    try:
        model_files(cached_folder(repository))
    except EncoderError:
        try:
            graph = next(filter(fetched, MODEL_FILES), None)
            # The tokenizer comes last, since it marks the download as whole.
            whole = graph and [fetched(name) for name in (*_optional_files(graph), TOKENIZER_FILE)][-1]
        except Exception as error:  # Which errors come through depends on the hub's release and its HTTP client.
            raise EncoderError(f"can't download {repository}; a folder with the model works too: {error}") from error
        if not whole:
            raise EncoderError(f"{repository} has no ONNX model with a {TOKENIZER_FILE}") from None


class _Model(NamedTuple):
    tokenizer: Any
    session: Any
    pools_first_token: bool
    prompts: dict[str, str]


class OnnxEncoder(ForkAware):
    def __init__(self, name: str, folder: Callable[[], Path]) -> None:
        self.name = name
        self._folder = folder
        self._model: _Model | None = None
        self._loading = threading.Lock()
        self._inherited: list[_Model | None] = []
        self.watch_forks()

    def before_fork(self) -> None:
        """Waits for a load to end, since a child can't finish an import that another thread began."""
        with self._loading:
            pass

    def after_fork(self) -> None:
        # The session's threads stayed with the parent, and freeing it would wait for them.
        self._inherited.append(self._model)
        self._model = None
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if self._model is None:
                require_extra()
                folder = self._folder()
                graph = model_files(folder)[0]
                try:
                    self._model = _load(folder, graph)
                except Exception as error:  # The errors of ONNX Runtime and tokenizers derive straight from it.
                    raise EncoderError(f"can't load the model in {folder}: {error}") from error

    def encode(self, texts: Sequence[str], as_queries: bool) -> Floats:
        """Encodes the texts one at a time, since a quantised model's result depends on what else is in its batch."""
        model = self._model
        assert model
        prompt = model.prompts.get("query" if as_queries else "document") or ""
        try:
            return np.stack([_vector(model, prompt + text.encode(errors="replace").decode()) for text in texts])
        except Exception as error:
            raise EncoderError(f"{self.name} failed: {error}") from error


def _load(folder: Path, graph: str) -> _Model:
    runtime, tokenizers = importlib.import_module("onnxruntime"), importlib.import_module("tokenizers")
    runtime.disable_telemetry_events()
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=WINDOW_MAX_TOKENS)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = max(1, (os.cpu_count() or 1) // 2)  # The rest is left for writes and syncs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime.InferenceSession(str(folder / graph), options, providers=["CPUExecutionProvider"])
    pooling = _config(folder / POOLING_FILE)
    prompts = _config(folder / PROMPTS_FILE).get("prompts") or {}
    prompts["document"] = prompts.get("document") or prompts.get("passage")
    return _Model(tokenizer.compile(), session, bool(pooling.get("pooling_mode_cls_token")), prompts)


def _config(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _vector(model: _Model, text: str) -> Floats:
    ids = np.array([model.tokenizer.encode(text).ids], np.int64)
    offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    outputs = model.session.run(None, {wanted.name: offered[wanted.name] for wanted in model.session.get_inputs()})
    named = {output.name: values[0] for output, values in zip(model.session.get_outputs(), outputs, strict=True)}
    found: Floats = named.get("sentence_embedding", outputs[0][0])
    if found.ndim == 2:
        found = found[0] if model.pools_first_token else found.mean(axis=0)
    return found
