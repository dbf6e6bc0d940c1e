"""The distinct values that each field has among some notes, and the rows that have each."""

import functools
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from mnemule.node.base.conditions import time_in
from mnemule.node.core.catalogue.entries import FieldPath, Leaf
from mnemule.palace.kernels.arrays import Mask, Rows, narrow, offsets, spread

# A longer text in metadata is kept as LONG_TEXT. It would fill the catalogue, and is seldom filtered by.
TEXT_MAX_CHARS = 256
LONG_TEXT = b"{}"
# For more lines than this, splitting the text is quicker than searching it for each.
_SEARCHED_MAX_LINES = 8

_encoder = json.JSONEncoder(ensure_ascii=False)


def line_of(value: object) -> bytes:
    """Returns a plain value as it is kept: in JSON, which has no line break."""
    return _encoder.encode(value).encode(errors="surrogatepass")


def as_float(number: float) -> float:
    """Returns the nearest float, which never reverses the order of two numbers."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


class _Value(NamedTuple):
    field: int
    line: bytes
    number: float  # The number itself, the seconds of a text that is a time, or else NaN.
    is_time: bool


class FieldValues(NamedTuple):
    """The values of one field. Value `i` is in the rows `rows[starts[i]:starts[i + 1]]`."""

    text: bytes  # A line break, and then each value's line with another.
    numbers: NDArray[np.float64]
    is_time: Mask
    starts: NDArray[np.uint32]
    rows: NDArray[np.unsignedinteger[Any]]

    def equal_to(self, line: bytes) -> list[int]:
        at = self.text.find(b"\n" + line + b"\n")
        return [] if at < 0 else [self.text.count(b"\n", 0, at)]

    def equal_to_any(self, lines: set[bytes]) -> list[int]:
        if len(lines) <= _SEARCHED_MAX_LINES:
            return [index for line in lines for index in self.equal_to(line)]
        is_wanted = map(lines.__contains__, self.text.split(b"\n")[1:-1])
        return list(itertools.compress(itertools.count(), is_wanted))

    def containing(self, part: str, ignores_case: bool) -> list[int]:
        """Returns the values in whose line this text is. That takes in every text that contains it."""
        text, needle = self.text, line_of(part.casefold() if ignores_case else part)[1:-1]
        if ignores_case:
            text = text.decode().casefold().encode()
        found, index, start = [], 0, 1
        while 0 <= (at := text.find(needle, start)) < len(text):
            index += text.count(b"\n", start, at)
            found.append(index)
            index += 1
            start = text.index(b"\n", at) + 1
        return found

    def read(self, indexes: Rows) -> list[Any]:
        breaks = np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n"))
        lines = (self.text[start:stop] for start, stop in zip(breaks[indexes], breaks[indexes + 1], strict=True))
        values: list[Any] = json.loads(b"[" + b",".join(lines) + b"]")
        return values

    def rows_with(self, indexes: Rows) -> NDArray[np.unsignedinteger[Any]]:
        starts = self.starts[indexes].astype(np.intp)
        stops = self.starts[indexes + 1].astype(np.intp)
        return self.rows[starts[0] : stops[0]] if len(indexes) == 1 else self.rows[spread(starts, stops)]

    def all_rows(self) -> NDArray[np.unsignedinteger[Any]]:
        return self.rows[self.starts[0] : self.starts[-1]]

    def counts(self, chosen: Mask) -> dict[Any, int]:
        """Returns how many of the chosen rows have each value, leaving out the values that none has."""
        if not len(self.numbers):
            return {}
        counts = np.add.reduceat(chosen[self.all_rows()], self.starts[:-1] - self.starts[0], dtype=np.intp)
        had = np.flatnonzero(counts)
        return dict(zip(self.read(had), counts[had].tolist(), strict=True))


class Values(NamedTuple):
    """The values of all fields, field by field. The names of the arrays are those in the file."""

    fields: NDArray[np.uint64]  # The hashes of their paths, sorted.
    field_starts: NDArray[np.uint32]  # For each field and one more, its first value.
    text_starts: NDArray[np.uint32]  # The same in `text`.
    text: NDArray[np.uint8]  # Each value's line, with a line break after it.
    numbers: NDArray[np.float64]
    is_time: Mask
    starts: NDArray[np.uint32]
    rows: NDArray[np.unsignedinteger[Any]]

    @classmethod
    def of(cls, leaves_by_row: Iterable[list[Leaf]]) -> "Values":
        # The type tells 1 from True, which Python takes for equal.
        rows_with = defaultdict[tuple[FieldPath, type, Any], list[int]](list)
        for row, leaves in enumerate(leaves_by_row):
            for path, value in leaves:
                rows_with[path, type(value), value].append(row)
        sizes = np.fromiter(map(len, rows_with.values()), np.intp)
        rows = np.fromiter((row for rows in rows_with.values() for row in rows), np.intp)
        kept = [_as_kept(path, value) for path, _, value in rows_with]
        return cls._grouped(kept, np.repeat(np.arange(len(sizes)), sizes), rows)

    @classmethod
    def joined(cls, parts: Sequence["Values"], keep: Sequence[Mask]) -> "Values":
        """Returns the values of the kept rows, numbered on from one part to the next. It has nothing of the others."""
        values: list[_Value] = []
        indexes, rows, first_row = [], [], 0
        for part, kept in zip(parts, keep, strict=True):
            new_rows = first_row + np.cumsum(kept) - 1
            index_of_posting = len(values) + np.repeat(np.arange(len(part.numbers)), np.diff(part.starts))
            is_kept = kept[part.rows]
            indexes.append(index_of_posting[is_kept])
            rows.append(new_rows[part.rows[is_kept]])
            values += part._listed()
            first_row += int(kept.sum())
        return cls._grouped(values, np.concatenate(indexes), np.concatenate(rows))

    def of_field(self, path: FieldPath) -> FieldValues:
        wanted = np.uint64(_hash_of(path))
        at = int(self.fields.searchsorted(wanted))
        after = at + 1 if at < len(self.fields) and self.fields[at] == wanted else at
        first, stop = int(self.field_starts[at]), int(self.field_starts[after])
        text = b"\n" + self.text[self.text_starts[at] : self.text_starts[after]].tobytes()
        return FieldValues(
            text, self.numbers[first:stop], self.is_time[first:stop], self.starts[first : stop + 1], self.rows
        )

    def _listed(self) -> list[_Value]:
        fields = np.repeat(self.fields, np.diff(self.field_starts)).tolist()
        lines = self.text.tobytes().split(b"\n")[:-1]
        return list(map(_Value, fields, lines, self.numbers.tolist(), self.is_time.tolist()))

    @classmethod
    def _grouped(cls, values: list[_Value], indexes: Rows, rows: Rows) -> "Values":
        """Returns the table in which each of the rows has the value at its index. It lists each used value once."""
        used = np.flatnonzero(np.bincount(indexes, minlength=len(values))).tolist()
        distinct = sorted({values[index][:2]: values[index] for index in used}.values())
        place_of = {value[:2]: place for place, value in enumerate(distinct)}
        places = np.array([place_of.get(value[:2], 0) for value in values], np.intp)[indexes]
        fields, sizes = np.unique(np.array([value.field for value in distinct], np.uint64), return_counts=True)
        field_starts = offsets(sizes)
        line_starts = offsets(np.array([len(value.line) + 1 for value in distinct], np.intp))
        return cls(
            fields=fields,
            field_starts=field_starts,
            text_starts=line_starts[field_starts],
            text=np.frombuffer(b"".join(value.line + b"\n" for value in distinct), np.uint8),
            numbers=np.array([value.number for value in distinct], np.float64),
            is_time=np.array([value.is_time for value in distinct], np.bool_),
            starts=offsets(np.bincount(places, minlength=len(distinct))),
            rows=narrow(rows[np.argsort(places, kind="stable")]),
        )


def _as_kept(path: FieldPath, value: Any) -> _Value:
    field = _hash_of(path)
    if type(value) in (int, float):
        return _Value(field, line_of(value), as_float(value), False)
    if not isinstance(value, str):
        return _Value(field, line_of(value), math.nan, False)
    if time := time_in(value):
        return _Value(field, line_of(value), time.timestamp(), True)
    is_long = len(value) > TEXT_MAX_CHARS and path[0] == "metadata"
    return _Value(field, LONG_TEXT if is_long else line_of(value), math.nan, False)


@functools.lru_cache(maxsize=1024)
def _hash_of(path: FieldPath) -> int:
    return int.from_bytes(blake3(line_of(path)).digest(8))
