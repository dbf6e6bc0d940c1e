"""What a node ought to show, worked out from the calls that were made. It imports nothing of the product's.

A call is known by a mark: the id of the last op that it wrote. The model is told which marks a node holds, and each
op's header, but never looks into a body. Where the product names a few earlier versions, the model keeps all that the
caller held.
"""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Marks = Set[bytes]
Values = dict[str, str]  # By field: "memory", or "metadata.KEY".
Verb = Literal["add", "update", "repeat", "delete"]
Hold = Literal["quarantine", "sandbox"]

_DAY_SECONDS = 86_400
_YEAR_2020_SECONDS, _YEAR_2080_SECONDS = 1_577_836_800, 3_471_292_800
_EVENTS = {
    "ERASE": "erasure",
    "DROP": "retention",
    "QUARANTINE": "quarantine",
    "RELEASE": "release",
    "PROMOTE": "promotion",
    "LOSS": "loss",
}


class Header(NamedTuple):
    """For what a node chooses by itself: an episode's month, and the notes and months that an op is aimed at."""

    kind: str
    fleet: str
    month: int | None
    notes: tuple[str, ...]
    drops: tuple[int, ...]
    seconds: float  # When its writer says that it was written.


class Write(NamedTuple):
    mark: bytes
    verb: Verb
    values: Values
    saw: frozenset[bytes]


@dataclass
class Verdict:
    mark: bytes
    hold: Hold
    on_text: bool  # Then it ends when that text is written over.
    lifts: list[bytes] = field(default_factory=list)


@dataclass
class Note:
    user: str
    fleet: str
    month: int | None
    spared_by: frozenset[bytes]  # The erasures of its user that its writer held.
    writes: list[Write]
    verdicts: list[Verdict] = field(default_factory=list)
    trials: dict[bytes, bool] = field(default_factory=dict)  # Whether each was a success.
    lesson: tuple[str, str] | None = None  # A link's situation and action.
    written_seconds: float | None = None  # An episode's true time, if its node's clock was right.


class UserErasure(NamedTuple):
    mark: bytes
    user: str
    fleets: frozenset[str]


class Expected(NamedTuple):
    live: bool
    values: dict[str, set[str]]  # For each field, the winner and the losers. Which one wins is the product's choice.
    holds: set[Hold]


class Model:
    def __init__(self) -> None:
        self.notes: dict[str, Note] = {}
        self.headers: dict[bytes, Header] = {}
        self.copies: defaultdict[str, set[bytes]] = defaultdict(set)  # The ops that make an episode outlive its month.
        self.moves: defaultdict[str, set[bytes]] = defaultdict(set)  # The ops that put an episode in a later month.
        self.held_copies: dict[str, str] = {}  # For a note that crossed an erasure, the id of its copy in quarantine.
        self.fixes: list[list[str]] = []  # Episodes: an error, an action and a success.
        self.distilled: set[str] = set()  # The episodes that something has been distilled from.
        self.folds: set[bytes] = set()  # The deletes that consolidation wrote.
        self._folded_into: dict[bytes, list[str]] = {}  # The copies that each fold's repeat stands in for.
        self._last_fold: list[str] = []
        self.trail: dict[bytes, str] = {}  # The event of each op that the audit trail has to list.
        self._drops: dict[bytes, tuple[int, ...]] = {}
        self._erasures: defaultdict[str, set[bytes]] = defaultdict(set)
        self._user_erasures: list[UserErasure] = []

    def witness(self, op_id: bytes, header: Header) -> None:
        self.headers[op_id] = header
        if header.kind in _EVENTS:
            self.trail[op_id] = _EVENTS[header.kind]
        if header.kind == "IMPORT":
            copies = self.copies if header.month is None else self.moves
            copies[header.notes[0]].add(op_id)
            self.distilled.update(header.notes[1:])
        elif header.kind == "HELD COPY":
            self.held_copies[header.notes[1]] = header.notes[0]
        elif header.kind == "QUARANTINE" and header.notes[0] in self.notes:
            self.hold(op_id, header.notes[0], "quarantine")
        elif header.kind == "DROP":
            self._drops[op_id] = header.drops
        elif header.kind == "ERASE":
            for note_id in header.notes:
                self._erasures[note_id].add(op_id)

    def add(self, mark: bytes, held: Marks, fleet: str, user: str, notes: dict[str, Values]) -> None:
        spared_by = frozenset(erasure.mark for erasure in self._user_erasures if erasure.mark in held)
        for note_id, values in notes.items():
            writes = [Write(mark, "add", values, frozenset())]
            self.notes[note_id] = Note(user, fleet, self.headers[mark].month, spared_by, writes)

    def edit(self, mark: bytes, held: Marks, note_id: str, verb: Verb, values: Values) -> None:
        writes = self.notes[note_id].writes
        saw = frozenset(write.mark for write in writes if write.mark in held or write.verb == "add")
        writes.append(Write(mark, verb, values, saw))
        if verb == "update" and self.notes[note_id].month is not None and held.isdisjoint(self.copies[note_id]):
            self.copies[note_id].add(mark)  # An update keeps an episode, even if the product wrote no copy.

    def fold(self, mark: bytes, header: Header) -> None:
        """A fold is a repeat on the copy that it keeps, and then a delete of each other copy."""
        if header.kind == "REPEAT":
            self._last_fold = self._folded_into[mark] = []
        else:
            self.folds.add(mark)
            self._last_fold.append(header.notes[0])

    def hold(self, mark: bytes, note_id: str, hold: Hold, on_text: bool = False) -> None:
        self.notes[note_id].verdicts.append(Verdict(mark, hold, on_text))

    def lift(self, mark: bytes, held: Marks, note_id: str, hold: Hold) -> None:
        for verdict in self.notes[note_id].verdicts:
            if verdict.hold == hold and verdict.mark in held:
                verdict.lifts.append(mark)

    def erase_user(self, mark: bytes, held: Marks, fleet: str, user: str) -> None:
        """It reaches the eraser's fleet, and each that it knows a joined node to have come from."""
        known = {fleet, *(self.headers[each].fleet for each in held)}
        self._user_erasures.append(UserErasure(mark, user, frozenset(known)))

    def is_erased(self, note_id: str, held: Marks) -> bool:
        return self._is_named_by_pill(note_id, held) or bool(self._user_erasures_of(note_id, held))

    def is_late(self, note_id: str, held: Marks) -> bool:
        """Whether only erasures of its user reach it, and each came more than a day before it by believable clocks."""
        written = self.headers[self.notes[note_id].writes[0].mark].seconds
        erased = [self.headers[mark].seconds for mark in self._user_erasures_of(note_id, held)]
        if not erased or self._is_named_by_pill(note_id, held):
            return False
        return min(erased) >= _YEAR_2020_SECONDS and max(erased) + _DAY_SECONDS < written < _YEAR_2080_SECONDS

    def may_be_held(self, note_id: str, held: Marks) -> bool:
        """Whether its copy in quarantine may be there. That can arrive before any erasure does."""
        return note_id in self.held_copies and (self.is_late(note_id, held) or not self.is_erased(note_id, held))

    def is_copied(self, note_id: str) -> bool:
        return bool(self.copies.get(note_id) or self.moves.get(note_id) or note_id in self.held_copies)

    def dropped(self, held: Marks) -> set[int]:
        return {month for mark, months in self._drops.items() if mark in held for month in months}

    def lasting(self, ops: set[bytes], held: Marks) -> set[bytes]:
        """Those of the ops that the held drops leave."""
        dropped = self.dropped(held)
        return {op_id for op_id in ops if self.headers[op_id].month not in dropped} if dropped else ops

    def gone(self, held: Marks) -> set[str]:
        """The notes, held or not, of whose text the held erasures and drops must leave nothing."""
        dropped = self.dropped(held)
        going = (
            note_id
            for note_id, note in self.notes.items()
            if self.is_erased(note_id, held)
            or (note.month in dropped and not self._copies_outside(dropped, note_id) and note_id not in self.distilled)
        )
        return {note_id for note_id in going if not self.may_be_held(note_id, held)}

    def present(self, held: Marks) -> list[str]:
        """The ids of the notes that are live or deleted."""
        dropped = self.dropped(held)
        made = (
            note_id
            for note_id, note in self.notes.items()
            if (note.writes[0].mark in held and note.month not in dropped)
            or not held.isdisjoint(self._copies_outside(dropped, note_id))
        )
        return [note_id for note_id in made if not self.is_erased(note_id, held)]

    def expected(self, note_id: str, held: Marks) -> Expected | None:
        """None where nothing is promised, as while a write is here without one that it saw."""
        note = self.notes[note_id]
        writes = [write for write in note.writes if write.mark in held or write.verb == "add"]
        marks = {write.mark for write in writes}
        if not all(write.saw <= marks for write in writes):
            return None
        deleted = {mark for write in writes if write.verb == "delete" for mark in write.saw}
        removed = set(deleted)
        for write in reversed(writes):
            if write.mark in removed:
                removed |= write.saw
        survivors = {write.mark for write in writes if write.verb != "delete" and write.mark not in removed}
        live: bool | None = bool(survivors)
        if survivors and survivors <= self._folded_into.keys():
            live = self._outlives_by_folds(survivors, held)
        if live is None:
            return None
        standing = {name: _standing(writes, name, deleted) for write in writes for name in write.values}
        texts = {write.mark for write in standing["memory"]}
        verdicts = (v for v in note.verdicts if (v.mark in texts if v.on_text else v.mark in held))
        holds = {verdict.hold for verdict in verdicts if held.isdisjoint(verdict.lifts)}
        return Expected(live, {name: {w.values[name] for w in each} for name, each in standing.items()}, holds)

    def trials(self, note_id: str, held: Marks) -> list[int]:
        """A link's successes and failures."""
        outcomes = [success for mark, success in self.notes[note_id].trials.items() if mark in held]
        return [outcomes.count(True), outcomes.count(False)]

    def _is_named_by_pill(self, note_id: str, held: Marks) -> bool:
        return not held.isdisjoint(self._erasures.get(note_id, ()))

    def _user_erasures_of(self, note_id: str, held: Marks) -> list[bytes]:
        note = self.notes[note_id]
        return [
            mark
            for mark, user, fleets in self._user_erasures
            if mark in held and mark not in note.spared_by and user == note.user and note.fleet in fleets
        ]

    def _copies_outside(self, dropped: set[int], note_id: str) -> set[bytes]:
        moves = {mark for mark in self.moves.get(note_id, ()) if self.headers[mark].month not in dropped}
        return moves | self.copies.get(note_id, set())

    def _outlives_by_folds(self, repeats: set[bytes], held: Marks) -> bool | None:
        """Whether a deleted note lives on for the copies that were folded into it.

        It must if nobody has deleted one of them, and must not if people have deleted all. Between those, and where
        copies were folded more than once, it is the product's choice.
        """
        copies = [note_id for mark in repeats for note_id in self._folded_into[mark]]
        all_folded = [note_id for folded in self._folded_into.values() for note_id in folded]
        verdicts = []
        for note_id in copies:
            writes = self.notes[note_id].writes
            is_plain = all_folded.count(note_id) == 1 and not any(write.mark in self._folded_into for write in writes)
            if not is_plain or self.notes[note_id].month is not None or self.is_erased(note_id, held):
                return None
            deletes = [w for w in writes if w.verb == "delete" and w.mark in held and w.mark not in self.folds]
            seen = {mark for delete in deletes for mark in delete.saw}
            if not deletes:
                return True
            verdicts.append(all(write.mark in seen & held for write in writes if write.verb != "delete"))
        return False if all(verdicts) else None


def _standing(writes: list[Write], name: str, deleted: Marks) -> list[Write]:
    """The writes of a field that no later one replaced; of those, the ones that no delete saw, if there are any."""
    setters = [write for write in writes if name in write.values]
    standing = [write for write in setters if not any(write.mark in other.saw for other in setters)]
    return [write for write in standing if write.mark not in deleted] or standing
