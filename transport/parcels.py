"""Parcels: the envelopes that hold ops, and the manifests that say which."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mnemule.crdt.chains import Chains, Head
from mnemule.crdt.errors import PeerError
from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.opset import OpSet, Spans, spans_of, within
from mnemule.crdt.packing import shaped
from mnemule.crdt.runs import Run

PARCEL_TARGET_BYTES = 4 * 1024 * 1024  # Before compression.
_RUN_OVERHEAD_BYTES = 256
_HEAD_TYPES = [{bytes}, {int}, {int}, {bytes}]


class Range(NamedTuple):
    """The ops from `first` to `tip` on one path of a chain."""

    tip: Head
    first: int
    bare: Spans  # The ops that come without bodies.


class Holding(NamedTuple):
    """A manifest in terms of the ops that this node holds."""

    ops: OpSet
    bare: OpSet
    known: bool  # Whether those are all that it lists, but for dropped ones.
    dropped: bool  # Whether it lists any of a dropped stream.


class Manifest(NamedTuple):
    ranges: tuple[Range, ...]
    size: int

    @classmethod
    def of(cls, runs: list[Run]) -> "Manifest":
        paths: list[list[Run]] = []
        for run in runs:
            if paths and paths[-1][-1].precedes(run):
                paths[-1].append(run)
            else:
                paths.append([run])
        return cls(tuple(map(_range, paths)), sum(map(weight, runs)))

    @classmethod
    def from_fields(cls, fields: Any) -> "Manifest":
        ranges, size = shaped(fields, list, int)
        entries, parsed = [shaped(entry, list, int, list) for entry in ranges], []
        for tip, (_, first, bare) in zip(heads_from([entry[0] for entry in entries]), entries, strict=True):
            parsed.append(Range(tip, first, _spans_from(bare)))
        return cls(tuple(parsed), size)

    @property
    def arrival_order(self) -> tuple[bool, int]:
        """Pills first, then the starts of chains, so that little has to wait."""
        pills = any(entry.tip.stream == PILL_STREAM for entry in self.ranges)
        return not pills, min((entry.first for entry in self.ranges), default=0)

    def holding(self, chains: Chains) -> Holding:
        ranges = [entry for entry in self.ranges if entry.tip.stream not in chains.dropped]
        paths = [chains.path(entry.tip, entry.first) for entry in ranges]
        bare = (
            OpSet.of({branch: within(entry.bare, first, last)})
            for entry, path in zip(ranges, paths, strict=True)
            for branch, first, last in path
            if entry.bare
        )
        return Holding(OpSet.union(paths), OpSet.union(bare), all(paths), len(ranges) < len(self.ranges))


def heads_from(rows: list[Any]) -> tuple[Head, ...]:
    """Returns checked heads. It checks by column, since a large fleet's spool lists each head once for each node."""
    if not rows:
        return ()
    columns = list(zip(*rows, strict=False))[: len(_HEAD_TYPES)] if set(map(type, rows)) == {list} else []
    if [set(map(type, column)) for column in columns] != _HEAD_TYPES:
        raise PeerError("malformed: a head's field is missing or of the wrong type")
    return tuple(map(Head, *columns))


def _spans_from(rows: list[Any]) -> Spans:
    """Returns checked spans. It checks by column, since an erased user may leave one for each of their notes."""
    if not rows:
        return ()
    columns = list(zip(*rows, strict=False))[:2] if set(map(type, rows)) == {list} else []
    if [set(map(type, column)) for column in columns] != [{int}, {int}]:
        raise PeerError("malformed: a field is missing or of the wrong type")
    return spans_of(zip(*columns, strict=True))


def _range(path: list[Run]) -> Range:
    bare = spans_of((op.seq, op.seq) for run in path for op in run.ops if op.body is None)
    return Range(Head.of(path[-1].ops[-1]), path[0].ops[0].seq, bare)


def weight(run: Run) -> int:
    return run.size + _RUN_OVERHEAD_BYTES


def into_parcels(runs: Iterable[Run], target_bytes: int = PARCEL_TARGET_BYTES) -> Iterator[list[Run]]:
    parcel: list[Run] = []
    size = 0
    for run in runs:
        if parcel and size + weight(run) > target_bytes:
            yield parcel
            parcel, size = [], 0
        parcel.append(run)
        size += weight(run)
    if parcel:
        yield parcel
