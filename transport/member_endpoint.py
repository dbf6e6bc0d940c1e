"""A member of a managed fleet as one end of any exchange. Each circle has an endpoint of its own.

The code that carries envelopes then treats a circle as it does an open fleet. See docs/internals/managed.md.
"""

from collections.abc import Callable, Iterable
from typing import Protocol

from mnemule.crdt import statements
from mnemule.crdt.circles import MAIN, ROSTER
from mnemule.crdt.errors import DamagedError, PeerError
from mnemule.crdt.force import lies_in
from mnemule.crdt.opset import OpSet
from mnemule.crdt.roster import ROSTER_DAMAGED, Member, Removals, Roster
from mnemule.crdt.runs import Run
from mnemule.transport.allowance import Allowance
from mnemule.transport.circle_envelope import CircleHeader, NotAddressedError, Seal
from mnemule.transport.endpoint import Endpoint, open_envelope
from mnemule.transport.envelope import ForeignError, Opener
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.labels import Label, read_label
from mnemule.transport.receipts import Receipt
from mnemule.transport.replica import Replica
from mnemule.transport.reports import Progress
from mnemule.transport.retirement import Notice


class Holdings(Protocol):
    """What replication needs from a managed store."""

    def refresh(self) -> None:
        """Reads the roster again if the log has changed. Taking in ops does that too."""

    def roster(self) -> Roster: ...

    def is_roster_whole(self) -> bool: ...

    def circles(self) -> list[bytes]:
        """Returns the circles that the device holds."""

    def replica(self, circle: bytes) -> Replica: ...

    def to_hand_over(self) -> dict[bytes, OpSet]:
        """Returns, by circle that the device has left, the ops that it still has to send."""


class MemberEndpoint(Endpoint):
    """Keeps the report for all circles, and seals nothing itself. Its keyring is that of the open days."""

    def __init__(
        self,
        replica: Replica,
        keyring: Keyring,
        random: Callable[[int], bytes],
        progress: Progress,
        holdings: Holdings,
        seal: Seal,
    ) -> None:
        super().__init__(replica, keyring, random, progress)
        self.holdings = holdings
        self.member_seal = seal
        self._allowance: Allowance | None = None

    def seal(self, manifest: bytes, payload: bytes = b"", like: Opener | None = None) -> bytes:
        raise TypeError("a member seals only within a circle")

    def in_circle(self, circle: bytes, peer: Member | None = None) -> "CircleEndpoint":
        """Returns its end for one circle. With a peer, what it seals is for that device alone."""
        return CircleEndpoint(self, circle, peer)

    def within_allowance(self, circle: bytes, runs: list[Run]) -> list[Run]:
        """Returns those of these runs that may be taken in with no member to vouch for them, and warns of the rest."""
        if not runs:
            return []
        holdings = self.holdings
        if self._allowance is None or self._allowance.roster is not holdings.roster():
            self._allowance = Allowance(holdings.roster(), self._replicas)
        chains, admitted = holdings.replica(circle).chains(), []
        for run in runs:
            if self._allowance.admits(run, chains):
                admitted.append(run)
            elif not self.is_troubled_by(reason := self._allowance.refusal(run.author)):
                self.warn("held changes", reason)
        return admitted

    def shared_with(self, peer: Member) -> list[bytes]:
        """Returns the circles that both devices are in, in the order that both go by."""
        roster = self.holdings.roster()
        both = [roster.members.get(key) for key in (peer.card.key, self.member_seal.device.public)]
        return [circle for circle in sorted(roster.circles) if all(each and each.is_in(circle) for each in both)]

    def _replicas(self) -> list[Replica]:
        return [self.holdings.replica(circle) for circle in (ROSTER, *self.holdings.circles())]


class CircleEndpoint(Endpoint):
    takes_outdated = True  # Who wrote an op decides its force, and not who carried it.
    difference_min_heads = 2  # A slot and a signature leave less room for heads.

    def __init__(self, member: MemberEndpoint, circle: bytes, peer: Member | None) -> None:
        self._seal = member.member_seal
        # Every member knows this key. It marks the names of files, and seals nothing.
        marking = Keyring(FleetKey(circle, self._seal.root), (), member.keyring.managed_tag)
        super().__init__(member.holdings.replica(circle), marking, member.random, member.progress)
        self.report_to(member)
        self.circle = circle
        self.known_key = b"" if circle == ROSTER else self._seal.device.public
        self._member = member
        self._holdings = member.holdings
        self._vouched: set[bytes] = set()  # The signatures of the runs, on their way in, that a member answers for.
        self._peer = peer and peer.card.key
        self._roster = member.holdings.roster()
        self.removals_elsewhere: set[Removals] = set()  # As known to the senders of the envelopes that were for others.

    def read_header(self, start: bytes) -> CircleHeader:
        header = self._seal.read_header(start)
        if header.circle != self.circle:
            raise ForeignError("it is of another circle")
        return header

    def read_label(self, header: Opener, start: bytes) -> Label:
        """Returns what an envelope says it is, once its sender's signature has been checked."""
        assert isinstance(header, CircleHeader)
        postmark = header.read_front(start)
        sender = self._sender_of(header)
        try:
            label = read_label(header.read_manifest(start))
        except NotAddressedError:
            self.removals_elsewhere.add(postmark.removals)
            raise
        if self.circle != ROSTER:  # Roster ops speak for themselves, and may be what makes their sender known.
            self._check_sender(sender, postmark.removals)
        if isinstance(label, Notice):
            raise PeerError("malformed: a managed fleet has no key to retire")
        if isinstance(label, Receipt) and sender:
            return label._replace(standing=label.standing._replace(name=sender.name))
        return label

    def open(self, header: Opener, data: bytes) -> list[Run] | Receipt | Notice:
        label = self.read_label(header, data)
        assert isinstance(header, CircleHeader)
        sender = self._roster.by_address.get(header.postmark.sender)
        content = open_envelope(header, data, sender.card.key if sender else b"")
        if isinstance(content, list) and self._is_first_hand(header):
            self.vouch_for(content)
        return label if isinstance(label, Receipt) else content

    def vouch_for(self, runs: Iterable[Run]) -> None:
        """Exempts these runs from the limit on held changes, at the next `take`."""
        self._vouched.update(run.signature for run in runs)

    def is_current(self, header: Opener, label: Label | None) -> bool:
        """Whether an envelope is by a member, for all who need it, and for nobody who is known to be out."""
        assert isinstance(header, CircleHeader)
        if label is None or header.postmark.is_second_hand:
            return False
        sender, slots = header.postmark.sender, header.postmark.slots
        readers = {*slots, sender} - {self._seal.address}
        known = self._roster.by_address
        if sender not in known or not all(known[each].is_in(self.circle) for each in readers & known.keys()):
            return False
        if isinstance(label, Receipt) and sender != self._seal.address:
            return True
        return {member.address for member in self._audience(self._roster)} - {self._seal.address} <= readers

    def check_live(self, header: Opener) -> None:
        assert isinstance(header, CircleHeader)
        sender = self._roster.by_address.get(header.postmark.sender)
        if sender is None or sender.card.key != self._peer:
            raise PeerError("malformed: an envelope on this link is by a third device")

    def seal(self, manifest: bytes, payload: bytes = b"", like: Opener | None = None) -> bytes:
        """Seals for the members as they are at this moment, since another process may have just revoked one."""
        self._holdings.refresh()
        self._roster = roster = self._holdings.roster()
        if payload and self.circle != ROSTER and not self._holdings.is_roster_whole():
            raise DamagedError(ROSTER_DAMAGED)
        recipients = self._audience(roster)
        is_second_hand = False
        if isinstance(like, CircleHeader):  # It takes the place of a file that others may be waiting for.
            former = {*like.postmark.slots, like.postmark.sender, *(member.address for member in recipients)}
            recipients = [member for member in roster.audience(self.circle) if member.address in former]
            is_second_hand = not self._is_first_hand(like)
        return self._seal.seal(self.circle, recipients, roster.removals, self.random, manifest, payload, is_second_hand)

    def seal_receipt(self, receipt: Receipt) -> bytes:
        """Leaves out the name, which the reader takes from the roster."""
        return super().seal_receipt(receipt._replace(standing=receipt.standing._replace(name="")))

    def take(self, runs: list[Run]) -> None:
        fitting = [run for run in runs if lies_in(run, self.circle)]
        for name in sorted({run.author.name for run in runs if not lies_in(run, self.circle)}):
            self.skip(f"changes of {name!r}", "they claim another circle than the one that they came in")
        if self.circle != ROSTER:
            self._take_within_allowance(fitting)
            self._vouched.clear()
            return
        # A stranger can seal for a device too. One run may make the author of the next a member.
        while known := self._by_members(fitting):
            self._take_within_allowance(known)
            taken = set(map(id, known))
            fitting = [run for run in fitting if id(run) not in taken]
        self._roster = self._holdings.roster()
        self._vouched.clear()

    def _take_within_allowance(self, runs: list[Run]) -> None:
        vouched = [run for run in runs if run.signature in self._vouched]
        others = [run for run in runs if run.signature not in self._vouched]
        super().take(vouched + self._member.within_allowance(self.circle, others))

    def _is_first_hand(self, header: CircleHeader) -> bool:
        """Whether a present member has sealed the envelope from what it holds itself."""
        sender = self._roster.by_address.get(header.postmark.sender)
        return sender is not None and sender.is_active and not header.postmark.is_second_hand

    def _by_members(self, runs: list[Run]) -> list[Run]:
        keys = set(self._holdings.roster().members) if runs else set()
        if any(run.author.public_key not in keys for run in runs):
            said = (statements.read_statement(op) for run in runs for op in run.ops)
            decreed = (statements.decreed(self._seal.root, each) for each in said if type(each) is statements.Decree)
            keys |= {each.card.key for each in decreed if isinstance(each, statements.Appoint)}
        return [run for run in runs if run.author.public_key in keys]

    def _audience(self, roster: Roster) -> list[Member]:
        return [member for member in roster.audience(self.circle) if self._peer in (None, member.card.key)]

    def _sender_of(self, header: CircleHeader) -> Member | None:
        sender = self._roster.by_address.get(header.postmark.sender)
        if sender and not header.is_signed_by(sender.card.key):
            raise PeerError("damaged: its signature doesn't match its bytes")
        return sender

    def _check_sender(self, sender: Member | None, removals: Removals) -> None:
        # Whoever took the roster off a stick could otherwise have this device reseal later notes for a thief.
        if sender is None or removals.exceeds(self._roster.removals):
            raise ForeignError("it waits for a part of the roster that has not reached this device")
        # Any member may hand over what it has from the open days.
        if self.circle != MAIN and not sender.was_ever_in(self.circle):
            raise ForeignError(f"it was sealed by {sender.name!r}, which is not known to be in its circle")
