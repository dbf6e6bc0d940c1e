"""Reading Mem0's pickles without running anything that they name."""

import datetime
import io
import pickle
import struct
from collections.abc import Callable
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.base.extent import check_extent

UNPICKLED_MAX_RATIO = 100
UNPICKLED_MAX_DEPTH = 64
# What a damaged pickle can raise, by the documentation of `pickle` and by trial.
_DAMAGE = (
    pickle.UnpicklingError,
    EOFError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    ArithmeticError,
    struct.error,
)

Step = Callable[[Any], None]


class Model:
    """Stands in for one of Qdrant's classes, and only holds its fields."""

    fields: Any = None


_ALLOWED: dict[tuple[str, str], type] = {
    ("qdrant_client.http.models.models", "PointStruct"): Model,
    ("qdrant_client.http.models.models", "SparseVector"): Model,
    ("datetime", "date"): datetime.date,
    ("datetime", "datetime"): datetime.datetime,
    ("datetime", "timedelta"): datetime.timedelta,
    ("datetime", "timezone"): datetime.timezone,
}


def _flat(build: Step) -> Step:
    """Returns the step with a check that tuples don't nest: hashing those has no bound on time or stack."""

    def step(unpickler: Any) -> None:
        build(unpickler)
        if any(isinstance(part, tuple | frozenset) for part in unpickler.stack[-1]):
            raise pickle.UnpicklingError("it has tuples nested beyond the limit of 1 level")

    return step


def _build(unpickler: Any) -> None:
    state, target = unpickler.stack.pop(), unpickler.stack[-1]
    if not isinstance(target, Model):
        raise pickle.UnpicklingError("it sets the state of something that has none")
    target.fields = state["__dict__"]


def _steps() -> dict[int, Step]:
    steps: dict[int, Step] = dict(pickle._Unpickler.dispatch)
    for (code,) in (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3, pickle.FROZENSET):
        steps[code] = _flat(steps[code])
    steps[pickle.BUILD[0]] = _build
    # Integers of any length, and a buffer that is filled before it is read.
    for (code,) in (pickle.INT, pickle.LONG, pickle.LONG4, pickle.BYTEARRAY8):
        del steps[code]
    return steps


# Python's own version, not C's, whose steps can't be changed and whose memo grows to any index that a file names.
class _Unpickler(pickle._Unpickler):
    dispatch = _steps()

    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module:.60}.{name:.60}, which is not on the allow-list")
        return _ALLOWED[module, name]


def load(data: bytes) -> Any:
    """Returns what the pickle holds, with a Qdrant model replaced by its fields."""
    try:
        loaded = _Unpickler(io.BytesIO(data)).load()
    except (*_DAMAGE, MemoryError) as error:
        raise UsageError(f"the pickle was refused: {str(error) or 'it is cut short':.200}") from None
    loaded = loaded.fields if isinstance(loaded, Model) else loaded
    # A few bytes can name one list a billion times.
    check_extent(loaded, "the pickle", UNPICKLED_MAX_RATIO * len(data), UNPICKLED_MAX_DEPTH)
    return loaded
