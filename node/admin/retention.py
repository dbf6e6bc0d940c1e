"""Retention: which months of episodes, and which notes if asked, go to keep the fleet's memory within bounds."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt import hlc, months
from mnemule.crdt.chains import Branch
from mnemule.crdt.edits import PINNED
from mnemule.crdt.errors import RefusedError, UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.base import arguments
from mnemule.node.base.times import iso
from mnemule.node.core import circles
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet import exchanges
from mnemule.node.results import Retained
from mnemule.trace.log.op_log import OWED, WANTED, Log
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import require_whole_roster
from mnemule.trace.write.misdated import TRANSIT_MAX_MS, doubted_months
from mnemule.trace.write.writer import Writer
from mnemule.transport.peers import Peers

# A longer silence looks like a clock that has leapt ahead, which would make everything seem old.
SILENCE_MAX_MONTHS = 13
_FOR_GOOD = hlc.LATEST_MS


class Bounds(NamedTuple):
    max_age_days: int | None
    max_count: int | None
    max_bytes: int | None


class Piece(NamedTuple):
    """What goes as one: a month's stream, or else a note."""

    until_ms: int
    stream: int
    note: bytes
    fleet: bytes
    notes: int
    size: int
    dated_ms: int  # When its clock said that it was last written. `until_ms` is later if that clock was slow.


class _Extent(NamedTuple):
    """How much a branch holds as far as one of its ops."""

    last: int
    last_id: bytes
    ops: int
    size: int


class _Reading(NamedTuple):
    """What a peer's clock reads now, going by its last receipt."""

    reads_ms: int
    name: str


def retain(node: Node, given: Bounds, include_notes: bool, dry_run: bool, trust_clock: bool) -> Retained:
    bounds = Bounds._make(None if v is None else arguments.count(v, name) for name, v in given._asdict().items())
    if bounds == (None, None, None):
        raise UsageError("give at least one of max_age_days, max_count and max_bytes")
    if node.policy.project is not None:
        raise UsageError("retention is for the whole store; call it outside any project")
    if not dry_run:
        circles.require_admin(node.store.seating(), "retention")
    now_ms = node.store.wall_ms()
    if not hlc.is_plausible(now_ms):
        raise RefusedError(f"retention won't act on this node's clock, which reads {iso(now_ms)[:10]}")

    readings = [] if trust_clock else _peers_clocks(node, now_ms)

    def plan(views: Views) -> tuple[list[Piece], Retained]:
        pieces = sorted(_redated(views, [*_months(node, views), *(_notes(views) if include_notes else ())], now_ms))
        if not trust_clock and bounds.max_age_days is not None:
            _check_for_a_leap(pieces, now_ms)
        going = _going(pieces, bounds, now_ms)
        if going and (doubter := _contradiction(readings, now_ms)):
            going_by_its_clock = _going(pieces, bounds, doubter.reads_ms)
            if going_by_its_clock != going and now_ms - doubter.reads_ms > TRANSIT_MAX_MS:
                raise RefusedError(
                    f"this node's clock reads {iso(now_ms)[:10]}, but that of {doubter.name} has just read about "
                    f"{iso(doubter.reads_ms)[:10]}; if this one is right, say so with trust_clock (--trust-clock)"
                )
            going = going_by_its_clock
        return going, _report(pieces, going, dry_run)

    def write(writer: Writer) -> Retained:
        require_whole_roster(writer.views)
        going, report = plan(writer.views)
        _remove(writer, going)
        return report

    # Looking first keeps writers from waiting for a plan that removes nothing.
    with node.store.read() as views:
        going, report = plan(views)
    if going and not dry_run:
        report = node.store.write(write)
        node.log.settle()
        report["rewrite_pending"] = node.store.scrub_due()
    return report


def _months(node: Node, views: Views) -> Iterator[Piece]:
    log, by_stream = views.log, defaultdict[int, list[_Extent]](list)
    # The daemon looks whenever the store falls idle. An op's size changes only with one of these.
    state = views.count(Kind.ERASE), views.count_turns(), views.count_removals(), log.marked(WANTED), log.marked(OWED)
    known: dict[int, _Extent] = node.log.registers.memo("extents of months", tuple(map(repr, state)))
    for branch in log.chains.branches.values():
        if months.month_of(branch.chain.stream) is not None and log.circle in (None, log.circle_at(branch.number)):
            known[branch.number] = _extent_of(log, branch, known.get(branch.number))
            by_stream[branch.chain.stream].append(known[branch.number])
    for stream, extents in by_stream.items():
        until_ms = months.start_ms(stream % months.MONTHS_MAX + 1)
        ops, size = sum(extent.ops for extent in extents), sum(extent.size for extent in extents)
        yield Piece(until_ms, stream, b"", b"", ops, size, until_ms - 1)


def _extent_of(log: Log, branch: Branch, before: _Extent | None) -> _Extent:
    """Returns the extent of a whole branch. It looks only at the ops that have come since `before`."""
    if before is None or log.id_at(branch.number, before.last) != before.last_id:
        before = _Extent(0, b"", 0, 0)
    new = log.positions(branch.number, before.last + 1)
    return _Extent(branch.last, branch.head.id, before.ops + len(new), before.size + sum(map(log.size_at, new)))


def _notes(views: Views) -> list[Piece]:
    """Returns the notes that may go. Erasing a note takes what derives from it, so a source stays as long as that."""
    pieces, needed_until = [], defaultdict[bytes, int](int)
    for note in views.notes_by_id():
        writes = (*note.writes, *note.remarks)
        until_ms = max(hlc.milliseconds(write.op.claims.stamp) for write in writes if not write.edit.folds)
        is_rule = note.live and note.origin.is_of_a_rule
        if is_rule or _is_pinned(note) or not hlc.is_plausible(until_ms):
            until_ms = _FOR_GOOD
        for needed in (note.id, *note.add.claims.notes):
            needed_until[needed] = max(needed_until[needed], until_ms)
        if not views.is_fleeting(note):
            pieces.append(Piece(0, 0, note.id, note.add.claims.fleet, 1, sum(write.op.size for write in writes), 0))
    dated = (piece._replace(until_ms=needed_until[piece.note], dated_ms=needed_until[piece.note]) for piece in pieces)
    return [piece for piece in dated if piece.until_ms != _FOR_GOOD]


def _redated(views: Views, pieces: list[Piece], now_ms: int) -> Iterator[Piece]:
    """Counts the age of what a slow clock may have dated from the time that it may really have been."""
    doubted = doubted_months(views.local)
    for piece in pieces:
        true_ms = doubted.get(months.month_at(piece.dated_ms), 0)
        # A time that has still not come was a fast clock's, or ours is as slow as it was and so gives true ages.
        yield piece._replace(until_ms=true_ms) if piece.until_ms < true_ms <= now_ms else piece


def _peers_clocks(node: Node, now_ms: int) -> list[_Reading]:
    """Returns the clock of each peer that has been heard from lately, unless it is plainly wrong."""
    heard = [peers.heard(name) for peers in map(Peers, exchanges.replicas(node)) for name in peers.names()]
    newest = sorted((cards[0] for cards in heard if cards), key=lambda each: each.at_ms)
    latest = {each.receipt.name: each for each in newest}.values()
    recent = [each for each in latest if abs(now_ms - each.at_ms) <= TRANSIT_MAX_MS]
    believable = [each for each in recent if hlc.is_plausible(each.receipt.wall_ms)]
    return [_Reading(each.receipt.wall_ms + now_ms - each.at_ms, each.receipt.name) for each in believable]


def _contradiction(readings: list[_Reading], now_ms: int) -> _Reading | None:
    """Returns the middle one of the peers' clocks if it is behind ours. One slow Pi can't stop a fleet's retention."""
    middle = sorted(readings)[(len(readings) - 1) // 2] if readings else None
    return middle if middle and middle.reads_ms < now_ms - hlc.DAY_MS else None


def _is_pinned(note: Note) -> bool:
    """Whether the note is pinned, also where one node unpinned it while another pinned it."""
    return note.live and any(write.edit.registers[PINNED] is True for write in note.versions.get(PINNED, ()))


def _check_for_a_leap(pieces: list[Piece], now_ms: int) -> None:
    times = [piece.until_ms - 1 for piece in pieces if hlc.PLAUSIBLE_FROM_MS < piece.until_ms <= now_ms]
    for earlier, later in itertools.pairwise([*times, now_ms]):
        if months.month_at(later) - months.month_at(earlier) > SILENCE_MAX_MONTHS:
            raise RefusedError(
                f"nothing was written between {iso(earlier)[:7]} and {iso(later)[:7]}, so a clock may have leapt; "
                "if it has not, say so with trust_clock (--trust-clock)"
            )


def _going(pieces: list[Piece], bounds: Bounds, now_ms: int) -> list[Piece]:
    """Returns what has to go, oldest first. A month that a wrong clock named has no age, but is first to make room."""
    max_age_days, max_count, max_bytes = bounds
    going = []
    count = sum(piece.notes for piece in pieces)
    size = sum(piece.size for piece in pieces)
    # Other nodes are still writing this month, and what they have not sent yet would go unseen.
    staying = [piece for piece in pieces if piece.until_ms > now_ms and hlc.is_plausible(piece.until_ms - 1)]
    staying_count, staying_size = sum(piece.notes for piece in staying), sum(piece.size for piece in staying)
    for piece in sorted(pieces, key=lambda piece: hlc.is_plausible(piece.until_ms - 1)):
        is_dated = hlc.is_plausible(piece.until_ms - 1)
        # No note is erased to make room for what can't go, or one busy month would cost every note.
        counted, sized = (count - staying_count, size - staying_size) if piece.note else (count, size)
        is_old = is_dated and max_age_days is not None and piece.until_ms <= now_ms - max_age_days * hlc.DAY_MS
        is_over = (max_count is not None and counted > max_count) or (max_bytes is not None and sized > max_bytes)
        if (is_old or is_over) and (piece.until_ms <= now_ms or not is_dated):
            going.append(piece)
            count, size = count - piece.notes, size - piece.size
    return going


def _remove(writer: Writer, going: list[Piece]) -> None:
    for stream in sorted(piece.stream for piece in going if piece.stream):
        writer.drop(stream)
    for fleet in sorted({piece.fleet for piece in going if piece.note}):
        writer.erase_notes(fleet, [piece.note for piece in going if piece.fleet == fleet])


def _report(pieces: list[Piece], going: list[Piece], dry_run: bool) -> Retained:
    count, size = sum(piece.notes for piece in going), sum(piece.size for piece in going)
    return Retained(
        dry_run=dry_run,
        months=sorted({iso(piece.dated_ms)[:7] for piece in going if piece.stream}),
        episodes=sum(piece.notes for piece in going if piece.stream),
        notes=[id_text(piece.note) for piece in going if piece.note],
        bytes=size,
        count_left=sum(piece.notes for piece in pieces) - count,
        bytes_left=sum(piece.size for piece in pieces) - size,
        rewrite_pending=False,
    )
