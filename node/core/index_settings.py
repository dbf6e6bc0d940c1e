"""Which encoder and codec a store's index uses. The choice is local: it is kept in a file and never replicated."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from mnemule.crdt.errors import MnemuleError, StorageError, UsageError, quoted
from mnemule.node.base.home import Home
from mnemule.node.core import default_model, encoders
from mnemule.node.core.device import Device
from mnemule.node.core.encoders import EncoderChoice
from mnemule.palace.index import Palace
from mnemule.palace.segments.chain import Progress
from mnemule.palace.vectors import hub
from mnemule.palace.vectors.codecs import CODECS
from mnemule.palace.vectors.space import DEFAULT_CODEC, HOLOGRAM, EncoderError, Lack, Settings
from mnemule.palace.vectors.vector_work import Log, Snapshots
from mnemule.spool.files import Files, publish
from mnemule.trace.db.environment import plain_errors

__all__ = ["EncoderChoice", "IndexChoices", "announce_change", "await_vectors", "encoder_name", "open_palace"]

FILE_NAME = "index.json"
NEW_STORES_VARIABLE = "MNEMULE_ENCODER"  # Names the encoder of new stores, in place of the default model.
HUB_ANSWER_SECONDS = 3.0

logger = logging.getLogger("mnemule")


class IndexChoices(NamedTuple):
    """What the caller asked for. None keeps what the store remembers."""

    encoder: EncoderChoice
    codec: str | None
    redundancy: bool | None
    is_new_store: bool = False  # Only a new store takes the default encoder. One with no file of choices has none.
    offline: bool = False  # The default model is not downloaded.


class _Remembered(NamedTuple):
    encoder: str = HOLOGRAM
    codec: str = DEFAULT_CODEC
    redundancy: bool = False
    source: str = ""  # The folder that a model was copied from.


def open_palace(device: Device, choices: IndexChoices, snapshots: Snapshots) -> Palace:
    """Opens the search index, and makes the store remember any choice that is new."""
    home = device.home
    if choices.codec not in (None, *CODECS):
        raise UsageError(f"codec can be {', '.join(map(repr, CODECS))}, not {quoted(choices.codec)}")
    if not isinstance(choices.redundancy, bool | None):
        raise UsageError(f"redundancy must be True or False, not {quoted(choices.redundancy)}")
    opener = encoders.Opener(device, choices.encoder if callable(choices.encoder) else None)
    file = _SettingsFile(home, opener)
    publish_file = None if home.read_only else partial(publish, device.host.files)
    palace = Palace(home.index, publish_file, file.current, Log(snapshots, MnemuleError))
    if home.read_only:
        _require_remembered(home, _read(home), choices)
    elif choices.is_new_store or choices[:3] != (None, None, None):
        with _encoder_errors(), plain_errors(home.folder):
            _take_up(device, choices, palace, opener)
    return palace


def encoder_name(home: Home) -> str:
    return _read(home).encoder


def announce_change(home: Home, files: Files) -> None:
    """Makes every process that has the store open look for its model again. Call it under the lock on the index."""
    _write(home, files, _read(home))


def _take_up(device: Device, choices: IndexChoices, palace: Palace, opener: encoders.Opener) -> None:
    """Makes the store remember the choices, and then fetches the default model if it is chosen and not here."""
    home = device.home
    with home.lock("index"):
        if choices.is_new_store and choices.encoder is None and not (home.folder / FILE_NAME).exists():
            choices = choices._replace(encoder=os.environ.get(NEW_STORES_VARIABLE) or default_model.NAME)
        before = _read(home)
        after = _chosen(device, before, choices, opener)
        if after != before:
            _write(home, device.host.files, after)
        if (after.encoder, after.codec) != (before.encoder, before.codec):
            palace.drop_vectors()
            encoders.remove_other_models(device, after.encoder)
    if encoders.is_default_model(choices.encoder) and not choices.offline and not default_model.is_present(home.folder):
        _try_to_fetch(device)


def _try_to_fetch(device: Device) -> None:
    """Fetches the default model if the hub answers at once. The store works without it."""
    if hub.is_switched_off():
        return
    try:
        default_model.fetch(HUB_ANSWER_SECONDS)
    except EncoderError as error:
        logger.warning("Search goes by keywords until you run `mnemule model fetch`: %s", error)
        return
    with device.home.lock("index"):
        announce_change(device.home, device.host.files)


def await_vectors(palace: Palace, progress: Progress) -> None:
    try:
        with _encoder_errors():
            palace.await_vectors(progress)
    except OSError as error:
        raise StorageError(f"can't write the vectors: {error}") from error


def _require_remembered(home: Home, remembered: _Remembered, choices: IndexChoices) -> None:
    """Raises UsageError if a read-only opener's choices would change those that the store remembers."""
    new_encoder = isinstance(choices.encoder, str) and choices.encoder not in (remembered.encoder, remembered.source)
    new_codec = choices.codec not in (None, remembered.codec)
    if new_encoder or new_codec or choices.redundancy not in (None, remembered.redundancy):
        home.require_writable()


def _chosen(device: Device, before: _Remembered, choices: IndexChoices, opener: encoders.Opener) -> _Remembered:
    name, source = before.encoder, before.source
    if encoders.is_default_model(choices.encoder):
        # A store in use gives up its encoder only for one that works.
        is_swap = name != default_model.NAME and not choices.is_new_store
        if is_swap and not choices.offline and not default_model.is_present(device.home.folder):
            default_model.fetch(HUB_ANSWER_SECONDS)
        name, source = default_model.NAME, ""
    elif choices.encoder is not None:
        name, source = encoders.install(device, choices.encoder, name, source, opener)
    redundancy = before.redundancy if choices.redundancy is None else choices.redundancy
    return _Remembered(name, choices.codec or before.codec, redundancy, source)


@contextmanager
def _encoder_errors() -> Iterator[None]:
    try:
        yield
    except EncoderError as error:
        raise UsageError(str(error)) from error


class _SettingsFile:
    """The file of choices. It is read again whenever it changes, so that a running daemon follows a `reindex`."""

    def __init__(self, home: Home, opener: encoders.Opener) -> None:
        self._home = home
        self._path = home.folder / FILE_NAME
        self._encoder_named = opener
        self._known: tuple[object, Settings] = (None, Settings())

    def current(self) -> Settings:
        try:
            status = self._path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if stamp != self._known[0]:
            self._known = (stamp, self._settings(_read(self._home)))
        return self._known[1]

    def _settings(self, found: _Remembered) -> Settings:
        if found.encoder == default_model.NAME and not default_model.is_present(self._home.folder):
            lack = Lack(found.encoder, f"the model for search by meaning is not here; {default_model.REMEDY}")
            return Settings(None, found.codec, found.redundancy, lack)
        return Settings(self._encoder_named(found.encoder), found.codec, found.redundancy)


def _read(home: Home) -> _Remembered:
    path = home.folder / FILE_NAME
    try:
        fields = json.loads(path.read_bytes())
        found = _Remembered._make(type(default)(fields[name]) for name, default in _Remembered()._asdict().items())
        if found.codec not in CODECS:
            raise ValueError(f"no codec is called {found.codec!r}")
    except FileNotFoundError:
        return _Remembered()
    except (OSError, ValueError, TypeError, KeyError) as error:
        logger.warning("%s is ignored (%r); choose again with `mnemule reindex --encoder`", path, error)
        return _Remembered()
    return found


def _write(home: Home, files: Files, remembered: _Remembered) -> None:
    publish(files, home.folder / FILE_NAME, [json.dumps(remembered._asdict()).encode()])
