from mnemule.crdt.hlc import COUNTER_BITS, PLAUSIBLE_FROM_MS, Clock, horizon_ms

NOW_MS = PLAUSIBLE_FROM_MS + 10**11


def test_a_stamp_beyond_the_horizon_is_not_remembered():
    """Otherwise a node whose clock is lost later would date its notes by a peer's wrong one."""
    clock = Clock().tick(NOW_MS)
    believable = horizon_ms(NOW_MS) << COUNTER_BITS
    too_late = (horizon_ms(NOW_MS) + 1) << COUNTER_BITS
    assert clock.witness(believable, NOW_MS).anchor == believable
    assert clock.witness(too_late, NOW_MS) == clock
