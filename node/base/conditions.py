"""A filter as a tree of conditions, which can judge a note's fields and be inspected."""

import operator
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from mnemule.crdt.errors import UsageError
from mnemule.node.base.tags import same_tag
from mnemule.node.base.times import parse_time

Fields = Mapping[str, Any]
Steps = tuple[str | int, ...]

ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Comparison(NamedTuple):
    """One operator with its operand. A list meets it if any of its items does."""

    name: str  # "in", "contains", "icontains" or one of ORDERS.
    operand: Any  # The choices, the text, or the bound as a number or a time.
    is_negated: bool = False
    is_of_tags: bool = False  # Then spellings such as "#Urgent" and "urgent" are equal.

    def holds(self, value: Any) -> bool:
        return self.is_met_by(value) != self.is_negated

    def is_met_by(self, value: Any) -> bool:
        """Whether the value meets the operator, leaving aside that it may be negated."""
        if self.name == "in":
            matches = _has_tag if self.is_of_tags else _matches
            return any(matches(value, choice) for choice in self.operand)
        if self.name in ORDERS:
            return any(map(self._is_beyond_bound, parts_of(value)))
        fold = str.casefold if self.name == "icontains" else str
        return any(isinstance(part, str) and fold(self.operand) in fold(part) for part in parts_of(value))

    def _is_beyond_bound(self, value: Any) -> bool:
        compare = ORDERS[self.name]
        if not isinstance(self.operand, datetime):
            return type(value) in (int, float) and compare(value, self.operand)
        time = time_in(value) if isinstance(value, str) else None
        return time is not None and compare(time, self.operand)


class Field(NamedTuple):
    """Holds if the note has this field, and its value meets every comparison."""

    key: str
    path: Steps  # The key read as a way into nested values.
    comparisons: tuple[Comparison, ...]
    depth_in_metadata: int = 0  # How many levels of {"metadata": ...} the filter put around it.

    def holds(self, fields: Fields) -> bool:
        for _ in range(self.depth_in_metadata):
            fields = fields.get("metadata") or {}
        # A key that has a dot in its own name comes before the path that it spells.
        found = [fields[self.key]] if self.key in fields else _values_at(fields, self.path)
        if not found:
            return False
        value = found[0] if len(found) == 1 else [part for each in found for part in parts_of(each)]
        return all(comparison.holds(value) for comparison in self.comparisons)

    def names(self) -> Iterator[str]:
        """Yields the names of the fields and of the metadata keys that it may read."""
        if self.depth_in_metadata > 1:
            yield "metadata"
        path = self.path
        if not self.depth_in_metadata and len(path) > 1 and path[0] == "metadata":
            path = path[1:]
        yield self.key
        yield from map(str, path[:1])


class Group(NamedTuple):
    """Holds if all, any or none of its parts do."""

    needs: Literal["all", "any", "none"]
    parts: "tuple[Field | Group, ...]"

    def holds(self, fields: Fields) -> bool:
        results = (part.holds(fields) for part in self.parts)
        if self.needs == "all":
            return all(results)
        return any(results) == (self.needs == "any")

    def names(self) -> Iterator[str]:
        for part in self.parts:
            yield from part.names()


Condition = Field | Group


def parts_of(value: Any) -> list[Any]:
    """Returns the values to compare, since a list matches if any of its items does."""
    return value if isinstance(value, list) else [value]


def time_in(text: str) -> datetime | None:
    """Returns the time that a text is, or None if it is none."""
    if not text.lstrip()[:4].isdigit():
        return None
    try:
        return parse_time(text, "a value")
    except UsageError:
        return None


def _values_at(fields: Fields, path: Steps) -> list[Any]:
    """Returns the values that a path leads to. There may be several, since a name looks into each item of a list."""
    values: list[Any] = [fields] if path else []
    for step in path:
        if isinstance(step, int):
            values = [value[step] for value in values if isinstance(value, list) and step < len(value)]
        else:
            holders = (part for value in values for part in parts_of(value))
            values = [holder[step] for holder in holders if isinstance(holder, Mapping) and step in holder]
        if not values:
            break
    return values


def _matches(value: Any, wanted: Any) -> bool:
    return any(
        part == wanted and isinstance(part, bool) == isinstance(wanted, bool) for part in (value, *parts_of(value))
    )


def _has_tag(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, str):
        return _matches(value, wanted)
    return any(isinstance(tag, str) and same_tag(tag, wanted) for tag in parts_of(value))
