"""A hybrid logical clock for devices whose wall clocks can't be trusted.

A stamp is milliseconds since 1970 in 48 bits, then a 16-bit counter. Stamps date notes and break ties between
concurrent ops. Causality never rests on them, so a mended clock may step back.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
COUNTER_BITS = 16
DAY_MS = 86_400_000
PLAUSIBLE_FROM_MS = 1_577_836_800_000  # 2020
PLAUSIBLE_UNTIL_MS = 3_471_292_800_000  # 2080
LATEST_MS = 253_370_764_800_000  # 9999, the last year that a date can show
# A time that is further ahead of a node's clock than this is taken for a fast clock's.
LEAD_MAX_MS = 35 * DAY_MS
# A clock that goes back by less was set back by a power cut. One that goes back by more was fast, and is mended.
REWIND_MAX_MS = 2 * DAY_MS
# Clocks that are right may differ by this much.
TOLERANCE_MS = 10 * 60_000


def to_ms(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(milliseconds=1)


def milliseconds(stamp: int) -> int:
    found = stamp >> COUNTER_BITS
    return found if found < LATEST_MS else LATEST_MS


def wall_milliseconds(seconds: float) -> int:
    return min(max(int(seconds * 1000), 0), LATEST_MS)


def is_plausible(wall_ms: int) -> bool:
    return PLAUSIBLE_FROM_MS <= wall_ms < PLAUSIBLE_UNTIL_MS


def horizon_ms(wall_ms: int) -> int:
    """Returns the latest time that a node with this wall clock believes."""
    return wall_ms + LEAD_MAX_MS if wall_ms >= PLAUSIBLE_FROM_MS else PLAUSIBLE_UNTIL_MS


class Clock(NamedTuple):
    """Unless its wall clock is unset, a node goes by that and by its own last stamp: a peer's may be the wrong one."""

    last: int = 0
    # The latest stamp in the plausible years that it has written or heard of: what is left to go by otherwise.
    anchor: int = 0

    def tick(self, wall_ms: int) -> "Clock":
        """Returns the clock after a local event, whose stamp is `last`."""
        following = self.last + 1
        if following >> COUNTER_BITS == wall_ms and self.last == self.anchor and is_plausible(wall_ms):
            return tuple.__new__(Clock, (following, following))  # Within a batch, the clock only counts on.
        horizon = horizon_ms(wall_ms)
        is_unset = wall_ms < PLAUSIBLE_FROM_MS
        own_max_ms = horizon if is_unset else wall_ms + REWIND_MAX_MS
        heard_max_ms = horizon if is_unset else wall_ms + TOLERANCE_MS
        believed = self.last if self.last >> COUNTER_BITS <= own_max_ms else 0
        if self.anchor >> COUNTER_BITS <= heard_max_ms:
            believed = max(believed, self.anchor)
        stamp = max(wall_ms << COUNTER_BITS, believed + 1)
        return Clock(stamp, self._anchor_after(stamp, horizon))

    def witness(self, stamp: int, wall_ms: int) -> "Clock":
        """Returns the clock after another node's op. Only a stamp that agrees with the wall clock moves `last`."""
        stamp_ms = stamp >> COUNTER_BITS
        horizon = horizon_ms(wall_ms)
        if stamp_ms > horizon:
            return self
        last = max(self.last, stamp) if stamp_ms <= wall_ms + TOLERANCE_MS else self.last
        return Clock(last, max(self.anchor, stamp) if stamp_ms < PLAUSIBLE_UNTIL_MS else self.anchor)

    def _anchor_after(self, own_stamp: int, horizon: int) -> int:
        if own_stamp >> COUNTER_BITS >= PLAUSIBLE_UNTIL_MS:
            return self.anchor
        # An anchor beyond the horizon came from this node's own clock, which has been mended since.
        return max(own_stamp, self.anchor) if self.anchor >> COUNTER_BITS <= horizon else own_stamp
