"""Nodes that are renamed, and nodes that share a name."""

import shutil

import pytest
from core_support import damage
from helpers import add, contents, converge, texts

from mnemule import Memory
from mnemule.transport.peers import SILENCE_MAX_RECEIPTS
from mnemule.transport.receipts import TRAIL_MAX_TOKENS


def warnings(memory):
    return "\n".join(memory.status()["warnings"])


def peers(memory):
    return [peer["name"] for peer in memory.status()["peers"]]


def rename(memory, name):
    Memory(memory.status()["path"], name=name).close()


@pytest.fixture
def post(tmp_path):
    """Rounds of mail between `a` and the node that it knows as `b`."""

    def rounds(a, b, count=2):
        for _ in range(count):
            a.sync(inbox=tmp_path / "to-a", outbox=tmp_path / "to-b", peer="b")
            b.sync(inbox=tmp_path / "to-b", outbox=tmp_path / "to-a", peer="a")
        return a.sync(inbox=tmp_path / "to-a", outbox=tmp_path / "to-b", peer="b")

    return rounds


def test_mail_follows_a_peer_through_its_renames(node, post, tmp_path):
    a, b = node("a"), node("b")
    add(b, "From b.")
    post(a, b)
    for name in ("coast", "harbour", "b"):
        rename(b, name)
        add(a, f"For {name}.")
        assert post(a, b)["skipped"] == []
        assert (texts(b), len(contents(tmp_path / "to-b")), len(contents(tmp_path / "to-a"))) == (texts(a), 1, 1)
        assert (peers(a), peers(b), warnings(a), warnings(b)) == ([name], ["a"], "", "")


def test_mail_for_a_name_that_nobody_answers_to_is_delivered_and_reported(node, post):
    a, coast = node("a"), node("coast")
    add(a, "For whoever is there.")
    post(a, coast)
    assert texts(coast) == texts(a)
    assert "the mail is for 'b', but the inbox has receipts only from 'coast'" in warnings(a)


def test_the_original_still_gets_mail_that_its_renamed_clone_has_acknowledged(node, post, tmp_path):
    a, b = node("a"), node("b")
    post(a, b)
    b.close()
    shutil.copytree(tmp_path / "b", tmp_path / "twin")
    b, twin = node("b"), node("twin")
    rename(twin, "coast")
    add(a, "For b.")
    post(a, twin)
    post(a, b, 3)
    assert texts(b) == texts(twin) == ["For b."]
    assert peers(a) == ["b", "coast"]


def test_a_renamed_node_collects_the_files_that_it_tore_under_its_old_name(node, stick):
    a = node("a")
    add(a, "Pump 3 is in bay 2. " * 50)
    a.sync(stick)
    receipt, parcel = sorted(stick.iterdir(), key=lambda path: path.stat().st_size)
    parcel.write_bytes(parcel.read_bytes()[:100])
    leftover = receipt.rename(stick / f".{receipt.name}.tmp")
    rename(a, "coast")
    a.sync(stick)
    assert (parcel.exists(), leftover.exists(), a.sync(stick)["skipped"]) == (False, False, [])


def test_a_nodes_own_old_receipts_are_not_taken_for_another_nodes(node, stick, tmp_path):
    a = node("a")
    add(a, "First.")
    a.sync(tmp_path / "drawer")
    for name in ("a", "coast"):
        rename(a, name)
        for number in range(TRAIL_MAX_TOKENS + 1):
            add(a, f"Reading {number} of {name}.")
            a.sync(stick)
    a.sync(tmp_path / "drawer")
    assert (peers(a), warnings(a)) == ([], "")


@pytest.mark.parametrize("live", [False, True], ids=["by stick", "by live link"])
def test_two_nodes_of_one_name_are_told_of_each_other_until_one_is_renamed(node, stick, live):
    one, two, third = node("one"), node("two"), node("third")
    for memory in (one, two):
        rename(memory, "pi")

    def meet():
        if live:
            for caller, answerer in ((one, two), (third, one), (third, two)):
                caller.sync(answerer)
        else:
            converge(stick, one, two, third)

    add(one, "From one.")
    add(two, "From two.")
    meet()
    for memory, other in ((one, two), (two, one)):
        assert "another card goes by this node's name, pi" in warnings(memory)
        assert memory.status()["peers"][0]["node_ids"] == [other.status()["node_id"]]
    assert "2 cards go by the name pi" in warnings(third)
    rename(two, "coast")
    meet()
    assert [warnings(memory) for memory in (one, two, third)] == ["", "", ""]
    assert (peers(one), peers(two), peers(third)) == (["coast", "third"], ["pi", "third"], ["coast", "pi"])


def test_a_restored_card_stops_warning_of_its_former_self(node, stick, tmp_path):
    a = node("a")
    a.backup(tmp_path / "restored")
    add(a, "After the backup.")
    a.sync(stick)
    restored = node("restored")
    for number in range(SILENCE_MAX_RECEIPTS + 2):
        add(restored, f"Reading {number}.")
        restored.sync(stick)
    assert (peers(restored), warnings(restored)) == ([], "")


def test_an_op_that_is_lost_for_good_holds_up_no_mail(node, post, tmp_path):
    with node("a") as a:
        a.add(["First.", "Smudged.", "Third."], user_id="u", infer=False)
    damage(tmp_path / "a", "Smudged")
    a, b = node("a"), node("b")
    a.verify(repair=True)
    assert post(a, b, 3)["skipped"] == []
    mail = contents(tmp_path / "to-b")
    post(a, b)
    assert (texts(b), len(mail), contents(tmp_path / "to-b") == mail) == (["First.", "Third."], 1, True)
    for status in (a.status(), b.status()):
        assert (status["lost_ops"], status["damaged_ops"], status["peers"][0]["behind"]) == (1, 0, 0)
        assert status["warnings"] == []
