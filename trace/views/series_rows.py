"""The rows of a series: which lane a version goes in, and how a row is packed. `series` keeps them in the store."""

from enum import IntFlag
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.assertions import EARLIEST_MS, EVENT, Assertion, Source, Tense, fold
from mnemule.crdt.edits import SITE, Edit, read_edit
from mnemule.crdt.notes import said_ms
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.people import is_about_a_person
from mnemule.trace.log.op_log import NUMBER, position_in
from mnemule.trace.views.entries import entity_hash, relation_hash

# A row is a lane, a detail and a position. The detail is a time, but in these three lanes, which sort last:
LANE_BYTES = _DETAIL_BYTES = 7
LOOSE_LANE = b"\xfd" * LANE_BYTES  # The start of a note's id.
VALUE_LANE = b"\xfe" * LANE_BYTES  # The hash of a value, for a version that holds beside others.
SEAL_LANE = b"\xff" * LANE_BYTES  # How many other rows there are. Its position is the last that the series covers.


class Sort(IntFlag):
    """What the versions of a lane have in common. It is the lane's first byte."""

    DATED = 1  # They take their place by their time, whatever they saw.
    OWN_DATE = 2  # That time is not when they were said.
    LATE = 4  # They came after later ones. Any other lane is in the order of its branch as well as of time.
    BESIDE = 8  # They hold beside other values.
    PLANNED = 16


class Row(NamedTuple):
    at_ms: int
    position: int


def register_key(fact: Assertion) -> bytes:
    return entity_hash(fact.subject) + relation_hash(fact.relation)


def has_a_lane(fact: Assertion) -> bool:
    """Whether a fact bears only on its neighbours in time or, in a many-valued relation, on those of its own value."""
    if fact.negated or fact.relation == "diet":  # Diets are resolved in several strands.
        return False
    if fact.tense == Tense.PLANNED or (fact.relation == EVENT and not fact.single):
        return True
    may_settle = fact.source == Source.ASSERTED and fact.from_ms is not None and not fact.dated
    return fact.tense == Tense.CURRENT and fact.to_ms is None and not may_settle


def sort_of(lane: bytes) -> Sort:
    return Sort(lane[0])


def moves_facts(op: Op) -> bool:
    """Whether an op changes where or how long its note's facts hold, without stating them."""
    if op.claims.kind != Kind.UPDATE:
        return op.claims.kind == Kind.REPLACE
    edit = read_edit(op)
    return edit is not None and SITE in edit.registers


def lane_rows(register: bytes, branch: int, position: int, op: Op) -> list[bytes]:
    """Returns an op's rows, or none if it has to be loose. The time of an edit's fact depends on earlier edits."""
    edit = read_edit(op) if op.creates else None
    facts = [fact for fact in edit.facts if register_key(fact) == register] if edit else []
    if edit is None or not all(map(has_a_lane, facts)):
        return []
    rows = set()
    for fact in facts:
        at_ms = said_ms(op, edit.origin) if fact.from_ms is None else fact.from_ms
        rows.add(_lane_of(fact, edit, branch) + packed(Row(at_ms, position)))
        if not fact.single:
            rows.add(VALUE_LANE + value_hash(fact.value) + NUMBER.pack(position))
    return sorted(rows)


def _lane_of(fact: Assertion, edit: Edit, branch: int) -> bytes:
    is_planned = fact.tense == Tense.PLANNED
    sort = Sort.DATED * (fact.dated or is_planned) | Sort.OWN_DATE * (fact.from_ms is not None)
    sort |= Sort.BESIDE * (not fact.single) | Sort.PLANNED * is_planned
    origin = edit.origin
    owner = None if origin.user_id else (origin.agent_id, None if origin.agent_id else origin.run_id)
    site = None if is_about_a_person(fact, origin) else (edit.registers.get(SITE),)
    return bytes([sort]) + blake3(repr((branch, owner, origin.project, site)).encode()).digest(LANE_BYTES - 1)


def as_late(row: bytes) -> bytes:
    return bytes([row[0] | Sort.LATE]) + row[1:]


def loose_row(position: int, op: Op | None) -> bytes:
    """Returns the row of an op's note. The note of a damaged op is unknown, so its position stands in."""
    note = op.note[:_DETAIL_BYTES] if op and op.note else as_detail(position)
    return LOOSE_LANE + note + NUMBER.pack(position)


def value_hash(value: str) -> bytes:
    return blake3(fold(value).encode()).digest(_DETAIL_BYTES)


def as_detail(number: int) -> bytes:
    return number.to_bytes(_DETAIL_BYTES)


def packed(row: Row) -> bytes:
    # A time of the year 1 in a zone ahead of UTC lies before EARLIEST_MS.
    return as_detail(row.at_ms - 2 * EARLIEST_MS) + NUMBER.pack(row.position)


def unpacked(member: bytes) -> Row:
    return Row(int.from_bytes(member[LANE_BYTES : -NUMBER.size]) + 2 * EARLIEST_MS, position_in(member))
