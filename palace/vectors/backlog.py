"""The thread that encodes notes, and how long a search waits for it. It lives only while there is work."""

import atexit
import functools
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Sequence

from mnemule.palace.segments.chain import Progress
from mnemule.palace.vectors.patience import SHORT_BACKLOG_MAX_ENTRIES, Patience
from mnemule.palace.vectors.space import Encoder, EncoderError, Origin, Space
from mnemule.palace.vectors.vector_work import StoppedError, VectorWork

PAUSE_SECONDS = 1.0  # Before dear work. It gathers a burst of writes, and lets a one-shot command leave first.
RETRY_SECONDS = 30.0
EXIT_WAIT_SECONDS = 3.0
POLL_SECONDS = 0.05

logger = logging.getLogger("mnemule")


class Backlog:
    def __init__(self, work: VectorWork, encoder: Encoder, codec: str) -> None:
        self._work = work
        self._encoder = encoder
        self._codec = codec
        self._changed = threading.Condition()
        self._making_space = threading.Lock()
        self._thread: threading.Thread | None = None
        self._asked = self._served = 0  # Counts of calls to `wake`.
        self._awaited: list[float] = []  # For each waiting caller, the count that it waits for.
        self._stopped = False
        self._hurried = False
        self._retry_at = 0.0
        self._warning = ""
        self.patience = Patience()
        self.space: Space | None = None
        self.failure: EncoderError | OSError | None = None

    def wake(self) -> int:
        """Wakes the thread without waiting. Returns what `_served` will reach once the present log is encoded."""
        with self._changed:
            self._asked += 1
            if self._thread is None and not self._stopped and time.monotonic() >= self._retry_at:
                self._thread = threading.Thread(target=self._run, name="mnemule-encoder", daemon=True)
                self._thread.start()
            self._changed.notify_all()
            return self._asked

    def hurry(self) -> None:
        """Starts the work without the usual pause, and without waiting for it."""
        self._hurried = True
        self.wake()

    def wait_a_little(self) -> None:
        """Waits for the backlog for as long as the patience allows. Loading the model doesn't count."""
        if time.monotonic() < self._retry_at or not self._loaded():
            return
        self.hurry()
        work, allowed = self._work, self.patience.allowance()
        start, bytes_before = time.monotonic(), work.bytes_done
        self._wait(lambda: time.monotonic() - start < allowed)
        if allowed and time.monotonic() - start >= allowed:
            is_long = work.entries - work.entries_done > SHORT_BACKLOG_MAX_ENTRIES
            self.patience.spend(allowed, in_vain=is_long or work.bytes_done == bytes_before)

    def wait_for_all(self, progress: Progress | None) -> None:
        """Waits until every note is encoded and every merge is done. Raises what the thread failed with."""
        self._retry_at = 0

        def report() -> bool:
            if progress and self._work.entries:
                progress(self._work.entries_done, self._work.entries)
            return True

        # The caller only waits, so its share of the processor can encode too. Only a model runs twice at once.
        self._work.may_use_all_cores = self._encoder.is_quick and (os.cpu_count() or 1) > 1
        try:
            self._wait(report, until_idle=True)
        finally:
            self._work.may_use_all_cores = False
        if self.failure:
            raise self.failure

    def ready_space(self, earlier: Sequence[Origin] = ()) -> Space | None:
        """Returns the encoder's space, after loading the model if need be. Returns None if the encoder fails."""
        if self.space or time.monotonic() < self._retry_at:
            return self.space
        try:
            return self._made_space(earlier)
        except EncoderError as error:
            self._fail(error)
            return None

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        self._work.stop()

    def warn(self, error: Exception) -> None:
        if str(error) != self._warning:
            logger.warning("Search goes on by keywords: %s", error)
        self._warning = str(error)

    def _fail(self, error: EncoderError | OSError) -> None:
        self.warn(error)
        self.failure, self._retry_at = error, time.monotonic() + RETRY_SECONDS

    def _made_space(self, earlier: Sequence[Origin] = ()) -> Space:
        self._encoder.load()
        with self._making_space:
            self.space = self.space or Space(self._encoder, self._codec, earlier)
            return self.space

    def _loaded(self) -> bool:
        """Loads the model, and returns whether that worked. A search doesn't count this time against its wait."""
        try:
            self._encoder.load()
        except EncoderError as error:
            self._fail(error)
            return False
        return True

    def _wait(self, goes_on: Callable[[], bool], until_idle: bool = False) -> None:
        with self._changed:
            awaited = self.wake() + (math.inf if until_idle else 0)
            self._awaited.append(awaited)
            try:
                while self._thread and self._served < awaited and goes_on():
                    self._changed.wait(POLL_SECONDS)
            finally:
                self._awaited.remove(awaited)

    def _run(self) -> None:
        leave = atexit.register(functools.partial(self._leave, threading.current_thread()))
        try:
            self._pause()
            space = self._made_space()
            while self._round(space):
                pass
        except StoppedError:
            pass
        except (EncoderError, OSError) as error:
            self._fail(error)
        finally:
            atexit.unregister(leave)
            self._retire()

    def _round(self, space: Space) -> bool:
        """Encodes all that is waiting, and then does one merge. Returns whether there is more to do."""
        asked = self._asked
        while self._work.urgent_step(space):
            pass
        with self._changed:
            self._served = asked
            self._hurried = False
            self.patience.restore()
            self.failure = None
            self._changed.notify_all()
        self._pause()
        # A search that waits goes before a long merge.
        if not any(asked < awaited < math.inf for awaited in self._awaited) and self._work.idle_step(space):
            return True
        with self._changed:
            if self._asked == asked:
                self._retire()
            return self._asked != asked

    def _pause(self) -> None:
        with self._changed:
            self._changed.wait_for(self._is_hurried, PAUSE_SECONDS)
        if self._stopped:
            raise StoppedError

    def _is_hurried(self) -> bool:
        return self._stopped or self._hurried or any(awaited > self._served for awaited in self._awaited)

    def _retire(self) -> None:
        with self._changed:
            if self._thread is threading.current_thread():
                self._thread = None
            self._changed.notify_all()

    def _leave(self, thread: threading.Thread) -> None:
        """Stops the thread at exit. One that is inside ONNX Runtime when the interpreter ends aborts the process."""
        self.stop()
        thread.join(EXIT_WAIT_SECONDS)
