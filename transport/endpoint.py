"""A store and its keys, as one end of any exchange: it seals and opens what every carrier carries."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgpack

from mnemule.crdt.chains import Chains
from mnemule.crdt.errors import PeerError
from mnemule.crdt.opset import OpSet
from mnemule.crdt.packing import pack_runs, unpack_runs
from mnemule.crdt.runs import Run
from mnemule.transport import envelope
from mnemule.transport.aliases import Alias, could_have_issued, note_alias
from mnemule.transport.envelope import Header, Opener
from mnemule.transport.keys import Keyring
from mnemule.transport.labels import PARCEL_KIND, RECEIPT_KIND, Label, read_label
from mnemule.transport.parcels import Manifest
from mnemule.transport.peers import Peers
from mnemule.transport.receipts import (
    DIFFERENCE_MIN_HEADS,
    TOKEN_BYTES,
    TRAIL_MAX_TOKENS,
    WANTS_MAX_STRETCHES,
    Receipt,
    Standing,
    Want,
    tokens_in,
)
from mnemule.transport.replica import Replica
from mnemule.transport.reports import Progress, Skipped, SyncReport, no_progress
from mnemule.transport.retirement import Notice, OldKeyError

OWN_RECEIPTS = "receipts"
_COUNTER_FOLLOWED_MAX = 2**48  # A namesake's counter must leave room to count on.


class Trouble(NamedTuple):
    """Something about a spool that needs a person. `status` shows it until a sync there no longer finds it."""

    text: str
    is_erased_text: bool  # Then it matters even while the spool is away.


def open_envelope(header: Opener, data: bytes, sender: bytes = b"") -> list[Run] | Receipt | Notice:
    manifest, payload = envelope.unseal(header, data)
    label = read_label(manifest)
    if not isinstance(label, Manifest):
        return label
    runs = unpack_runs(payload, sender)
    if Manifest.of(runs).ranges != label.ranges:
        raise PeerError("malformed: its manifest doesn't match its changes")
    return runs


class Endpoint:
    """Lives for one exchange, and keeps its report."""

    # Whether ops are taken from an envelope that is not current. Whoever stole a retired key could seal one.
    takes_outdated = False
    # A public key that every reader of its envelopes knows for the sender's, so that runs need not repeat it.
    known_key = b""
    # With fewer heads than this, a whole receipt is small enough for a thin link.
    difference_min_heads = DIFFERENCE_MIN_HEADS

    def __init__(
        self,
        replica: Replica,
        keyring: Keyring,
        random: Callable[[int], bytes],
        progress: Progress = no_progress,
        check_before_sealing: Callable[[], None] = lambda: None,
    ) -> None:
        self._check_before_sealing = check_before_sealing
        self.replica = replica
        self.keyring = keyring
        self.random = random
        self.progress = progress
        self.peers = Peers(replica)
        self.report: SyncReport = {"received": 0, "sent": 0, "skipped": []}
        self.troubles: list[Trouble] = []
        self._skipped: set[tuple[str, str]] = set()

    def report_to(self, other: "Endpoint") -> None:
        """Shares the report of the exchange that this one is a part of."""
        self.report, self.troubles, self._skipped = other.report, other.troubles, other._skipped

    def is_troubled_by(self, reason: str) -> bool:
        return any(skipped["reason"] == reason for skipped in self.report["skipped"])

    def skip(self, what: object, reason: object) -> None:
        if (str(what), str(reason)) not in self._skipped:
            self._skipped.add((str(what), str(reason)))
            self.report["skipped"].append(Skipped(file=str(what), reason=str(reason)))

    def warn(self, what: object, reason: str, is_erased_text: bool = False) -> None:
        """Reports it as skipped, and keeps it for `status`: nobody reads the report of a sync that a timer ran."""
        self.skip(what, reason)
        self.troubles.append(Trouble(f"{what}: {reason}", is_erased_text))

    def take(self, runs: list[Run]) -> None:
        if runs:
            self.report["received"] += self.replica.accept(runs)

    def durable_chains(self) -> Chains:
        """Returns the ops that may be sent, once they have been flushed.

        One that was sent and then lost to a power cut would fork its chain.
        """
        chains = self.replica.chains()
        self.replica.flush()
        return chains

    def runs(self, chains: Chains, ops: OpSet) -> Iterator[Run]:
        def on_damage() -> None:
            self.skip("this node's store", "damaged changes could not be sent; run `mnemule verify --repair`")

        for stretch in chains.pills_first(ops):
            # After a damaged op, what is left of a run may lie wholly beyond the stretch.
            yield from (run for run in self.replica.runs(stretch, on_damage) if run.ops[0].seq <= stretch.last)

    def read_header(self, start: bytes) -> Opener:
        return envelope.read_header(start, self.keyring)

    def read_label(self, header: Opener, start: bytes) -> Label:
        """Returns what an envelope says it is. It needs only the first `header.manifest_end` bytes."""
        return read_label(header.read_manifest(start))

    def open(self, header: Opener, data: bytes) -> list[Run] | Receipt | Notice:
        return open_envelope(header, data)

    def is_current(self, header: Opener, label: Label | None) -> bool:
        """Whether an envelope is sealed as this node would seal it now."""
        return isinstance(header, Header) and header.key == self.keyring.current

    def check_live(self, header: Opener) -> None:
        """Raises PeerError for an envelope that the other end of a live link must not send."""
        if isinstance(header, Header) and header.key != self.keyring.current:
            raise OldKeyError(header.key)

    def seal(self, manifest: bytes, payload: bytes = b"", like: Opener | None = None) -> bytes:
        """Seals an envelope. With `like`, it is for those who could open that one."""
        self._check_before_sealing()
        key = like.key if isinstance(like, Header) else self.keyring.current
        return envelope.seal(key, self.random, manifest, payload)

    def seal_parcel(self, runs: list[Run], like: Opener | None = None) -> bytes:
        return self.seal(msgpack.packb([PARCEL_KIND, Manifest.of(runs)]), pack_runs(runs, self.known_key), like)

    def seal_receipt(self, receipt: Receipt) -> bytes:
        return self.seal(msgpack.packb([RECEIPT_KIND, receipt]))

    def standing(self, chains: Chains) -> Standing:
        identity = self.replica.identity()
        wanted = self.replica.wanted() & chains.everything()
        wants = [Want(*chains.branches[branch].chain, first, last) for branch, first, last in wanted]
        return Standing(identity.name, identity.node, tuple(chains.heads()), tuple(wants[:WANTS_MAX_STRETCHES]))

    def issued(self) -> tuple[int, list[bytes]]:
        """Returns the counter of this node's last receipt, and the tokens of its last few."""
        counter, trail = self.replica.recall(OWN_RECEIPTS, (0, b""))
        return counter, tokens_in(trail)

    def aliases(self) -> list[Alias]:
        counter, _ = self.issued()
        return note_alias(self.replica, self.keyring, counter)

    def writer_marks(self) -> set[tuple[bytes, str]]:
        """Returns each key and name with which this store may have marked the name of a file."""
        marks = {(alias.naming_key, alias.name) for alias in self.aliases()}
        return marks | {(key.naming_key, self.replica.identity().name) for key in self.keyring.keys}

    def own_receipts(self, receipts: Iterable[Receipt]) -> set[bytes]:
        """Returns the tokens of the receipts that this store issued: those in its trail, and older ones with its id."""
        counter, tokens = self.issued()
        known = self.aliases()

        def is_beyond_trail(receipt: Receipt) -> bool:
            is_old = counter - receipt.counter > TRAIL_MAX_TOKENS
            return is_old and could_have_issued(known, receipt.standing.node, receipt.counter)

        return {receipt.token for receipt in receipts if receipt.token in tokens or is_beyond_trail(receipt)}

    def issue(self, standing: Standing, beside: Iterable[Receipt] = ()) -> Receipt:
        """Returns a new receipt, which counts on from any of the same name that it will lie `beside`."""
        token = self.random(TOKEN_BYTES)
        floor = max((receipt.counter for receipt in beside), default=0)

        def advance(record: Any) -> Any:
            counter, trail = record or (0, b"")
            return max(counter, min(floor, _COUNTER_FOLLOWED_MAX)) + 1, token + trail[: TRAIL_MAX_TOKENS * TOKEN_BYTES]

        self.aliases()  # The id may have changed during this exchange.
        changes = {OWN_RECEIPTS: advance, **self.peers.ageing(standing.name)}
        counter, trail = self.replica.revise(changes)[OWN_RECEIPTS]
        return Receipt(standing, counter, token, trail[TOKEN_BYTES:], self.replica.wall_ms(), self.replica.known_ms())
