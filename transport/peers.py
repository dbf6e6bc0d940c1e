"""What this node has heard from the others, kept by their names.

A name is only an address. A card is known by the trail of its receipts, which goes on through a rename.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from mnemule.crdt.chains import Chains
from mnemule.crdt.opset import OpSet
from mnemule.transport.receipts import TRAIL_MAX_TOKENS, Receipt, tokens_in
from mnemule.transport.replica import Replica

# A twin that falls silent and the lost future of a restored card look alike. Mail is held for either while its name
# sends this many receipts. A twin that speaks up after that is sent what it lacks again.
SILENCE_MAX_RECEIPTS = 8
STALE_MAX_BYTES = 1024
_NAMES = "peers"
_RENAMES = "renamed peers"


class Heard(NamedTuple):
    """The newest receipt of one card that goes by a name."""

    receipt: Receipt
    at_ms: int
    live: bool  # It came over a live link, so it was as good as new.
    silence: int = 0


class Peers:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica

    def names(self) -> list[str]:
        return list(self._replica.recall(_NAMES, []))

    def heard(self, name: str) -> list[Heard]:
        """Returns the last receipt of each card of this name, the newest first. Cloned cards share a name."""
        return _parse(self._replica.recall(_key(name)))[0]

    def renames(self) -> dict[str, str]:
        """Returns, for each name that a card has given up, the name that it took. A clone may still use the old one."""
        return dict(self._replica.recall(_RENAMES, []))

    def present_name(self, name: str) -> str:
        """Returns the name that this node goes by now."""
        renames = self.renames()
        while name in renames and not self.heard(name):
            name = renames.pop(name)
        return name

    def hear(self, receipts: Iterable[Receipt], live: bool = False) -> None:
        by_name = defaultdict(list)
        wall_ms = self._replica.wall_ms()
        for receipt in receipts:
            by_name[receipt.name].append(Heard(receipt, wall_ms, live))
        if not by_name:
            return
        readings_ms = [heard.receipt.wall_ms for present in by_name.values() for heard in present]
        self._replica.compare_clocks(readings_ms, live)
        has_newcomer = any(self._is_newcomer(name, present) for name, present in by_name.items())
        self._replica.revise(
            {_NAMES: lambda names: sorted({*(names or ()), *by_name})}
            | {_key(name): partial(_merge, present) for name, present in by_name.items()}
        )
        if has_newcomer:
            self._follow_renames()

    def ageing(self, own_name: str) -> dict[str, Callable[[Any], Any]]:
        """Returns the change by which a receipt of this node's own counts towards the silence of its namesakes."""
        return {_key(own_name): _aged} if self.heard(own_name) else {}

    def acknowledged(self, name: str, chains: Chains) -> OpSet:
        """Returns the ops that every card of that name has."""
        own_node, owed = self._replica.identity().node, self._replica.owed()
        held = [heard.receipt.standing.holds(chains, own_node, owed) for heard in self.heard(name)]
        common = held[0] if held else OpSet()
        for ops in held[1:]:
            common &= ops
        return common

    def _is_newcomer(self, name: str, present: list[Heard]) -> bool:
        cards, stale = self._replica.recall(_key(name)) or ((), b"")
        return not cards and not {heard.receipt.token for heard in present} <= set(tokens_in(stale))

    def _follow_renames(self) -> None:
        """Drops each card whose receipt is in the trail of a card of another name."""
        receipts = [heard.receipt for name in self.names() for heard in self.heard(name)]
        successors = {token: receipt for receipt in receipts for token in receipt.earlier_tokens}
        for old in receipts:
            new = successors.get(old.token)
            if new and new.name != old.name and new.counter > old.counter:
                self._replica.revise({_key(old.name): partial(_without, new), _RENAMES: partial(_renamed, old, new)})


def _key(name: str) -> str:
    return f"peer {name}"


def _parse(record: Any) -> tuple[list[Heard], bytes]:
    cards, stale = record or ((), b"")
    return [Heard(Receipt.from_fields(receipt), *rest) for receipt, *rest in cards], stale


def _merge(present: list[Heard], record: Any) -> Any:
    stored, stale = record or ((), b"")
    listed = [token for heard in present for token in heard.receipt.earlier_tokens]
    superseded = {*listed, *tokens_in(stale)}
    superseded |= _beyond_reach(present)
    # Most receipts are known already, and reading all their heads again would be half of an idle sync.
    seen = superseded | {Receipt.token_in(fields) for fields, *_ in stored}
    new = {heard.receipt.token: heard for heard in present if heard.receipt.token not in seen}
    if not new:
        return record
    cards = sorted(new.values(), key=lambda heard: (-heard.receipt.counter, heard.receipt.token))
    here, newest = {heard.receipt.token for heard in present}, cards[0].receipt.counter
    for heard in _parse(record)[0]:
        if heard.receipt.token in superseded:
            continue
        if heard.receipt.token in here:
            cards.append(heard._replace(silence=0))
        # One that is too far back for a trail to reach is taken to be an ancestor.
        elif heard.silence < SILENCE_MAX_RECEIPTS and newest - heard.receipt.counter <= TRAIL_MAX_TOKENS:
            cards.append(heard._replace(silence=heard.silence + 1))
    return cards, _with_stale(listed, stale)


def _beyond_reach(present: list[Heard]) -> set[bytes]:
    """Returns the tokens of receipts that lie beside a far later one of the same id.

    A carrier that never deletes is full of those.
    """
    latest: dict[bytes, int] = defaultdict(int)
    receipts = [heard.receipt for heard in present]
    for receipt in receipts:
        latest[receipt.standing.node] = max(latest[receipt.standing.node], receipt.counter)
    return {each.token for each in receipts if latest[each.standing.node] - each.counter > TRAIL_MAX_TOKENS}


def _aged(record: Any) -> Any:
    known, stale = _parse(record)
    cards = [heard._replace(silence=heard.silence + 1) for heard in known if heard.silence < SILENCE_MAX_RECEIPTS]
    silent = [heard.receipt.token for heard in known if heard.silence >= SILENCE_MAX_RECEIPTS]
    return cards, _with_stale(silent, stale)


def _without(successor: Receipt, record: Any) -> Any:
    known, stale = _parse(record)
    listed = successor.earlier_tokens
    return [heard for heard in known if heard.receipt.token not in listed], _with_stale(listed, stale)


def _renamed(old: Receipt, new: Receipt, renames: Any) -> Any:
    return list((dict(renames or ()) | {old.name: new.name}).items())


def _with_stale(tokens: list[bytes], stale: bytes) -> bytes:
    return b"".join(dict.fromkeys([*tokens, *tokens_in(stale)]))[:STALE_MAX_BYTES]
