"""The open letters in a spool: reading the others', and keeping this device's own up to date."""

from collections.abc import Callable, Iterable

from mnemule.crdt.roster import Member, Roster
from mnemule.spool import names
from mnemule.spool.files import Files
from mnemule.spool.folder import Folder, Item
from mnemule.spool.inbox import take_parcels
from mnemule.spool.layout import Layout
from mnemule.transport.circle_envelope import CircleHeader, NotAddressedError
from mnemule.transport.member_endpoint import CircleEndpoint, MemberEndpoint
from mnemule.transport.open_letters import OpenEndpoint
from mnemule.transport.parcels import Manifest
from mnemule.transport.receipts import COMPLAINTS_MAX_FILES, Receipt


class NoticeBoard:
    """It lies in the same folders as the roster."""

    def __init__(self, member: MemberEndpoint, files: Files, roster_layout: Layout) -> None:
        self._holdings = member.holdings
        self._endpoint = OpenEndpoint(member)
        self._own = Folder(files, roster_layout.own.path, self._endpoint)
        others = (*roster_layout.inboxes, *roster_layout.neighbours)
        self._folders = [self._own, *(Folder(files, folder.path, self._endpoint) for folder in others)]

    def take_in(self) -> None:
        take_parcels(self._endpoint, self._folders, accept_old_key=False)

    def complaints(self) -> set[str]:
        """Returns the names of the files that have reached a present member damaged."""
        roster, found = self._holdings.roster(), set[str]()
        for item in (item for folder in self._folders for item in folder.sound()):
            sender = _sender_of(item, roster)
            if isinstance(item.label, Receipt) and sender and sender.is_active:
                found.update(item.label.standing.complaints)
        return found

    def post(self, damaged: set[str], with_decrees: bool) -> None:
        """Leaves these complaints and the decrees, unless they are there, and takes down what is no longer needed."""
        endpoint = self._endpoint
        others = [folder for folder in self._folders if folder is not self._own]
        damaged = damaged | {item.path.name for item in _damaged_in(others)}
        complaints = tuple(sorted(damaged)[:COMPLAINTS_MAX_FILES])
        decrees = endpoint.decrees() if with_decrees else []
        in_use = []
        if complaints:
            in_use.append(self._own_letter(complaints, lambda: endpoint.seal_complaints(complaints)))
        if decrees:
            in_use.append(self._own_letter(Manifest.of(decrees).ranges, lambda: endpoint.seal_parcel(decrees)))
        for item in self._own.items():
            if item not in in_use and (item.own or self._is_spent(item)):
                self._own.remove(item)

    def _own_letter(self, content: object, seal: Callable[[], bytes]) -> Item:
        """Returns this device's letter with that content, and writes it if no sound one is there."""
        disputed = self.complaints()
        for item in self._own.sound():
            if item.own and item.path.name not in disputed and _content_of(item) == content:
                return item
        return self._own.write(seal())

    def _is_spent(self, item: Item) -> bool:
        """Whether another device's letter is damaged, or has been read here and its writer is still out."""
        if item.fault or item.temporary:
            return item.damaged and not item.temporary
        sender = _sender_of(item, self._holdings.roster())
        return sender is not None and not sender.is_active


def damaged_by_outsiders(endpoint: CircleEndpoint, layout: Layout, roster: Roster) -> set[str]:
    """Returns the names of a circle's damaged files whose writers could not read a complaint in its receipts."""
    key, members = endpoint.keyring.current.naming_key, roster.audience(endpoint.circle)
    damaged = (item.path.name for item in _damaged_in(layout.readable))
    return {name for name in damaged if not any(names.is_written_by(name, key, each.name) for each in members)}


def is_estranged(roster_layout: Layout, roster: Roster) -> bool:
    """Whether some device there leaves this one out and is left out by it, so that neither can tell the other more."""
    items = (item for folder in roster_layout.readable for item in folder.items())
    senders = (_sender_of(item, roster) for item in items if isinstance(item.fault, NotAddressedError))
    return any(sender is None or may_be_reinstated(sender, roster) for sender in senders)


def may_be_reinstated(member: Member, roster: Roster) -> bool:
    """Whether a device is out on an admin's word, which a decree that has yet to arrive may have overruled."""
    return not member.is_active and not roster.is_deposed(member)


def _damaged_in(folders: list[Folder]) -> Iterable[Item]:
    items = (item for folder in folders for item in folder.items())
    # A renamed file's name need not be valid text.
    return (item for item in items if item.damaged and not item.temporary and item.path.name.isprintable())


def _sender_of(item: Item, roster: Roster) -> Member | None:
    assert isinstance(item.header, CircleHeader)
    return roster.by_address.get(item.header.postmark.sender)


def _content_of(item: Item) -> object:
    if isinstance(item.label, Receipt):
        return item.label.standing.complaints
    return item.label.ranges if isinstance(item.label, Manifest) else None
