"""The site that a store puts in its new notes."""

from helpers import add, cli, converge

from mnemule import Memory


def sites(memory):
    return {note["memory"]: (note["metadata"] or {}).get("site") for note in memory.get_all(user_id="u")["results"]}


def test_each_note_has_the_site_where_it_was_written(node, stick):
    node("a", site="ridge").close()
    a, b = node("a"), node("b")
    here = add(a, "Here.")
    add(a, "About there.", metadata={"site": "delta"})
    add(b, "Nowhere.")
    converge(stick, a, b)
    node("b", site="coast").update(here, "Here, edited.")
    assert sites(b) == {"Here, edited.": "ridge", "About there.": "delta", "Nowhere.": None}


def test_a_blank_site_removes_it(node, tmp_path):
    cli("--store", tmp_path / "a", "init", "--site", " ridge ")
    add(node("a"), "Before.")
    node("a", site="")
    add(node("a"), "After.")
    assert sites(node("a")) == {"Before.": "ridge", "After.": None}


def test_a_backup_keeps_the_site(node, tmp_path):
    node("a", site="ridge").backup(tmp_path / "copy")
    with Memory(tmp_path / "copy") as copy:
        add(copy, "Here.")
        assert sites(copy) == {"Here.": "ridge"}
