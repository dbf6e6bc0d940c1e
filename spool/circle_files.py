"""A spool as each circle of a managed fleet sees it: with that circle's files and no others.

Files are told apart by their names, so a device opens none of the circles that it is not in.
"""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mnemule.crdt.errors import PeerError
from mnemule.spool import names
from mnemule.spool.files import Chunks, Files, Listing
from mnemule.spool.mounts import Room, Site
from mnemule.transport.envelope import HEADER_BYTES, MANAGED_VERSION, Fields

# In place of a tag, for the files that no managed fleet wrote.
UNTAGGED = ""


class SortedSpool:
    """Lists each folder once for all circles."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._sorted: dict[Path, tuple[Listing, dict[str, dict[str, int]]]] = {}

    def tagged(self, tag: str) -> "TaggedFiles":
        return TaggedFiles(self, tag)

    def listing(self, folder: Path, tag: str) -> Listing:
        if folder not in self._sorted:
            listing = self.files.list(folder)
            by_tag = defaultdict[str, dict[str, int]](dict)
            for name, size in listing.files.items():
                by_tag[names.tag_in(name) or self._tag_of_renamed(folder / name)][name] = size
            self._sorted[folder] = listing, by_tag
        listing, files = self._sorted[folder]
        return listing._replace(files=files.get(tag, {}))

    def tags(self, folder: Path) -> dict[str, dict[str, int]]:
        """Returns the sizes by name of a folder's files, by tag."""
        self.listing(folder, UNTAGGED)
        return self._sorted[folder][1]

    def listed(self, tag: str) -> list[dict[str, int]]:
        """Returns this tag's files in each folder that has been listed so far."""
        return [files.get(tag, {}) for _, files in self._sorted.values()]

    def forget(self, folder: Path) -> None:
        self._sorted.pop(folder, None)

    def _tag_of_renamed(self, path: Path) -> str:
        with suppress(OSError, PeerError):
            fields = Fields.read(self.files.read(path, HEADER_BYTES)) if names.role_of(path.name) else None
            if fields and fields.version == MANAGED_VERSION:
                return fields.key_id.hex()
        return UNTAGGED


class TaggedFiles:
    """File access whose listings have only the files of one tag. No other tag's writes change those."""

    def __init__(self, spool: SortedSpool, tag: str) -> None:
        self._spool = spool
        self._files = spool.files
        self._tag = tag

    def list(self, folder: Path) -> Listing:
        return self._spool.listing(folder, self._tag)

    def read(self, path: Path, limit: int) -> bytes:
        try:
            return self._files.read(path, limit)
        except FileNotFoundError:  # Another node has replaced it, so the next listing has to be a fresh one.
            self._spool.forget(path.parent)
            raise

    def is_folder(self, path: Path) -> bool:
        return self._files.is_folder(path)

    def site(self, folder: Path) -> Site:
        return self._files.site(folder)

    def room(self, folder: Path) -> Room:
        return self._files.room(folder)

    def make_folder(self, path: Path) -> None:
        self._files.make_folder(path)

    def write(self, path: Path, chunks: Chunks, mode: int) -> None:
        self._files.write(path, chunks, mode)

    def flush(self, path: Path) -> None:
        self._files.flush(path)

    def rename(self, old: Path, new: Path) -> None:
        self._files.rename(old, new)

    def sync_folder(self, folder: Path) -> None:
        self._files.sync_folder(folder)

    def remove(self, path: Path) -> None:
        self._files.remove(path)

    def remove_tree(self, folder: Path) -> None:
        self._files.remove_tree(folder)
