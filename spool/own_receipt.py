"""Keeping this node's receipt in a spool up to date."""

from mnemule.crdt.chains import Chains
from mnemule.spool.folder import Folder
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.peers import SILENCE_MAX_RECEIPTS
from mnemule.transport.receipts import (
    COMPLAINTS_MAX_FILES,
    DIFFERENCE_MIN_HEADS,
    TOKEN_BYTES,
    Receipt,
    Standing,
    tokens_in,
)

# On a thin link, differences build on one another, so that each stays small. Elsewhere, fewer files matter more.
THIN_LINK_MAX_DIFFERENCES = 12
SMALL_DIFFERENCE_HEADS = 2
ANSWERED_MAX_TOKENS = 8


def standing_in(endpoint: Endpoint, folders: list[Folder], chains: Chains, peer: str | None) -> Standing:
    """Returns what this node's receipt in these folders has to say."""
    items = (item for folder in folders for item in folder.items() if item.damaged and not item.temporary)
    # A renamed file's name need not be valid text.
    damaged = sorted({item.path.name for item in items if item.path.name.isprintable()})
    lacking = _out_of_step(endpoint, folders, chains, peer) if peer else b""
    return endpoint.standing(chains)._replace(complaints=tuple(damaged[:COMPLAINTS_MAX_FILES]), lacking=lacking)


def _out_of_step(endpoint: Endpoint, folders: list[Folder], chains: Chains, peer: str) -> bytes:
    """Returns the tokens of the peer's receipts that call for a fresh one of ours."""
    heard = {heard.receipt.token: heard.receipt for heard in endpoint.peers.heard(peer)}
    # It lists ops that have not come, so it may be going by our twin's receipt.
    ahead = [token for token, receipt in heard.items() if chains.unknown(receipt.standing.heads)]
    # We go by a later one, which may be its twin's. Our fresh receipt lists ops that it lacks, so it will answer.
    own_node = endpoint.replica.identity().node
    held = chains.everything() - endpoint.replica.wanted()
    passed_over = [
        receipt.token
        for folder in folders
        for _, receipt in folder.receipts()
        if receipt.name == peer and receipt.token not in heard and held - receipt.standing.holds(chains, own_node)
    ]
    return b"".join(ahead[:1] + passed_over[:1])


def leave_receipt(endpoint: Endpoint, folder: Folder, standing: Standing, thin_link: bool) -> None:
    """Writes a receipt unless ours there already says this, and removes those that it replaces."""
    counter, _ = endpoint.issued()
    own_tokens = endpoint.own_receipts(item.label for item in folder.sound() if isinstance(item.label, Receipt))
    namesakes = [(item, receipt) for item, receipt in folder.receipts() if receipt.name == standing.name]
    ours = [(item, receipt) for item, receipt in namesakes if receipt.token in own_tokens]
    lineage = folder.lineages()[max(ours, key=lambda pair: pair[1].counter)[0]] if ours else []
    standing = _keeping_answers(standing, lineage[-1].standing) if lineage else standing
    if not lineage or lineage[-1].standing != standing:
        issued = endpoint.issue(standing, beside=[receipt for _, receipt in namesakes])
        if thin_link:
            shortened = _shortened(issued, lineage, THIN_LINK_MAX_DIFFERENCES, endpoint.difference_min_heads)
        else:
            shortened = _shortened(issued, lineage, 1, DIFFERENCE_MIN_HEADS)
        written = folder.write(endpoint.seal_receipt(shortened))
        lineage = folder.lineages()[written]
    counter = max(counter, lineage[-1].counter)
    in_use = {receipt.token for receipt in lineage}
    for item in folder.sound():
        receipt = item.label
        if isinstance(receipt, Receipt) and receipt.token not in in_use:
            outlived = receipt.name == standing.name and counter - receipt.counter > SILENCE_MAX_RECEIPTS
            if outlived or receipt.token in own_tokens:
                folder.remove(item)


def withdraw_receipts(folder: Folder) -> None:
    for item in folder.sound():
        if item.own and isinstance(item.label, Receipt):
            folder.remove(item)


def _keeping_answers(new: Standing, old: Standing) -> Standing:
    """Returns the new standing with the old one's answers, so that each receipt is answered only once."""
    if new._replace(lacking=old.lacking) != old:
        return new
    unanswered = b"".join(token for token in tokens_in(new.lacking) if token not in tokens_in(old.lacking))
    return new._replace(lacking=(unanswered + old.lacking)[: ANSWERED_MAX_TOKENS * TOKEN_BYTES])


def _shortened(receipt: Receipt, lineage: list[Receipt], differences_max: int, min_heads: int) -> Receipt:
    """Returns the receipt as a difference from the oldest base that makes it small, or else from the newest."""
    if not lineage:
        return receipt
    choices = [receipt.as_difference_from(base, min_heads) or receipt for base in lineage[:differences_max]]
    small = (choice for choice in choices if len(choice.standing.heads) <= SMALL_DIFFERENCE_HEADS)
    return next(small, choices[-1 if len(lineage) <= differences_max else 0])
