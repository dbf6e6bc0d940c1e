"""Puts the Numba twins in the place of the NumPy kernels, once a process has done enough work to earn their cost.

Numba takes some seconds to compile and about 120 MB. A small store never earns that back, nor does a process that
searches once. A thread compiles, and until it has finished, NumPy carries on.
"""

import functools
import importlib
import threading
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

JOB_MAX_ROWS = 32_768  # What one job counts for at most, so that a few searches of a huge store stay in NumPy.
# The compiler and the searches share the interpreter, so with no pause between the searches both would crawl for a long
# time. A job that comes within the first of these times after the last one leaves the compiler alone for the second.
NO_PAUSE_SECONDS = 0.05
COMPILER_TURN_SECONDS = 0.4

_compiled: dict[str, Callable[..., Any]] = {}
# It is held while a thread compiles. A child that is forked meanwhile finds it held for good, and so stays in NumPy: it
# could never finish the imports that the parent's thread had begun.
_compiling = threading.Lock()


def twinned(plain: Callable[P, R]) -> Callable[P, R]:
    """Marks a kernel as having a Numba twin, which is called in its place once it has been compiled."""
    name = plain.__name__

    @functools.wraps(plain)
    def either(*arguments: P.args, **keywords: P.kwargs) -> R:
        result: R = _compiled.get(name, plain)(*arguments, **keywords)
        return result

    return either


class Workload:
    """One kind of work in this process, and the modules of `compiled/` that it needs."""

    def __init__(self, modules: tuple[str, ...], job_min_rows: int, plain_max_rows: int) -> None:
        self._modules = modules
        self._job_min_rows = job_min_rows
        self._rows_left = plain_max_rows
        self._is_settled = False
        self._compiler: threading.Thread | None = None
        self._last_job_at = 0.0

    def count(self, rows: int) -> None:
        """Counts a job, and starts compiling once the large ones add up to enough rows."""
        if self._is_settled or rows < self._job_min_rows:
            return
        self._rows_left -= min(rows, JOB_MAX_ROWS)
        if self._rows_left < 0 and threading.main_thread().is_alive() and _compiling.acquire(blocking=False):
            # It is no daemon thread, since a process that exits while LLVM is at work may crash.
            compiler = threading.Thread(target=self._compile_and_release, name="mnemule-kernels", daemon=False)
            compiler.start()
            self._compiler = compiler
        elif self._compiler and time.monotonic() - self._last_job_at < NO_PAUSE_SECONDS:
            self._compiler.join(COMPILER_TURN_SECONDS)
        self._last_job_at = time.monotonic()

    def compile(self) -> None:
        """Compiles this work's kernels and puts them in use. Where Numba can't be loaded, NumPy carries on."""
        try:
            modules = [importlib.import_module(f"{__package__}.compiled.{name}") for name in self._modules]
            _compiled.update({name: getattr(module, name) for module in modules for name in module.__all__})
        except (ImportError, OSError):  # Numba refuses a NumPy newer than it knows; llvmlite may fail to load.
            pass
        finally:
            self._is_settled = True

    def _compile_and_release(self) -> None:
        try:
            self.compile()
        finally:
            _compiling.release()


SEARCHES = Workload(("hamming", "postings", "ranking"), job_min_rows=16_384, plain_max_rows=800_000)
TURNS = Workload(("turns",), job_min_rows=16_384, plain_max_rows=800_000)
HAMMING = Workload(("hamming",), job_min_rows=16_384, plain_max_rows=800_000)
RABITQ = Workload(("estimates",), job_min_rows=8192, plain_max_rows=800_000)


def compile_now() -> None:
    """Compiles every kernel in the calling thread, for a benchmark or a test that needs them in use."""
    for workload in (SEARCHES, TURNS, HAMMING, RABITQ):
        workload.compile()
