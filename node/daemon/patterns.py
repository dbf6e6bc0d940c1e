"""Where a `--stick` pattern finds spools."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mnemule.node.daemon.settings import is_pattern
from mnemule.spool.files import Files
from mnemule.spool.glances import holds_envelopes


def widened(pattern: str) -> list[str]:
    """Returns the pattern and, if it starts with /media/*, its twins for where desktops mount sticks.

    fstab and udev rules tend to use /media/LABEL. A desktop uses /media/USER/LABEL or /run/media/USER/LABEL.
    """
    top, found, rest = f"{pattern}/".partition("/media/*/")
    if not found:
        return [pattern]
    rest = rest.rstrip("/")
    # With a second wildcard, the pattern has a place for the user already.
    under_user = Path("media", "*", rest) if rest.startswith("*") else Path("media", "*", "*", rest)
    top = top.removesuffix("/run")
    return list(dict.fromkeys([pattern, f"{top}/{under_user}", f"{top}/run/{under_user}"]))


class Finder:
    """Finds the folders that match. On a stick without the folder that a pattern ends on, its top may be the spool."""

    def __init__(self, files: Files, patterns: Iterable[str]) -> None:
        self.patterns = [each for pattern in patterns for each in widened(pattern)]
        self._files = files
        # Whether each top holds envelopes. A stranger's stick is listed once, and not at every look.
        self._tops: dict[tuple[Path, int, int], bool] = {}
        # For each stick that was last seen mounted with no spool, the folder in which its spool would be.
        self.missing_spools: set[Path] = set()

    def matches(self) -> set[Path]:
        before, self._tops = self._tops, {}
        missing = [folder for pattern in self.patterns for folder in _missing_matches(pattern)]
        for top in (folder.parent for folder in missing):
            with suppress(OSError):
                status = top.stat()
                state = top, status.st_dev, status.st_mtime_ns
                self._tops[state] = before[state] if state in before else holds_envelopes(self._files, top)
        found = {top for (top, _, _), is_spool in self._tops.items() if is_spool}
        self.missing_spools = {each for each in missing if each.parent not in found and os.path.ismount(each.parent)}
        return found.union(*map(_folders, self.patterns))


def closed_folders(pattern: str) -> set[Path]:
    """Returns the folders on the way to a match that this user may not read. `glob` skips them in silence."""
    steps = (step for step in Path(pattern).parents if is_pattern(str(step)))
    folders = (folder for step in steps for folder in _folders(str(step)))
    return {folder for folder in folders if folder.name != "lost+found" and not os.access(folder, os.R_OK | os.X_OK)}


def _missing_matches(pattern: str) -> list[Path]:
    """Returns the folders that would match, on the sticks that lack them."""
    above, name = os.path.split(pattern)
    if is_pattern(name) or not is_pattern(above):
        return []
    return [top / name for top in _folders(above) if not os.path.lexists(top / name)]


def _folders(pattern: str) -> set[Path]:
    # The closing separator keeps files from matching. Path.glob takes no absolute pattern.
    return {Path(os.path.realpath(match)) for match in glob.glob(pattern + os.sep)}  # noqa: PTH207
