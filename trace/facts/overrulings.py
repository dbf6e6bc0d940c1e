"""What people decide about a register: settling a conflict, and replacing a note."""

from collections.abc import Mapping
from typing import NamedTuple

from mnemule.crdt.assertions import Assertion, Source, Tense, fold
from mnemule.crdt.registers import Belief, Register, SeenBy, Version, ends, resolve


class Replacement(NamedTuple):
    """The note that was added to replace another."""

    note: bytes
    said_ms: int


def is_settlement(fact: Assertion) -> bool:
    """Whether a fact keeps one side of a conflict.

    It has that side's start and yet is undated, so it comes after all that it saw and ends that from this start.
    """
    return fact.source == Source.ASSERTED and fact.from_ms is not None and not fact.dated


def resolved(versions: list[Version], replacements: Mapping[bytes, Replacement], seen_by: SeenBy) -> Register:
    """Returns the register of these versions. `replacements` has an entry for each of their notes that is replaced."""
    corrected = _corrected(versions, replacements) if replacements else []
    register = resolve((version for version in versions if version not in corrected), seen_by)
    for version, belief in list(register.by_id.values()):
        if is_settlement(version.says) and belief.versions[0] is version:
            _rejoin(register, belief)
    if replacements:
        _end_replaced(register, replacements)
    for version in corrected:
        belief = Belief([version], version.from_ms, version.from_ms, retired=True)
        register.beliefs.append(belief)
        register.by_id[version.id] = version, belief
    for belief in register.beliefs:
        if belief.retired_by:
            belief.retired_by.retires.append(belief.id)
    return register


def _corrected(versions: list[Version], replacements: Mapping[bytes, Replacement]) -> list[Version]:
    """Returns the replaced versions that never held, since their replacement gives another value from before them."""
    replacing = {replacement.note for replacement in replacements.values()}
    corrections = [version for version in versions if version.note in replacing and version.says.tense == Tense.CURRENT]
    return [
        old
        for old in versions
        if old.note in replacements
        for new in corrections
        if new.note == replacements[old.note].note and new.says.dated
        if new.from_ms < old.from_ms and ends(old.says, new.says)
    ]


def _end_replaced(register: Register, replacements: Mapping[bytes, Replacement]) -> None:
    """Retires each belief that only replaced notes state."""
    for belief in register.beliefs:
        if not belief.retired and all(version.note in replacements for version in belief.versions):
            belief.retire(max(replacements[version.note].said_ms for version in belief.versions))


def _rejoin(register: Register, settled: Belief) -> None:
    """Makes a settlement part of the belief that it keeps, and marks the beliefs between the two as set aside."""
    settlement, beliefs = settled.versions[0], register.beliefs
    end = beliefs.index(settled)
    start = next((place for place in range(end) if _is_kept(beliefs[place], settlement)), None)
    if start is None:
        return  # The note that it kept has been deleted since.
    kept = beliefs[start]
    repeats = []
    for belief in beliefs[start + 1 : end + 1]:
        if belief is settled or _is_kept(belief, settlement):
            repeats.append(belief)
        elif belief.retired and belief.to_ms == belief.from_ms and ends(settlement.says, belief.says):
            belief.from_ms = belief.to_ms = belief.versions[0].from_ms
            belief.retired_by, belief.set_aside_by = kept, belief.set_aside_by or settlement
    kept.to_ms, kept.retired, kept.retired_by = settled.to_ms, settled.retired, settled.retired_by
    for repeat in repeats:
        beliefs.remove(repeat)
        kept.versions += repeat.versions
        register.by_id.update((version.id, (version, kept)) for version in repeat.versions)
    for belief in beliefs:
        if belief.retired_by in repeats:
            belief.retired_by = kept


def _is_kept(belief: Belief, settlement: Version) -> bool:
    """Whether the belief has the value that a settlement keeps, and was ended at the settlement's start."""
    says = settlement.says
    is_same = (fold(belief.says.value), belief.says.negated) == (fold(says.value), says.negated)
    return is_same and belief.retired and belief.to_ms is not None and belief.to_ms >= settlement.from_ms
