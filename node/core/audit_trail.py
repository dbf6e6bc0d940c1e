"""The audit trail. Its entries are ops: chained, signed and replicated, so none can be changed or left out unseen."""

import logging
from typing import TYPE_CHECKING

from blake3 import blake3

from mnemule.crdt import losses, months
from mnemule.crdt.edits import TEXT, WHOLE, read_edit, read_record
from mnemule.crdt.errors import StorageError, UsageError, quoted
from mnemule.crdt.hlc import DAY_MS
from mnemule.crdt.ops import Kind, Op
from mnemule.node.base.times import iso, stamp_iso
from mnemule.node.core.items import id_text, node_name
from mnemule.node.detect import privacy
from mnemule.node.results import TrailEntry
from mnemule.node.results.pages import Page, first_page
from mnemule.trace.repair.findings import is_signed
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import RECORD_EVENT, Writer

if TYPE_CHECKING:
    from mnemule.node.core.node import Node

# Every node keeps each for good, so a client that is refused in a loop must not fill the fleet's cards.
DENIALS_MAX_PER_DAY = 100
DETAIL_MAX_CHARACTERS = 500
KEY, DENIAL, LOSS = "key", "denial", "loss"
_EVENTS = {
    Kind.ERASE: "erasure",
    Kind.DROP: "retention",
    Kind.QUARANTINE: "quarantine",
    Kind.RELEASE: "release",
    Kind.PROMOTE: "promotion",
}
EVENTS = (*_EVENTS.values(), KEY, DENIAL, LOSS)
_DENIED_TODAY = "denials"

logger = logging.getLogger("mnemule")


def record_key_change(node: "Node", detail: str) -> None:
    """Records a change of key. The change has been made by now, so a failure here is only a warning."""
    try:
        node.store.write(lambda writer: writer.record(node.fleet(), KEY, detail))
    except StorageError as error:
        logger.warning("The key change is not in the audit trail: %s", error)


def record_denial(node: "Node", what: str, user_id: str | None = None) -> None:
    """Records a denial, once a day for each. A failure is only a warning, so that it hides no refusal."""
    detail = privacy.remark(what, node.policy.pii)[:DETAIL_MAX_CHARACTERS].encode(errors="backslashreplace").decode()
    day = node.store.wall_ms() // DAY_MS
    mark = blake3(f"{user_id!r} {detail}".encode()).digest(4)

    def earlier(views: Views) -> list[bytes] | None:
        """Returns the marks of today's denials, or None if this one is not to be recorded."""
        known_day, marks = views.local.value(_DENIED_TODAY, (day, []))
        marks = marks if known_day == day else []
        return None if mark in marks or len(marks) >= DENIALS_MAX_PER_DAY else marks

    def write(writer: Writer) -> None:
        if (marks := earlier(writer.views)) is not None and (fleet := _fleet_for_records(node)):
            writer.views.local.set_value(_DENIED_TODAY, (day, [*marks, mark]))
            last = " (the last that this node records today)" if len(marks) + 1 == DENIALS_MAX_PER_DAY else ""
            writer.record(fleet, DENIAL, detail + last, user_id)

    try:
        with node.store.read() as views:
            is_due = earlier(views) is not None
        if is_due:
            node.store.write(write)
    except StorageError as error:
        logger.warning("A denial is not in the audit trail: %s", error)


def _fleet_for_records(node: "Node") -> bytes | None:
    """Returns None for a member that may write no circle, or several with no default. Its refusals go unrecorded."""
    try:
        return node.fleet()
    except UsageError:
        return None


def listing(views: Views, event: object, user_id: str | None, limit: int | None) -> Page[TrailEntry]:
    """Returns the entries, newest first and in the same order on every node, after any that are damaged."""
    if event is not None and event not in EVENTS:
        raise UsageError(f"event can be {', '.join(EVENTS)}, not {quoted(event)}")
    tags = set(views.user_tags(user_id))
    placed = [(at, views.log.sound_op(at)) for kind in (*_EVENTS, Kind.RECORD) for at in views.of_kind(kind)]
    declarations = ((at, views.log.sound_op(at)) for at in views.naming(losses.MARKER))
    placed += [(at, op) for at, op in declarations if op is None or losses.declared_by(op)]
    damaged = [_damaged(views.log.stored_id(at)) for at, op in placed if op is None]
    ops = (op for _, op in placed if op and not op.void and event in (None, _event(op)))
    chosen = (op for op in ops if user_id is None or not tags.isdisjoint(_users(views, op)))
    newest = first_page(sorted(chosen, key=lambda op: (op.claims.stamp, op.id), reverse=True), limit)
    return Page(damaged + [_entry(views, op) for op in newest], newest.has_more)


def _users(views: Views, op: Op) -> list[bytes]:
    """Returns the tags of the users whom an entry concerns. For an erased note, that is in the note's header."""
    erased = (made for note in op.claims.notes for _, made in views.creations(note)) if op.is_pill else ()
    return [op.claims.user, *(made.claims.user for made in erased)]


def _event(op: Op) -> str:
    if op.claims.kind == Kind.LOSS:
        return LOSS
    if op.claims.kind != Kind.RECORD:
        return _EVENTS[Kind(op.claims.kind)]
    # Only a denial names a user, and so only a denial can lose its body.
    return str(record.registers.get(RECORD_EVENT)) if (record := read_record(op)) else DENIAL


def _entry(views: Views, op: Op) -> TrailEntry:
    notes = op.claims.notes if op.is_pill else filter(None, [op.note])
    return TrailEntry(
        id=id_text(op.id),
        event=_event(op),
        at=stamp_iso(op.claims.stamp),
        node=node_name(views.log, op.chain.node),
        notes=list(map(id_text, notes)),
        detail=_detail(views, op),
        hash=op.hash.hex(),
        signed=is_signed(views.log, op),
    )


def _detail(views: Views, op: Op) -> str | None:
    if loss := losses.declared_by(op):
        author = node_name(views.log, loss.last.node)
        return f"the changes {loss.after.seq + 1:,} to {loss.last.seq:,} of {author}, which were damaged beyond repair"
    if op.is_pill and op.claims.project:
        return f"the project with the tag {op.claims.project.hex()}"
    if op.is_pill:
        return None if op.claims.notes else f"the user with the tag {op.claims.user.hex()}"
    if dropped := months.dropped_by(op):
        starts = (months.start_ms(stream % months.MONTHS_MAX) for stream in dropped)
        return f"the episodes of {', '.join(iso(start)[:7] for start in starts)}"
    if record := read_record(op):
        return record.registers.get(TEXT)
    return edit.flags.get(WHOLE) if (edit := read_edit(op)) else None


def _damaged(stored_id: bytes) -> TrailEntry:
    detail = "it doesn't match its hash; run `mnemule verify --repair`"
    return TrailEntry(
        id=id_text(stored_id), event="damaged", at=None, node=None, notes=[], detail=detail, hash=None, signed=False
    )
