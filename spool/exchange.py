"""One sync with a spool: take in what it holds, then write what it lacks. See docs/internals/spools.md."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

from mnemule.crdt.errors import DiskFullError, StorageError
from mnemule.spool.compaction import Compactor
from mnemule.spool.company import check_company
from mnemule.spool.files import NO_ROOM, READ_ONLY, Files
from mnemule.spool.inbox import heed_notices, others_receipts, take_in
from mnemule.spool.layout import Layout, survey
from mnemule.spool.outbox import Outbox
from mnemule.spool.own_receipt import leave_receipt, standing_in, withdraw_receipts
from mnemule.spool.purges import Purge
from mnemule.spool.stock import Stock
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.retirement import refuse_if_retired

READ_ONLY_REASON = "read-only: it was read, but nothing could be written or removed"


def exchange(
    endpoint: Endpoint, files: Files, inbox: Path, outbox: Path, peer: str | None, accept_old_key: bool, fresh: bool
) -> None:
    refuse_if_retired(endpoint.replica, endpoint.keyring.current)
    with plain_errors(inbox):
        prepare(files, inbox, outbox)
        layout = survey(endpoint, files, inbox, outbox)
        heed_notices(endpoint, layout.readable)
        take_in(endpoint, layout.readable, accept_old_key)
        check_company(endpoint, inbox, layout.readable, fresh)
    with plain_errors(outbox):
        Delivery(endpoint, layout, peer).run()


def read_spool(endpoint: Endpoint, files: Files, folder: Path) -> None:
    """Takes in a spool and leaves it as it is."""
    with plain_errors(folder):
        take_in(endpoint, survey(endpoint, files, folder, folder).readable, accept_old_key=False)


class Delivery:
    """The writing half of a sync. A quiet one leaves a receipt only while it has something to ask for."""

    def __init__(self, endpoint: Endpoint, layout: Layout, addressee: str | None, is_quiet: bool = False) -> None:
        self._is_quiet = is_quiet
        self._endpoint = endpoint
        self._layout = layout
        self._addressee = addressee
        self._peer = addressee and endpoint.peers.present_name(addressee)
        self._chains = chains = endpoint.durable_chains()
        own, bare = layout.own, endpoint.replica.bare()
        everything = chains.everything() - endpoint.replica.lost()
        needed = everything - endpoint.peers.acknowledged(self._peer, chains) if self._peer else everything
        is_hub = not addressee and layout.is_hub  # A share of a hub need not repeat the others' shares.
        stock = Stock([own, *(layout.inboxes if is_hub else ())], chains, bare, needed)
        self._outbox = Outbox(endpoint, own, stock, is_private=bool(layout.inboxes))
        self._compactor = Compactor(endpoint, own, stock, own_files_only=bool(addressee))
        stocks = dict.fromkeys([own, *layout.inboxes, *layout.attics], stock)
        # A neighbour has readers of its own, who need the pills there.
        stocks |= {folder: Stock([folder], chains, bare, everything) for folder in layout.neighbours}
        self._purge = Purge(endpoint, stocks, own)

    def run(self, complaints: Set[str] = frozenset()) -> None:
        """`complaints` names files that arrived damaged, besides those that the receipts there name."""
        receipts = [receipt for folder in self._layout.readable for _, receipt in folder.receipts()]
        self._outbox.inspect({*complaints, *(name for receipt in receipts for name in receipt.standing.complaints)})
        self._check_addressee()
        try:
            self._write_making_room()
        except OSError as error:
            if error.errno not in READ_ONLY:
                raise
            self._endpoint.warn(self._layout.own.path, READ_ONLY_REASON)
        finally:
            self._purge.finish()
        if self._purge.lacks_room:
            raise _full(self._layout.own.path)

    def _write_making_room(self) -> None:
        try:
            self._write()
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            # What the spool carries already has the first claim on any room that comes free.
            self._compactor.remove_superseded()
            self._outbox.make_room()
            self._purge.clean(self._layout.own)
            self._write()

    def _write(self) -> None:
        endpoint, own, outbox = self._endpoint, self._layout.own, self._outbox
        if self._addressee and self._peer:
            outbox.clear_delivered({self._addressee, self._peer})
        outbox.leave_notices()
        outbox.fill()
        outbox.withdraw_disputed()
        outbox.collect()
        standing = standing_in(endpoint, self._layout.readable, self._chains, self._peer)
        if self._is_quiet and not standing.complaints and not standing.wants:
            withdraw_receipts(own)
        # A node with nothing to say leaves nothing on a stranger's stick.
        elif self._peer or standing.heads or standing.complaints or own.receipts():
            leave_receipt(endpoint, own, standing, thin_link=self._peer is not None)
        try:
            self._compactor.compact()
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise

    def _check_addressee(self) -> None:
        """Warns if nobody answers to the peer's name, since mail for it would never be cleared."""
        if not self._peer:
            return
        senders = {receipt.name for receipt in others_receipts(self._endpoint, self._layout.inboxes)}
        if senders and self._peer not in senders:
            self._endpoint.warn(
                self._layout.own.path,
                f"the mail is for {self._peer!r}, but the inbox has receipts only from {min(senders)!r}, "
                "which clear none of it. If that is the node at the other end, give its name as the peer",
            )


def prepare(files: Files, inbox: Path, outbox: Path) -> None:
    for folder in (inbox, outbox):
        if folder.parent != inbox and not files.is_folder(folder.parent):
            raise StorageError(f"can't sync with {folder}: {folder.parent} is not there. Is the stick mounted?")
    for folder in (inbox, outbox):
        if not files.is_folder(folder):
            files.make_folder(folder)


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    """Turns the system's errors at a spool into mnemule's own."""
    try:
        yield
    except FileExistsError as error:
        raise StorageError(f"can't sync with {error.filename}: it is a file, not a folder") from error
    except OSError as error:
        if error.errno in NO_ROOM:
            raise _full(folder) from error
        raise StorageError(f"can't sync with {error.filename or folder}: {error.strerror}") from error


def _full(folder: Path) -> DiskFullError:
    return DiskFullError(f"{folder} is full. What it held was taken in; make room and sync again")
