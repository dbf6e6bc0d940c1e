"""The device as the soak sees it from outside: its process, its address, and what Linux says of it."""

import multiprocessing
import pickle
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, NamedTuple, ParamSpec, Self, TypeVar

from mnemule.sim.bench.soak import device
from mnemule.sim.bench.soak.device import Controls, Setup

P = ParamSpec("P")
T = TypeVar("T")

_LOOK_EVERY_S = 0.05
_KIB = 1024
_FRAME_BYTES = 4  # The length that goes before each message on the pipe.


class Holdings(NamedTuple):
    """What a process holds. Resident memory includes mapped files, which the kernel can take back at will."""

    peak_bytes: int
    resident_bytes: int
    anonymous_bytes: int
    threads: int
    files: int
    mappings: int


class Spending(NamedTuple):
    """A process's costs. Neither count of bytes has the file system's own journal."""

    written_bytes: int = 0  # Given to `write` and its like, for any file.
    dirtied_bytes: int = 0  # Marked to go to a disk. A kernel with large folios counts one whole for any change.
    cpu_s: float = 0.0

    def plus(self, before: "Spending", after: "Spending") -> "Spending":
        """Returns this with what was spent between two readings."""
        return Spending._make(own + end - start for own, start, end in zip(self, before, after, strict=True))


class Remote:
    """Starts the device in a fresh interpreter, so that nothing of the soak's own counts as its memory."""

    def __init__(self, setup: Setup) -> None:
        context = multiprocessing.get_context("spawn")
        self._orders, theirs = context.Pipe()
        self._answered_bytes = 0  # Linux counts these among its writes.
        self._log = setup.log
        self._log.touch()
        self._process = context.Process(target=device.serve, args=(setup, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._proc = Path("/proc", str(self._process.pid))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.join()
        if self._process.exitcode or "Traceback" in self.log():
            raise RuntimeError(f"the device failed, with status {self._process.exitcode}:\n{self.log()}")

    def log(self) -> str:
        return self._log.read_text()

    def address(self) -> str:
        """Waits until the server is up, and returns its address."""
        while not (found := re.search(r"REST at (\S+)\n", self.log())):
            if not self._process.is_alive():
                raise RuntimeError("the device did not start")
            time.sleep(_LOOK_EVERY_S)
        return found[1]

    def call(self, method: Callable[Concatenate[Controls, P], T], *arguments: P.args, **_: P.kwargs) -> T:
        """Runs a method of `Controls` in the device, with arguments by position."""
        self._orders.send((method, arguments))
        answer = self._orders.recv_bytes()
        self._answered_bytes += _FRAME_BYTES + len(answer)
        result: T = pickle.loads(answer)
        return result

    def spent(self) -> Spending:
        """Returns what it has spent since it started."""
        cpu_s = self.call(Controls.cpu_s)
        io = self._figures("io")
        return Spending(io["wchar"] - self._answered_bytes, io["write_bytes"], cpu_s)

    def anonymous_bytes(self) -> int:
        status = self._figures("status")
        return (status["RssAnon"] + status["VmSwap"]) * _KIB

    def holdings(self) -> Holdings:
        status = self._figures("status")
        return Holdings(
            peak_bytes=status["VmHWM"] * _KIB,
            resident_bytes=status["VmRSS"] * _KIB,
            anonymous_bytes=self.anonymous_bytes(),
            threads=status["Threads"],
            files=len(list((self._proc / "fd").iterdir())),
            mappings=len((self._proc / "maps").read_bytes().splitlines()),
        )

    def _figures(self, file: str) -> dict[str, int]:
        found = re.findall(r"^(\w+):\s+(\d+)", (self._proc / file).read_text(), re.MULTILINE)
        return {name: int(figure) for name, figure in found}
