"""Sticks that have no spool yet. They are shown, or people would wait for a sync that never starts."""

from pathlib import Path

from mnemule.node.daemon.board import Board, Entry
from mnemule.node.daemon.causes import cause_of


class BlankSticks:
    def __init__(self, board: Board) -> None:
        self._board = board
        # By the spool's folder and the stick's device, so that another stick in the same place is another entry.
        self._entries: dict[tuple[Path, int], Entry] = {}

    def follow(self, missing_spools: set[Path]) -> set[Path]:
        """Shows the sticks that lack these folders. Returns those that it has made, for sticks that an admin wants."""
        present = {(folder, device) for folder in missing_spools if (device := _device_of(folder.parent)) is not None}
        for place in self._entries.keys() - present:
            self._board.remove(self._entries.pop(place))
        for folder, device in present - self._entries.keys():
            entry = self._entries[folder, device] = Entry("stick", folder.parent.name)
            entry.enter("foreign")
            self._board.add(entry)
        wanted = [(folder, entry) for (folder, _), entry in self._entries.items() if entry.is_wanted]
        return {folder for folder, entry in wanted if _make_spool(folder, entry)}


def _device_of(top: Path) -> int | None:
    try:
        return top.stat().st_dev
    except OSError:
        return None


def _make_spool(folder: Path, entry: Entry) -> bool:
    """Makes the folder, and returns whether that worked. If not, the entry says why."""
    try:
        folder.mkdir()
    except OSError as error:
        entry.enter("failed", cause_of(error, folder), f"can't make {folder}: {error.strerror}")
        return False
    return True
