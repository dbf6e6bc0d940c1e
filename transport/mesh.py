"""Links between nodes of one process. They carry the same envelopes as a stick or TCP."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from mnemule.transport.endpoint import Endpoint
from mnemule.transport.retirement import Notice, OldKeyError, RetiredKeyError, heed
from mnemule.transport.session import Session

# What becomes of the envelopes of one turn on their way. The simulator loses, repeats and reorders them.
Wire = Callable[[Iterable[bytes]], Iterable[bytes]]


def converse(caller: Endpoint, answerer: Endpoint, wire: Wire = iter) -> None:
    """Runs one session, until it is done or nothing more is on its way."""
    _pass_on_rotation(caller, answerer)
    speaker, listener = Session(caller), Session(answerer)
    in_flight = deque([(listener, speaker, speaker.open())])
    while in_flight:
        listener, speaker, envelopes = in_flight.popleft()
        for data in wire(envelopes):
            if not listener.done:
                answer = listener.receive(data)
                if (first := next(answer, None)) is not None:
                    in_flight.append((speaker, listener, itertools.chain([first], answer)))


def _pass_on_rotation(caller: Endpoint, answerer: Endpoint) -> None:
    """If one of the two has retired the other's key, tells that node so and raises."""
    callers_key, answerers_key = caller.keyring.current, answerer.keyring.current
    if callers_key in answerer.keyring.retired:
        heed(caller.replica, callers_key, Notice(answerers_key.id))
    if answerers_key in caller.keyring.retired:
        with suppress(RetiredKeyError):
            heed(answerer.replica, answerers_key, Notice(callers_key.id))
        raise OldKeyError(answerers_key)
