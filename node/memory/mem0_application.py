"""The store of an application that opens `Memory` with a Mem0 configuration: where it is, and what it starts with.

Configurations that kept their memories apart in Mem0 keep them apart here. A store never goes inside Mem0's folder,
which Mem0 may wipe.
"""

import logging
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from mnemule.crdt.errors import MnemuleError, StorageError, ValidationError
from mnemule.crdt.ops import Kind
from mnemule.node import importers
from mnemule.node.base.home import Home, Host, as_path, store_folder
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.node import Node
from mnemule.node.memory.mem0_config import CONFIG_ERROR, warn
from mnemule.node.memory.mem0_stores import DEFAULT_COLLECTION, VectorStore, qdrant_above, store_around

_SUFFIX = ".mnemule"
# The keys of mem0.json.
_LABEL = "label"  # Of the vector store that this store stands for.
_IMPORTED = "imported"  # Whether Mem0's memories have been brought in.
_SHARED = "shared"  # Another store in which the application may have notes.

logger = logging.getLogger("mnemule")


class Application(NamedTuple):
    """Where a configuration's store is, and the vector store of Mem0 that it takes the place of."""

    folder: Path
    vectors: VectorStore | None = None
    label: str | None = None  # Set if other vector stores could lead to this folder too. The first claims it.
    shared: Path | None = None  # The store that it has in common with other configurations under release 0.1.

    def move_in(self, node: Node) -> None:
        """Marks the open store as this application's, and brings in its memories if that is still to be done."""
        if self.vectors is None or node.home.read_only:
            return
        marks = _marks_file(node.home)
        try:
            if self.label and _LABEL not in marks.read():
                self._claim(marks)
            self._import(node, marks, self.vectors)
            if shared := marks.read().get(_SHARED):
                _warn_of_shared_store(shared, node)
        except StorageError as error:
            # A store that is damaged or full still has to open, so that it can be read or repaired.
            logger.warning("The store is not fully set up for this configuration yet: %s", error)

    def _claim(self, marks: SettingsFile) -> None:
        with marks.editing() as settings:
            if settings.setdefault(_LABEL, self.label) != self.label:
                raise ValidationError(f"another configuration has taken {self.folder}; open it again", CONFIG_ERROR)
            if self.shared and _is_store(self.shared):
                settings[_SHARED] = str(self.shared)

    def _import(self, node: Node, marks: SettingsFile, vectors: VectorStore) -> None:
        """Imports Mem0's memories, once. An import that is cut short is taken up at the next open."""
        imported = marks.read().get(_IMPORTED)
        source = None if imported else vectors.memories_file()
        if source is None:
            return
        if imported is None:
            with marks.editing() as settings:
                settings.setdefault(_IMPORTED, _has_imports_or_erasures(node))
            if settings[_IMPORTED]:
                return
        try:
            report = importers.importer.import_path(node, source, importers.job.Job(collection=vectors.collection))
        except MnemuleError as error:
            logger.warning("Mem0's memories are not here yet, and the next start will try again: %s", error)
            return
        node.store.flush()
        with marks.editing() as settings:
            settings[_IMPORTED] = True
        if skipped := report["skipped"]:
            first = skipped[0]["reason"]
            logger.warning("%d of Mem0's memories in %s were not imported. The first: %s", len(skipped), source, first)


def place(path: object, vectors: VectorStore | None, history: object) -> Application:
    """Decides where a configuration's store is. It writes nothing."""
    if path is not None:
        folder = as_path(path, "path")
        if inside := store_around(folder):
            raise ValidationError(f"{inside} holds another store's files; give a `path` outside it", CONFIG_ERROR)
        return Application(folder, vectors)
    default = store_folder(None)
    root = _beside_mem0_files(vectors, history) or default
    if vectors is None:
        return Application(root)
    plain = root if vectors.collection == DEFAULT_COLLECTION else root / "collections" / _file_name(vectors.collection)
    if vectors.is_local and vectors.chosen_path:
        return Application(plain, vectors)
    # Neither the root nor the collection's name tells two servers apart, so the label has to.
    label = vectors.label
    own = root / "applications" / label
    if plain != default and not _is_store(own) and _is_free_for(label, plain):
        return Application(plain, vectors, label)
    return Application(own, vectors, label, shared=plain)


def _beside_mem0_files(vectors: VectorStore | None, history: object) -> Path | None:
    """Returns the place beside the vector store or the history, if the application chose where one of them goes."""
    if vectors and vectors.chosen_path:
        return _beside(vectors.chosen_path)
    if history in (None, "", ":memory:"):
        return None
    path = as_path(history, "history_db_path")
    mem0_home = as_path(os.environ.get("MEM0_DIR") or "~/.mem0", "MEM0_DIR")
    return None if path.parent == mem0_home else _beside(path)


def _beside(path: Path) -> Path:
    path = qdrant_above(path) or path
    if path.is_mount():
        # Beside a container's volume is the container's own disk, which goes when the container does.
        raise ValidationError(f"{path} is a mount point; say where to keep the notes with a `path` key", CONFIG_ERROR)
    return path.with_name(path.name + _SUFFIX)


def _file_name(collection: str) -> str:
    return quote(collection, safe="", errors="backslashreplace").replace(".", "%2E")


def _is_store(folder: Path) -> bool:
    return Home(folder, Host()).exists()


def _is_free_for(label: str, folder: Path) -> bool:
    """Whether there is a store in this folder that no other vector store has taken."""
    return _is_store(folder) and _marks_file(Home(folder, Host())).read().get(_LABEL, label) == label


def _marks_file(home: Home) -> SettingsFile:
    return SettingsFile(home, Host(), "mem0", "start the application again")


def _has_imports_or_erasures(node: Node) -> bool:
    """Whether someone has imported or erased here. An automatic import might then bring back what was erased."""
    with node.store.read() as views:
        return bool(views.count(Kind.IMPORT) or views.count(Kind.ERASE))


def _warn_of_shared_store(shared: str, node: Node) -> None:
    """Says where the application's earlier notes may be. They can't be copied, since nothing says which are its own."""
    message = (
        f"This configuration has a store of its own, {node.home.folder}. If the application used mnemule 0.1, "
        f"its earlier notes are still in {shared}, with those of whoever else uses that store. "
        f'To go on using that one, add "path": {shared!r} to the configuration.'
    )
    warn(message)
    with node.store.read() as views:
        is_empty = not views.log.end
    if is_empty:
        logger.warning(message)  # Many applications silence the warning about unused keys, and this one with it.
