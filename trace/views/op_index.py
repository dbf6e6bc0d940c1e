"""Filing ops in the views, and finding them there by id, kind and the pills that are aimed at them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

from mnemule.crdt import erasure, losses
from mnemule.crdt.chains import Chains
from mnemule.crdt.circles import MAIN, circle_of
from mnemule.crdt.edits import Edit
from mnemule.crdt.losses import Loss
from mnemule.crdt.ops import FLEET_BYTES, Claims, Kind, Op, tag_salt, user_tag
from mnemule.crdt.opset import OpSet
from mnemule.trace.db.tables import VIEWS, Entry, Table
from mnemule.trace.log.local import Local
from mnemule.trace.log.op_log import NUMBER, Log, position_in
from mnemule.trace.log.waiting_runs import Waiting
from mnemule.trace.views.entries import (
    ALL,
    FLEETS,
    ID_PREFIX_BYTES,
    TURNED_AT,
    TURNS,
    body_entries,
    edit_entries,
    fleet_entry,
    group_key,
    header_entries,
)

# Counts the times that ops of a circle were removed because this device had left it.
DEPARTURES = "departures"
_ADD = Kind.ADD  # Looking a member up in its class is slow.


class Filing:
    """One snapshot's views as positions of ops. `Views` adds the notes that those ops make up."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._tables = log.tables
        # Ops that a pill has taken the body of in this transaction, as they were, if they may be later than it.
        self.struck: list[Op] = []

    @property
    def local(self) -> Local:
        return Local(self._tables, self.log.circle)

    @property
    def waiting(self) -> Waiting:
        return Waiting(self._tables)

    def in_circle(self, circle: bytes | None) -> Self:
        """Returns the same snapshot, narrowed to one circle or, for None, widened to all. It is only for reading."""
        return self if circle == self.log.circle else type(self)(Log(self._tables, circle))

    def circles(self) -> list[bytes]:
        """Returns the circles that are being read. An open fleet has only `main`."""
        if self.log.circle:
            return [self.log.circle]
        return list(self.log.seating.seats) if self.log.seating else [MAIN]

    def digest(self) -> str:
        """Returns a hash that is equal on nodes that hold the same ops in the circles that are being read."""
        log = self.log
        branches = (each for each in log.chains.branches.values() if log.circle_at(each.number) == log.circle)
        return (Chains(branches, log.id_at) if log.circle else log.chains).digest()

    def file(self, placed: list[tuple[int, Op]], edits: Sequence[Edit] = ()) -> list[Entry]:
        """Files ops at their positions, and returns their entries.

        With the edits that they were just made from, plain adds need no unpacking.
        """
        entries = [fleet_entry(fleet) for fleet in {op.claims.fleet for _, op in placed}]
        known: Sequence[Edit | None] = edits if edits else [None for _ in placed]
        for (position, op), edit in zip(placed, known, strict=True):
            entries += header_entries(op, position)
            # Anything else may read back otherwise than it was given, and the views must match the log.
            if edit and op.claims.kind == _ADD and not edit.facts and not edit.origin.topics:
                entries += edit_entries(op, edit, position)
            else:
                entries += body_entries(op, position)
        self._tables.include(entries)
        self.__dict__.pop("_one_fleet_for_each_salt", None)
        self.__dict__.pop("_any_pills", None)
        return entries

    def turn(self, placed: list[tuple[int, Op]]) -> None:
        """Files these ops anew, as void if they are not and the other way round, and records that for `turned`."""
        last = NUMBER.pack(self.log.end - 1)
        entries = [(Table.KINDS, TURNS, last)]
        for position, op in placed:
            both = op, op._replace(void=not op.void)
            old, new = ({*header_entries(each, position), *body_entries(each, position)} for each in both)
            for entry in sorted(old - new):
                self._tables.delete(*entry)
            entries += [*sorted(new - old), (Table.KINDS, TURNED_AT + last, NUMBER.pack(position))]
        self._tables.include(entries)
        self.__dict__.pop("_any_pills", None)

    def turned(self, start: int, stop: int) -> dict[int, list[int]]:
        """Returns the positions of the ops that came into force or out of it, by the position that was last then.

        Only turns from `start` up to `stop` are given. Their notes have changed with no op of their own.
        """
        turns = (at for at in self.listed(TURNS) if start <= at < stop)
        return {at: self.listed(TURNED_AT + NUMBER.pack(at)) for at in turns}

    def count_turns(self) -> int:
        """Returns a count that changes whenever ops come into force or out of it."""
        return self._tables.count(Table.KINDS, TURNS)

    def count_removals(self) -> int:
        """Returns a count that grows whenever ops leave the log."""
        return self._tables.remembered("removals", self._read_removals)

    def _read_removals(self) -> int:
        departures: int = self._tables.meta(DEPARTURES, 0)
        return self.count(Kind.DROP) + departures

    def unfile_body(self, position: int, op: Op) -> None:
        for entry in body_entries(op, position):
            self._tables.delete(*entry)

    def unfile(self, positions: set[int]) -> None:
        """Removes every entry for these positions. It goes through the views, since some of the ops may be damaged."""
        for table in set(VIEWS) - {Table.PILLS}:
            for key, member in [pair for pair in self._tables.items(table) if position_in(pair[1]) in positions]:
                self._tables.delete(table, key, member)

    def fleets(self) -> list[bytes]:
        """Returns the fleet ids on the ops here. There are several once a node has joined with notes of its own."""
        fleets = self._tables.remembered("fleets", self._read_fleets)
        return [fleet for fleet in fleets if circle_of(fleet) == self.log.circle] if self.log.circle else list(fleets)

    def _read_fleets(self) -> list[bytes]:
        return [member[:FLEET_BYTES] for member in self._tables.members(Table.PILLS, FLEETS)]

    def fleets_beside(self, fleet: bytes) -> list[bytes]:
        """Returns this fleet id and the others that ops have in its circle, sorted."""
        others = [each for each in self.fleets() if not self.log.seating or circle_of(each) == circle_of(fleet)]
        return sorted({fleet, *others})

    def user_tags(self, user_id: str | None) -> list[bytes]:
        """Returns the user's tag under each fleet id here, sorted."""
        return list(self._tables.remembered(("user tags", user_id), lambda: self._tags_of(user_id)))

    def _tags_of(self, user_id: str | None) -> list[bytes]:
        return sorted({user_tag(fleet, user_id) for fleet in self._one_fleet_for_each_salt})

    @cached_property
    def _one_fleet_for_each_salt(self) -> list[bytes]:
        with self.log.narrowed(None):
            return list({tag_salt(fleet): fleet for fleet in self.fleets()}.values())

    def pills_aimed_at(self, target: bytes) -> tuple[bytes, ...]:
        return tuple(self._tables.members(Table.PILLS, target))

    def void_pills_aimed_at(self, target: bytes) -> tuple[bytes, ...]:
        """Returns the requests, and the other pills that are not in force."""
        return self.pills_aimed_at(erasure.void_target(target)) if self.log.seating else ()

    def has_pill(self, op: Op) -> bool:
        """Whether a pill explains why the op may have no body. A void one may have been carried out elsewhere."""
        return self.is_erased(op) or erasure.is_erased(op, self.void_pills_aimed_at)

    @cached_property
    def _any_pills(self) -> bool:
        return self.count(Kind.ERASE) > 0

    def is_erased(self, op: Op) -> bool:
        return self._any_pills and erasure.is_erased(op, self.pills_aimed_at)

    def in_range_of(self, pill: Claims) -> list[int]:
        """Returns the positions of the ops that a pill with these claims may reach."""
        if pill.named:
            return sorted({position for note in pill.named for position in self.naming(note)})
        return [position_in(member) for aim in erasure.aims(pill) for member in self._tables.members(Table.SCOPES, aim)]

    def losses(self) -> list[Loss]:
        """Returns every loss that has been declared."""
        with self.log.narrowed(None):
            ops = list(filter(None, map(self.log.sound_op, self.naming(losses.MARKER))))
        return [loss for op in ops if (loss := losses.declared_by(op))]

    def declared_lost(self) -> OpSet:
        """Returns the ops of this log that have been declared lost, whether or not they have turned up since."""
        return OpSet.union(self.log.chains.path(loss.last, loss.after.seq + 1) for loss in self.losses())

    def naming(self, id_prefix: bytes) -> list[int]:
        """Returns the positions of the ops that may have, or name, an id that starts like this."""
        if not id_prefix:
            return list(map(position_in, self._tables.members(Table.NOTES, ALL)))
        members = self._tables.all_members(Table.NOTES, ALL, id_prefix[:ID_PREFIX_BYTES])
        return [int.from_bytes(member[ID_PREFIX_BYTES:]) for member in members]

    def ids_with_positions(self) -> Iterator[bytes]:
        """Yields, in order, the start of each id that an op has or names, followed by that op's position."""
        return self._tables.members(Table.NOTES, ALL)

    def of_kind(self, kind: Kind) -> Iterator[int]:
        positions = map(position_in, self._tables.members(Table.KINDS, bytes([kind])))
        return filter(self.log.is_in_view, positions) if self.log.circle else positions

    def last_of_kind(self, kind: Kind) -> int | None:
        """Returns the position of the last op of this kind in any circle."""
        return next(map(position_in, self._tables.members_backwards(Table.KINDS, bytes([kind]))), None)

    def all_of_kind(self, kind: Kind) -> list[int]:
        """Returns the positions of the ops of this kind in every circle."""
        return self.listed(bytes([kind]))

    def listed(self, key: bytes) -> list[int]:
        """Returns the positions in one of the lists that are kept beside the kinds."""
        return list(map(position_in, self._tables.members(Table.KINDS, key)))

    def unlist(self, key: bytes) -> None:
        self._tables.delete(Table.KINDS, key)

    def count_marked_by_guards(self) -> int:
        """Returns how many ops carry a quarantine or were written in a sandbox, in all circles."""
        return sum(self._tables.count(Table.SCOPES, group_key(mark)) for mark in ("flagged", "sandboxed"))

    def count(self, kind: Kind) -> int:
        """Returns how many ops of this kind there are in all circles."""
        return self._tables.count(Table.KINDS, bytes([kind]))
