"""The filters of LangGraph's stores, which are not Mem0's: a list has to be equal, and a missing field is None."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from mnemule.crdt.edits import METADATA_MAX_DEPTH
from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base.extent import check_extent
from mnemule.node.base.filters import FILTER_MAX_BYTES

Test = Callable[[Any], bool]

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def compile_filter(wanted: object) -> Test:
    """Returns the test of an item's value. Raises UsageError for a malformed filter, even if no item would meet it."""
    if not isinstance(wanted, Mapping | None):
        raise UsageError(f"a filter must be a dict, not {type(wanted).__name__}")
    check_extent(wanted, "the filter", FILTER_MAX_BYTES, METADATA_MAX_DEPTH)
    fields = wanted or {}
    if operators := [name for name, operand in fields.items() if _is_operator(name) and isinstance(operand, list)]:
        raise UsageError(f"a filter names the fields of a value; there is no {quoted(operators[0])}")
    return _fields(fields)


def _is_operator(name: object) -> bool:
    return isinstance(name, str) and name.startswith("$")


def _condition(wanted: Any) -> Test:
    if isinstance(wanted, Mapping) and any(map(_is_operator, wanted)):
        comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in comparisons)
    if isinstance(wanted, Mapping):
        return _fields(wanted)
    if isinstance(wanted, list | tuple):
        return _items(list(map(_condition, wanted)))
    return lambda value: bool(value == wanted)


def _fields(wanted: Mapping[str, Any]) -> Test:
    tests = {name: _condition(condition) for name, condition in wanted.items()}
    return lambda value: isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())


def _items(tests: list[Test]) -> Test:
    return lambda value: isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))


def _comparison(name: str, operand: Any) -> Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, operand))
    if name not in _ORDERS:
        raise UsageError(f"unknown filter operator {quoted(name)}; use one of {', '.join(_EQUALITIES | _ORDERS)}")
    compare, bound = _ORDERS[name], _number(operand)
    if bound is not None:
        return lambda value: (number := _number(value)) is not None and compare(number, bound)
    if not isinstance(operand, str):
        raise UsageError(f"the filter operator {name!r} takes a number or text, not {quoted(operand)}")
    return lambda value: isinstance(value, str) and compare(value, operand)


def _number(value: Any) -> float | None:
    """Returns a value as LangGraph compares it, for which "3" is a number too."""
    try:
        return value if isinstance(value, int) else float(value)
    except (TypeError, ValueError):
        return None
