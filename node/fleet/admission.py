"""Making an open fleet a managed one, and bringing devices into it."""

from collections.abc import Mapping

from mnemule.crdt import statements
from mnemule.crdt.circles import MAIN, ROSTER, Role
from mnemule.crdt.errors import RefusedError, UsageError, quoted
from mnemule.crdt.force import lies_in
from mnemule.crdt.ops import ID_BYTES
from mnemule.crdt.roster import Entry, Member, Roster
from mnemule.crdt.runs import SEED_BYTES
from mnemule.crdt.signatures import SigningKey, is_signed
from mnemule.node.core import circles, enrolment
from mnemule.node.core.node import Node
from mnemule.node.core.open_log import BRANCH
from mnemule.node.fleet import members, papers
from mnemule.node.fleet.papers import FormerNode, Request, Welcome
from mnemule.trace.log.identity import own_identities
from mnemule.trace.log.membership import Membership
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer
from mnemule.transport import member_keys
from mnemule.transport.keys import FleetKey
from mnemule.transport.member_keys import DeviceKey, RootKey, fingerprint_of, has_fingerprint

# Each envelope of the roster has 72 bytes for every member.
MEMBERS_MAX = 1000
_PROOF_PREFIX = b"mnemule had the key"


def manage(node: Node, root_key: object = None) -> str:
    """Returns the root key. A caller that has to store it first can make one with `RootKey`, and pass that."""
    root = RootKey.generate(node.device.host.random) if root_key is None else RootKey.parse(root_key)
    _refuse_branches(node)
    with node.home.lock("sync"), node.home.lock("keys"):
        if known := node.store.membership():
            raise UsageError(f"this fleet is managed already; its fingerprint is {fingerprint_of(known.root)}")
        secret, keyring = node.home.device_secret(), node.home.keyring()
        open_keys = tuple(_open_days_key(key).public for key in keyring.keys)

        def found(writer: Writer) -> None:
            card = DeviceKey(secret).card(writer.views.local.identity().name)
            heads = tuple(writer.views.log.chains.heads())
            writer.state(statements.decree(root, statements.Found(keyring.current.fleet, heads, open_keys)))
            writer.state(statements.decree(root, statements.Appoint(card)))

        enrolment.enrol(node.store, node.home, Membership(root.public, secret), [], found)
    node.log.settle()
    return root.text()


def device_fingerprint(node: Node, request: object) -> str:
    if request is not None:
        return fingerprint_of(papers.read_request(request).card.key)
    return fingerprint_of(_device_key(node).public)


def request_to_join(node: Node) -> str:
    _refuse_branches(node)
    key, membership = _device_key(node), node.store.membership()
    with node.store.read() as views:
        name, former = views.local.identity().name, _former_nodes(views, key)
        heads = _heads_of(views, {each.node for each in former})
    proofs = tuple(_open_days_key(each).sign(_PROOF_PREFIX + key.public) for each in node.home.fleet_keys())
    nonce = node.device.host.random(ID_BYTES)
    request = Request(
        key.card(name), nonce, membership.root if membership else b"", proofs[: papers.PROOFS_MAX], former, heads
    )
    return papers.write_request(request, key)


def admit(node: Node, text: object, wanted: object) -> str:
    """Admits the device, and returns its welcome. A member's fresh request gets a new one, in case it was lost."""

    def write(writer: Writer, roster: Roster) -> tuple[bytes, statements.Card]:
        request = papers.read_request(text)
        roles = _roles_in(roster, wanted)
        known = _checked_applicant(roster, request)
        card = known.card if known else request.card
        # Only a node of the open fleet had the right to write in `main` before it was admitted.
        was_in_fleet = known is None and _had_fleet_key(request, roster)
        nodes = tuple(each.node for each in request.former_nodes) if known is None else ()
        writer.state(statements.Admit(card, request.id, request.heads if was_in_fleet else (), nodes))
        for circle, role in roles.items():
            members.set_role(writer, roster, known or Member(card, card.name), circle, role)
        return roster.root, card

    root, card = members.change_roster(node, "admitting a device", write)
    return papers.write_welcome(Welcome(root, node.store.roster_runs()), card)


def accept_welcome(node: Node, text: object, fingerprint: object) -> None:
    _refuse_branches(node)
    # A store that has made no request has no secret yet, and no welcome opens with one that is made up.
    secret = node.home.known_device_secret() or node.device.host.random(SEED_BYTES)
    key = DeviceKey(secret)
    welcome = papers.read_welcome(text, key)
    if not has_fingerprint(welcome.root, fingerprint):
        # It doesn't give the welcome's own, which would only be copied into the next try.
        raise RefusedError(f"that welcome is not from the fleet with the fingerprint {quoted(fingerprint)}")
    runs = [run for run in welcome.roster if lies_in(run, ROSTER)]
    roster = Roster(welcome.root, (Entry(op, run.author) for run in runs for op in run.ops))
    member = roster.members.get(key.public)
    if member is None or not member.is_active or roster.main_fleet is None:
        raise RefusedError("that welcome doesn't admit this device: no admin of its fleet has signed for it")
    with node.home.lock("sync"), node.home.lock("keys"):
        if node.store.membership():
            _take_fresh_welcome(node, welcome._replace(roster=runs))
        else:
            _leave_other_fleet(node, roster)
            enrolment.enrol(
                node.store,
                node.home,
                Membership(welcome.root, secret),
                runs,
                lambda writer: _adopt(writer, roster, member),
            )
    if node.store.identity().name != member.card.name:
        node.store.rename(member.card.name)
    node.log.settle()


def _device_key(node: Node) -> DeviceKey:
    if secret := node.home.known_device_secret():
        return DeviceKey(secret)
    with node.home.lock("keys"):
        return DeviceKey(node.home.device_secret())


def _refuse_branches(node: Node) -> None:
    if node.store.recall(BRANCH):
        raise UsageError("a scratch branch is in no fleet; do this on its store")
    if node.store.membership() is None and (names := node.home.branch_names()):
        raise UsageError(f"merge or drop this store's scratch branches first: {', '.join(names)}")


def _open_days_key(fleet_key: FleetKey) -> SigningKey:
    return SigningKey(fleet_key.derive(b"open days", SEED_BYTES))


def _had_fleet_key(request: Request, roster: Roster) -> bool:
    """Whether the device had any of the open fleet's keys. It, or the founder, may have missed a rotation."""
    message = _PROOF_PREFIX + request.card.key
    return any(is_signed(key, message, proof) for key in roster.open_keys for proof in request.key_proofs)


def _former_nodes(views: Views, key: DeviceKey) -> tuple[FormerNode, ...]:
    return tuple(FormerNode.signed(own.seed, own.name, key.public) for own in own_identities(views.log.tables))


def _heads_of(views: Views, nodes: set[bytes]) -> statements.Heads:
    return tuple(head for head in views.log.chains.heads() if head.node in nodes)


def _roles_in(roster: Roster, wanted: object) -> dict[bytes, Role]:
    if not isinstance(wanted, Mapping | None):
        raise UsageError(f"circles maps names to roles, as in {{'north': 'writer'}}, and is not {quoted(wanted)}")
    return {members.circle_named(roster, name): members.role_named(role) for name, role in (wanted or {}).items()}


def _checked_applicant(roster: Roster, request: Request) -> Member | None:
    """Raises UsageError unless the request can be granted. Returns its device if that is a member already."""
    name = request.card.name
    known = roster.members.get(request.card.key)
    known = known if known and known.is_admitted else None
    if request.root not in (b"", roster.root):
        raise UsageError(f"that request is from {name!r}, which is a member of another managed fleet")
    if known and known.is_revoked:
        raise RefusedError(f"that request is from {known.name!r}, which has been revoked for good")
    if request.id in roster.requests:
        raise UsageError(f"that request of {name!r} has been admitted already; for a new welcome, make a new request")
    names = {circles.normal_name(each.name) for each in roster.members.values() if each.is_admitted}
    if known is None and circles.normal_name(name) in names:
        raise UsageError(f"that request is from a device called {name!r}, and so is a member; give it another name")
    if known is None and len(roster.audience(ROSTER)) >= MEMBERS_MAX:
        raise UsageError(f"this fleet is at the limit of {MEMBERS_MAX:,} members")
    try:
        member_keys.wrap(request.card.sealing_key, b"", b"")
    except ValueError as error:
        raise UsageError("that request has a key that nothing can be sealed to") from error
    return known


def _take_fresh_welcome(node: Node, welcome: Welcome) -> None:
    """Lets a device back in whose first admission turned out to be a deposed admin's."""
    known = members.roster_of(node)
    if known.root != welcome.root:
        raise RefusedError("that welcome is from another fleet than this device's; join that with a new store")
    if not node.store.accept(welcome.roster):
        raise UsageError("this device has had that welcome already")


def _leave_other_fleet(node: Node, roster: Roster) -> None:
    """Empties a store that is not of this fleet's open days. Raises RefusedError if that would lose a note."""
    if node.home.keyring().current.fleet == roster.main_fleet:
        return
    with node.store.in_circle(None).read() as views:
        notes, ops = views.count_notes(), views.log.end
    if notes:
        raise RefusedError(
            f"this store has {notes:,} notes of another fleet; export them, join with a new store, "
            "and import them into one of its circles"
        )
    if ops:
        node.store.reset(keep=())
        node.log.reindex()


def _adopt(writer: Writer, roster: Roster, member: Member) -> None:
    """Puts in force what a writer of `main` wrote while it waited for its welcome."""
    permit = member.permit_for(MAIN)
    heads = _heads_of(writer.views, member.open_nodes)
    if permit and permit.role >= Role.WRITER and not roster.open_heads.issuperset(heads):
        writer.state(statements.Adopt(heads))
