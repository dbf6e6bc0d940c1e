import json
import shutil

import pytest
from core_support import all_runs, store_of
from helpers import add, converge, hits, holds, texts

from mnemule import UsageError, verify_proof
from mnemule.node.notes.imports import import_records
from mnemule.node.notes.records import Record


def test_log_lists_ops_newest_first(node):
    a = node("a")
    a.update(note := add(a, "one"), "two")
    a.erase(add(a, "secret", "v"))
    assert [(op["kind"], op["text"], op["erased"]) for op in a.log()] == [
        ("ERASE", None, False),
        ("ADD", None, True),
        ("UPDATE", "two", False),
        ("ADD", "one", False),
    ]
    assert [op["note_id"] for op in a.log(user_id="u", limit=1)] == [note]


def test_diff_between_checkpoints_and_times(node):
    now = [1_800_000_000.0]  # 2027-01-15
    a = node("a", clock=lambda: now[0])
    home, gone, _ = add(a, "I live in Ghent"), add(a, "gone"), add(a, "same")
    a.checkpoint("Before")
    now[0] += 86_400
    a.update(home, "I live in Porto")
    a.delete(gone)
    a.delete(add(a, "came and went"))
    add(a, "same")
    add(a, "new", "v")

    def summary(*points, **options):
        diff = a.diff(*points, **options)
        notes = [(change["change"], (change["after"] or change["before"])["memory"]) for change in diff["notes"]]
        return notes, [f["value"] for f in diff["facts_lost"]], [f["value"] for f in diff["facts_gained"]]

    changes = [("changed", "I live in Porto"), ("deleted", "gone"), ("added", "new")]
    assert summary("before") == summary("2027-01-15") == (changes, ["Ghent"], ["Porto"])
    assert summary("before", user_id="v") == (changes[2:], [], [])
    assert summary("2027-01-16", "before")[1:] == (["Porto"], ["Ghent"])
    for call in (lambda: a.checkpoint("before"), lambda: a.diff("nowhere"), lambda: a.checkpoint("../x")):
        with pytest.raises(UsageError):
            call()
    a.drop_checkpoint("before")
    assert a.checkpoints() == []


def test_blame_names_the_node_behind_each_line_and_field(node, stick):
    a, b = node("a"), node("b")
    note = add(a, "first\nsecond\nthird", metadata={"site": "ridge"})
    converge(stick, a, b)
    b.update(note, "first\n2nd\nthird")
    b.update(note, metadata={"checked": True})
    b.update(note, "first\n2nd\nthird\nfourth")
    assert [(row["line"] or row["field"], row["node"]) for row in b.blame(note)] == [
        *zip((1, 2, 3, 4), "abab", strict=True),
        ("metadata.checked", "b"),
        ("metadata.site", "a"),
    ]


def test_a_proof_checks_offline_and_reveals_no_other_note(node, stick):
    a, b = node("a"), node("b")
    add(a, "I live in Ghent")
    a.add([f"Quillfeather {n}" for n in range(1000)], user_id="u")
    converge(stick, a, b)
    fact, root = a.facts(user_id="u")[0], a.root()
    proof = json.loads(json.dumps(b.prove(fact["id"])))
    proven = verify_proof(proof, root)
    assert (proven["ok"], proven["memory"], proven["node"], proven["id"]) == (
        True,
        "I live in Ghent",
        "a",
        fact["note_id"],
    )
    assert (proven["facts"][0]["value"], len(proof["path"]) <= 10) == ("Ghent", True)
    assert b"Quill".hex() not in json.dumps(proof)
    forgeries = [
        {"body": proof["body"].replace(b"Ghent".hex(), b"Paris".hex())},
        {"author": proof["author"] | {"name": "b"}},
        {"path": proof["path"][1:]},
        {"seq": -1},
        {"claims": None},
        {"format": 2},
    ]
    assert not any(verify_proof(proof | forgery, root)["ok"] for forgery in forgeries)
    assert not verify_proof([], root)["ok"]


def test_a_published_checkpoint_root_outlives_edits_and_erasures(node):
    a = node("a")
    note, other = add(a, "as published"), add(a, "other")
    root = a.checkpoint("audit")["root"]
    a.update(note, "changed since")
    a.erase(other)
    assert verify_proof(a.prove(note, checkpoint="audit"), root)["memory"] == "as published"
    assert not verify_proof(a.prove(note), root)["ok"]
    with pytest.raises(UsageError):
        a.prove(add(a, "later"), checkpoint="audit")


def test_a_dropped_branch_leaves_nothing_and_never_syncs(node, stick, tmp_path):
    a = node("a")
    add(a, "main")
    before = a.digest()
    with a.branch("try") as branch:
        add(branch, "Quillfeather")
        assert (texts(branch), texts(a), a.branches()) == (["Quillfeather", "main"], ["main"], ["try"])
        with pytest.raises(UsageError, match="merge it first"):
            branch.sync(stick)
        a.drop_branch("try")
        with pytest.raises(UsageError, match="no more writes"):
            add(branch, "into the void")
    assert (a.digest(), a.branches(), holds(tmp_path, "Quillfeather")) == (before, [], False)


def test_a_merge_replays_changes_as_new_ops(node, stick):
    a, b = node("a"), node("b")
    edited, deleted, crossed = (add(a, text) for text in ("edit me", "delete me", "both edit me"))
    with a.branch("try") as branch:
        branch.update(edited, "edited", metadata={"k": 1})
        branch.delete(deleted)
        branch.update(crossed, "on the branch")
        branch.update(new := add(branch, "I live in Gent", timestamp="2020-01-01"), "I live in Ghent")
    a.update(crossed, "on main")
    merged = a.merge("try")
    converge(stick, a, b)
    assert (merged["applied"], merged["dropped"], a.branches(), b.verify()["ok"]) == (5, 0, [], True)
    assert texts(b) == ["I live in Ghent", "edited", "on the branch"]
    assert [conflict["losers"] for conflict in b.conflicts()] == [["on main"]]
    assert b.get(merged["ids"][new])["created_at"].startswith("2020-01-01")
    assert [fact["value"] for fact in b.facts(user_id="u", history=True)] == ["Ghent"]
    assert len({op["node_id"] for op in b.log()}) == 1


def test_erasures_reach_into_a_branch_and_out_of_it(node, tmp_path):
    a = node("a")
    secret, doomed = add(a, "Quillfeather"), add(a, "Zanzibar")
    add(a, "old", "w")
    with a.branch("try") as branch:
        branch.update(secret, "Quillfeather again")
        add(branch, "Marmaduke", "v")
        branch.erase(doomed)
        branch.erase(user_id="w")
        add(branch, "came back", "w")
        a.erase(secret)
        a.erase(user_id="v")
        assert hits(branch, "Quillfeather") == texts(branch, "v") == []
    assert not holds(tmp_path, "Quillfeather")
    assert not holds(tmp_path, "Marmaduke")
    assert a.merge("try")["dropped"] == 2
    assert (texts(a), texts(a, "v"), texts(a, "w"), holds(tmp_path, "Zanzibar")) == ([], [], ["came back"], False)


def test_a_merge_replays_nothing_from_a_forked_chain_that_has_grown(node, tmp_path):
    add(b := node("b"), "shared")
    b.close()
    shutil.copytree(tmp_path / "b", tmp_path / "twin")
    a, b, twin = node("a"), node("b"), node("twin")
    add(b, "from b")
    add(twin, "from the twin")
    for memory in (b, twin):
        store_of(a).accept(all_runs(memory))
    with a.branch("try") as branch:
        add(branch, "on the branch")
    add(b, "later")
    store_of(a).accept(all_runs(b))
    assert a.merge("try")["applied"] == 1
    assert texts(a) == ["from b", "from the twin", "later", "on the branch", "shared"]


def test_a_merge_cut_short_before_the_removal_is_not_replayed(node, monkeypatch):
    a = node("a")
    for name in ("one", "two"):
        with a.branch(name) as branch:
            add(branch, name)
    with monkeypatch.context() as patch:
        patch.setattr("mnemule.node.history.branches._remove", lambda *_: None)
        a.merge("one")
    a.merge("two")
    assert (a.merge("one")["applied"], texts(a), a.branches()) == (0, ["one", "two"], [])


def test_imports_on_a_branch_give_one_copy_and_stay_erased(node):
    a = node("a")
    kept, erased = (Record(bytes([n] * 16), text, "u") for n, text in enumerate(("kept", "Quillfeather")))
    with a.branch("try") as branch:
        import_records(branch._node, [kept, erased])
        branch.update(kept.id.hex(), "edited")
        branch.erase(erased.id.hex())
    import_records(a._node, [kept])
    a.merge("try")
    assert (import_records(a._node, [kept, erased]), texts(a)) == (["known", "known"], ["edited"])
    assert [op["kind"] for op in a.log()] == ["ERASE", "UPDATE", "IMPORT"]
