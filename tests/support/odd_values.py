"""Values that break careless code, and a sound call of each method for them to take a place in."""

import inspect
import math

HUGE = 10**5000  # Python refuses even to print it.
ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e"


def nested(levels, key=None):
    value = 1
    for _ in range(levels):
        value = {key: value} if key else [value]
    return value


ODD = {
    "surrogate": "a\ud800b",
    "nul": "a\0b",
    "empty": "",
    "long": "x" * 70_000,
    "digits": "9" * 5000,
    "nan": math.nan,
    "infinity": math.inf,
    "huge": HUGE,
    "huge negative": -HUGE,
    "65 bits": 2**64,
    "negative": -1,
    "bytes": b"\xff",
    "none": None,
    "list of surrogate": ["a\ud800b"],
    "list of huge": [HUGE],
    "dict of surrogate": {"a\ud800b": "a\ud800b"},
    "dict of huge": {"user_id": HUGE, HUGE: HUGE},
    "dict of nan": {"k": math.nan},
    "deep": nested(5000),
}


def public_calls(kind):
    return [name for name, _ in inspect.getmembers(kind, inspect.isroutine) if not name.startswith("_")]


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
