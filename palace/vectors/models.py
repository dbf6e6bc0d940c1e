"""ONNX sentence models, run from the files in a folder."""

import importlib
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

# The older files of sentence-transformers have a flag for each mode, where the newer ones name it.
_MODE_OF_FLAG = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLED_OUTPUT = "sentence_embedding"


def model_files(folder: Path) -> list[str]:
    """Returns the names of the files in a folder that make up its model, the graph first."""
    graph = next((name for name in MODEL_FILES if (folder / name).is_file()), None)
    if graph is None or not (folder / TOKENIZER_FILE).is_file():
        raise EncoderError(f"{folder} must hold {TOKENIZER_FILE} and one of {', '.join(MODEL_FILES)}")
    return [graph, TOKENIZER_FILE, *(name for name in optional_files(graph) if (folder / name).is_file())]


def optional_files(graph: str) -> list[str]:
    return [f"{graph}_data", POOLING_FILE, PROMPTS_FILE]


class _Model(NamedTuple):
    tokenizer: Any
    session: Any
    pools_first_token: bool
    prompts: dict[str, str]


class OnnxEncoder(ForkAware):
    is_quick = True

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
    # Each of the two takes about as long as the other, and neither holds Python's lock, so they load side by side.
    tokenizer = _TokenizerLoader(folder / TOKENIZER_FILE)
    tokenizer.start()
    try:
        session = _session(folder / graph)
    finally:
        tokenizer.join()
    pools_by_itself = any(output.name == _POOLED_OUTPUT for output in session.get_outputs())
    pools_first_token = not pools_by_itself and _pools_first_token(_config(folder / POOLING_FILE))
    prompts = _config(folder / PROMPTS_FILE).get("prompts") or {}
    prompts["document"] = prompts.get("document") or prompts.get("passage")
    return _Model(tokenizer.result(), session, pools_first_token, prompts)


def _session(graph: Path) -> Any:
    # ONNX Runtime reads this as it is imported. Otherwise it reports to its maker, and leaves a device id on the disk.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = importlib.import_module("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = max(1, (os.cpu_count() or 1) // 2)  # The rest is left for writes and syncs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


class _TokenizerLoader(threading.Thread):
    """Loads a tokenizer. A pool of threads would refuse to, in a program whose main thread has ended."""

    def __init__(self, path: Path) -> None:
        super().__init__(name="mnemule-tokenizer")
        self._path = path
        self._tokenizers = importlib.import_module("tokenizers")
        self._tokenizer: Any = None
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            tokenizer = self._tokenizers.Tokenizer.from_file(str(self._path))
            tokenizer.padding = None
            tokenizer.truncation = self._tokenizers.Truncation(max_length=WINDOW_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # noqa: BLE001 - `result` raises it in the thread that asked
            self._error = error

    def result(self) -> Any:
        if self._error:
            raise self._error
        return self._tokenizer


def _pools_first_token(pooling: dict[str, Any]) -> bool:
    """Whether a pooling file asks for the first token rather than the mean. Raises ValueError for any other mode."""
    modes = pooling.get("pooling_mode") or [mode for flag, mode in _MODE_OF_FLAG.items() if pooling.get(flag)]
    modes = [modes] if isinstance(modes, str) else modes
    # The two means differ only in their length, which a cosine ignores.
    if modes not in ([], ["cls"], ["mean"], ["mean_sqrt_len_tokens"]):
        named = " and ".join(map(repr, modes))
        raise ValueError(f"its pooling mode, {named}, is not supported: {POOLING_FILE} must ask for 'mean' or 'cls'")
    return modes == ["cls"]


def _config(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _vector(model: _Model, text: str) -> Floats:
    ids = np.array([model.tokenizer.encode(text).ids], np.int64)
    offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    outputs = model.session.run(None, {wanted.name: offered[wanted.name] for wanted in model.session.get_inputs()})
    named = {output.name: values[0] for output, values in zip(model.session.get_outputs(), outputs, strict=True)}
    found: Floats = named.get(_POOLED_OUTPUT, outputs[0][0])
    if found.ndim == 2:
        found = found[0] if model.pools_first_token else found.mean(axis=0)
    return found
