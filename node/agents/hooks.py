"""Claude Code's hooks. No failure here may stop the session or hold it up."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mnemule import Memory, MnemuleError, StorageError
from mnemule.node.agents.capture import FAILURE_FILE, capture, session_project
from mnemule.node.agents.working_state import working_state
from mnemule.node.base.home import Home, Host
from mnemule.node.base.wording import say
from mnemule.node.search.context import fenced

START_EVENT = "SessionStart"
END_EVENTS = ("Stop", "SessionEnd")
DEADLINE_S = 2.0
FAILURE_NOTICE = " The turns of an earlier session could not be stored. Tell the user that {} says why."


def answer(event: bytes, store: Path, user_id: str, wait: bool, policy: Mapping[str, Any]) -> str:
    """Handles an event, and returns as much text for the session's context as was ready by the deadline."""
    sections: list[str] = []

    def work() -> None:
        try:
            for section in _handle(json.loads(event), store, user_id, wait, policy):
                sections.append(section)
        except (MnemuleError, OSError, ValueError) as error:
            say(f"mnemule hook: {error}")

    # In a thread, neither a store that hangs nor a bug can hold up the session or change the exit status.
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(None if wait else DEADLINE_S)
    # The first is our own words. The rest are notes, and the fence has to close however many were ready.
    ready = list(sections)
    return "\n\n".join(filter(None, (*ready[:1], fenced("\n".join(ready[1:])))))


def _handle(event: Any, store: Path, user_id: str, wait: bool, policy: Mapping[str, Any]) -> Iterator[str]:
    name = _field(event, "hook_event_name")
    if name == START_EVENT:
        folder = _field(event, "cwd")
        if not Home(store, Host()).exists():
            raise StorageError(f"there is no store in {store} yet")
        with Memory(store) as memory:
            sections = working_state(memory, user_id, session_project(memory, policy.get("project"), folder))
            # Storing happens in the background, so this is the first chance to say that it failed.
            has_failed = (store / FAILURE_FILE).exists()
            yield next(sections) + (FAILURE_NOTICE.format(store / FAILURE_FILE) if has_failed else "")
            yield from sections
    elif name in END_EVENTS:
        transcript = Path(_field(event, "transcript_path")).expanduser().absolute()
        # A session in which nothing was said has no transcript.
        if transcript.is_file():
            options = {**policy, "folder": event.get("cwd")}
            (capture if wait else _capture_detached)(store, user_id, transcript, options)


def _field(event: Any, name: str) -> str:
    value = event.get(name) if isinstance(event, dict) else None
    if not isinstance(value, str):
        raise ValueError(f"the event has no {name}")
    return value


def _capture_detached(store: Path, user_id: str, transcript: Path, options: Mapping[str, Any]) -> None:
    """Starts a worker that outlives the session. With -P, no file of the user's can stand in for a module."""
    arguments = [os.fspath(store), user_id, os.fspath(transcript), json.dumps(options)]
    subprocess.Popen(
        [sys.executable, "-P", "-m", "mnemule.node.agents.capture", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
