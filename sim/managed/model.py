"""What a member of a managed fleet ought to show, worked out from the calls that were made.

The model is told which ops a device holds, but never looks into one. Where the product names a few heads, the model
keeps all that the caller held.
"""

from collections import defaultdict
from enum import Enum, auto
from typing import NamedTuple

from mnemule.sim.managed.acts import Act, Appointment, Decision, Erasure, Marks, Note, Write
from mnemule.sim.managed.roster import Roster, Verdict


class Fate(Enum):
    SHOWN = auto()
    DELETED = auto()
    HELD = auto()  # Its author had lost the right, and no admin has accepted it.
    HIDDEN = auto()  # An erasure request awaits its decision.
    ERASED = auto()
    OPEN = auto()  # The promises allow more than one outcome.


class Expected(NamedTuple):
    fate: Fate
    texts: frozenset[str] = frozenset()  # Which of several concurrent texts wins is the product's choice.


class Model:
    def __init__(self) -> None:
        self.roster_acts: list[Act] = []
        self.notes: dict[str, Note] = {}
        self.erasures: list[Erasure] = []
        self.decisions: list[Decision] = []
        self.authors: dict[bytes, str] = {}
        # Each circle that anybody, a thief included, has ever put a device in.
        self.ever_in: defaultdict[str, set[str]] = defaultdict(set)

    def view(self, held: Marks) -> "View":
        return View(self, held)

    def was_ever_in(self, device: str, circle: str) -> bool:
        was_admin = any(isinstance(act, Appointment) and act.device == device for act in self.roster_acts)
        return was_admin or circle in self.ever_in[device]


class View:
    """The fleet as a device that holds these ops has to see it."""

    def __init__(self, model: Model, held: Marks) -> None:
        self.held = held
        self.roster = Roster(model.roster_acts, held, model.authors)
        self.notes = [note for note in model.notes.values() if note.add.mark in held]
        self.erasures = [erasure for erasure in model.erasures if erasure.mark in held]
        self._decisions = [decision for decision in model.decisions if decision.mark in held]

    def expected(self, note: Note) -> Expected:
        effects = {self.effect(erasure) for erasure in self.erasures if reaches(erasure, note)}
        for fate in (Fate.ERASED, Fate.OPEN, Fate.HIDDEN):
            if fate in effects:
                return Expected(fate)
        verdicts = {write: self.roster.in_force(write) for write in note.writes if write.mark in self.held}
        if verdicts[note.add] is False:
            return Expected(Fate.HELD)
        if None in verdicts.values():
            return Expected(Fate.OPEN)
        writes = [write for write, in_force in verdicts.items() if in_force]
        if any(not write.replaces <= self.held for write in writes):
            return Expected(Fate.OPEN)  # An edit has overtaken the one that it replaces.
        if all(write.text is None for write in _latest(writes)):
            return Expected(Fate.DELETED)
        texts = _latest([write for write in writes if write.text is not None])
        return Expected(Fate.SHOWN, frozenset(write.text for write in texts if write.text))

    def effect(self, erasure: Erasure) -> Fate | None:
        """Returns what an erasure does to the notes that it reaches: None if it does nothing."""
        in_force = self.roster.in_force(erasure)
        is_final = erasure.rights is None or any(isinstance(right, Appointment) for right in erasure.rights)
        approved = self._is_decided(erasure, approves=True)
        if approved or (is_final and in_force):
            return Fate.ERASED
        declined = self._is_decided(erasure, approves=False)
        if None in (in_force, approved, declined):
            return Fate.OPEN
        return Fate.HIDDEN if in_force and not declined else None

    def writes_in_force(self, note: Note) -> Marks:
        return frozenset(write.mark for write in note.writes if write.mark in self.held and self.roster.in_force(write))

    def _is_decided(self, erasure: Erasure, approves: bool) -> Verdict:
        verdicts = {
            self.roster.in_force(decision)
            for decision in self._decisions
            if (decision.erasure_id, decision.circle, decision.approves) == (erasure.id, erasure.circle, approves)
        }
        if True in verdicts:
            return True
        return None if None in verdicts else False


def reaches(erasure: Erasure, note: Note) -> bool:
    """Whether the erasure is aimed at the note. A user's takes each of their notes whose writer had not seen it."""
    if erasure.circle != note.add.circle:
        return False
    return erasure.note_id == note.id or (erasure.user == note.user and erasure.mark not in note.add.saw)


def _latest(writes: list[Write]) -> list[Write]:
    """Returns the writes that no other of them replaces."""
    replaced = frozenset().union(*(write.replaces for write in writes))
    return [write for write in writes if write.mark not in replaced]
