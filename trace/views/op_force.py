"""What a managed fleet's roster makes of the ops in one snapshot. See docs/internals/managed.md."""

import threading
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache

from mnemule.crdt.circles import ADMIN_KINDS, ROSTER, Role, circle_of
from mnemule.crdt.errors import DamagedError, UsageError
from mnemule.crdt.force import Authority, authority_of, whole
from mnemule.crdt.ops import PILL_STREAM, Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.roster import ROSTER_DAMAGED, Entry, Roster
from mnemule.trace.log.membership import NOT_MANAGED, read_membership
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.views.note_views import Views

# A roster follows from its root and its ops alone, so stores and snapshots can share one.
_rosters: LRUCache[tuple[bytes, ...], Roster] = LRUCache(16)
_rosters_lock = threading.Lock()


def roster_in(views: Views) -> tuple[Roster, bool]:
    """Returns the roster, and whether it is whole. One that lacks a damaged op may lack a revocation."""
    log = views.log
    membership = read_membership(log.tables)
    if membership is None:
        raise UsageError(NOT_MANAGED)
    positions = views.all_of_kind(Kind.ROSTER)
    key = (membership.root, *map(log.stored_id, positions))
    with _rosters_lock:
        roster = _rosters.get(key)
    is_whole = not _wants_roster_ops(views)
    if roster is None:
        ops = filter(None, map(log.sound_op, positions))
        entries = [Entry(op, author) for op in ops if (author := log.author(op.chain.node))]
        roster = Roster(membership.root, entries)
        if len(entries) < len(positions):
            return roster, False
        with _rosters_lock:
            _rosters[key] = roster
    return roster, is_whole


def require_whole_roster(views: Views) -> None:
    """Raises DamagedError in a managed store whose roster is not whole. No pill would come into force there."""
    if views.log.seating and not roster_in(views)[1]:
        raise DamagedError(ROSTER_DAMAGED)


def _wants_roster_ops(views: Views) -> bool:
    log = views.log
    wanted = log.marked(WANTED)
    return bool(wanted) and any(log.circle_at(branch) == ROSTER for branch, _, _ in wanted - views.declared_lost())


class Plea(NamedTuple):
    """A pill that only an admin's approval would put in force, and that no admin has answered."""

    pill: Op
    hides: bool  # It is a writer's request. Any other is one that its author had no right to write.


class Ruling:
    """Judges by authors, kinds and admins' answers. What a request hides is left to `trace/write/enforcement.py`."""

    def __init__(self, views: Views, roster: Roster) -> None:
        self._views = views
        self._log = views.log
        self._roster = roster
        self.authority: Authority = authority_of(roster, self._log.chains, self._log.author)
        barred, held, by_writers = self.authority
        self._without_right = barred | held
        self._without_admin = self._without_right | by_writers

    def void(self) -> OpSet:
        """Returns the ops that are not in force."""
        by_writers, log = self.authority.by_writers, self._log
        releases = map(log.place_of, self._views.all_of_kind(Kind.RELEASE) if by_writers else ())
        spared = OpSet(place for place, op in self._doubtful_ops if self._counts(place, op))
        return (self._without_right | self._doubtful | (OpSet(releases) & by_writers)) - spared

    def pleas(self) -> list[Plea]:
        """Returns the pills that await an admin's answer."""
        answered = self._answered(Kind.APPROVE) | self._answered(Kind.DECLINE) if self._doubtful_ops else set()
        return [
            Plea(op, hides=not self._without_right.has(place.branch, place.first))
            for place, op in self._doubtful_ops
            if op.is_pill and _name_of(op) not in answered
        ]

    def is_approved(self, pill: Op) -> bool:
        return _name_of(pill) in self._approved

    @cached_property
    def _doubtful(self) -> OpSet:
        """The ops on pill streams that have no admin's authority."""
        branches = [branch for branch in self._log.chains.branches.values() if branch.chain.stream == PILL_STREAM]
        in_roster = [branch for branch in branches if self._log.circle_at(branch.number) == ROSTER]
        by_others = [branch for branch in in_roster if not self._is_admin(branch.chain.node, must_be_live=True)]
        return (OpSet(map(whole, branches)) & self._without_admin) | OpSet(map(whole, by_others))

    @cached_property
    def _doubtful_ops(self) -> list[tuple[Stretch, Op]]:
        return [(self._log.place_of(position), op) for position, op in self._log.ops_in(self._doubtful)]

    @cached_property
    def _approved(self) -> set[tuple[bytes, bytes]]:
        return self._answered(Kind.APPROVE)

    def _counts(self, place: Stretch, op: Op) -> bool:
        """Whether an op on a pill stream is in force although it has no admin's authority."""
        if op.is_pill:
            return self.is_approved(op)
        if op.claims.kind == Kind.DROP:  # No node could undo one, so a deposed admin's holds everywhere.
            return self._is_admin(op.chain.node, must_be_live=False)
        has_right = self.authority.by_writers.has(*place[:2]) and not self._without_right.has(*place[:2])
        return has_right and op.claims.kind not in ADMIN_KINDS

    def _is_admin(self, node: bytes, must_be_live: bool) -> bool:
        author = self._log.author(node)
        permit = author and self._roster.permit_of(author)
        return permit is not None and permit.role == Role.ADMIN and (permit.is_live or not must_be_live)

    def _answered(self, kind: Kind) -> set[tuple[bytes, bytes]]:
        """Returns the pills, by circle and id, that admins have answered with an op of this kind."""
        return {(circle_of(op.claims.fleet), pill) for op in self._answers(kind) for pill in op.claims.notes}

    def _answers(self, kind: Kind) -> Iterator[Op]:
        for position in self._views.all_of_kind(kind):
            op = self._log.sound_op(position)
            if op and op.chain.stream == PILL_STREAM and not self._without_admin.has(*self._log.place_of(position)[:2]):
                yield op


def _name_of(pill: Op) -> tuple[bytes, bytes]:
    return circle_of(pill.claims.fleet), pill.id
