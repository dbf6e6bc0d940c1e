"""Turning episodes into links and facts that outlive them.

What is distilled gets its id from what it says and where that came from, so two nodes write the same note.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgpack
from blake3 import blake3

from mnemule.crdt.assertions import EVENT, Assertion, Tense, fold
from mnemule.crdt.edits import METADATA_PREFIX, TEXT, Edit, Origin
from mnemule.crdt.errors import RefusedError
from mnemule.crdt.hlc import DAY_MS, milliseconds
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, id_of
from mnemule.crdt.sight import Sight, has_readers
from mnemule.node.base.times import iso
from mnemule.node.core import lookup
from mnemule.node.core.experience_notes import Lesson, signature_of, with_topics
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.node.detect.signatures import ERROR, action_key, clipped, signature
from mnemule.node.experience import trails
from mnemule.node.experience.casebook import Casebook
from mnemule.node.experience.episodes import SUCCESS
from mnemule.node.experience.trails import BREAK, Episode, Finding
from mnemule.node.facts import extraction
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results.experience import Change
from mnemule.trace.facts.registers import Owner
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.writer import Writer

QUOTED_MAX_CHARS = 2000
ACTION_MAX_CHARS = 600
OBSERVATION_MAX_CHARS = 20_000
# Episodes with no run belong together while no pause between them is longer.
PAUSE_MAX_MS = 3_600_000
_SOURCE = {METADATA_PREFIX + "source": "consolidation"}

Verdict = Literal["ADD", "UPDATE", "RETIRE"]


class Run(NamedTuple):
    """One node's part of a run. Its episodes reach every other node in the order in which they were written."""

    user_id: str | None
    agent_id: str | None
    run_id: str | None
    project: str | None
    fleet: bytes
    node: bytes

    @classmethod
    def of(cls, note: Note) -> "Run":
        return cls(*note.origin[:3], note.origin.project, note.add.claims.fleet, note.add.chain.node)

    def origin(self, said_ms: int) -> Origin:
        """Returns the origin of what the run taught. It has no run id, so it stays when the run is deleted."""
        return Origin(self.user_id, self.agent_id, said_at=iso(said_ms), project=self.project)


class _Known(NamedTuple):
    """What is known of one fault, by the keys of its actions."""

    actions: set[str]
    # With the run that has reported it by `learn`, or the episode from which a merged branch has distilled it.
    counted: set[tuple[str, str | bytes]]


class Distiller:
    """Writes links and facts. Its methods yield a change for each note written, and None for each thing ignored."""

    def __init__(self, node: Node) -> None:
        # A note is sandboxed as its episodes are, whoever distils it.
        self._node = node.with_policy(project=None, sandbox=False)
        self._faults: dict[tuple[str | None, Sight, str], _Known] = {}

    def links(self, run: Run, since: int) -> Iterator[Change | None]:
        """Writes the links that a run's episodes show. `since` is the stamp of its first new episode."""
        with self._node.store.read() as views:
            episodes = list(_back_to_a_fresh_start(views, run, since))
        found: set[bytes] = set()
        for finding in trails.findings(reversed(episodes)):
            action = "; then ".join(clipped(each.text, ACTION_MAX_CHARS).strip() for each in finding.actions)
            # Tries of one run on one day are far from independent, so they are one trial.
            day = finding.result.said_ms // DAY_MS
            note_id = _derived_id(*run, day, finding.error.signature, action_key(action), finding.success)
            if note_id not in found and self._is_new(run, note_id):
                yield self._link(run, note_id, finding, action)
            found.add(note_id)

    def facts(self, episode_id: bytes) -> Iterator[Change | None]:
        with self._node.store.read() as views:
            note = views.sound_note(episode_id)
        if not note or not has_readers(note):
            return
        run = Run.of(note)
        # An observation is the agent's word, so an "I" in it is not the user.
        origin = run.origin(note.said_ms)._replace(actor_id=run.agent_id or "agent")
        for fact in extraction.facts_in(self._node, note.text[:OBSERVATION_MAX_CHARS], origin):
            note_id = _derived_id(note.id, *fact.gist[:3])
            if fact.relation != EVENT and self._is_new(run, note_id):
                yield self._fact(note, note_id, fact)

    def _link(self, run: Run, note_id: bytes, finding: Finding, action: str) -> Change | None:
        error, actions, result, success = finding
        leads_to = result.signature if result.kind == ERROR else signature(ERROR, result.text)
        outcome, outcome_signature = (result.text, leads_to) if success else (None, None)
        lesson = Lesson(error.text, action, outcome, success, error.signature, outcome_signature)
        sources = (error, *actions, result)
        known = self._known(run, error.signature)
        key = action_key(action)
        if (key, run.run_id) in known.counted or (key, result.id) in known.counted:
            return None
        edit = lesson.edit(run.origin(result.said_ms))._replace(sandboxed=any(each.sandboxed for each in sources))
        if not (passed := self._screened(edit)):
            return None
        verdict: Verdict = "UPDATE" if key in known.actions else "ADD"
        known.actions.add(key)
        return self._write(run, note_id, with_topics(passed, lesson), [each.id for each in sources], verdict, "link")

    def _known(self, run: Run, fault: str) -> _Known:
        sight = Sight(None, run.agent_id, run.project)
        if (key := (run.user_id, sight, fault)) not in self._faults:
            known = self._faults[key] = _Known(set(), set())
            with self._node.store.read() as views:
                for link in Casebook(views, run.user_id, sight).links(fault):
                    action, note = action_key(link.lesson.action), link.note
                    known.actions.add(action)
                    if grounds := note.add.claims.notes[-1] if link.is_distilled else note.origin.run_id:
                        known.counted.add((action, grounds))
        return self._faults[key]

    def _fact(self, episode: Note, note_id: bytes, fact: Assertion) -> Change | None:
        run = Run.of(episode)
        with self._node.store.read() as views:
            verdict = _verdict(Knowledge(self._node, views, episode.said_ms, agent_id=run.agent_id), episode, fact)
        said = f"{fact.subject} {fact.relation.replace('_', ' ')} {fact.value}".strip()
        tense = {Tense.PAST: "Earlier: ", Tense.PLANNED: "Planned: "}.get(fact.tense, "")
        text = f"Not true: {said}" if fact.negated else tense + said
        stated = fact._replace(start=0, end=len(text))
        registers = {TEXT: text, METADATA_PREFIX + "kind": "fact"}
        edit = Edit(registers, origin=run.origin(episode.said_ms), facts=(stated,), sandboxed=episode.sandboxed)
        if not verdict or not (passed := self._screened(edit)):
            return None
        return self._write(run, note_id, passed, [episode.id], verdict, "fact")

    def _screened(self, edit: Edit) -> Screened | None:
        try:
            return screened(self._node, [edit._replace(registers={**edit.registers, **_SOURCE})])[0]
        except RefusedError:
            return None

    def _is_new(self, run: Run, note_id: bytes) -> bool:
        with self._node.store.read() as views:
            return not lookup.is_taken(views, run.fleet, note_id)

    def _write(
        self,
        run: Run,
        note_id: bytes,
        edit: Screened,
        sources: list[bytes],
        verdict: Verdict,
        kind: Literal["link", "fact"],
    ) -> Change | None:
        def write(writer: Writer) -> bool:
            # Another process may have written it, or erased one of its episodes, in the meantime.
            if lookup.is_taken(writer.views, run.fleet, note_id) or not all(map(writer.views.sound_note, sources)):
                return False
            writer.add(run.fleet, edit, note_id, tuple(sources))
            return True

        if not self._node.write(write) or edit.flags or edit.sandboxed:
            return None
        named = list(map(id_text, sources))
        return Change(id=id_text(note_id), event=verdict, kind=kind, memory=edit.registers[TEXT], sources=named)


def _derived_id(*parts: object) -> bytes:
    return id_of(blake3(b"mnemule distilled" + msgpack.packb(parts)).digest())


def _back_to_a_fresh_start(views: Views, run: Run, since: int) -> Iterator[Episode]:
    """Yields the run's episodes, newest first, as far back as any can bear on the new ones."""
    later_ms = None
    for note in views.newest_notes(run.user_id, run.agent_id, run.run_id, run.project):
        is_old = note.add.claims.stamp < since
        written_ms = milliseconds(note.add.claims.stamp)
        paused = run.run_id is None and later_ms is not None and later_ms - written_ms > PAUSE_MAX_MS
        if is_old and paused:
            return
        # An import has not kept their order, and brings its lessons along.
        signed = signature_of(note.origin)
        if not signed or Run.of(note) != run or note.add.claims.kind == Kind.IMPORT:
            continue
        kind = str(note.metadata.get("kind")) if has_readers(note) else BREAK
        if is_old and kind == SUCCESS:
            return
        episode = Episode(note.id, kind, signed, clipped(note.text, QUOTED_MAX_CHARS), note.said_ms, note.sandboxed)
        yield from (episode._replace(kind=BREAK), episode) if paused else (episode,)
        later_ms = written_ms


def _verdict(knowledge: Knowledge, episode: Note, fact: Assertion) -> Verdict | None:
    """Returns how an observed fact changes what held at the time, or None if it was known."""
    beliefs = knowledge.of(Owner.of(episode.origin)).beliefs(fact.subject, fact.relation)
    if fact.tense != Tense.CURRENT:
        return None if any(belief.says.gist == fact.gist for belief in beliefs) else "ADD"
    held = [belief.says for belief in beliefs if knowledge.holds(belief)]
    if any(says.gist == fact.gist for says in held):
        return None
    values = {fold(says.value) for says in held if not says.negated}
    if fact.negated:
        return "RETIRE" if fold(fact.value) in values or (values and not fact.value) else "ADD"
    return "UPDATE" if values and fact.single else "ADD"
