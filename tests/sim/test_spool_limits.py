"""What spools cost over many syncs, with many nodes, and with real processes."""

import subprocess
import sys

import pytest
from helpers import add, texts

from mnemule.sim.fleet import routes
from mnemule.sim.fleet.scenario import Scenario
from mnemule.sim.fleet.world import World
from mnemule.spool.own_receipt import THIN_LINK_MAX_DIFFERENCES
from mnemule.transport.reports import no_progress

NOTE = "The bearing on the north pump runs warm after noon, and was greased again on round {}."


def test_a_spool_stays_small_over_2000_one_note_syncs():
    with World.opened(Scenario(0, nodes=3), no_progress) as world:
        world.populate()
        for card in world.cards:
            world.hand_keys_to(card)
        *writers, newcomer = (card.memory for card in world.cards)
        spool, most = routes.on_stick(world.sticks[0]), 0
        for number in range(2000):
            writer = writers[number // 10 % 2]
            writer.add(NOTE.format(number), user_id="u", infer=False)
            writer.sync(spool.inbox)
            most = max(most, len(spool.volume.files()))
        newcomer.sync(spool.inbox)
        assert len(texts(newcomer)) == 2000
        assert most <= 40


WRITER = """
import sys
from mnemule import Memory
with Memory(sys.argv[1]) as memory:
    print(flush=True)
    input()
    for number in range(60):
        memory.add(f"{sys.argv[1]} {number}", user_id="u", infer=False)
        assert not memory.sync(sys.argv[2])["skipped"]
"""


def test_two_processes_write_one_folder_at_once(node, stick, tmp_path):
    node("a"), node("b")
    commands = ([sys.executable, "-c", WRITER, tmp_path / name, stick] for name in "ab")
    writers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for command in commands]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate(timeout=120)
    assert [writer.returncode for writer in writers] == [0, 0]
    newcomer = node("c")
    newcomer.sync(stick)
    assert len(texts(newcomer)) == 120


@pytest.fixture(scope="module")
def large_fleet():
    """A hundred nodes that have each written, of which the first two know of all."""
    with World.opened(Scenario(0, nodes=100), no_progress) as world:
        world.populate()
        for card in world.cards:
            world.hand_keys_to(card)
            add(card.memory, f"{card.name} is up.", infer=False)
        for card in world.cards[1:]:
            card.memory.sync(routes.on_stick(volume := world.new_stick()).inbox)
            world.cards[0].memory.sync(routes.on_stick(volume).inbox)
        yield world


def mail_bytes(world):
    """What the first node's next sync gives a carrier to move to the second, which then answers."""
    a, b = world.cards[:2]
    there, back = routes.addressed(a, b), routes.addressed(b, a)
    before = set(a.volume.make_folder(there.outbox).files)
    routes.try_sync(world, a, there)
    moved = sum(size for name, size in a.volume.listing(there.outbox).files.items() if name not in before)
    routes.post(world, a, b, faulty=False)
    routes.try_sync(world, b, back)
    routes.post(world, b, a, faulty=False)
    assert a.memory.digest() == b.memory.digest()
    return moved


def relay(world, author, number):
    add(author.memory, NOTE.format(number))
    spool = routes.on_stick(world.new_stick())
    author.memory.sync(spool.inbox)
    world.cards[0].memory.sync(spool.inbox)


def test_one_note_to_a_known_peer_moves_under_1_kb_in_a_large_fleet(large_fleet):
    mail_bytes(large_fleet)
    for author in large_fleet.cards[2:32]:
        relay(large_fleet, author, 0)
    mail_bytes(large_fleet)
    for number in range(40):
        add(large_fleet.cards[0].memory, NOTE.format(number))
        assert mail_bytes(large_fleet) < 1000


def test_relaying_for_many_authors_seldom_needs_a_large_receipt(large_fleet):
    mail_bytes(large_fleet)
    sizes = []
    for number, author in enumerate(large_fleet.cards[40:70]):
        relay(large_fleet, author, 100 + number)
        sizes.append(mail_bytes(large_fleet))
    assert sum(size >= 1000 for size in sizes) <= 2
    outbox = routes.addressed(*large_fleet.cards[:2])
    assert len(outbox.volume.listing(outbox.outbox).files) <= THIN_LINK_MAX_DIFFERENCES + 2
