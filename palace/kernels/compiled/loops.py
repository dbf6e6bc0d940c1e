"""Compiles a loop for one set of argument types, and names those types."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import config

F = TypeVar("F", bound=Callable[..., Any])

NUMBER, FLOAT, TRUTH = types.int64, types.float32, types.boolean


def given(item: Any, dimensions: int = 1) -> Any:
    """Returns the type of an array that a loop only reads. A writable array, and one that is mapped, both fit it."""
    return types.Array(item, dimensions, "C", readonly=True)


def filled(item: Any, dimensions: int = 1) -> Any:
    """Returns the type of an array that a loop writes."""
    return types.Array(item, dimensions, "C")


def loop(*argument_types: Any) -> Callable[[F], F]:
    """Compiles a function at once, so that no search ever waits for the compiler. Other types raise TypeError."""

    def compiled(function: F) -> F:
        if not threading.main_thread().is_alive():
            raise ImportError("the program has ended, and must not be kept waiting for the compiler")
        if vars(config)["DISABLE_JIT"]:
            raise ImportError("NUMBA_DISABLE_JIT is set, and these loops can't run as Python")
        # With no check for a division by zero, and no counting of references, LLVM can turn loops into vector code.
        options: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
        options |= {"no_cfunc_wrapper": True, "no_rewrites": True}  # Neither is of use here, and each takes time.
        return cast(F, njit([argument_types], nogil=True, **options)(function))

    return compiled
