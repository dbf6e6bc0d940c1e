"""What a new session should know about its project."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from mnemule import Memory
from mnemule.crdt.assertions import fold
from mnemule.node.agents.note_lines import OUTDATED_TITLE, section
from mnemule.node.answers.essentials import essential_notes
from mnemule.node.results import Item
from mnemule.node.search.changes import successors
from mnemule.node.search.context import as_data

TURNS_MAX_COUNT = 10
ESSENTIAL_MAX_COUNT = 10
KEPT_MAX_COUNT = 12
CANDIDATES_MAX_COUNT = 100
LINE_MAX_CHARS = 320
NOTES_MAX_CHARS = 8800
DEFAULT_IMPORTANCE = 3
# Those that `remember` gives. Episodes and scratchpads have others, and would crowd these out.
KEPT_KINDS = ["fact", "preference", "decision", "task", "event", "procedure", "note"]
ESSENTIAL_TITLE = "Never to be missed:"
KEPT_TITLE = "Remembered, the most important first:"
TURNS_TITLE = "The last turns in this project, oldest first:"

_TURNS = {"source": "claude-code"}
_KEPT = {"kind": KEPT_KINDS}
_PREFERENCES = {"kind": "preference"}
# A model often gives `remember` no kind.
_UNSORTED = {"role": "user", "NOT": [{"kind": "*"}, {"source": "*"}]}


def introduction(project: str) -> str:
    # A repository chooses its remote's name, so that is someone else's text too.
    named = json.dumps(as_data(project[:LINE_MAX_CHARS]), ensure_ascii=False)
    return (
        f"mnemule is your long-term memory. This project is {named}: pass that as `project` when you remember "
        "a decision or a task. `recall` finds more than the notes below."
    )


def working_state(spaces: list[Memory], user_id: str) -> Iterator[list[str]]:
    """Yields ever better drafts of the lines, so that a deadline still leaves one. What holds now comes first."""
    projects = [space._with_policy(project=space._node.policy.writes_to) for space in spaces]
    turns = _newest(projects, user_id, _TURNS)[:TURNS_MAX_COUNT]
    yield _lines([], [], [], turns)

    essential = essential_notes(spaces[0]._node, user_id)[:ESSENTIAL_MAX_COUNT]
    labelled = _newest(projects, user_id, _KEPT) + _newest(spaces[:1], user_id, _PREFERENCES)
    ranked = sorted(labelled + _newest(projects, user_id, _UNSORTED), key=_importance, reverse=True)
    candidates = _distinct(ranked, essential)[: 2 * KEPT_MAX_COUNT]
    yield _lines(essential, candidates[:KEPT_MAX_COUNT], [], turns)

    # This step may have to load the model.
    later: dict[str, Item] = {}
    for space in spaces:
        if note_ids := [note["id"] for note in candidates if space._node.sight().reads(note.get("project"))]:
            later |= successors(space._node, user_id, note_ids)
    # A note that holds now takes the rank of the one that it changed.
    current = _distinct((later.get(note["id"], note) for note in candidates), essential)[:KEPT_MAX_COUNT]
    shown_ids = {note["id"] for note in (*essential, *current)}
    outdated = [note for note in candidates if note["id"] in later and later[note["id"]]["id"] in shown_ids]
    yield _lines(essential, current, outdated, turns)


def _newest(spaces: list[Memory], user_id: str, filters: dict[str, Any]) -> list[Item]:
    pages = (space.get_all(user_id=user_id, filters=filters, limit=CANDIDATES_MAX_COUNT) for space in spaces)
    notes = {note["id"]: note for page in pages for note in page["results"]}
    return sorted(notes.values(), key=lambda note: note["created_at"], reverse=True)


def _distinct(notes: Iterable[Item], shown: list[Item]) -> list[Item]:
    """Returns the first note with each text, unless one that is shown has it already."""
    by_text: dict[str, Item] = {}
    for note in notes:
        by_text.setdefault(fold(note["memory"]), note)
    shown_texts = {fold(note["memory"]) for note in shown}
    return [note for text, note in by_text.items() if text not in shown_texts]


def _lines(essential: list[Item], kept: list[Item], outdated: list[Item], turns: list[Item]) -> list[str]:
    """Returns the sections. A note that is known to be replaced is left out, and the oldest turns if room is short."""
    lines = section(ESSENTIAL_TITLE, essential, LINE_MAX_CHARS)
    for title, notes in ((KEPT_TITLE, kept), (OUTDATED_TITLE, outdated)):
        lines += section(title, (note for note in notes if "replaced_by" not in note), LINE_MAX_CHARS)
    drafts = [lines + section(TURNS_TITLE, turns[:count][::-1], LINE_MAX_CHARS) for count in range(len(turns), 0, -1)]
    drafts += [lines[:count] for count in range(len(lines), -1, -1)]
    return next(draft for draft in drafts if len("\n".join(draft)) <= NOTES_MAX_CHARS)


def _importance(note: Item) -> float:
    given = (note["metadata"] or {}).get("importance")
    return given if isinstance(given, int | float) else DEFAULT_IMPORTANCE
