"""The device's clock, which runs as a real one does, and can also be put forward."""

import asyncio
import time

import anyio.to_thread

_LOOK_EVERY_S = 0.001
# The daemon is at rest once it has had no thread at work for this many looks in a row.
_RESTING_MIN_LOOKS = 2


class LeapingLoop(asyncio.SelectorEventLoop):
    """The daemon's event loop. A leap makes each timer that it passes fire once, and moves the store's dates too."""

    def __init__(self) -> None:
        self._leapt_s = 0.0
        self._epoch_s = time.time() - time.monotonic()
        super().__init__()

    def time(self) -> float:
        return time.monotonic() + self._leapt_s

    def wall_time(self) -> float:
        """Returns the simulated seconds since 1970."""
        return self._epoch_s + self.time()

    def leap(self, seconds: float, watchers: int) -> None:
        """Puts the clock forward, from another thread, and waits for the work that this makes due.

        `watchers` is the number of folders that are being watched. Each keeps a thread, which never rests.
        """
        asyncio.run_coroutine_threadsafe(self._leap(seconds, watchers), self).result()

    async def _leap(self, seconds: float, watchers: int) -> None:
        self._leapt_s += seconds
        threads = anyio.to_thread.current_default_thread_limiter()
        resting_looks = 0
        while resting_looks < _RESTING_MIN_LOOKS:
            await asyncio.sleep(_LOOK_EVERY_S)
            resting_looks = resting_looks + 1 if threads.borrowed_tokens <= watchers else 0
