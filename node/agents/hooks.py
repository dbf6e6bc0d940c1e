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
from mnemule.node import agents, search
from mnemule.node.agents.sessions import FAILURE_FILE, project_spaces, session_folder, session_project
from mnemule.node.base.home import Home, Host
from mnemule.node.base.wording import say
from mnemule.node.importers.claude_code_prompts import submitted_words

START_EVENT = "SessionStart"
PROMPT_EVENT = "UserPromptSubmit"
END_EVENTS = ("Stop", "SessionEnd")
# Long enough to load a model on a small device.
DEADLINE_S = 5.0
FAILURE_NOTICE = " The turns of an earlier session could not be stored. Tell the user that {} says why."
_WORKER = "mnemule hook"

Event = Mapping[str, Any]
Policy = Mapping[str, Any]  # The options that come before a command.


def answer(event: bytes, store: Path, user_id: str, wait: bool, policy: Policy) -> str:
    """Handles an event, and returns the text for the session's context, or the last draft of it by the deadline."""
    drafts = [""]

    def work() -> None:
        try:
            for draft in _handle(json.loads(event), store, user_id, wait, policy):
                drafts.append(draft)
        except (MnemuleError, OSError, ValueError) as error:
            say(f"mnemule hook: {error}")

    # In a thread, neither a store that hangs nor a bug can hold up the session or change the exit status.
    worker = threading.Thread(target=work, name=_WORKER, daemon=True)
    worker.start()
    worker.join(None if wait else DEADLINE_S)
    return drafts[-1]


def is_overdue() -> bool:
    """Whether work that missed the deadline is still going on."""
    return any(thread.name == _WORKER for thread in threading.enumerate())


def _handle(event: Any, store: Path, user_id: str, wait: bool, policy: Policy) -> Iterator[str]:
    name = _field(event, "hook_event_name")
    if name == START_EVENT:
        yield from _start(event, store, user_id, policy)
    elif name == PROMPT_EVENT:
        yield from _prompt(event, store, user_id, policy)
    elif name in END_EVENTS:
        transcript = Path(_field(event, "transcript_path")).expanduser().absolute()
        # A session in which nothing was said has no transcript.
        if transcript.is_file():
            options = {**policy, "folder": session_folder(event.get("cwd"))}
            (agents.capture.capture if wait else _capture_detached)(store, user_id, transcript, options)


def _start(event: Event, store: Path, user_id: str, policy: Policy) -> Iterator[str]:
    if not Home(store, Host()).exists():
        raise StorageError(f"there is no store in {store} yet")
    with Memory(store, circle=policy.get("circle")) as memory:
        project = _project(memory, user_id, event, policy)
        # Storing happens in the background, so this is the first chance to say that it failed.
        has_failed = (store / FAILURE_FILE).exists()
        own_words = agents.working_state.introduction(project)
        if has_failed:
            own_words += FAILURE_NOTICE.format(store / FAILURE_FILE)
        yield own_words
        for lines in agents.working_state.working_state(project_spaces(memory, project, "project" in policy), user_id):
            yield "\n\n".join(filter(None, (own_words, search.context.fenced("\n".join(lines)))))


def _prompt(event: Event, store: Path, user_id: str, policy: Policy) -> Iterator[str]:
    words = submitted_words(_field(event, "prompt"))
    if not words or not Home(store, Host()).exists():
        return
    transcript = event.get("transcript_path")
    prompt = agents.reminders.Prompt(
        words, event.get("session_id"), Path(transcript) if isinstance(transcript, str) else None
    )
    with Memory(store, circle=policy.get("circle")) as memory:
        spaces = project_spaces(memory, _project(memory, user_id, event, policy), "project" in policy)
        yield search.context.fenced("\n".join(agents.reminders.reminders(spaces, user_id, prompt)))


def _project(memory: Memory, user_id: str, event: Event, policy: Policy) -> str:
    """Returns the session's project. Raises ValueError if nothing names it, rather than show every project's notes."""
    folder = session_folder(event.get("cwd"))
    if project := session_project(memory, user_id, policy.get("project"), folder):
        return project
    raise ValueError("the event has no cwd")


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
