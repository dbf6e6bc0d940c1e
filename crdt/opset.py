"""Sets of ops, as stretches of sequence numbers on the branches that a node holds."""

import bisect
import math
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

# The first and the last sequence number of each stretch on one branch. They ascend, and no two touch.
Spans = tuple[tuple[int, int], ...]

_first, _last = itemgetter(0), itemgetter(1)


class Stretch(NamedTuple):
    branch: int
    first: int
    last: int


class OpSet:
    """A set never changes, so sets share their spans. Erasing one of two users who wrote in turn makes very many."""

    __slots__ = ("_spans",)

    def __init__(self, stretches: Iterable[Stretch] = ()) -> None:
        by_branch: dict[int, list[tuple[int, int]]] = {}
        for branch, first, last in stretches:
            if first <= last:
                by_branch.setdefault(branch, []).append((first, last))
        self._spans = {branch: spans_of(pairs) for branch, pairs in by_branch.items()}

    @classmethod
    def of(cls, spans_by_branch: dict[int, Spans]) -> "OpSet":
        ops = cls.__new__(cls)
        ops._spans = {branch: spans for branch, spans in spans_by_branch.items() if spans}
        return ops

    @classmethod
    def union(cls, sets: Iterable["OpSet"]) -> "OpSet":
        by_branch: dict[int, list[Spans]] = {}
        for ops in sets:
            for branch, spans in ops._spans.items():
                by_branch.setdefault(branch, []).append(spans)
        return cls.of({branch: _joined(several) for branch, several in by_branch.items()})

    def __iter__(self) -> Iterator[Stretch]:
        return (Stretch(branch, *span) for branch in sorted(self._spans) for span in self._spans[branch])

    def __len__(self) -> int:
        return sum(sum(map(_last, spans)) - sum(map(_first, spans)) + len(spans) for spans in self._spans.values())

    def __bool__(self) -> bool:
        return bool(self._spans)

    def has(self, branch: int, seq: int) -> bool:
        spans = self._spans.get(branch, ())
        after = bisect.bisect(spans, (seq, math.inf))
        return after > 0 and spans[after - 1][1] >= seq

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpSet) and self._spans == other._spans

    def __le__(self, other: "OpSet") -> bool:
        return self == other or (self & other) == self

    def __or__(self, other: "OpSet") -> "OpSet":
        return OpSet.union([self, other])

    def __and__(self, other: "OpSet") -> "OpSet":
        shared = self._spans.keys() & other._spans.keys()
        return OpSet.of({branch: _common(self._spans[branch], other._spans[branch]) for branch in shared})

    def __sub__(self, other: "OpSet") -> "OpSet":
        holes = other._spans
        return OpSet.of({branch: _without(spans, holes.get(branch, ())) for branch, spans in self._spans.items()})

    def __repr__(self) -> str:
        return f"OpSet({list(self)})"


def spans_of(pairs: Iterable[tuple[int, int]]) -> Spans:
    """Returns the spans that cover these pairs of a first and a last number, which may be in any order."""
    spans: list[tuple[int, int]] = []
    for first, last in sorted(pairs):
        if first > last:
            continue
        if spans and first <= spans[-1][1] + 1:
            spans[-1] = spans[-1][0], max(spans[-1][1], last)
        else:
            spans.append((first, last))
    return tuple(spans)


def within(spans: Spans, first: int, last: int) -> Spans:
    """Returns what lies of these spans from `first` to `last`."""
    inside = spans[bisect.bisect_left(spans, first, key=_last) : bisect.bisect_right(spans, last, key=_first)]
    if inside and inside[0][0] < first:
        inside = ((first, inside[0][1]), *inside[1:])
    if inside and inside[-1][1] > last:
        inside = (*inside[:-1], (inside[-1][0], last))
    return inside


def _joined(several: list[Spans]) -> Spans:
    return several[0] if len(several) == 1 else spans_of(span for spans in several for span in spans)


def _common(one: Spans, other: Spans) -> Spans:
    if one == other:
        return one
    few, many = sorted((one, other), key=len)
    if len(few) == 1:
        return within(many, *few[0])
    return tuple(part for span in few for part in within(many, *span))


def _without(spans: Spans, holes: Spans) -> Spans:
    if not holes:
        return spans
    left = []
    for first, last in spans:
        start = first
        for hole_first, hole_last in within(holes, first, last):
            if start < hole_first:
                left.append((start, hole_first - 1))
            start = hole_last + 1
        if start <= last:
            left.append((start, last))
    return tuple(left)
