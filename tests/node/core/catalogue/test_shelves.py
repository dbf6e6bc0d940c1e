"""The catalogue says what the log says, whatever has happened since it was made."""

import random
import shutil
from collections import Counter
from contextlib import suppress
from unittest import mock

import pytest
from core_support import damage
from helpers import Clock, add, contents, holds
from managed_support import carry, fleet, open_fleet  # noqa: F401

from mnemule import Memory, UsageError
from mnemule.crdt.sight import hold_on
from mnemule.node.core import items
from mnemule.node.core.catalogue import shelf, shelves
from mnemule.node.notes import listing
from mnemule.node.notes.census import census

DAYS = ["2026-01-05", "2026-02-05", "2026-03-05"]


@pytest.fixture(autouse=True)
def small_sheets(monkeypatch):
    monkeypatch.setattr(shelf, "SAVE_MIN_OPS", 4)
    monkeypatch.setattr(shelves, "SAVE_MIN_OPS", 4)
    monkeypatch.setattr(shelf, "DRAFT_MAX_OPS", 7)
    monkeypatch.setattr(shelf, "JOIN_MAX_ROWS", 24)
    monkeypatch.setattr(listing, "ASK_AFTER_MISSES", 1)
    monkeypatch.setattr(listing, "MAKE_AFTER_MISSES", 2)
    monkeypatch.setattr(listing, "MISSES_FORGIVEN_PER_HIT", 0)


def ids(results):
    return [each["id"] for each in results]


def assert_true_to_the_log(memory):
    sight = memory._node.sight()
    with memory._node.store.read() as views:
        notes = list(views.notes_by_id())
        made = views.count_notes()
    named = {items.id_text(note.id): note for note in notes}
    present = [note for note in notes if sight.admits(note)]
    deleted = [note for note in notes if not note.live and not note.is_folded and sight.allows(note)]
    held = Counter(hold_on(note) for note in notes if note.live)
    status, counts = memory.status(), census(memory._node)
    assert (status["notes"], status["notes"] + status["deleted"]) == (sum(note.live for note in notes), made)
    assert (status["quarantined"], status["sandboxed"]) == (held["quarantine"], held["sandbox"])
    assert (len(memory.quarantined()), len(memory.sandboxed())) == (held["quarantine"], held["sandbox"])
    assert sorted(ids(memory.deleted())) == sorted(items.id_text(note.id) for note in deleted)
    assert ids(memory.conflicts()) == [
        each["id"] for note in notes if sight.allows(note) for each in items.conflicts(note)
    ]
    assert {user["user_id"]: user["notes"] for user in memory.users()} == Counter(n.origin.user_id for n in present)
    assert +Counter({user: count["deleted"] for user, count in counts.items()}) == Counter(
        n.origin.user_id for n in deleted
    )
    wanted = [note for note in present if note.origin.user_id == "u" and note.metadata.get("site") == "north"]
    listed = {"user_id": "u", "filters": {"site": "north"}, "limit": 1000, "show_expired": True}
    by_stamp = sorted(wanted, key=lambda note: (-note.add.claims.stamp, note.id))
    assert [named[each] for each in ids(memory.get_all(**listed)["results"])] == by_stamp
    by_time = sorted(wanted, key=lambda note: (note.said_ms, note.add.claims.stamp, note.id))
    assert [named[each] for each in ids(memory.get_all(**listed, order="oldest")["results"])] == by_time
    assert [named[each] for each in ids(memory.get_all(**listed, order="newest")["results"])] == by_time[::-1]
    for order, expected in ((None, by_stamp), ("oldest", by_time)):
        # The catalogue can't judge the second filter.
        for filters in ({"site": "north"}, {"site": "north", "memory": {"contains": "t"}}):
            page = memory.get_all(**listed | {"filters": filters, "limit": 2}, order=order, offset=3)
            assert [named[each] for each in ids(page["results"])] == expected[3:5]
    assert memory.deleted(offset=1, limit=2) == memory.deleted()[1:3]


def do_something(draw, memory, known, step):
    note, site = draw.choice(known[-8:] or [""]), {"site": draw.choice(["north", "south"])}
    said = {"user_id": draw.choice("uuv"), "metadata": site, "timestamp": draw.choice(DAYS), "infer": False}
    actions = [
        *[lambda: known.append(add(memory, f"Note {draw.randrange(40)}", **said))] * 6,
        *[lambda: memory.update(note, f"Edit {step}", metadata=site)] * 3,
        *[lambda: memory.delete(note)] * 3,
        lambda: memory.restore(note),
        lambda: memory.quarantine(note),
        lambda: memory.release(note),
        lambda: memory.consolidate(),
    ]
    with suppress(UsageError):  # The note is not here yet, or not in a state for it.
        memory.erase(note) if step % 37 == 36 else draw.choice(actions)()


@pytest.mark.parametrize("seed", range(2))
def test_two_nodes_that_write_and_sync_at_random(node, tmp_path, seed):
    draw, known = random.Random(seed), []
    a, b = (node(name, durability="normal") for name in "ab")
    other_opener = node("a", durability="normal")
    for step in range(120):
        do_something(draw, draw.choice([a, b]), known, step)
        if step % 9 == 0:
            a.sync(b)
        if step % 5 == 0:
            assert_true_to_the_log(draw.choice([a, b, other_opener]))
    with Memory(tmp_path / "a", read_only=True) as cold:
        assert_true_to_the_log(cold)
    assert list((tmp_path / "a/index/catalogue").glob("*.seg"))


def filled(memory, count=12, **options):
    return [
        add(memory, f"Note {number}", infer=False, metadata={"site": "north"}, **options) for number in range(count)
    ]


def test_notes_that_two_nodes_have_imported_count_once(node, tmp_path):
    a, b = node("a"), node("b")
    (tmp_path / "in.jsonl").write_text("\n".join(f'{{"text": "line {n}", "user_id": "u"}}' for n in range(9)))
    for memory in (a, b):
        memory.import_from(tmp_path / "in.jsonl")
        assert_true_to_the_log(memory)
    a.sync(b)
    assert_true_to_the_log(a)
    assert a.status()["notes"] == 9


def test_held_notes_are_in_the_same_order_on_every_node(node):
    clock = Clock("2026-03-01")
    a, b = node("a", clock=clock), node("b", clock=clock)
    first, second = filled(a, 2)
    a.sync(b)
    for memory, note, day in ((a, second, "2026-03-02"), (b, first, "2026-03-03")):
        clock.set(day)
        memory.quarantine(note)
    a.sync(b)
    assert ids(a.quarantined()) == ids(b.quarantined()) == [first, second]


def test_a_sandboxed_note_is_listed_only_for_its_agent(node):
    a = node("a")
    filled(a)
    note = add(node("a", sandbox=True), "From the agent", agent_id="bot", metadata={"site": "west"})
    assert_true_to_the_log(a)
    assert ids(a.get_all(filters={"user_id": "*", "site": "west"})["results"]) == []
    assert ids(a.get_all(agent_id="bot", filters={"site": "west"})["results"]) == [note]
    a.delete(note)
    assert_true_to_the_log(a)


@pytest.mark.parametrize("eraser", ["a", "b"])
def test_an_erased_note_leaves_nothing_in_the_files(node, tmp_path, eraser):
    a, b, reader = node("a"), node("b"), node("a")
    secret = add(a, "A note", user_id="quintilla", metadata={"patient": "zanzibar"})
    a.delete(secret)
    filled(a)
    assert_true_to_the_log(reader)
    assert holds(tmp_path / "a/index/catalogue", "zanzibar")
    assert holds(tmp_path / "a/index/eventful", "quintilla")
    a.sync(b)
    node(eraser).erase(secret)
    a.sync(b)
    filled(a, user_id="v")
    assert_true_to_the_log(reader)
    assert not holds(tmp_path / "a", "zanzibar")
    assert not holds(tmp_path / "a", "quintilla")


def test_a_snapshot_from_before_an_erasure_writes_no_file(node, tmp_path):
    a = node("a")
    secret = add(a, "A note", metadata={"patient": "zanzibar"})
    filled(a)
    a.backup(tmp_path / "before")
    a.erase(secret)
    shutil.copytree(tmp_path / "a/index", tmp_path / "before/index", dirs_exist_ok=True)
    assert node("before").users() == [{"user_id": "u", "notes": 13}]
    assert not holds(tmp_path / "before/index/catalogue", "zanzibar")


def test_a_sheet_that_an_erasure_has_rewritten_serves_no_older_log(node, tmp_path):
    a = node("a")
    note = filled(a)[0]
    a.users()
    a.backup(tmp_path / "before")
    a.erase(note)
    shutil.copytree(tmp_path / "a/index", tmp_path / "before/index", dirs_exist_ok=True)
    assert node("before").users() == [{"user_id": "u", "notes": 12}]


@pytest.mark.parametrize("change", [lambda memory: memory.erase(user_id="quintilla"), Memory.reset])
def test_sheets_that_an_erasure_has_passed_by_go_at_the_next_opening(node, tmp_path, change):
    a = node("a")
    filled(a)
    a.delete(filled(a, user_id="quintilla")[0])
    assert_true_to_the_log(a)
    with mock.patch.multiple(shelves.Catalogue, purge=mock.DEFAULT, clear=mock.DEFAULT):  # As the first release does.
        change(a)
    assert holds(tmp_path / "a", "quintilla")
    again = node("a")
    assert not holds(tmp_path / "a", "quintilla")
    assert_true_to_the_log(again)


def test_an_opening_leaves_alone_the_sheets_that_were_made_after_an_erasure(node, tmp_path):
    a = node("a")
    a.erase(add(a, "A note", infer=False))
    filled(a)
    a.users()
    with mock.patch.object(shelves.Catalogue, "purge") as purge:
        node("a")
    assert list((tmp_path / "a/index/catalogue").glob("*.seg"))
    purge.assert_not_called()


def test_a_reset_leaves_nothing_either(node, tmp_path):
    a = node("a")
    filled(a, user_id="quintilla")
    assert a.users()
    a.reset()
    assert a.users() == []
    assert not holds(tmp_path / "a", "quintilla")


def test_a_damaged_or_foreign_file_is_made_again(node, tmp_path):
    a, b = node("a"), node("b")
    filled(a)
    filled(b, user_id="v")
    a.users()
    shutil.copytree(tmp_path / "a/index", tmp_path / "b/index", dirs_exist_ok=True)
    assert_true_to_the_log(b)
    for path in (tmp_path / "a/index/catalogue").glob("*.seg"):
        path.write_bytes(path.read_bytes().replace(b"north", b"south"))
    assert_true_to_the_log(a)


def test_a_first_reading_that_is_cut_short_goes_on_from_there(node):
    def give_up(task, done, total):
        if done > 20:
            raise KeyboardInterrupt

    filled(node("a"), 30)
    with pytest.raises(KeyboardInterrupt):
        node("a", progress=give_up).users()
    again = node("a")
    with again._node.store.read() as views:
        assert again._node.log.catalogue._all.backlog(views) == 9
    assert_true_to_the_log(again)


def test_a_read_only_opener_writes_nothing(node, tmp_path):
    filled(node("a"))
    before = contents(tmp_path / "a")
    assert_true_to_the_log(node("a", read_only=True))
    assert contents(tmp_path / "a") == before


def test_a_damaged_note_counts_again_once_it_is_mended(node, tmp_path, stick):
    a, b = node("a"), node("b")
    add(b, "Pump 3 leaks", infer=False)
    filled(b)
    carry(stick, b, a)
    damage(tmp_path / "a", "Pump 3 leaks")
    reader = node("a")
    assert reader.users() == [{"user_id": "u", "notes": 12}]
    a.verify(repair=True)
    assert reader.users() == [{"user_id": "u", "notes": 13}]


def test_circles_and_requests_of_a_managed_fleet(fleet, stick):  # noqa: F811
    hq, ridge = fleet.hq, fleet.member("ridge", north="writer")
    filled(hq.in_circle("south"), 5)
    note = filled(ridge.in_circle("north"), 6)[0]
    for change in (lambda: ridge.erase(note), lambda: hq.decline_erasure(hq.erasure_requests()[0]["id"]), lambda: 0):
        carry(stick, ridge, hq, ridge)
        for memory in (hq, ridge, hq.in_circle("north"), hq.in_circle("south")):
            assert_true_to_the_log(memory)
        change()
        assert_true_to_the_log(ridge)
    assert [hq.in_circle(name).status()["notes"] for name in ("north", "south")] == [6, 5]
