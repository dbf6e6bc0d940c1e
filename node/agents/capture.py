"""Storing a Claude Code session's new turns. The hook runs this module in the background."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from mnemule import Memory, MnemuleError
from mnemule.node.agents.sessions import FAILURE_FILE, session_project
from mnemule.node.detect.personal import without_secrets

# Only an agent's notes are sandboxed.
SANDBOXED_AGENT = "claude-code"


def capture(store: Path, user_id: str, transcript: Path, options: Mapping[str, Any]) -> None:
    """Imports the transcript's new turns. A failure is written to a file, where the user can find it."""
    with (
        Memory(store, sandbox=options.get("sandbox"), pii=options.get("pii"), circle=options.get("circle")) as opened,
        FileLock(store / "hook.lock", mode=0o600),
    ):
        agent_id = SANDBOXED_AGENT if opened._node.policy.sandbox else None
        try:
            project = session_project(opened, user_id, options.get("project"), options.get("folder"))
            memory = opened._with_policy(project=project, redacts_secrets=True)
            # The policy covers the metadata too. `rewrite` comes first, so that pii="block" loses no turn to a secret.
            memory.import_from(transcript, user_id, agent_id=agent_id, rewrite=without_secrets)
        except (MnemuleError, OSError) as error:
            (store / FAILURE_FILE).write_text(f"{transcript}: {error}\n", "utf-8", "backslashreplace")
            raise
        (store / FAILURE_FILE).unlink(missing_ok=True)


if __name__ == "__main__":
    capture(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), json.loads(sys.argv[4]))
