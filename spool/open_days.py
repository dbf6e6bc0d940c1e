"""The files that a managed fleet left in a spool while it was open. A holder of `main` clears them away."""

from contextlib import suppress
from pathlib import Path

from mnemule.crdt.circles import MAIN
from mnemule.crdt.force import lies_in
from mnemule.crdt.runs import Run
from mnemule.spool import names
from mnemule.spool.files import Files
from mnemule.spool.folder import Folder, Item
from mnemule.spool.inbox import take_parcels
from mnemule.spool.layout import survey
from mnemule.spool.purges import may_hold_erased_text
from mnemule.spool.stock import Stock
from mnemule.transport.aliases import aliases
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.envelope import ForeignError, Opener
from mnemule.transport.member_endpoint import MemberEndpoint
from mnemule.transport.parcels import Manifest
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import seal_notice


class _OldKeyEndpoint(Endpoint):
    """Opens what the fleet key sealed. What comes in is held, unless the roster has put it in force."""

    def __init__(self, member: MemberEndpoint) -> None:
        super().__init__(member.holdings.replica(MAIN), member.keyring, member.random, member.progress)
        self.report_to(member)
        self._member = member

    def skip(self, what: object, reason: object) -> None:
        if not isinstance(reason, ForeignError):  # A device that joined later never had the key.
            super().skip(what, reason)

    def take(self, runs: list[Run]) -> None:
        fitting = [run for run in runs if run.author.badge is None and lies_in(run, MAIN)]
        super().take(self._member.within_allowance(MAIN, fitting))  # A revoked device may have the key too.

    def seal(self, manifest: bytes, payload: bytes = b"", like: Opener | None = None) -> bytes:
        raise TypeError("a managed fleet seals nothing under the fleet key")

    def writer_marks(self) -> set[tuple[bytes, str]]:
        return {(key.naming_key, self.replica.identity().name) for key in self.keyring.keys}


def withdraw_open_days(member: MemberEndpoint, files: Files, outbox: Path) -> None:
    """Removes the files that a device wrote under a key that it has since dropped. Hand over their ops first."""
    marks = {(alias.naming_key, alias.name) for alias in aliases(member.replica)}
    own = [name for name in sorted(files.list(outbox).files) if any(names.is_written_by(name, *each) for each in marks)]
    going = [name for name in own if names.is_surely_envelope(name) and not names.is_notice(name)]
    for name in going:
        with suppress(FileNotFoundError):
            files.remove(outbox / name)
    if going:
        files.sync_folder(outbox)


class OpenDays:
    def __init__(self, member: MemberEndpoint, files: Files, inbox: Path, outbox: Path) -> None:
        self._endpoint = _OldKeyEndpoint(member)
        self._layout = survey(self._endpoint, files, inbox, outbox)

    def take_in(self, accept_old_key: bool) -> None:
        take_parcels(self._endpoint, self._layout.readable, accept_old_key)

    def clear(self) -> None:
        """Tells the nodes that still use the key, and removes what is of no more use. Write `main` first."""
        endpoint, layout = self._endpoint, self._layout
        key, items = endpoint.keyring.current, [item for folder in layout.readable for item in folder.items()]
        if any(item.header and not item.outdated for item in items) and not layout.own.notices(key):
            layout.own.write(seal_notice(endpoint.keyring, key, endpoint.random), names.NOTICE_PREFIX)
        chains = endpoint.replica.chains()
        stock = Stock([], chains, endpoint.replica.bare(), chains.everything())
        for folder in (*layout.readable, *layout.attics):
            for item in folder.items():
                if self._can_go(folder, item, stock):
                    folder.remove(item)

    def _can_go(self, folder: Folder, item: Item, stock: Stock) -> bool:
        """Whether a file is needless here, or may hold erased text anywhere."""
        if may_hold_erased_text(stock, item):
            return True
        if folder is not self._layout.own:
            return False
        if not isinstance(item.label, Manifest):
            return isinstance(item.label, Receipt)
        holding = stock.holding(item, item.label)
        return holding.known and not holding.ops & self._endpoint.replica.wanted()
