"""Sets of ops, as stretches of sequence numbers on the branches that a node holds."""

import bisect
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Stretch(NamedTuple):
    branch: int
    first: int
    last: int


class OpSet:
    def __init__(self, stretches: Iterable[Stretch] = ()) -> None:
        merged: list[Stretch] = []
        for stretch in sorted(stretches):
            if stretch.first > stretch.last:
                continue
            if merged and merged[-1].branch == stretch.branch and stretch.first <= merged[-1].last + 1:
                merged[-1] = merged[-1]._replace(last=max(merged[-1].last, stretch.last))
            else:
                merged.append(stretch)
        self._stretches = merged

    @classmethod
    def union(cls, sets: Iterable["OpSet"]) -> "OpSet":
        return cls(stretch for ops in sets for stretch in ops)

    def __iter__(self) -> Iterator[Stretch]:
        return iter(self._stretches)

    def __len__(self) -> int:
        return sum(stretch.last - stretch.first + 1 for stretch in self)

    def __bool__(self) -> bool:
        return bool(self._stretches)

    def has(self, branch: int, seq: int) -> bool:
        after = bisect.bisect(self._stretches, (branch, seq, math.inf))
        return after > 0 and self._stretches[after - 1].branch == branch and self._stretches[after - 1].last >= seq

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpSet) and self._stretches == other._stretches

    def __le__(self, other: "OpSet") -> bool:
        return not self - other

    def __or__(self, other: "OpSet") -> "OpSet":
        return OpSet([*self, *other])

    def __and__(self, other: "OpSet") -> "OpSet":
        return self - (self - other) if other else other

    def __sub__(self, other: "OpSet") -> "OpSet":
        left, holes, at = [], other._stretches, 0
        for branch, first, last in self:
            while at < len(holes) and (holes[at].branch, holes[at].last) < (branch, first):
                at += 1
            start, ahead = first, at
            while ahead < len(holes) and (holes[ahead].branch, holes[ahead].first) <= (branch, last):
                left.append(Stretch(branch, start, holes[ahead].first - 1))
                start = holes[ahead].last + 1
                ahead += 1
            left.append(Stretch(branch, start, last))
        return OpSet(left)

    def __repr__(self) -> str:
        return f"OpSet({self._stretches})"
