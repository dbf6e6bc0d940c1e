"""Who a writer signs as: the node itself in an open fleet, and one author for each circle in a managed one."""

from mnemule.crdt.circles import ROSTER, Badge, Role, circle_of, role_needed
from mnemule.crdt.errors import DamagedError, UsageError
from mnemule.crdt.ops import Claims, Kind
from mnemule.crdt.runs import Author, Signer
from mnemule.trace.log import membership
from mnemule.trace.log.identity import Random, read_identity, renew_identity
from mnemule.trace.log.op_log import Log

_DEEDS: dict[int, str] = {
    Kind.ERASE: "erasing",
    Kind.RELEASE: "releasing a note from quarantine",
    Kind.DROP: "dropping a month",
    Kind.APPROVE: "approving an erasure",
    Kind.DECLINE: "declining an erasure",
}


class Pens:
    """Lives for one transaction."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._identity = read_identity(log.tables)
        self._nodes: dict[tuple[bytes, int], bytes] = {}
        self._authors: dict[bytes, Author] = {}
        self._signers: dict[bytes, Signer] = {}

    def node_for(self, claims: Claims) -> bytes:
        """Returns the node id under which such an op is written. Raises RefusedError if the device's role is short."""
        seating = self._log.seating
        if seating is None:
            return self._identity.node
        if (key := (claims.fleet, claims.kind)) not in self._nodes:
            author = Author(seating.key, seating.name, self.badge_for(circle_of(claims.fleet), claims.kind))
            self._nodes[key] = author.node
            self._authors[author.node] = author
        return self._nodes[key]

    def badge_for(self, circle: bytes, kind: int) -> Badge | None:
        seating = self._log.seating
        assert seating
        if self._log.circle not in (None, circle) and circle != ROSTER:
            raise UsageError("that belongs to another circle than the one that this store was narrowed to")
        is_roster_repair = circle == ROSTER and kind == Kind.LOSS
        needed = Role.ADMIN if is_roster_repair else role_needed(kind)
        membership.require_role(seating, circle, needed, _DEEDS.get(kind, "writing"))
        return seating.author(circle, self._identity.node).badge

    def signer(self, node: bytes) -> Signer:
        """Returns the signer of a node id that `node_for` gave."""
        if node not in self._signers:
            self._signers[node] = self._identity.signer() if node == self._identity.node else self._member(node)
        return self._signers[node]

    def renew(self, random: Random) -> None:
        """Takes new node ids, and so starts new chains."""
        renew_identity(self._log.tables, random)
        self._identity = read_identity(self._log.tables)
        self.forget_roles()

    def forget_roles(self) -> None:
        self._nodes = {}

    def _member(self, node: bytes) -> Signer:
        own, author = membership.read_membership(self._log.tables), self._authors[node]
        signer = own and Signer(own.secret, author.name, author.badge)
        if signer is None or signer.author != author:
            raise DamagedError("the store's record of its device is damaged; run `mnemule verify --repair`")
        return signer
