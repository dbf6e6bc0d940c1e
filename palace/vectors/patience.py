"""How long searches may be held up by notes that lack their vectors."""

import time

SEARCH_WAIT_SECONDS = 1.0  # For one search.
RESERVE_SECONDS = 30.0  # For all searches in a row. It sees a store through a burst of writes.
REGAINED_SHARE = 0.02  # Of the time that passes.
SHORT_BACKLOG_MAX_ENTRIES = 4096  # A longer one outlasts the reserve.


class Patience:
    """A reserve of seconds, which waiting uses up and which comes back slowly."""

    def __init__(self) -> None:
        self._full_at = 0.0  # The monotonic time at which the reserve will be whole again.

    def allowance(self) -> float:
        """Returns how many seconds a search may wait now: a whole wait, or none."""
        used = (self._full_at - time.monotonic()) * REGAINED_SHARE
        return SEARCH_WAIT_SECONDS if used < RESERVE_SECONDS else 0.0

    def spend(self, seconds: float, in_vain: bool) -> None:
        """Counts a wait. One that was in vain, since the backlog is long or stuck, also uses up the rest."""
        earliest = time.monotonic() + (RESERVE_SECONDS / REGAINED_SHARE if in_vain else 0)
        self._full_at = max(self._full_at, earliest) + seconds / REGAINED_SHARE

    def restore(self) -> None:
        self._full_at = 0.0
