"""Storing a Claude Code session's new turns. The hook runs this module in the background."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from mnemule import Memory, MnemuleError
from mnemule.node.guards.personal import without_secrets

FAILURE_FILE = "hook-failure.txt"
# Only an agent's notes are sandboxed.
SANDBOXED_AGENT = "claude-code"


def capture(store: Path, user_id: str, transcript: Path, options: Mapping[str, Any]) -> None:
    """The importer knows the turns that it has stored before. A failure is left where the user can find it."""
    agent_id = SANDBOXED_AGENT if options.get("sandbox") else None
    with Memory(store, **options) as memory, FileLock(store / "hook.lock", mode=0o600):
        try:
            memory.import_from(transcript, user_id, agent_id=agent_id, rewrite=without_secrets)
        except (MnemuleError, OSError) as error:
            (store / FAILURE_FILE).write_text(f"{transcript}: {error}\n", "utf-8", "backslashreplace")
            raise
        (store / FAILURE_FILE).unlink(missing_ok=True)


if __name__ == "__main__":
    capture(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), json.loads(sys.argv[4]))
