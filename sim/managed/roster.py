"""Who is what, and whose acts count, for a device that holds a given set of ops."""

from collections.abc import Iterable
from typing import TypeVar

from mnemule.sim.managed.acts import (
    MAIN,
    Acceptance,
    Act,
    Admission,
    Appointment,
    CircleAct,
    CircleCreation,
    Deposal,
    DeviceAct,
    Founding,
    Grant,
    Marks,
    Revocation,
    Right,
    Write,
)

A = TypeVar("A", bound=DeviceAct)
# True or False where the promises decide, and None where they leave the product a choice.
Verdict = bool | None


def agreed(verdicts: Iterable[Verdict]) -> Verdict:
    """Returns the verdict that all these share, or None if they differ."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else None


class Roster:
    def __init__(self, acts: list[Act], held: Marks, authors: dict[bytes, str]) -> None:
        """`authors` names the device that wrote each op."""
        self._acts = acts
        self._held = held
        self._authors = authors
        known = [act for act in acts if act.mark in held]
        deposals = [act for act in known if isinstance(act, Deposal)]
        self._valid = [act for act in known if _outlasts(act, deposals)]
        self.circles = {MAIN} | {act.circle for act in self._valid if isinstance(act, CircleCreation)}
        about_devices = [act for act in self._valid if isinstance(act, DeviceAct)]
        appointed = {act.device for act in about_devices if isinstance(act, Appointment)}
        admitted = {act.device for act in about_devices if isinstance(act, Admission)}
        dismissed = {act.device for act in about_devices if isinstance(act, Revocation)} - appointed
        self.deposed = {act.device for act in deposals}
        self.revoked = dismissed | self.deposed
        self.admins = appointed - self.revoked
        self.members = (appointed | admitted) - self.revoked
        self._appointed = appointed

    def roles(self, device: str) -> dict[str, str]:
        """Returns the device's role in each circle that it is in."""
        if device in self.admins:
            return dict.fromkeys(self.circles, "admin")
        grants = sorted(self._live_grants(device), key=lambda grant: grant.role == "writer")
        return {grant.circle: grant.role for grant in grants if grant.role}

    def rights(self, device: str, circle: str) -> tuple[Right, ...]:
        """Returns what entitles the device to write in the circle."""
        if device in self.admins:
            return tuple(self._about(device, Appointment))
        return tuple(grant for grant in self._live_grants(device) if (grant.circle, grant.role) == (circle, "writer"))

    def in_force(self, act: CircleAct) -> Verdict:
        """Whether its author had the right to this act, or else an admin has accepted it."""
        if act.rights == ():
            return False
        if act.rights is None:
            verdict = self._is_carried_over(act)
        else:
            verdict = agreed(self._is_covered(act, right) for right in act.rights)
        covering = [each for each in self._valid if isinstance(each, Acceptance) and act.mark in each.covers]
        if covering and isinstance(act, Write) and not verdict:
            # An acceptance is for what its admin saw held. Whether it also covers the rest is left open.
            return any(self._was_held_by(acceptance, act) for acceptance in covering) or None
        if verdict is False and self._awaits_cutoff(act.author):
            return None
        return verdict

    def _was_held_by(self, acceptance: Acceptance, write: Write) -> bool:
        is_entitled = all(right.mark in self._held for right in write.rights or ())
        return is_entitled and Roster(self._acts, acceptance.saw, self._authors).in_force(write) is False

    def _is_covered(self, act: CircleAct, right: Right) -> Verdict:
        if right not in self._valid or (isinstance(right, Grant) and not self._was_admitted(right.device)):
            return False
        ends = self._ends(right)
        if not ends:
            return True
        covering = [end for end in ends if act.mark in end.saw]
        if not covering:
            return False
        if not isinstance(act, Write) and self._awaits_cutoff(act.author):
            return None  # An erasure waits until the cutoff's heads are here.
        # An admin that knew of an earlier end held the act without effect, which a further end need not change.
        is_first_end = any(all(other.mark not in end.saw for other in ends) for end in covering)
        return True if is_first_end and all(right.mark in end.saw for end in covering) else None

    def _is_carried_over(self, act: CircleAct) -> Verdict:
        """Whether an act of the open days is in force in the managed fleet."""
        if any(isinstance(founding, Founding) and act.mark in founding.saw for founding in self._valid):
            return True
        is_brought = any(act.mark in admission.brought for admission in self._about(act.author, Admission))
        if is_brought:
            # A head that a device names is no admin's word, so it counts only once it is here.
            return True if isinstance(act, Write) and not self._awaits_cutoff(act.author) else None
        return False

    def _ends(self, right: Right) -> list[DeviceAct]:
        ends: list[DeviceAct] = [*self._about(right.device, Deposal)]
        if right.device not in self._appointed:
            ends += self._about(right.device, Revocation)
        if isinstance(right, Grant):
            later = (grant for grant in self._about(right.device, Grant) if right.mark in grant.saw)
            ends += [grant for grant in later if grant.circle == right.circle]
        return ends

    def _awaits_cutoff(self, device: str) -> bool:
        """Whether some cutoff names ops of the device that are not here. Until they are, a fork can't be told."""
        for act in self._valid:
            named = act.saw | act.brought if isinstance(act, Admission) else act.saw
            is_about_it = isinstance(act, DeviceAct) and act.device == device
            concerns_it = is_about_it or isinstance(act, Founding | Acceptance)
            if concerns_it and any(self._authors.get(mark) == device for mark in named - self._held):
                return True
        return False

    def _live_grants(self, device: str) -> list[Grant]:
        grants = self._about(device, Grant) if device in self.members else []
        return [grant for grant in grants if not self._ends(grant)]

    def _was_admitted(self, device: str) -> bool:
        return device in self._appointed or bool(self._about(device, Admission))

    def _about(self, device: str, kind: type[A]) -> list[A]:
        return [act for act in self._valid if isinstance(act, kind) and act.device == device]


def _outlasts(act: Act, deposals: list[Deposal]) -> bool:
    """Whether a roster act counts: it is the root key's, or its admin still is one, or the deposer had seen it."""
    cutoffs = [deposal.saw for deposal in deposals if deposal.device == act.author]
    return isinstance(act, Appointment | Deposal) or not cutoffs or any(act.mark in cutoff for cutoff in cutoffs)
