"""A run's scratchpad. Each entry is a note, so two nodes merge by union; the cap applies when it is read."""

from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt.edits import METADATA_PREFIX, TEXT, Edit, Origin
from mnemule.crdt.errors import UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import Sight
from mnemule.node.base.arguments import NOTE_MAX_BYTES, checked_text, filled_text
from mnemule.node.core import lookup
from mnemule.node.core.items import id_text, node_name
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.node.detect.personal import without_secrets
from mnemule.node.detect.signatures import digest
from mnemule.node.results.experience import Deleted, ScratchNote, Scratchpad
from mnemule.node.search.context import as_data, count_tokens
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer

GOAL, HYPOTHESIS, NOTE = "goal", "hypothesis", "note"
SCRATCHPAD_MAX_TOKENS = 4000
# So that the goal, the hypothesis and the latest note always fit together.
ENTRY_MAX_TOKENS = {GOAL: 900, HYPOTHESIS: 900, NOTE: 2000}


class _Entry(NamedTuple):
    kind: str
    note: Note
    label: str

    @property
    def line(self) -> str:
        return f"{self.label}: {self.note.text}"


def scratchpad_lines(views: Views, scope: Scope, sight: Sight, max_tokens: int) -> list[str]:
    """Returns a run's scratchpad as lines for `context`. The budget covers each line as an item of a list."""
    if scope.run is None:
        return []
    if scope.user is None:
        latest = next(filter(sight.admits, views.newest_notes(*scope, sight.project)), None)
        scope = scope._replace(user=latest.origin.user_id if latest else None)
    return [entry.line for entry in _fitting(views, scope, sight, min(max_tokens, SCRATCHPAD_MAX_TOKENS))[0]]


def read(node: Node, scope: Scope) -> Scratchpad:
    with node.store.read() as views:
        sight = lookup.sight_today(node, views, scope.agent)
        entries, truncated = _fitting(views, scope, sight, SCRATCHPAD_MAX_TOKENS)
        heads = {entry.label: entry.note.text for entry in entries}
        notes = [
            ScratchNote(id=id_text(note.id), kind=kind, text=note.text, node=node_name(views.log, note.add.chain.node))
            for kind, note, label in entries
            if label not in (GOAL, HYPOTHESIS)
        ]
    tokens = sum(_cost(entry.line) for entry in entries)
    return Scratchpad(
        goal=heads.get(GOAL), hypothesis=heads.get(HYPOTHESIS), notes=notes, tokens=tokens, truncated=truncated
    )


def update(node: Node, scope: Scope, goal: object, hypothesis: object, note: object) -> Scratchpad:
    given = {kind: text for kind, text in ((GOAL, goal), (HYPOTHESIS, hypothesis), (NOTE, note)) if text is not None}
    if not given:
        raise UsageError("nothing to write: give a goal, a hypothesis or a note")
    texts = {kind: text for kind in given if (text := _checked(kind, given[kind]))}
    edits = dict(zip(texts, screened(node, [_edit(scope, *pair) for pair in texts.items()]), strict=True))
    reasons = {kind: reason for kind, edit in edits.items() for reason in edit.flags.values()}

    def write(writer: Writer) -> None:
        # Deleting what it replaces, rather than trusting stamps, lets a goal win over one from a wrong clock.
        replaced = (kind for kind in given if kind != NOTE and kind not in reasons)
        for old in [old for kind in replaced for old in _replaceable(node, writer.views, scope, kind)]:
            writer.edit(old, Kind.DELETE)
        for edit in edits.values():
            writer.add(node.fleet(), edit, episodic=True)

    node.write(write)
    pad = read(node, scope)
    if reasons:
        pad["quarantined"] = "; ".join(f"the {kind}: {reason}" for kind, reason in reasons.items())
    return pad


def clear(node: Node, scope: Scope) -> Deleted:
    def write(writer: Writer) -> int:
        notes = _clearable(node, writer.views, scope)
        for note in notes:
            writer.edit(note, Kind.DELETE)
        return len(notes)

    return Deleted(deleted=node.write(write))


def count_entries(node: Node, scope: Scope) -> int:
    """Returns how many notes `clear` would delete."""
    with node.store.read() as views:
        return len(_clearable(node, views, scope))


def _clearable(node: Node, views: Views, scope: Scope) -> list[Note]:
    return [note for kind in ENTRY_MAX_TOKENS for note in _replaceable(node, views, scope, kind)]


def _checked(kind: str, given: object) -> str:
    text = (filled_text if kind == NOTE else checked_text)(given, f"the {kind}", NOTE_MAX_BYTES).strip()
    text = without_secrets(text)  # An agent writes it, and it goes to every node.
    if (tokens := count_tokens(as_data(text))) > ENTRY_MAX_TOKENS[kind]:
        raise UsageError(
            f"the {kind} has {tokens:,} tokens, over its limit of {ENTRY_MAX_TOKENS[kind]:,} "
            f"in a scratchpad of {SCRATCHPAD_MAX_TOKENS:,}"
        )
    return text


def _edit(scope: Scope, kind: str, text: str) -> Edit:
    registers = {TEXT: text, METADATA_PREFIX + "kind": "scratchpad"}
    return Edit(registers, origin=Origin(*scope, "assistant", topics=(_topic(scope, kind),)))


def _topic(scope: Scope, kind: str) -> str:
    return f"{kind}:{digest(scope.run or '')}"


def _newest(views: Views, scope: Scope, sight: Sight, kind: str) -> Iterator[Note]:
    notes = filter(sight.admits, views.newest_in_topic(scope.user, _topic(scope, kind)))
    return (note for note in notes if scope.agent in (None, note.origin.agent_id))


def _replaceable(node: Node, views: Views, scope: Scope, kind: str) -> Iterator[Note]:
    """Yields the entries that this writer may delete. A sandboxed agent may not take away what others see."""
    confined = node.policy.confines(scope.agent)
    return (note for note in _newest(views, scope, node.sight(scope.agent), kind) if note.sandboxed or not confined)


def _by_priority(views: Views, scope: Scope, sight: Sight) -> Iterator[_Entry]:
    """Yields the goal, the hypothesis, any that were set concurrently with those, and then the notes, newest first."""
    heads = {kind: list(_newest(views, scope, sight, kind)) for kind in (GOAL, HYPOTHESIS)}
    yield from (_Entry(kind, notes[0], kind) for kind, notes in heads.items() if notes)
    for kind, notes in heads.items():
        rivals = {note.text: note for note in notes if note.text != notes[0].text}
        yield from (_Entry(kind, note, f"other {kind}") for note in rivals.values())
    yield from (_Entry(NOTE, note, NOTE) for note in _newest(views, scope, sight, NOTE))


def _fitting(views: Views, scope: Scope, sight: Sight, budget: int) -> tuple[list[_Entry], bool]:
    """Returns the entries that fit, in the order in which they are shown, and whether any was left out."""
    heads: list[_Entry] = []
    notes: list[_Entry] = []
    truncated = False
    for entry in _by_priority(views, scope, sight):
        if (cost := _cost(entry.line)) <= budget:
            budget -= cost
            (notes if entry.kind == NOTE else heads).append(entry)
            continue
        truncated = True
        if entry.kind == NOTE:
            break
    return heads + notes[::-1], truncated


def _cost(line: str) -> int:
    return count_tokens(f"- {as_data(line)}\n")
