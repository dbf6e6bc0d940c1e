"""Applying a filter to a sheet. It rules out notes that can't match, and whoever reads the rest has the last word."""

import hashlib
import math
from collections.abc import Callable
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.node.base.conditions import ORDERS, Comparison, Condition, Field, Group, Steps
from mnemule.node.base.filters import FIXED_FIELDS
from mnemule.node.base.tags import bare_tag
from mnemule.node.core.catalogue.entries import DIGEST_HEX_DIGITS, OWN_FIELDS, FieldPath
from mnemule.node.core.catalogue.sheets import Sheet
from mnemule.node.core.catalogue.values import LONG_TEXT, TEXT_MAX_CHARS, FieldValues, as_float, line_of
from mnemule.node.results import Item
from mnemule.palace.kernels.arrays import Mask

# With more candidates among a field's values, it is quicker to leave their notes to the reader.
TRIED_MAX_VALUES = 4096
# A note's own time is kept to the millisecond, and shown to the microsecond.
_TIME_SLACK_SECONDS = 0.002


class Verdict(NamedTuple):
    """The rows that may meet a condition, and those among them that surely do. Negation needs both."""

    maybe: Mask
    surely: Mask

    @classmethod
    def exact(cls, rows: Mask) -> "Verdict":
        return cls(rows, rows)

    @classmethod
    def open(cls, rows: Mask) -> "Verdict":
        return cls(rows, np.zeros_like(rows))

    def negated(self) -> "Verdict":
        return Verdict(~self.surely, ~self.maybe)

    def both(self, other: "Verdict") -> "Verdict":
        return Verdict(self.maybe & other.maybe, self.surely & other.surely)

    def either(self, other: "Verdict") -> "Verdict":
        return Verdict(self.maybe | other.maybe, self.surely | other.surely)


class Sieve:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._all = np.ones(len(sheet), np.bool_)

    def verdict(self, condition: Condition) -> Verdict:
        return self._of_group(condition) if isinstance(condition, Group) else self._of_field(condition)

    def _of_group(self, group: Group) -> Verdict:
        verdict = Verdict.exact(self._all if group.needs == "all" else ~self._all)
        for part in map(self.verdict, group.parts):
            verdict = verdict.both(part) if group.needs == "all" else verdict.either(part)
        return verdict.negated() if group.needs == "none" else verdict

    def _of_field(self, field: Field) -> Verdict:
        if field.depth_in_metadata > 1:
            return Verdict.open(self._all)
        by_path = self._by_path(field, field.path)
        if field.path == (field.key,):
            return by_path
        return self._in_metadata_or_else((field.key,), field.comparisons, by_path)

    def _by_path(self, field: Field, steps: Steps) -> Verdict:
        """Follows `Selection.admits` in what it takes a name for: one of the note's own fields, or a metadata key."""
        path = tuple(map(str, takewhile(lambda step: isinstance(step, str), steps)))
        if not path:
            return Verdict.exact(~self._all)
        if len(path) < len(steps):  # The order within lists is not kept.
            return Verdict.open(self._by_path(field._replace(comparisons=()), path).maybe)
        name, comparisons = path[0], field.comparisons
        if field.depth_in_metadata:
            return self._compared(("metadata", *path), comparisons)
        if name == "metadata" and len(path) > 1:
            return self._compared(path, comparisons)
        if name in OWN_FIELDS:
            in_metadata = self._compared(("metadata", *path), comparisons)
            return self._where_given((name,), self._compared(path, comparisons), in_metadata)
        if name == "node":
            return self._in_metadata_or_else(path, comparisons, self._compared(path, comparisons))
        if name in FIXED_FIELDS:
            return self._of_unique(path, comparisons)
        if name == "data" or name in Item.__annotations__:
            return self._in_metadata_or_else(path, comparisons, self._of_unique(path, comparisons))
        return self._compared(("metadata", *path), comparisons)

    def _in_metadata_or_else(self, path: FieldPath, comparisons: tuple[Comparison, ...], other: Verdict) -> Verdict:
        return self._where_given(("metadata", path[0]), self._compared(("metadata", *path), comparisons), other)

    def _where_given(self, path: FieldPath, verdict: Verdict, otherwise: Verdict) -> Verdict:
        is_given = self._sheet.with_field(path)
        return verdict.both(Verdict.exact(is_given)).either(otherwise.both(Verdict.exact(~is_given)))

    def _compared(self, path: FieldPath, comparisons: tuple[Comparison, ...]) -> Verdict:
        """Judges a field whose values the sheet has."""
        sheet, values = self._sheet, self._sheet.values.of_field(path)

        def rows_with_such_a_value(comparison: Comparison) -> Verdict:
            chosen = _among_values(values, comparison)
            return Verdict._make(sheet.mask_of(values.rows_with(np.flatnonzero(each))) for each in chosen)

        return _all_met(sheet.mask_of(values.all_rows()), comparisons, rows_with_such_a_value)

    def _of_unique(self, path: FieldPath, comparisons: tuple[Comparison, ...]) -> Verdict:
        """Judges a field that differs from note to note, of which the sheet has at most a number."""
        columns = self._sheet.columns
        match path:
            case ("created_at",):
                return _all_met(self._all, comparisons, self._by_time_said)
            case ("updated_at",):
                unedited = _all_met(self._all, comparisons, self._by_time_said)
                return self._where_given(path, self._compared(path, comparisons), unedited)
            case ("id",):
                return self._by_number(columns.id_start, _start_of_id, comparisons)
            case ("hash",):
                return self._by_number(columns.digest, _start_of_hash, comparisons)
            case ("memory",) | ("data",):
                return self._by_number(columns.digest, _digest_of_text, comparisons)
        return Verdict.open(self._all)

    def _by_time_said(self, comparison: Comparison) -> Verdict:
        if not isinstance(comparison.operand, datetime):
            return Verdict.open(self._all)
        past_bound = self._sheet.columns.said_ms / 1000 - comparison.operand.timestamp()
        is_close = np.abs(past_bound) <= _TIME_SLACK_SECONDS
        is_met = ORDERS[comparison.name](past_bound, 0)
        return Verdict(is_met | is_close, is_met & ~is_close)

    def _by_number(
        self, column: NDArray[Any], number_of: Callable[[str], int], comparisons: tuple[Comparison, ...]
    ) -> Verdict:
        def rows_with_the_number(comparison: Comparison) -> Verdict:
            if comparison.name != "in":
                return Verdict.open(self._all)
            numbers = [number_of(choice) for choice in comparison.operand if isinstance(choice, str)]
            return Verdict.open(np.isin(column, np.array(numbers, column.dtype)))

        return _all_met(self._all, comparisons, rows_with_the_number)


def _all_met(given: Mask, comparisons: tuple[Comparison, ...], judge: Callable[[Comparison], Verdict]) -> Verdict:
    verdict = Verdict.exact(given)
    for comparison in comparisons:
        met = judge(comparison)
        verdict = verdict.both(met.negated() if comparison.is_negated else met)
    return verdict


def _among_values(values: FieldValues, comparison: Comparison) -> Verdict:
    """Returns which of a field's values meet the operator, leaving aside that it may be negated."""
    if comparison.name == "in" and not all(map(_is_plain, comparison.operand)):
        return Verdict.open(np.ones(len(values.numbers), np.bool_))
    maybe, surely = _beyond_bound(values, comparison) if comparison.name in ORDERS else _alike(values, comparison)
    doubtful = np.flatnonzero(maybe & ~surely)
    if 0 < len(doubtful) <= TRIED_MAX_VALUES:
        maybe[doubtful] = surely[doubtful] = list(map(comparison.is_met_by, values.read(doubtful)))
    if _may_concern_long_text(comparison):
        long = values.equal_to(LONG_TEXT)
        maybe[long], surely[long] = True, False
    return Verdict(maybe, surely)


def _beyond_bound(values: FieldValues, comparison: Comparison) -> Verdict:
    is_time = isinstance(comparison.operand, datetime)
    bound = comparison.operand.timestamp() if is_time else as_float(comparison.operand)
    numbers = np.where(values.is_time == is_time, values.numbers, math.nan)
    # Two values that differ may have the same float.
    is_tied = numbers == bound
    is_met = ORDERS[comparison.name](numbers, bound)
    return Verdict(is_met | is_tied, is_met & ~is_tied)


def _alike(values: FieldValues, comparison: Comparison) -> Verdict:
    """Returns the values that may equal one of the choices, or that may contain the text."""
    found = np.zeros(len(values.numbers), np.bool_)
    if comparison.name != "in":
        found[values.containing(comparison.operand, ignores_case=comparison.name == "icontains")] = True
        return Verdict.open(found)
    numbers, lines = [], set()
    for choice in comparison.operand:
        if isinstance(choice, str) and comparison.is_of_tags:
            found[values.containing(bare_tag(choice), ignores_case=True)] = True
        elif type(choice) in (int, float):
            numbers.append(as_float(choice))
        else:
            lines.add(line_of(choice))
    found[values.equal_to_any(lines)] = True
    if numbers:
        found |= np.isin(values.numbers, numbers)
    return Verdict.open(found)


def _is_plain(choice: object) -> bool:
    return choice is None or type(choice) in (str, int, float, bool)


def _may_concern_long_text(comparison: Comparison) -> bool:
    if comparison.name != "in":
        return comparison.name not in ORDERS
    texts = (choice for choice in comparison.operand if isinstance(choice, str))
    return any(comparison.is_of_tags or len(text) > TEXT_MAX_CHARS for text in texts)


def _start_of_id(text: str) -> int:
    return _from_hex(text.replace("-", "")[:16])


def _start_of_hash(text: str) -> int:
    return _from_hex(text[:DIGEST_HEX_DIGITS])


def _digest_of_text(text: str) -> int:
    return _start_of_hash(hashlib.md5(text.encode(errors="surrogatepass"), usedforsecurity=False).hexdigest())


def _from_hex(digits: str) -> int:
    """Returns 0 for what is no number. Any will do, since such a text equals no id and no hash."""
    try:
        return int.from_bytes(bytes.fromhex(digits))
    except ValueError:
        return 0
