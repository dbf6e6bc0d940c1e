"""What a new session should know about its project. Claude Code cuts a hook's output at 10,000 characters."""

import json
from collections.abc import Iterator
from typing import Any

from mnemule import Memory
from mnemule.node.base.wording import excerpt, harmless, short_id
from mnemule.node.results import Item
from mnemule.node.search.context import as_data

TURNS_MAX_COUNT = 10
KEPT_MAX_COUNT = 12
CANDIDATES_MAX_COUNT = 100
LINE_MAX_CHARS = 320
DEFAULT_IMPORTANCE = 3
# Those that `remember` gives. Episodes and scratchpads have others, and would crowd these out.
KEPT_KINDS = ["fact", "preference", "decision", "task", "event", "procedure", "note"]


def working_state(memory: Memory, user_id: str, project: str | None) -> Iterator[str]:
    """Yields an introduction and then each section, so that a deadline still leaves the first ones."""
    within = memory.in_project(project)

    def newest(space: Memory, filters: dict[str, Any]) -> list[Item]:
        return space.get_all(user_id=user_id, filters=filters, limit=CANDIDATES_MAX_COUNT)["results"]

    # A repository chooses its remote's name, so that is someone else's text too.
    named = json.dumps(as_data((project or "")[:LINE_MAX_CHARS]), ensure_ascii=False)
    yield (
        f"mnemule is your long-term memory. This project is {named}: pass that as `project` when you remember "
        "a decision or a task. `recall` finds more than the notes below."
    )
    if turns := newest(within, {"source": "claude-code"}):
        latest = sorted(turns, key=lambda note: note["created_at"], reverse=True)[:TURNS_MAX_COUNT]
        yield _section("The last turns in this project, oldest first:", latest[::-1])
    kept = newest(within, {"kind": {"in": KEPT_KINDS}})
    kept += [note for note in newest(memory, {"kind": "preference"}) if "project" not in note and note not in kept]
    if kept:
        ranked = sorted(kept, key=_importance, reverse=True)
        yield _section("Remembered, the most important first:", ranked[:KEPT_MAX_COUNT])


def _importance(note: Item) -> float:
    given = (note["metadata"] or {}).get("importance")
    return given if isinstance(given, int | float) else DEFAULT_IMPORTANCE


def _section(title: str, notes: list[Item]) -> str:
    return "\n".join([title, *map(_line, notes)])


def _line(note: Item) -> str:
    label = (note["metadata"] or {}).get("kind", note["role"])
    text = as_data(harmless(f"{label}: {note['memory'][: 2 * LINE_MAX_CHARS]}"))
    return f"- [{short_id(note['id'])}] {note['created_at'][:10]} {excerpt(text, LINE_MAX_CHARS)}"
