"""How often the daemon does things."""

import random

# How often the store and the mount points are looked at, and the least time between two rounds on one link.
LOOK_EVERY_S = 0.5
# How often it looks for folders that it may not read, only to say so.
CHECK_RIGHTS_EVERY_S = 10.0
# A link syncs this often even if nothing seems to have changed: that finds rot, and keeps "last heard" true.
REFRESH_EVERY_S = 3600.0
RETRY_FIRST_S = 1.0
# After a stop, work in flight has this long to finish before it is cut short, and this long before it is left behind.
FINISH_WITHIN_S = 3.0
LEAVE_WITHIN_S = 8.0


class Backoff:
    def __init__(self, longest_s: float) -> None:
        self._longest_s = longest_s
        self._next_s = RETRY_FIRST_S

    def reset(self) -> None:
        self._next_s = RETRY_FIRST_S

    def next_delay_s(self) -> float:
        """Returns the next delay. It has jitter, or a fleet that lost its hub would call it back all at once."""
        delay_s = min(self._next_s, self._longest_s)
        self._next_s = 2 * delay_s
        return delay_s * random.uniform(0.5, 1)
