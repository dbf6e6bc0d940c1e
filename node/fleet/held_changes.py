"""Changes that are kept without effect, because their author had lost its right, and an admin's accepting them."""

from collections import Counter
from collections.abc import Iterator

from mnemule.crdt import statements
from mnemule.crdt.edits import TEXT, read_edit
from mnemule.crdt.errors import NotFoundError, UsageError, quoted
from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.crdt.roster import Roster
from mnemule.node.core import circles
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet import members
from mnemule.node.results.trust import HeldChange
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import Ruling, roster_in
from mnemule.trace.write.enforcement import hidden_by_requests
from mnemule.trace.write.writer import Writer


class DeviceNames:
    """What to call the author of a chain."""

    def __init__(self, views: Views, roster: Roster) -> None:
        self._log = views.log
        self._roster = roster
        self._owners = {node: member.name for member in roster.members.values() for node in member.open_nodes}
        authors = {node: views.log.author(node) for node, _ in views.log.node_names() if node not in self._owners}
        strangers = [author.name for author in authors.values() if author and author.badge is None]
        self._uses = Counter([*strangers, *(member.name for member in roster.members.values())])

    def of(self, node: bytes) -> str:
        """Returns a member's name. A node of the open days goes by its id, unless its name is its alone."""
        author = self._log.author(node)
        if author and author.badge:
            member = self._roster.members.get(author.public_key)
            return member.name if member else node.hex()
        if node in self._owners:
            return self._owners[node]
        return author.name if author and self._uses[author.name] == 1 else node.hex()


def listing(node: Node) -> list[HeldChange]:
    with node.store.read() as views:
        roster, _ = roster_in(views)
        names = DeviceNames(views, roster)
        return list(_changes(views, roster, names, _held(views, roster, views.circles())))


def count(views: Views, roster: Roster) -> int:
    return sum(1 for _ in _changes(views, roster, DeviceNames(views, roster), _held(views, roster, views.circles())))


def accept(node: Node, device: object, expected: object) -> int:
    """Puts a device's held changes in force, and returns how many they were."""
    only = node.store.circle

    def write(writer: Writer, roster: Roster) -> int:
        views, wanted = writer.views, circles.normal_name(device)
        names, branches = DeviceNames(views, roster), views.log.chains.branches
        nodes = {
            each for each, _ in views.log.node_names() if wanted in (each.hex(), circles.normal_name(names.of(each)))
        }
        if not nodes and all(circles.normal_name(member.name) != wanted for member in roster.members.values()):
            raise NotFoundError(f"no member of this fleet, and no node id, is called {quoted(device)}")
        held = _held(views, roster, [only] if only else views.circles())
        theirs = OpSet(stretch for stretch in held if branches[stretch.branch].chain.node in nodes)
        found = sum(1 for _ in _changes(views, roster, names, theirs))
        if expected is not None and expected != found:
            raise UsageError(f"{found:,} changes of {wanted!r} are held now, not {quoted(expected)}; look again")
        if theirs:
            writer.state(statements.Accept(tuple(sorted({branches[stretch.branch].head for stretch in theirs}))))
        return found

    return members.change_roster(node, "accepting held changes", write)


def _held(views: Views, roster: Roster, in_circles: list[bytes]) -> OpSet:
    """Returns the held ops of these circles, but for pills and drops, which no acceptance covers."""
    log = views.log

    def is_wanted(stretch: Stretch) -> bool:
        is_on_pill_stream = log.chains.branches[stretch.branch].chain.stream == PILL_STREAM
        return not is_on_pill_stream and log.circle_at(stretch.branch) in in_circles

    return OpSet(filter(is_wanted, Ruling(views, roster).authority.held))


def _changes(views: Views, roster: Roster, names: DeviceNames, held: OpSet) -> Iterator[HeldChange]:
    """Yields those of these ops that would change a note, the oldest first. An erasure request hides them too."""
    log = views.log
    placed = log.ops_in(held - hidden_by_requests(log))
    for position, op in sorted(placed, key=lambda pair: (pair[1].claims.stamp, pair[1].id)):
        edit = read_edit(op._replace(void=False))
        if edit and op.note:
            yield HeldChange(
                device=names.of(op.chain.node),
                circle=roster.circles[log.circle_at(log.place_of(position).branch) or b""],
                note_id=id_text(op.note),
                memory=edit.registers.get(TEXT),
            )
