"""Brings the default model to a store that lacks it: from the hub when the user asks, or from a spool at a sync."""

import logging
from pathlib import Path

from mnemule.crdt.errors import StorageError
from mnemule.node.base.home import Home
from mnemule.node.core import default_model, index_settings
from mnemule.node.core.default_model import FOLDER_NAME
from mnemule.node.core.node import Node
from mnemule.palace.vectors.space import EncoderError
from mnemule.spool.files import Files, LocalFiles
from mnemule.trace.db.environment import plain_errors
from mnemule.transport.endpoint import Endpoint

FETCH_ANSWER_SECONDS = 30.0  # Whoever asks for the model would rather wait for a slow link.
_IN_STORE_MODE = 0o600
_IN_SPOOL_MODE = 0o644

logger = logging.getLogger("mnemule")


def fetch(home: Home) -> None:
    """Downloads the model if need be. A store in this home that uses it gets a copy of its own."""
    files = LocalFiles()
    if default_model.unsound_files(files, home.folder / FOLDER_NAME):
        try:
            folder = default_model.fetch(FETCH_ANSWER_SECONDS)
        except EncoderError as error:
            raise StorageError(str(error)) from error
        if index_settings.encoder_name(home) == default_model.NAME:
            _install(home, files, files, folder)


def export(home: Home, spool: Path) -> None:
    """Puts the model in a spool, which is made if its parent is there."""
    files = LocalFiles()
    try:
        folder = default_model.sound_folder(home.folder)
        files.make_folder(spool)
        default_model.copy(files, folder, files, spool / FOLDER_NAME, _IN_SPOOL_MODE)
    except EncoderError as error:
        raise StorageError(str(error)) from error
    except OSError as error:
        raise StorageError(f"can't put the model in {spool}: {error.strerror}") from error


def take_from_spool(node: Node, endpoint: Endpoint, files: Files, inbox: Path) -> None:
    """Takes the model from a spool, if this store has no sound copy. A failure is reported, and stops no sync."""
    offers = _offers(files, inbox) if index_settings.encoder_name(node.home) == default_model.NAME else []
    if not offers or default_model.is_sound(node.home.folder):
        return
    for offer in offers:
        try:
            _install(node.home, node.device.host.files, files, offer)
        except (EncoderError, StorageError) as error:
            endpoint.skip(offer, f"the model was not taken: {error}")
        else:
            logger.warning("Took the model for search by meaning from %s.", offer)
            return


def _offers(files: Files, inbox: Path) -> list[Path]:
    """Returns the model's folders in a spool. In a hub, a node exports into its own folder, which is one level down."""
    try:
        folders = [inbox, *(inbox / name for name in sorted(files.list(inbox).folders))]
    except OSError:
        return []
    return [folder / FOLDER_NAME for folder in folders if _is_folder(files, folder / FOLDER_NAME)]


def _is_folder(files: Files, path: Path) -> bool:
    try:
        return files.is_folder(path)
    except OSError:  # Only root may look into a stick's lost+found.
        return False


def _install(home: Home, home_files: Files, source_files: Files, source: Path) -> None:
    with plain_errors(home.folder), home.lock("index"):
        default_model.copy(source_files, source, home_files, home.folder / FOLDER_NAME, _IN_STORE_MODE)
        index_settings.announce_change(home, home_files)
