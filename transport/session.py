"""Anti-entropy over a live link, as a state machine without I/O: envelopes in, envelopes out.

The two ends take turns. A turn is the ops that the other lacks, then a receipt; the caller opens with a bare
receipt. Two turns in a row without ops end the session. Forks need a few turns to come to light.
"""

from collections.abc import Iterator

from mnemule.crdt.errors import PeerError
from mnemule.crdt.opset import OpSet
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.parcels import into_parcels
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import Notice, heed, refuse_if_retired

# Ends a session between nodes that keep writing.
SESSION_MAX_TURNS = 10
# Smaller than in a spool: what a dropped link cuts off has to be sent again.
LIVE_PARCEL_BYTES = 1024 * 1024


class Session:
    def __init__(self, endpoint: Endpoint) -> None:
        refuse_if_retired(endpoint.replica, endpoint.keyring.current)
        self._endpoint = endpoint
        self._offered = OpSet()
        self._receipt: Receipt | None = None
        self._turns = 0
        self._quiet_turns = -1  # The opening receipt doesn't count: it could offer nothing.
        self._ops_this_turn = False
        self.peer_name: str | None = None

    @property
    def done(self) -> bool:
        return self._quiet_turns >= 2 or self._turns >= SESSION_MAX_TURNS

    def open(self) -> Iterator[bytes]:
        yield from self._speak(None)

    def receive(self, data: bytes) -> Iterator[bytes]:
        """Yields the envelopes to send in answer, made as they are asked for. Raises PeerError at a bad one."""
        endpoint = self._endpoint
        header = endpoint.read_header(data)
        content = endpoint.open(header, data)
        endpoint.check_live(header)
        if isinstance(content, Notice):
            heed(endpoint.replica, endpoint.keyring.current, content)
        if not isinstance(content, Receipt):
            self._ops_this_turn = True
            endpoint.take(content)
            return
        if content.base:
            raise PeerError("malformed: a receipt on a live link must be whole")
        self.peer_name = content.name
        endpoint.peers.hear([content], live=True)
        self._end_turn()
        if not self.done:
            yield from self._speak(content)

    def _speak(self, theirs: Receipt | None) -> Iterator[bytes]:
        endpoint = self._endpoint
        chains = endpoint.durable_chains()
        standing = endpoint.standing(chains)
        if theirs:
            held = theirs.standing.holds(chains, standing.node, endpoint.replica.owed())
            lacking = chains.everything() - held - self._offered
            self._offered |= lacking
            for parcel in into_parcels(endpoint.runs(chains, lacking), LIVE_PARCEL_BYTES):
                self._ops_this_turn = True
                yield endpoint.seal_parcel(parcel)
                endpoint.report["sent"] += sum(len(run.ops) for run in parcel)
        self._end_turn()
        if self._receipt is None or self._receipt.standing != standing:
            self._receipt = endpoint.issue(standing)
        yield endpoint.seal_receipt(self._receipt)

    def _end_turn(self) -> None:
        self._turns += 1
        self._quiet_turns = 0 if self._ops_this_turn else self._quiet_turns + 1
        self._ops_this_turn = False
