"""Which of a store's projects a folder works in, and which one a short name stands for.

A folder with no remote goes by its path. A store may also hold a project under just the folder's last name, which a
person chose or an earlier release detected. One folder takes such a project over, so that its notes stay in view.
"""

import itertools
import os
from pathlib import Path

from mnemule.crdt.errors import DamagedError, UsageError, quoted
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.node import Node
from mnemule.node.detect.project_names import detect, is_short_for
from mnemule.trace.views.note_views import Views

SAMPLE_MAX_NOTES = 200
RECENT_MAX_OPS = 1000


def project_of_folder(node: Node, folder: Path) -> str:
    """Returns the name of the project that `auto` means in this folder."""
    name, root = detect(folder)
    if root is None or not root.name:
        return name
    file = _takers_file(node)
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


def project_named(node: Node, name: str, user_id: str | None = None, folder: Path | None = None) -> str:
    """Returns the project that has this name, or else the one whose detected name ends so, or else the name itself.

    The project of `folder` comes first. Raises UsageError if the name is short for several others.
    """
    try:
        with node.store.read() as views:
            if _has_notes(views, name):
                return name
            known = {project for user in {user_id, *_recent_users(views)} for project in views.projects(user)}
    except DamagedError:
        return name
    if name in known:
        return name
    if folder is not None and is_short_for(name, detect(folder).name):
        return project_of_folder(node, folder)
    matches = sorted(project for project in known if is_short_for(name, project))
    if len(matches) > 1:
        raise UsageError(f"the project {quoted(name)} could be any of {', '.join(matches):.500}; give more of its name")
    return matches[0] if matches else name


def short_twin(node: Node, project: str) -> str | None:
    """Returns a project's short name, if notes were filed under that before the store knew the whole one."""
    short = project.rpartition("/")[2]
    if not is_short_for(short, project) or short in _takers_file(node).read():
        return None
    with node.store.read() as views:
        return short if _may_be_from(views, short, project) else None


def _takers_file(node: Node) -> SettingsFile:
    """Returns the file that says which folder has taken over each project with a bare name."""
    return SettingsFile(node.home.trunk(), node.device.host, "projects", "each folder will find its project again")


def _recent_users(views: Views) -> set[str | None]:
    """Returns the default user and those who wrote lately. Projects are listed by user, and nothing lists the users."""
    end = views.log.end
    ops = ((at, views.log.sound_op(at)) for at in range(max(end - RECENT_MAX_OPS, 0), end))
    last_adds = {op.claims.user: at for at, op in ops if op and op.creates and op.body}
    notes = filter(None, map(views.note_of, last_adds.values()))
    return {DEFAULT_USER, *(note.origin.user_id for note in notes)}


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
