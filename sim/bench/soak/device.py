"""The process under test: what `mnemule serve --stick` runs, and a thread by which the soak sets its clock."""

import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from mnemule import Memory
from mnemule.node.admin.retention import Bounds
from mnemule.node.daemon import settings as links
from mnemule.node.daemon.loop import Daemon
from mnemule.node.server import listener
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings
from mnemule.palace.kernels import twins
from mnemule.sim.bench.soak.clock import LeapingLoop

RETAIN_DAYS = 180


class Setup(NamedTuple):
    store: Path
    sticks: str  # A pattern.
    log: Path
    with_numba: bool


class Controls:
    """What the soak can ask of the device from outside, beyond what HTTP offers."""

    def __init__(self, memory: Memory, loop: LeapingLoop) -> None:
        self._memory = memory
        self._loop = loop

    def leap(self, seconds: float, watchers: int = 0) -> float:
        """Puts the clock forward, and returns the simulated time."""
        self._loop.leap(seconds, watchers)
        return self._loop.wall_time()

    def await_vectors(self) -> None:
        """Has the encoder do at once what it would do a second later."""
        self._memory._node.log.palace.await_vectors()

    def back_up(self, folder: Path) -> None:
        self._memory.backup(folder)

    def cpu_s(self) -> float:
        return time.process_time()


def serve(setup: Setup, orders: Connection) -> None:
    """Runs the device until its orders end. Each order is a method of `Controls` with its arguments."""
    with setup.log.open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    importlib.import_module("mnemule.node.cli.main")  # The real command has these in its memory too.
    importlib.import_module("mnemule.node.cli.server")
    loop = LeapingLoop()
    with Memory(setup.store, clock=loop.wall_time) as memory:
        if setup.with_numba:
            twins.compile_now()
        threading.Thread(target=_obey, args=(Controls(memory, loop), orders), daemon=True).start()
        settings = links.Settings(sticks=(setup.sticks,), retain=Bounds(RETAIN_DAYS, None, None))
        daemon = Daemon(memory._node, settings, lambda: loop)
        # The soak sends a day's requests in a second, and the limit on their rate goes by real time.
        serving = Settings(port=0, tool_sets=("experience",), rate_max_per_minute=sys.maxsize)
        listener.run(memory, KeyFile(setup.store), serving, daemon)


def _obey(controls: Controls, orders: Connection) -> None:
    try:
        while order := orders.recv():
            method: Callable[..., object] = order[0]
            orders.send(method(controls, *order[1]))
    finally:
        os.kill(os.getpid(), signal.SIGTERM)
