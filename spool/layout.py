"""The folders that make up one spool."""

from pathlib import Path
from typing import NamedTuple

from mnemule.spool import names
from mnemule.spool.files import Files, Listing
from mnemule.spool.folder import Folder
from mnemule.spool.glances import glance, holds_fleet_files
from mnemule.transport.endpoint import Endpoint

# Only root can read these, and no spool is ever in them.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information")
_UNSEARCHED_ATTICS = (".git",)


class Layout(NamedTuple):
    own: Folder  # The outbox.
    inboxes: list[Folder]  # The inbox and the folders just inside it, but for the outbox.
    neighbours: list[Folder]  # The fleet's files one folder up or down, where another site has put them by mistake.
    attics: list[Folder]  # Hidden folders with old copies, such as Syncthing's versions and a desktop's trash.

    @property
    def is_hub(self) -> bool:
        """Whether the outbox lies inside the inbox, as this node's share of a hub."""
        return any(folder.path == self.own.path.parent for folder in self.inboxes)

    @property
    def readable(self) -> list[Folder]:
        return [*self.inboxes, *self.neighbours, self.own]


def survey(endpoint: Endpoint, files: Files, inbox: Path, outbox: Path) -> Layout:
    """Raises OSError if the inbox or the outbox can't be read. Any other folder is reported and left out."""
    surveyor = _Surveyor(endpoint, files, inbox, outbox)
    own = Folder(files, outbox, endpoint)
    inboxes = []
    if inbox != outbox:
        top = Folder(files, inbox, endpoint)
        inboxes = [top, *surveyor.opened(surveyor.inside(top))]
    folders = [own, *inboxes]
    nearby = [path for folder in folders for path in surveyor.inside(folder)]
    nearby = [path for path in nearby if surveyor.is_readable(path)]
    if inbox == outbox != outbox.parent:
        nearby.append(outbox.parent)
    neighbours = surveyor.opened([path for path in nearby if holds_fleet_files(files, path, endpoint.keyring)])
    return Layout(own, inboxes, neighbours, [attic for folder in folders for attic in surveyor.attics(folder)])


class _Surveyor:
    """Finds each folder once, however many links lead to it."""

    def __init__(self, endpoint: Endpoint, files: Files, inbox: Path, outbox: Path) -> None:
        self._endpoint = endpoint
        self._files = files
        self._found = {inbox, outbox}

    def inside(self, folder: Folder) -> list[Path]:
        listing = folder.listing
        for name, reason in listing.unreadable.items():
            if _is_visible(name):
                self._endpoint.warn(folder.path / name, f"unreadable: {reason}")
        paths = {name: folder.path / name for name in listing.folders} | listing.links
        visible = dict.fromkeys(path for name, path in sorted(paths.items()) if _is_visible(name))
        new = [path for path in visible if path not in self._found]
        self._found.update(new)
        return new

    def is_readable(self, path: Path) -> bool:
        try:
            self._files.list(path)
        except OSError as error:
            self._report(path, error)
            return False
        return True

    def opened(self, paths: list[Path], is_attic: bool = False) -> list[Folder]:
        folders = []
        for path in paths:
            try:
                folders.append(Folder(self._files, path, self._endpoint, is_attic))
            except OSError as error:
                self._report(path, error)
        return folders

    def attics(self, folder: Folder) -> list[Folder]:
        hidden = (name for name in sorted(folder.listing.folders) if name[0] == "." and name not in _UNSEARCHED_ATTICS)
        listings: dict[Path, Listing] = {}
        for top in (folder.path / name for name in hidden):
            listings[top] = glance(self._files, top)
            listings |= {top / name: glance(self._files, top / name) for name in sorted(listings[top].folders)}
        used = [path for path, listing in listings.items() if any(map(names.role_of, listing.files))]
        return self.opened(used, is_attic=True)

    def _report(self, path: Path, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # A carrier has just removed it.
            self._endpoint.warn(path, f"unreadable, so any notes in it were left out: {error.strerror}")


def _is_visible(name: str) -> bool:
    return name[0] != "." and name not in _SYSTEM_FOLDERS
