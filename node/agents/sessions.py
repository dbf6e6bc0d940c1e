"""The project that a Claude Code session works in, and the notes that it reads."""

import os
from pathlib import Path

from mnemule import Memory
from mnemule.node.core.policy import AUTO_PROJECT
from mnemule.node.core.project_folders import project_named, project_of_folder, short_twin

FAILURE_FILE = "hook-failure.txt"  # In the store's folder. It says why a session's turns could not be stored.


def session_folder(working_folder: object) -> str | None:
    """Returns the folder in which the session started. An event's own `cwd` follows the agent's `cd`."""
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or working_folder
    return folder if isinstance(folder, str) and folder else None


def session_project(memory: Memory, user_id: str, given: str | None, folder: str | None) -> str | None:
    """Returns the project that was given, or else that of the session's folder, wherever the hook happens to run."""
    if given is None or given == AUTO_PROJECT:
        return project_of_folder(memory._node, Path(folder)) if folder else None
    return project_named(memory._node, given, user_id, Path(folder) if folder else None)


def project_spaces(memory: Memory, project: str, is_tied: bool) -> list[Memory]:
    """Returns what a session reads: its project with the notes that are in none, and any under its short name."""
    if is_tied:
        return [memory._with_policy(project=project)]
    twin = short_twin(memory._node, project)
    return [memory._with_policy(home_project=project), *([memory._with_policy(project=twin)] if twin else [])]
