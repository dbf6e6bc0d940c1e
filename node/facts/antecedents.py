"""Finding the earlier message to which a pronoun or a correction refers."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.assertions import Assertion, Tense
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import NOTE_STREAM, Chain, Op
from mnemule.node.core.node import Node
from mnemule.node.facts.loans import Lender
from mnemule.trace.extract.statements import Setting, Statement
from mnemule.trace.extract.statements import Tense as StatedTense
from mnemule.trace.facts.registers import Owner
from mnemule.trace.facts.versions import text_facts
from mnemule.trace.store import Store
from mnemule.trace.views.note_views import Views

LOOK_BACK_MAX_OPS = 256
# After so long, "scratch that" is likelier to mean something that was never written down.
JUST_SAID_MAX_MS = 30 * 60 * 1000
TENSES: dict[StatedTense, Tense] = {"current": Tense.CURRENT, "past": Tense.PAST, "planned": Tense.PLANNED}
_TENSE_NAMES = {tense: name for name, tense in TENSES.items()}


class Antecedent(NamedTuple):
    speaker: str
    text: str
    statements: Sequence[Statement]
    said_ms: int
    lenders: list[Lender]  # Itself, and then the notes whose words it has borrowed.
    # Whether it is of the same conversation, and its speaker has said nothing since.
    is_adjacent: Callable[[], bool] = lambda: True
    reply: str = ""  # What somebody else has said since.

    def given_to(self, setting: Setting, said_ms: int) -> Setting:
        """Returns the setting of a message that follows this one at `said_ms`."""

        def is_just_said() -> bool:
            return abs(said_ms - self.said_ms) <= JUST_SAID_MAX_MS and self.is_adjacent()

        speaker, role, said_at, listener = setting[:4]
        return Setting(speaker, role, said_at, listener, self.statements, self.text, is_just_said, self.reply)


def speaker_of(origin: Origin) -> str:
    return origin.actor_id or origin.role or Owner.of(origin).name


def last_said(node: Node, origin: Origin, now_ms: int) -> Antecedent | None:
    """Returns the newest note of a scope, as the antecedent of a message that is about to be written."""
    with node.store.read() as views:
        note = next(views.newest_notes(origin.user_id, origin.agent_id, origin.run_id, origin.project), None)
        if note and hlc.milliseconds(note.add.claims.stamp) > now_ms:
            note = _last_added_here(views, note, origin)  # A faster clock's note was not the last thing said.
        if note is None or Owner.of(note.origin) != Owner.of(origin) or not text_facts(note):
            return None
        return _of_note(node, views, note, origin, node.fleet(), partial(_is_adjacent, node.store, note, origin))


def _last_added_here(views: Views, newest: Note, origin: Origin) -> Note | None:
    """Returns the note that this node last wrote for the same user, if it is live and in the same scope."""
    op = _last_own_op(views, newest.add.claims.user)
    note = views.sound_note(op.note) if op and op.note else None
    is_in_scope = note and (note.origin[:3], note.origin.project) == (origin[:3], origin.project)
    return note if note and note.live and is_in_scope else None


def _is_adjacent(store: Store, note: Note, origin: Origin) -> bool:
    """Whether this node's last op for the user was on this note, and the note is in this scope."""
    with store.read() as views:
        op = _last_own_op(views, note.add.claims.user)
    return op is not None and op.note == note.id and note.origin[:3] == origin[:3]


def _last_own_op(views: Views, user: bytes) -> Op | None:
    """Returns the last op that this node wrote for a user, unless that is long ago."""
    log = views.log
    for branch in log.chains.of(Chain(views.local.identity().node, NOTE_STREAM))[:1]:
        for seq in range(branch.last, max(branch.last - LOOK_BACK_MAX_OPS, 0), -1):
            op = log.sound_op(log.position(branch.number, seq))
            if op and op.claims.user == user:
                return op
    return None


def said_before(node: Node, note: Note) -> Antecedent | None:
    """Returns the message that a stored note followed. If that one is gone, no other takes its place."""

    def voice(origin: Origin) -> object:
        return origin[:3], origin.project, speaker_of(origin)

    with node.store.read() as views:
        start = min((position for position, _ in views.creations(note.id)), default=0)
        for position in reversed(range(max(start - LOOK_BACK_MAX_OPS, 0), start)):
            op = views.log.sound_op(position)
            if not op or not op.creates or op.claims.user != note.add.claims.user:
                continue
            other = views.note_of(position, op)
            if other and voice(other.origin) != voice(note.origin):
                continue
            if not other or not (other.live or other.is_folded):
                return None
            is_adjacent = partial(operator.eq, op.chain.node, note.add.chain.node)
            return _of_note(node, views, other, note.origin, note.add.claims.fleet, is_adjacent)
    return None


def _of_note(
    node: Node, views: Views, note: Note, after: Origin, fleet: bytes, is_adjacent: Callable[[], bool]
) -> Antecedent | None:
    """Returns a note as an antecedent, or None if the later message may not borrow its words, as from a sandbox."""
    sight = node.sight(after.agent_id if node.policy.sandbox else None)
    lender_ids = [note_id for write in note.stating for note_id in note.lenders_of(write)]
    notes = [note, *map(views.sound_note, lender_ids)]
    lenders = []
    for each in notes:
        # An erasure reaches only the ops of its own fleet id, so no words are lent across a join.
        if each is None or each.add.claims.fleet != fleet or not (sight.allows(each) or each.is_folded):
            return None
        # An earlier lender may have been edited since it lent its words.
        writes = each.writes if each is note else views.whole(each).writes
        lenders.append(Lender(each.id, [fact for write in writes for fact in write.edit.facts]))
    statements = list(map(_statement, sorted(text_facts(note), key=lambda fact: fact.start)))
    return Antecedent(speaker_of(note.origin), note.text, statements, note.said_ms, lenders, is_adjacent)


def _statement(fact: Assertion) -> Statement:
    return Statement(*fact[:3], (fact.start, fact.end), fact.single, fact.negated, _TENSE_NAMES[fact.tense])
