"""Mem0's filters, and the scope that they name."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from mnemule.crdt.edits import METADATA_MAX_DEPTH
from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base import arguments
from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.conditions import ORDERS, Comparison, Condition, Field, Fields, Group, Steps
from mnemule.node.base.extent import check_extent
from mnemule.node.base.times import parse_time
from mnemule.node.results import Item
from mnemule.palace.source import Scope

FILTER_MAX_DEPTH = 32
FILTER_MAX_BYTES = 1024 * 1024
_ANY = "*"
_NO_CONDITION = Group("all", ())
# A metadata key can't hide one of these fields of a note. It does hide any other, such as `version` or `node`.
FIXED_FIELDS = frozenset(
    ("id", "memory", "hash", "metadata", "created_at", "updated_at", "expiration_date", "provenance")
).union(SCOPE_FIELDS, ("role", "actor_id", "project", "sandboxed"))
_OPERATORS = ("eq", "ne", "in", "nin", "contains", "icontains", *ORDERS)
_GROUPS: dict[str, Literal["all", "any", "none"]] = {"AND": "all", "OR": "any", "NOT": "none"}
_GROUPS |= {f"${name.lower()}": needs for name, needs in _GROUPS.items()}
# One step of a path such as `site.pumps[0].name`, as Qdrant reads it. Empty brackets mean every item of a list.
_PATH_STEP = re.compile(r'"(?P<quoted>[^"]*)"|\[(?P<index>[0-9]{1,9})\]|(?P<name>[^.\[\]]+)')


class Selection(NamedTuple):
    scope: Scope
    condition: Group
    scope_in_filters: bool  # Mem0 2.x's way to call, which has a smaller default limit.

    @property
    def keys(self) -> frozenset[str]:
        """The names of the fields and of the metadata keys that its filter may read."""
        return frozenset(self.condition.names())

    @property
    def is_unfiltered(self) -> bool:
        """Whether it admits every note of its scope."""
        return not self.condition.parts

    def admits(self, item: Item) -> bool:
        if self.is_unfiltered:
            return True
        fields = {"data": item["memory"], "node": item["provenance"]["node"], **item}
        for key, value in (item["metadata"] or {}).items():
            if key not in FIXED_FIELDS or key not in item:
                fields[key] = value
        return self.test(fields)

    def test(self, fields: Fields) -> bool:
        return self.condition.holds(fields)


def select(
    user_id: object, agent_id: object, run_id: object, filters: object, *, needs_scope: bool = True
) -> Selection:
    """Checks a call's scope and filters. Unless `needs_scope` is False, one of the two has to name a scope id."""
    given = arguments.scope_of(user_id, agent_id, run_id)
    if filters is None:
        if needs_scope:
            arguments.required(given)
        return Selection(given, _NO_CONDITION, not any(given))
    # Each level of a filter is a dict and a list, and a value in it may be as deep as metadata.
    check_extent(filters, "the filter", FILTER_MAX_BYTES, 2 * FILTER_MAX_DEPTH + METADATA_MAX_DEPTH)
    condition = _compile(filters, FILTER_MAX_DEPTH)
    binding = _binding_scope(filters) if isinstance(filters, Mapping) else {}
    if needs_scope and not (isinstance(filters, Mapping) and _names_a_scope(filters)):
        arguments.required(given)
    exact = {field: value for field, value in binding.items() if _is_exact(value)}
    named = arguments.scope_of(*map(exact.get, SCOPE_FIELDS))
    scope = Scope(*(own or other for own, other in zip(given, named, strict=True)))
    return Selection(scope, condition, not any(given))


def _is_exact(condition: object) -> bool:
    return not isinstance(condition, Mapping | list | tuple) and condition != _ANY


def _binding_scope(filters: Fields) -> dict[str, Any]:
    """Returns the conditions on scope ids that every match has to meet."""
    found = {field: filters[field] for field in SCOPE_FIELDS if filters.get(field) is not None}
    for part in _all_of(filters):
        found = _binding_scope(part) | found
    return found


def _all_of(filters: Fields) -> list[Fields]:
    return [*filters.get("AND", ()), *filters.get("$and", ())]


def _names_a_scope(filters: Fields) -> bool:
    """Whether every match has to meet a condition on a scope id, though perhaps not the same one."""
    if any(filters.get(field) is not None for field in SCOPE_FIELDS) or any(map(_names_a_scope, _all_of(filters))):
        return True
    choices = (filters.get(name) for name in ("OR", "$or"))
    return any(branches and all(map(_names_a_scope, branches)) for branches in choices)


def _compile(filters: object, depth: int) -> Group:
    if not isinstance(filters, Mapping):
        raise UsageError(f"a filter must be a dict, not {type(filters).__name__}")
    if not depth:
        raise UsageError(f"filters are nested beyond the limit of {FILTER_MAX_DEPTH} levels")
    given = {key: value for key, value in filters.items() if value is not None or key not in SCOPE_FIELDS}
    parts = (_group(key, value, depth) if key in _GROUPS else _field(key, value) for key, value in given.items())
    return Group("all", tuple(parts))


def _group(name: str, parts: object, depth: int) -> Group:
    if name in ("NOT", "$not") and isinstance(parts, Mapping):
        parts = [parts]
    if not isinstance(parts, list | tuple):
        raise UsageError(f"{name} takes a list of filters")
    return Group(_GROUPS[name], tuple(_compile(part, depth - 1) for part in parts))


def _field(key: object, condition: Any, depth_in_metadata: int = 0) -> Condition:
    if not isinstance(key, str):
        raise UsageError(f"a filter's key must be text, not {quoted(key)}")
    if key.startswith("$") and isinstance(condition, list | tuple) and any(isinstance(c, Mapping) for c in condition):
        raise UsageError(f"unknown filter group {quoted(key)}; use one of {', '.join(_GROUPS)}")
    if key == "metadata" and isinstance(condition, Mapping) and not any(name in _OPERATORS for name in condition):
        # The form of Mem0's hosted service.
        return Group("all", tuple(_field(name, wanted, depth_in_metadata + 1) for name, wanted in condition.items()))
    if _is_exact(condition):
        condition = {"eq": arguments.scope_id(condition, key) if key in SCOPE_FIELDS else condition}
    elif not isinstance(condition, Mapping):
        condition = {} if condition == _ANY else {"in": condition}
    is_of_tags = key in ("tags", "metadata.tags")
    comparisons = tuple(_comparison(name, operand, is_of_tags) for name, operand in condition.items())
    return Field(key, _path(key), comparisons, depth_in_metadata)


def _path(key: str) -> Steps:
    steps = _PATH_STEP.finditer(key)
    return tuple(int(step["index"]) if step["index"] else step["name"] or step["quoted"] for step in steps)


def _comparison(name: str, operand: Any, is_of_tags: bool) -> Comparison:
    if name in ("eq", "ne"):
        return Comparison("in", [operand], name == "ne", is_of_tags)
    if name in ("in", "nin"):
        if not isinstance(operand, list | tuple | set):
            raise UsageError(f"the filter operator {name!r} takes a list")
        return Comparison("in", operand, name == "nin", is_of_tags)
    if name in ("contains", "icontains"):
        if not isinstance(operand, str):
            raise UsageError(f"the filter operator {name!r} takes text")
        return Comparison(name, operand)
    if name not in ORDERS:
        raise UsageError(f"unknown filter operator {quoted(name)}; use one of {', '.join(_OPERATORS)}")
    if isinstance(operand, int | float):
        return Comparison(name, operand)
    # A bare date stands for its whole day.
    what = f"a bound for {name!r} that is not a number"
    return Comparison(name, parse_time(operand, what, end_of_day=name in ("gt", "lte")))
