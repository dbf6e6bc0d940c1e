"""A peer's lag is the same whether it is added up by chain or taken from the sets of ops."""

import random
import shutil

from helpers import add

from mnemule.crdt.opset import OpSet
from mnemule.node.admin.lags import Lags
from mnemule.transport.peers import Peers


def test_the_sum_by_chain_is_the_count_of_ops(node, tmp_path):
    draw = random.Random(3)
    nodes = [node(name, durability="normal") for name in "abcd"]
    add(nodes[1], "Before the card was cloned", infer=False)
    shutil.copytree(tmp_path / "b", tmp_path / "twin", ignore=shutil.ignore_patterns("lock.mdb"))
    nodes.append(node("twin", durability="normal"))
    seen = set()
    for step in range(25):
        add(draw.choice(nodes), f"Note {step}", infer=False)
        one, other = draw.sample(nodes, 2)
        one.sync(other)
        receipts = [card.receipt for name in "abcd" for card in Peers(one._node.store).heard(name)]
        # Another node judges them too, since it may lack what they name.
        for store in (one._node.store, draw.choice(nodes)._node.store):
            chains, own_node = store.chains(), store.identity().node
            held = chains.everything()
            mine = OpSet(each for each in held if chains.branches[each.branch].chain.node == own_node)
            lags = Lags(chains, held, mine, own_node, OpSet())
            for receipt in receipts:
                lag = lags.of([receipt.standing])
                assert lag == lags.in_full([receipt.standing])
                seen.update(name for name in ("behind", "lacks_mine", "ahead") if getattr(lag, name))
    assert len(seen) == 3


def test_status_follows_each_write_and_sync(node):
    a, b = node("a"), node("b")
    behind = []
    for step in (lambda: a.sync(b), lambda: add(a, "One"), lambda: add(node("a"), "Two"), lambda: b.sync(a)):
        step()
        behind.append(a.status()["peers"][0]["behind"])
    assert behind == [0, 1, 2, 0]
