import pytest

from mnemule.crdt.hlc import COUNTER_BITS, PLAUSIBLE_FROM_MS, PLAUSIBLE_UNTIL_MS, Clock, horizon_ms

NOW_MS = PLAUSIBLE_FROM_MS + 10**11


def test_a_stamp_beyond_the_horizon_is_not_remembered():
    """Otherwise a node whose clock is lost later would date its notes by a peer's wrong one."""
    clock = Clock().tick(NOW_MS)
    believable = horizon_ms(NOW_MS) << COUNTER_BITS
    too_late = (horizon_ms(NOW_MS) + 1) << COUNTER_BITS
    assert clock.witness(believable, NOW_MS).anchor == believable
    assert clock.witness(too_late, NOW_MS) == clock


@pytest.mark.parametrize("wall_ms", [0, PLAUSIBLE_FROM_MS - 1, PLAUSIBLE_FROM_MS, NOW_MS, PLAUSIBLE_UNTIL_MS])
@pytest.mark.parametrize("counter", [0, 1, 2**COUNTER_BITS - 1])
def test_counting_on_within_a_batch_gives_the_stamp_that_the_whole_rule_would(wall_ms, counter):
    last = (wall_ms << COUNTER_BITS) + counter + 1
    quick = Clock(last, last).tick(wall_ms)
    plain = Clock(last, last - 1).tick(wall_ms)  # An anchor that lags takes no short cut.
    assert quick.last == plain.last
    assert quick.anchor == (plain.anchor if wall_ms < PLAUSIBLE_UNTIL_MS else last)
