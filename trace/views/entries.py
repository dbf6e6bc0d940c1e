"""Where each op is filed in the views. See docs/internals/format-store.md."""

from functools import lru_cache

from blake3 import blake3

from mnemule.crdt import erasure, months
from mnemule.crdt.assertions import EVENT, fact_id, fold
from mnemule.crdt.edits import TEXT, Edit, read_edit
from mnemule.crdt.ops import ID_BYTES, NO_USER, Kind, Op
from mnemule.trace.db.tables import Entry, Table
from mnemule.trace.log.op_log import DROPPED, NUMBER

# Ids and texts are filed by a prefix of their hash. Reads compare the whole, so a collision costs only a look.
ID_PREFIX_BYTES = 8
TEXT_PREFIX_BYTES = 6
ENTITY_BYTES = 6
RELATION_BYTES = 4
REGISTER_BYTES = ENTITY_BYTES + RELATION_BYTES
WRITER_BYTES = 4
STAMP_BYTES = 8
BY_SUBJECT, BY_VALUE = b"s", b"v"
ALL = b"*"
FLEETS = b"fleets"
# Filed by their headers, so that erasing a note leaves the audit trail whole.
AUDITED_KINDS = (Kind.QUARANTINE, Kind.RELEASE, Kind.PROMOTE, Kind.RECORD)
_FILED_BY_HEADER = frozenset((*AUDITED_KINDS, Kind.ROSTER, Kind.APPROVE, Kind.DECLINE, Kind.CONFIRM))
# Beside the kinds, a managed store lists the pills that are not in force, and those that it has yet to confirm.
VOID_PILLS = b"void pills"
UNCONFIRMED = b"unconfirmed"
# It also lists the log's last position at each time that ops came into force or out of it, and then those ops.
TURNS = b"turns"
TURNED_AT = b"turn"
# Every add is filed in these, and looking a member up in its class is slow.
_NOTES, _SCOPES, _KINDS, _TEXTS = Table.NOTES, Table.SCOPES, Table.KINDS, Table.TEXTS


def header_entries(op: Op, position: int) -> list[Entry]:
    """Returns the entries that an op's header gives in the views. They outlive an erasure."""
    at, claims = NUMBER.pack(position), op.claims
    is_pill = op.is_pill
    if is_pill and op.void:
        aimed = [(Table.PILLS, erasure.void_target(aim), op.id) for aim in erasure.aims(claims)]
        return [*aimed, (Table.KINDS, VOID_PILLS, at)]
    if is_pill:
        aimed = [(Table.PILLS, aim, op.id) for aim in erasure.aims(claims)]
        return [*aimed, (Table.KINDS, bytes([Kind.ERASE]), at)]
    if claims.notes and claims.kind == Kind.DROP and (streams := months.dropped_by(op)):
        dropped = [(Table.PILLS, DROPPED, months.as_target(stream)) for stream in streams]
        return [*dropped, (Table.KINDS, bytes([Kind.DROP]), at)]
    entries = [(_NOTES, ALL, op.id[:ID_PREFIX_BYTES] + at)]
    for note in claims.named:
        entries.append((Table.NOTES, ALL, note[:ID_PREFIX_BYTES] + at))
    if claims.user != NO_USER:
        stamped = claims.stamp.to_bytes(STAMP_BYTES) + at
        entries.append((_SCOPES, erasure.user_target(claims.fleet, claims.user), stamped))
    if claims.kind in _FILED_BY_HEADER:
        entries.append((Table.KINDS, bytes([claims.kind]), at))
    return entries


def body_entries(op: Op, position: int) -> list[Entry]:
    """Returns the entries that an op's body gives in the views. An erasure removes them."""
    edit = read_edit(op)
    # A replacement has none, so a store that took one in before its version knew the kind has the same views.
    return [] if edit is None or op.claims.kind == Kind.REPLACE else edit_entries(op, edit, position)


def edit_entries(op: Op, edit: Edit, position: int) -> list[Entry]:
    """Returns the entries of an op's body that has been read already."""
    at, claims = NUMBER.pack(position), op.claims
    entries = [] if claims.kind in AUDITED_KINDS else [(_KINDS, claims.kind.to_bytes(), at)]
    if TEXT in edit.registers:
        entries.append((_TEXTS, ALL, text_prefix(claims.user, edit.registers[TEXT]) + at))
    for index, fact in enumerate(edit.facts):
        relation, writer = relation_hash(fact.relation), op.chain.node[:WRITER_BYTES] + at
        entries.append((Table.NOTES, ALL, fact_id(op.id, index)[:ID_PREFIX_BYTES] + at))
        entries.append((Table.FACTS, BY_SUBJECT + claims.user, entity_hash(fact.subject) + relation + writer))
        if fact.relation != EVENT:
            entries.append((Table.FACTS, BY_VALUE + claims.user, entity_hash(fact.value) + relation + writer))
    for key in _groups(op, edit):
        entries.append((Table.SCOPES, key, claims.stamp.to_bytes(STAMP_BYTES) + at))
    if edit.origin.project is not None:
        project = group_key("project", edit.origin.project)[:STAMP_BYTES]
        entries.append((Table.SCOPES, group_key("projects", edit.origin.user_id or ""), project + at))
    return entries


def _groups(op: Op, edit: Edit) -> list[bytes]:
    origin, keys = edit.origin, []
    for field, value in (("agent_id", origin.agent_id), ("run_id", origin.run_id), ("project", origin.project)):
        if value is not None:
            keys.append(group_key(field, value))
    for topic in origin.topics:
        keys.append(topic_key(op.claims.kind, origin.user_id, topic))
    if edit.flags:
        keys += group_key("flagged"), group_key("flagged", op.claims.user.hex())
    if edit.sandboxed:
        keys.append(group_key("sandboxed"))
    return keys


def group_key(field: str, value: str = "") -> bytes:
    return blake3(f"{field} {value}".encode()).digest(ID_BYTES)


def topic_key(kind: int, user_id: str | None, topic: str) -> bytes:
    """Adds are apart from imports, since they alone can be counted without a look: a note has but one."""
    user = user_id or ""
    return group_key("topic", f"{kind:d} {len(user)} {user} {topic}")


def entity_hash(name: str) -> bytes:
    return blake3(fold(name).encode()).digest(ENTITY_BYTES)


@lru_cache(maxsize=256)
def relation_hash(relation: str) -> bytes:
    return blake3(relation.encode()).digest(RELATION_BYTES)


def fact_ids(op: Op) -> list[bytes]:
    return [fact_id(op.id, index) for index in range(len(edit.facts))] if (edit := read_edit(op)) else []


def fleet_entry(fleet: bytes) -> Entry:
    return Table.PILLS, FLEETS, fleet.ljust(ID_BYTES, b"\0")


def text_prefix(user: bytes, text: str) -> bytes:
    return blake3(user + text.encode()).digest(TEXT_PREFIX_BYTES)
