"""What a member has to tell devices that it can't seal for. See docs/internals/managed.md.

Any device that was ever in the fleet can read an open letter. So one has only what is no secret: the root's decrees,
or the names of files that arrived damaged.
"""

from mnemule.crdt import statements
from mnemule.crdt.circles import GREETING, ROSTER
from mnemule.crdt.errors import PeerError
from mnemule.crdt.force import lies_in, whole
from mnemule.crdt.opset import OpSet
from mnemule.crdt.roster import Removals
from mnemule.crdt.runs import Run
from mnemule.transport.circle_envelope import CircleHeader
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.envelope import ForeignError, Opener
from mnemule.transport.keys import FleetKey, Keyring
from mnemule.transport.labels import Label
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.receipts import Receipt, Standing


class OpenEndpoint(Endpoint):
    """Seals decrees as a parcel and complaints as a receipt, under the key of a greeting."""

    def __init__(self, member: MemberEndpoint) -> None:
        self._member = member
        self._seal = member.member_seal
        marking = Keyring(FleetKey(GREETING, self._seal.root), (), member.keyring.managed_tag)
        super().__init__(member.holdings.replica(ROSTER), marking, member.random, member.progress)
        self.report_to(member)

    def read_header(self, start: bytes) -> CircleHeader:
        header = self._seal.read_header(start)
        if header.circle != GREETING:
            raise ForeignError("it is of another circle")
        return header

    def read_label(self, header: Opener, start: bytes) -> Label:
        """Returns what a letter says it is. Its signature is checked if its sender is known here."""
        assert isinstance(header, CircleHeader)
        sender = self._member.holdings.roster().by_address.get(header.read_front(start).sender)
        if sender and not header.is_signed_by(sender.card.key):
            raise PeerError("damaged: its signature doesn't match its bytes")
        return super().read_label(header, start)

    def is_current(self, header: Opener, label: Label | None) -> bool:
        return True

    def writer_marks(self) -> set[tuple[bytes, str]]:
        return {(self.keyring.current.naming_key, self.replica.identity().name)}

    def seal(self, manifest: bytes, payload: bytes = b"", like: Opener | None = None) -> bytes:
        return self._seal.seal(GREETING, (), Removals(), self.random, manifest, payload)

    def seal_complaints(self, names: tuple[str, ...]) -> bytes:
        return self.seal_receipt(Receipt(Standing("", b"", (), complaints=names), 0, b"", b"", 0, 0))

    def decrees(self) -> list[Run]:
        """Returns one run for each decree that has a chain to itself, as all have but the founder's."""
        chains, valid = self.durable_chains(), self._member.holdings.roster().decrees
        lone = OpSet(whole(branch) for branch in chains.branches.values() if branch.last == 1)
        runs = sorted(self.runs(chains, lone), key=lambda run: run.ops[0].id)
        by_decree = {decree: run for run in runs if (decree := _lone_decree(run)) in valid}
        return list(by_decree.values())

    def take(self, runs: list[Run]) -> None:
        """Takes in the decrees that are new here and that the root has signed, and nothing else."""
        known = self._member.holdings.roster().decrees
        offered = {decree: run for run in runs if (decree := _lone_decree(run)) and decree not in known}
        genuine = [run for decree, run in offered.items() if statements.decreed(self._seal.root, decree)]
        if genuine:
            endpoint = self._member.in_circle(ROSTER)
            endpoint.vouch_for(genuine)
            endpoint.take(genuine)

    def take_letter(self, data: bytes) -> None:
        """Takes in an open letter that came over a live link."""
        header = self.read_header(data)
        self.read_label(header, data)
        content = self.open(header, data)
        if isinstance(content, list):
            self.take(content)


def _lone_decree(run: Run) -> statements.Decree | None:
    """Returns the decree that a run has, if that is the first op of its chain and the run has no other."""
    is_lone = run.ops[-1].seq == 1 and lies_in(run, ROSTER)
    statement = statements.read_statement(run.ops[0]) if is_lone else None
    return statement if isinstance(statement, statements.Decree) else None
