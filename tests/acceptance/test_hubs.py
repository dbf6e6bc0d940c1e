import shutil

import pytest
from carrier_support import envelopes, git_hub, reveals, rsync_hub, s3_hub
from helpers import add, holds, texts

from mnemule.spool.compaction import TIER_FAN_IN

SECRET = "zebrafinch"


@pytest.fixture(params=[rsync_hub, git_hub, s3_hub], ids=["rsync", "git", "s3"])
def hub(request, tmp_path):
    with request.param(tmp_path) as hub:
        yield hub


def test_notes_merges_and_an_erasure_travel_both_ways(hub, node, tmp_path):
    a, b = hub.sites(node("a"), node("b"))
    secret = add(a.memory, f"The gate code is {SECRET}.")
    add(b.memory, "The tide turns at noon.")
    hub.rounds(a, b)
    unfinished = a.hub / "a" / f".{'0' * 32}.mne.tmp"
    unfinished.write_bytes(b"still being written")
    hub.rounds(a)
    assert len(texts(a.memory)) == 2
    assert texts(a.memory) == texts(b.memory)
    assert reveals(hub.contents() / "a", a.memory, SECRET)
    assert not reveals(hub.contents() / "b", a.memory, SECRET), "b repeated what the hub already had"
    assert not list(hub.contents().glob("*/.*.tmp"))

    small_files = envelopes(hub.contents() / "a")
    for count in range(TIER_FAN_IN):
        add(a.memory, f"Reading {count}.")
        a.sync_locally()
    hub.rounds(a, b)
    assert not small_files & envelopes(hub.contents() / "a")
    assert len(envelopes(hub.contents() / "a")) < TIER_FAN_IN
    assert envelopes(b.hub) == envelopes(hub.contents())
    assert a.memory.digest() == b.memory.digest()

    b.memory.erase(secret)
    hub.rounds(b, a)
    for folder in (hub.contents(), a.hub, b.hub):
        assert not reveals(folder, a.memory, SECRET)
    assert not holds(tmp_path / "a", SECRET)
    assert not holds(tmp_path / "b", SECRET)

    newcomer = node("c")
    newcomer.sync(inbox=a.hub, outbox=tmp_path / "elsewhere")
    assert newcomer.digest() == a.memory.digest() == b.memory.digest()
    assert len(texts(newcomer)) == TIER_FAN_IN + 1


def test_a_restored_card_gets_its_later_notes_back(hub, node, tmp_path):
    (a,) = hub.sites(node("a"))
    add(a.memory, "Before the backup.")
    a.memory.backup(tmp_path / "restored")
    shutil.copytree(a.folder, tmp_path / "site-backup")
    add(a.memory, "After the backup.")
    hub.rounds(a)

    shutil.rmtree(a.folder)
    (tmp_path / "site-backup").rename(a.folder)
    a.variables["MNEMULE_HOME"] = str(tmp_path / "restored")
    hub.rounds(a)
    assert texts(node("restored")) == ["After the backup.", "Before the backup."]
    assert reveals(hub.contents(), a.memory, "After the backup.")


def test_a_refused_git_push_is_made_good_and_history_keeps_erased_text(node, tmp_path):
    with git_hub(tmp_path) as hub:
        a, b = hub.sites(node("a"), node("b"))
        secret = add(a.memory, f"The gate code is {SECRET}.")
        add(b.memory, "The tide turns at noon.")
        *preparing, pushing = hub.round.splitlines()
        a.run("\n".join(preparing))
        hub.rounds(b)
        assert "rejected" in a.run(pushing, succeeds=False).stderr
        hub.rounds(a, b)
        assert len(texts(b.memory)) == 2
        assert a.memory.digest() == b.memory.digest()

        b.memory.erase(secret)
        hub.rounds(b)
        assert not reveals(hub.contents(), b.memory, SECRET)
        b.run("git -C hub checkout -q HEAD~1")
        assert reveals(b.hub, b.memory, SECRET)


def test_the_folder_of_a_lost_node_keeps_erased_text_until_it_is_deleted(node, tmp_path):
    with rsync_hub(tmp_path) as hub:
        lost, b = hub.sites(node("lost"), node("b"))
        secret = add(lost.memory, f"The gate code is {SECRET}.")
        add(lost.memory, "Worth keeping.")
        hub.rounds(lost, b)
        b.memory.erase(secret)
        hub.rounds(b)
        assert reveals(hub.contents(), b.memory, SECRET)

        shutil.rmtree(hub.contents() / "lost")
        hub.rounds(b)
        assert not reveals(hub.contents(), b.memory, SECRET)
        assert reveals(hub.contents(), b.memory, "Worth keeping.")
