"""How far each peer is behind this node or ahead of it, going by its receipts."""

import itertools
from operator import itemgetter
from typing import NamedTuple

from mnemule.crdt.chains import Chains, Head
from mnemule.crdt.opset import OpSet
from mnemule.transport.receipts import Standing

_chain_of = itemgetter(0, 1)


class Lag(NamedTuple):
    behind: int  # The ops here that any of its cards lacks.
    lacks_mine: int  # Those of them that this node wrote.
    ahead: int  # The ops that it has at least and that are not here.
    behind_by_card: list[int]


class _Share(NamedTuple):
    """What the heads of one chain in a receipt stand for."""

    held: int
    mine: int
    ahead: int


class Lags:
    """Each receipt names every chain, and most name the same heads, so the heads of a chain are looked up once."""

    def __init__(self, chains: Chains, held: OpSet, mine: OpSet, own_node: bytes, owed: OpSet) -> None:
        self._chains = chains
        self._held = held
        self._mine = mine
        self._own_node = own_node
        self._owed = owed
        self._held_count = len(held)
        self._mine_count = len(mine)
        self._shares: dict[tuple[Head, ...], _Share] = {}

    def of(self, cards: list[Standing]) -> Lag:
        """Returns the lag of a peer with these cards, of which it has more than one if it was cloned."""
        if len(cards) > 1 or cards[0].wants:
            return self.in_full(cards)
        by_chain = itertools.groupby(sorted(cards[0].heads), _chain_of)
        shares = [_Share(0, 0, 0), *(self._share_of(tuple(heads)) for _, heads in by_chain)]
        held, mine, ahead = map(sum, zip(*shares, strict=True))
        behind = self._held_count - held
        return Lag(behind, self._mine_count - mine, ahead, [behind])

    def in_full(self, cards: list[Standing]) -> Lag:
        """Returns the same as `of`, from the sets of ops themselves."""
        lacking = OpSet.union(self._held - card.holds(self._chains, self._own_node, self._owed) for card in cards)
        return Lag(
            behind=len(lacking),
            lacks_mine=len(lacking & self._mine),
            ahead=max(self._ahead(card.heads) for card in cards),
            behind_by_card=[len(self._held - card.holds(self._chains, self._own_node)) for card in cards],
        )

    def _share_of(self, heads: tuple[Head, ...]) -> _Share:
        share = self._shares.get(heads)
        if share is None:
            theirs = self._chains.held_by(heads, self._own_node)
            share = self._shares[heads] = _Share(len(theirs & self._held), len(theirs & self._mine), self._ahead(heads))
        return share

    def _ahead(self, heads: tuple[Head, ...]) -> int:
        """Counts an unknown head as one op at least, since it may be on a fork of any length."""
        chains = self._chains
        ours = ((head, [branch.last for branch in chains.of(head.chain)]) for head in chains.unknown(heads))
        return sum(max(head.seq - max(lasts, default=0), 1) for head, lasts in ours)
