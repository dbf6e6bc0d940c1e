"""Where a `--stick` pattern finds spools."""

import glob
import os
from pathlib import Path

from mnemule.node.daemon.settings import is_pattern
from mnemule.spool.files import Files
from mnemule.spool.sighting import holds_envelopes


def widened(pattern: str) -> list[str]:
    """The pattern, and for one that starts with /media/* also the places where desktops mount sticks.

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


def matches(files: Files, pattern: str) -> set[Path]:
    """The folders that match. Where a stick lacks the folder that the pattern ends on, a spool at its top counts."""
    found = _folders(pattern)
    above, name = os.path.split(pattern)
    if is_pattern(above) and not is_pattern(name):
        found |= {top for top in _folders(above) if not os.path.lexists(top / name) and holds_envelopes(files, top)}
    return found


def closed_folders(pattern: str) -> set[Path]:
    """The folders on the way to a match that this user may not look into, which `glob` passes over in silence."""
    steps = (step for step in Path(pattern).parents if is_pattern(str(step)))
    folders = (folder for step in steps for folder in _folders(str(step)))
    return {folder for folder in folders if folder.name != "lost+found" and not os.access(folder, os.R_OK | os.X_OK)}


def _folders(pattern: str) -> set[Path]:
    # The closing separator keeps files from matching. Path.glob takes no absolute pattern.
    return {Path(os.path.realpath(match)) for match in glob.glob(pattern + os.sep)}  # noqa: PTH207
