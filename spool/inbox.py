"""Taking in what a spool holds."""

from mnemule.crdt.ops import PILL_STREAM
from mnemule.crdt.runs import Run
from mnemule.spool.folder import Folder, Item
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.parcels import PARCEL_TARGET_BYTES, Manifest
from mnemule.transport.receipts import Receipt
from mnemule.transport.retirement import heed

RESCANS_MAX = 3


def heed_notices(endpoint: Endpoint, folders: list[Folder]) -> None:
    """Raises RetiredKeyError if a notice there retires this node's key. One under an older key means nothing to it."""
    key = endpoint.keyring.current
    for folder in folders:
        for _, notice in folder.notices(key):
            heed(endpoint.replica, key, notice)


def take_in(endpoint: Endpoint, folders: list[Folder], accept_old_key: bool) -> None:
    for _ in range(RESCANS_MAX):
        take_parcels(endpoint, folders, accept_old_key)
        stirred = [folder for folder in folders if folder.changed_under_us]
        if not stirred:
            break
        for folder in stirred:
            folder.scan()
    if not endpoint.takes_outdated:
        _report_retired(endpoint, folders)
    endpoint.peers.hear(others_receipts(endpoint, folders))


def others_receipts(endpoint: Endpoint, folders: list[Folder]) -> list[Receipt]:
    """Returns the receipts there that this store did not issue."""
    receipts = [receipt for folder in folders for _, receipt in folder.receipts()]
    own_tokens = endpoint.own_receipts(receipts)
    return [receipt for receipt in receipts if receipt.token not in own_tokens]


def take_parcels(endpoint: Endpoint, folders: list[Folder], accept_old_key: bool) -> None:
    chains = endpoint.replica.chains()
    wanted = endpoint.replica.wanted()
    news: list[tuple[Folder, Item, Manifest, bool]] = []
    for outdated in (False, True):
        retired = outdated and not endpoint.takes_outdated
        for folder in folders:
            for item, manifest in folder.parcels(outdated):
                holding = manifest.holding(chains)
                # Whatever the key, a copy of a damaged op has to match the hash that is held of it.
                is_mending = holding.known and bool(holding.ops & wanted)
                if is_mending or (not holding.known and (accept_old_key or not retired)):
                    news.append((folder, item, manifest, retired))
    news.sort(key=lambda new: new[2].arrival_order)
    # Small files share a transaction: every commit costs the card several pages.
    batch: list[Run] = []
    batch_bytes = 0
    done = 0
    total = sum(item.size for _, item, _, _ in news)
    for folder, item, manifest, retired in news:
        if batch_bytes + manifest.size > PARCEL_TARGET_BYTES:
            endpoint.take(batch)
            endpoint.progress("Receiving", done, total)
            batch, batch_bytes = [], 0
        # Whoever stole the old key could wipe the fleet with a pill.
        batch += [run for run in folder.open(item) if not retired or run.ops[0].chain.stream != PILL_STREAM]
        batch_bytes += manifest.size
        done += item.size
    endpoint.take(batch)
    endpoint.progress("Receiving", total, total)


def _report_retired(endpoint: Endpoint, folders: list[Folder]) -> None:
    retired = [parcel for folder in folders for parcel in folder.parcels(retired=True)]
    chains = endpoint.replica.chains() if retired else None
    for item, manifest in retired:
        if chains and not manifest.holding(chains).known:
            endpoint.skip(
                item.path, "holds unknown changes under a retired key; --accept-old-key takes all but erasures"
            )
