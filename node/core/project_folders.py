"""Which of a store's projects a folder works in.

A folder with no remote goes by its path. A store may also hold a project under just the folder's last name, which a
person chose or an earlier release detected. One folder takes such a project over, so that its notes stay in view.
"""

import itertools
import os
from pathlib import Path

from mnemule.crdt.errors import DamagedError
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.node import Node
from mnemule.node.detect.project_names import detect
from mnemule.trace.views.note_views import Views

SAMPLE_MAX_NOTES = 200


def project_of_folder(node: Node, folder: Path) -> str:
    """Returns the name of the project that `auto` means in this folder."""
    name, root = detect(folder)
    if root is None or not root.name:
        return name
    file = SettingsFile(node.home.trunk(), node.device.host, "projects", "each folder will find its project again")
    taken_by = file.read()
    if root.name in taken_by:
        return root.name if taken_by[root.name] == name else name
    try:
        with node.store.read() as views:
            is_ours = not _has_notes(views, name) and _may_be_from(views, root.name, name)
    except DamagedError:
        return name  # The store still has to open, so that it can be repaired.
    if not is_ours:
        return name
    if node.home.read_only:
        return root.name
    with file.editing() as taken_by:
        taker = taken_by.setdefault(root.name, name)
    return root.name if taker == name else name


def _has_notes(views: Views, project: str) -> bool:
    return any(True for _ in views.newest_notes(None, None, None, project))


def _may_be_from(views: Views, project: str, path_name: str) -> bool:
    """Whether the project has notes, which are not known to come from other folders alone.

    The turns that a hook stored name their folder. One that isn't here any more may have been moved to this one.
    """
    notes = list(itertools.islice(views.newest_notes(None, None, None, project), SAMPLE_MAX_NOTES))
    named = {folder for note in notes if isinstance(folder := note.metadata.get("cwd"), str)}
    sources = {detect(Path(folder)).name for folder in named if os.path.isdir(folder)}  # noqa: PTH112 - never raises
    return bool(notes) and (not sources or path_name in sources)
