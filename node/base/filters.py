"""Mem0's filters, and the scope that they name."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mnemule.crdt.edits import METADATA_MAX_DEPTH
from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base import arguments
from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.extent import check_extent
from mnemule.node.base.tags import same_tag
from mnemule.node.base.times import parse_time
from mnemule.node.results import Item
from mnemule.palace.source import Scope

Fields = Mapping[str, Any]
Test = Callable[[Any], bool]

FILTER_MAX_DEPTH = 32
FILTER_MAX_BYTES = 1024 * 1024
_ANY = "*"
# A metadata key can't hide one of these fields of a note. It does hide any other, such as `version` or `node`.
_FIXED_FIELDS = frozenset(
    ("id", "memory", "hash", "metadata", "created_at", "updated_at", "expiration_date", "provenance")
).union(SCOPE_FIELDS, ("role", "actor_id", "project", "sandboxed"))
_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_OPERATORS = ("eq", "ne", "in", "nin", "contains", "icontains", *_ORDERS)
_GROUPS: dict[str, Callable[[Any], bool]] = {"AND": all, "OR": any, "NOT": lambda results: not any(results)}
_GROUPS |= {f"${name.lower()}": combine for name, combine in _GROUPS.items()}
# One step of a path such as `site.pumps[0].name`, as Qdrant reads it. Empty brackets mean every item of a list.
_PATH_STEP = re.compile(r'"(?P<quoted>[^"]*)"|\[(?P<index>[0-9]{1,9})\]|(?P<name>[^.\[\]]+)')


class Selection(NamedTuple):
    scope: Scope
    test: Callable[[Fields], bool]
    scope_in_filters: bool  # Mem0 2.x's way to call, which has a smaller default limit.

    def admits(self, item: Item) -> bool:
        fields = {"data": item["memory"], "node": item["provenance"]["node"], **item}
        for key, value in (item["metadata"] or {}).items():
            if key not in _FIXED_FIELDS or key not in item:
                fields[key] = value
        return self.test(fields)


def select(
    user_id: object, agent_id: object, run_id: object, filters: object, *, needs_scope: bool = True
) -> Selection:
    """Checks a call's scope and filters. Unless `needs_scope` is False, one of the two has to name a scope id."""
    given = arguments.scope_of(user_id, agent_id, run_id)
    # Each level of a filter is a dict and a list, and a value in it may be as deep as metadata.
    check_extent(filters, "the filter", FILTER_MAX_BYTES, 2 * FILTER_MAX_DEPTH + METADATA_MAX_DEPTH)
    test = _compile({} if filters is None else filters, FILTER_MAX_DEPTH)
    conditions = _binding_scope(filters) if isinstance(filters, Mapping) else {}
    if needs_scope and not (isinstance(filters, Mapping) and _names_a_scope(filters)):
        arguments.required(given)
    exact = {field: value for field, value in conditions.items() if _is_exact(value)}
    named = arguments.scope_of(*map(exact.get, SCOPE_FIELDS))
    return Selection(Scope(*(own or other for own, other in zip(given, named, strict=True))), test, not any(given))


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


def _compile(filters: object, depth: int) -> Callable[[Fields], bool]:
    if not isinstance(filters, Mapping):
        raise UsageError(f"a filter must be a dict, not {type(filters).__name__}")
    if not depth:
        raise UsageError(f"filters are nested beyond the limit of {FILTER_MAX_DEPTH} levels")
    given = {key: value for key, value in filters.items() if value is not None or key not in SCOPE_FIELDS}
    tests = [_group(key, value, depth) if key in _GROUPS else _field(key, value) for key, value in given.items()]
    return lambda fields: all(test(fields) for test in tests)


def _group(name: str, parts: object, depth: int) -> Callable[[Fields], bool]:
    if name in ("NOT", "$not") and isinstance(parts, Mapping):
        parts = [parts]
    if not isinstance(parts, list | tuple):
        raise UsageError(f"{name} takes a list of filters")
    tests = [_compile(part, depth - 1) for part in parts]
    return lambda fields: _GROUPS[name](test(fields) for test in tests)


def _field(key: object, condition: Any) -> Callable[[Fields], bool]:
    if not isinstance(key, str):
        raise UsageError(f"a filter's key must be text, not {quoted(key)}")
    if key.startswith("$") and isinstance(condition, list | tuple) and any(isinstance(c, Mapping) for c in condition):
        raise UsageError(f"unknown filter group {quoted(key)}; use one of {', '.join(_GROUPS)}")
    if key == "metadata" and isinstance(condition, Mapping) and not any(name in _OPERATORS for name in condition):
        # The form of Mem0's hosted service.
        inner = [_field(name, wanted) for name, wanted in condition.items()]
        return lambda fields: all(test(fields.get("metadata") or {}) for test in inner)
    if _is_exact(condition):
        condition = {"eq": arguments.scope_id(condition, key) if key in SCOPE_FIELDS else condition}
    elif not isinstance(condition, Mapping):
        condition = {} if condition == _ANY else {"in": condition}
    matcher = _has_tag if key in ("tags", "metadata.tags") else _matches
    tests = [_operator(name, operand, matcher) for name, operand in condition.items()]
    path = _path(key)

    def matches(fields: Fields) -> bool:
        # A key that has a dot in its own name comes before the path that it spells.
        found = [fields[key]] if key in fields else _values_at(fields, path)
        if not found:
            return False
        value = found[0] if len(found) == 1 else [part for each in found for part in _parts(each)]
        return all(test(value) for test in tests)

    return matches


def _path(key: str) -> list[str | int]:
    steps = _PATH_STEP.finditer(key)
    return [int(step["index"]) if step["index"] else step["name"] or step["quoted"] for step in steps]


def _values_at(fields: Fields, path: list[str | int]) -> list[Any]:
    """Returns the values that a path leads to. There may be several, since a name looks into each item of a list."""
    values: list[Any] = [fields] if path else []
    for step in path:
        if isinstance(step, int):
            values = [value[step] for value in values if isinstance(value, list) and step < len(value)]
        else:
            holders = (part for value in values for part in _parts(value))
            values = [holder[step] for holder in holders if isinstance(holder, Mapping) and step in holder]
        if not values:
            break
    return values


def _operator(name: str, operand: Any, matches: Callable[[Any, Any], bool]) -> Test:
    if name in ("eq", "ne"):
        return lambda value: matches(value, operand) == (name == "eq")
    if name in ("in", "nin"):
        if not isinstance(operand, list | tuple | set):
            raise UsageError(f"the filter operator {name!r} takes a list")
        return lambda value: any(matches(value, choice) for choice in operand) == (name == "in")
    if name in ("contains", "icontains"):
        if not isinstance(operand, str):
            raise UsageError(f"the filter operator {name!r} takes text")
        fold = str.casefold if name == "icontains" else str
        return lambda value: any(isinstance(part, str) and fold(operand) in fold(part) for part in _parts(value))
    if name in _ORDERS:
        return _order(name, operand)
    raise UsageError(f"unknown filter operator {quoted(name)}; use one of {', '.join(_OPERATORS)}")


def _parts(value: Any) -> list[Any]:
    """Returns the values to compare, since a list matches if any of its items does."""
    return value if isinstance(value, list) else [value]


def _matches(value: Any, wanted: Any) -> bool:
    return any(
        part == wanted and isinstance(part, bool) == isinstance(wanted, bool) for part in (value, *_parts(value))
    )


def _has_tag(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, str):
        return _matches(value, wanted)
    return any(isinstance(tag, str) and same_tag(tag, wanted) for tag in _parts(value))


def _order(name: str, operand: Any) -> Test:
    compare = _ORDERS[name]
    if isinstance(operand, int | float):
        return lambda value: any(type(part) in (int, float) and compare(part, operand) for part in _parts(value))
    # A bare date stands for its whole day.
    bound = parse_time(operand, f"a bound for {name!r} that is not a number", end_of_day=name in ("gt", "lte"))

    def test(value: Any) -> bool:
        try:
            return isinstance(value, str) and compare(parse_time(value, "a value"), bound)
        except UsageError:
            return False

    return lambda value: any(map(test, _parts(value)))
