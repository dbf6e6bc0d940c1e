"""Which encoder and codec a store's index uses. The choice is local: it is kept in a file and never replicated."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from mnemule.crdt.errors import MnemuleError, StorageError, UsageError, quoted
from mnemule.node.base.home import Home
from mnemule.node.core import encoders
from mnemule.node.core.device import Device
from mnemule.node.core.encoders import EncoderChoice
from mnemule.palace.index import Palace
from mnemule.palace.segments.chain import Progress
from mnemule.palace.vectors.codecs import CODECS
from mnemule.palace.vectors.space import DEFAULT_CODEC, HOLOGRAM, EncoderError, Settings
from mnemule.palace.vectors.vector_work import Log, Snapshots
from mnemule.spool.files import publish
from mnemule.trace.db.environment import plain_errors

__all__ = ["EncoderChoice", "IndexChoices", "await_vectors", "open_palace"]

FILE_NAME = "index.json"

logger = logging.getLogger("mnemule")


class IndexChoices(NamedTuple):
    """What the caller asked for. None keeps what the store remembers."""

    encoder: EncoderChoice
    codec: str | None
    redundancy: bool | None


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
        _require_remembered(home, file.read(), choices)
    elif choices != (None, None, None):
        with _encoder_errors(), plain_errors(home.folder), home.lock("index"):
            before = file.read()
            after = _chosen(device, before, choices, opener)
            if after != before:
                publish(device.host.files, file.path, [json.dumps(after._asdict()).encode()])
            if (after.encoder, after.codec) != (before.encoder, before.codec):
                palace.drop_vectors()
                encoders.remove_other_models(device, after.encoder)
    return palace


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
    if choices.encoder is not None:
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
        self.path = home.folder / FILE_NAME
        self._encoder_named = opener
        self._known: tuple[object, Settings] = (None, Settings())

    def current(self) -> Settings:
        try:
            status = self.path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if stamp != self._known[0]:
            found = self.read()
            self._known = (stamp, Settings(self._encoder_named(found.encoder), found.codec, found.redundancy))
        return self._known[1]

    def read(self) -> _Remembered:
        try:
            fields = json.loads(self.path.read_bytes())
            found = _Remembered._make(type(default)(fields[name]) for name, default in _Remembered()._asdict().items())
            if found.codec not in CODECS:
                raise ValueError(f"no codec is called {found.codec!r}")
        except FileNotFoundError:
            return _Remembered()
        except (OSError, ValueError, TypeError, KeyError) as error:
            logger.warning("%s is ignored (%r); choose again with `mnemule reindex --encoder`", self.path, error)
            return _Remembered()
        return found
