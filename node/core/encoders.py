"""Encoders: turning a caller's `encoder` into a name that the store remembers, and opening one by that name."""

import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from blake3 import blake3
from numpy.typing import ArrayLike

from mnemule.crdt.errors import MnemuleError, UsageError
from mnemule.node.base.home import as_path
from mnemule.node.core import default_model
from mnemule.node.core.device import Device
from mnemule.node.plugins.enabled import Plugins
from mnemule.palace.vectors import hub, models
from mnemule.palace.vectors.patience import SEARCH_WAIT_SECONDS
from mnemule.palace.vectors.space import HOLOGRAM, Encoder, EncoderError, FunctionEncoder
from mnemule.spool.files import publish

Function = Callable[[list[str]], ArrayLike]
EncoderChoice = str | os.PathLike[str] | Function | None

HUB, FOLDER, FUNCTION, PLUGIN = "hf:", "model-", "function:", "plugin:"
COPY_BLOCK_BYTES = 2**20


def is_default_model(choice: EncoderChoice) -> bool:
    return isinstance(choice, str) and choice in (default_model.NAME, HUB + default_model.REPOSITORY)


def install(device: Device, choice: EncoderChoice, name: str, source: str, opener: "Opener") -> tuple[str, str]:
    """Makes any choice but the default model usable offline, and returns its name and the folder that it came from.

    `name` and `source` are those of the encoder that the store has now.
    """
    if callable(choice):
        return _function_name(choice), ""
    if choice == HOLOGRAM:
        return HOLOGRAM, ""
    if isinstance(choice, str) and choice.startswith(PLUGIN):
        if choice != name and (encoder := opener(choice)):
            _try(encoder)
        return choice, ""
    if isinstance(choice, str) and choice.startswith(HUB):
        hub.download(choice.removeprefix(HUB))
        if choice != name:
            _try(_model_in(hub.cached_folder(choice.removeprefix(HUB))))
        return choice, ""
    if isinstance(choice, str | os.PathLike) and choice:
        folder = as_path(choice, "the encoder")
        if folder.is_dir():
            return _copy_model(folder, device), str(folder)
        if str(folder) == source or choice == name:
            return name, source
    raise UsageError(
        "encoder can be 'hologram', 'minilm', 'hf:OWNER/MODEL', 'plugin:NAME', a model's folder or a function, "
        f"not {repr(choice) if isinstance(choice, str | os.PathLike) else type(choice).__name__:.300}"
    )


def remove_other_models(device: Device, name: str) -> None:
    kept = default_model.FOLDER_NAME if name == default_model.NAME else name
    for folder in device.home.folder.glob(f"{FOLDER}*"):
        if folder.name != kept:
            device.host.files.remove_tree(folder)


class Opener:
    """Gives the same encoder for the same name, so that a model is loaded once."""

    def __init__(self, device: Device, function: Function | None) -> None:
        self._device = device
        self._function = function
        self._last: Encoder | None = None

    def __call__(self, name: str) -> Encoder | None:
        if self._last is None or self._last.name != name:
            self._last = self._open(name)
        return self._last

    def _open(self, name: str) -> Encoder | None:
        if name == HOLOGRAM:
            return None
        if name.startswith(FUNCTION):
            is_given = self._function is not None and _function_name(self._function) == name
            return FunctionEncoder(name, self._function if is_given else None, SEARCH_WAIT_SECONDS)
        if name.startswith(PLUGIN):
            return _PluginEncoder(name, self._device.plugins)
        if name.startswith(FOLDER):
            return models.OnnxEncoder(name, lambda: self._device.home.folder / name)
        if name == default_model.NAME:
            return models.OnnxEncoder(name, partial(default_model.sound_folder, self._device.home.folder))
        return models.OnnxEncoder(name, partial(hub.cached_folder, name.removeprefix(HUB)))


class _PluginEncoder(FunctionEncoder):
    def __init__(self, name: str, plugins: Plugins) -> None:
        super().__init__(name, None, SEARCH_WAIT_SECONDS)
        self._plugins = plugins

    def after_fork(self) -> None:
        super().after_fork()
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if self._function is None:
                try:
                    self._function = self._plugins.encoder(self.name.removeprefix(PLUGIN))
                except MnemuleError as error:
                    raise EncoderError(str(error)) from error
        super().load()


def _function_name(function: Function) -> str:
    return FUNCTION + getattr(function, "__qualname__", type(function).__qualname__)


def _model_in(folder: Path) -> Encoder:
    return models.OnnxEncoder(str(folder), lambda: folder)


def _try(encoder: Encoder) -> None:
    """Runs an encoder once, so that a broken one is refused before the store gives up its vectors for it."""
    encoder.load()
    encoder.encode(["A test."], as_queries=False)


def _copy_model(folder: Path, device: Device) -> str:
    """Copies a model into the store, and returns its name there. The same files always get the same name."""
    names = models.model_files(folder)
    digest = blake3()
    for name in names:
        for block in _blocks(folder / name):
            digest.update(block)
    copy = device.home.folder / f"{FOLDER}{digest.hexdigest(8)}"
    if missing := [name for name in names if not (copy / name).is_file()]:
        _try(_model_in(folder))
        for name in missing:
            for parent in (copy, (copy / name).parent):
                device.host.files.make_folder(parent)
            publish(device.host.files, copy / name, _blocks(folder / name))
    return copy.name


def _blocks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            yield from iter(partial(file.read, COPY_BLOCK_BYTES), b"")
    except OSError as error:
        raise EncoderError(f"can't read {path}: {error.strerror}") from error
