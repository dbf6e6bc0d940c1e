import json
import os
import pickle
import shutil
import sqlite3
from contextlib import closing
from uuid import UUID

import pytest
from helpers import contents, converge
from importing_support import DATA, counts, notes, said, saved

from mnemule import UsageError

QDRANT = "qdrant/collection/mem0/storage.sqlite"


def live(folder):
    return json.loads((DATA / folder / "expected.json").read_text("utf-8"))["live"]


@pytest.mark.parametrize("folder", ["mem0-qdrant", "mem0-faiss"])
def test_mem0_keeps_ids_scopes_dates_and_metadata(node, folder):
    memory = node("a")
    report = memory.import_from(DATA / folder)
    assert report["added"] == len(live(folder))
    assert [skip["file"] for skip in report["skipped"]] == ["expected.json"]
    for row in live(folder):
        del row["updated_at"]
        assert row.items() <= memory.get(row["id"]).items()


def test_a_dump_of_get_all_is_the_same_notes_as_the_store(node, tmp_path):
    memory, rows = node("a"), live("mem0-qdrant")
    memory.import_from(DATA / "mem0-qdrant")
    for shape in (rows, {"results": rows}, {"count": len(rows), "next": None, "results": rows}):
        assert counts(memory.import_from(saved(tmp_path / "dump", json.dumps(shape, indent=1)))) == (0, len(rows), 0)


def test_chroma_gives_live_documents_with_typed_metadata(node):
    memory = node("a")
    assert counts(memory.import_from(DATA / "chroma" / "chroma.sqlite3")) == (12, 0, 0)
    got = {note["memory"]: note for user in ("alice", "bob") for note in notes(memory, user)}
    for row in live("chroma"):
        note = got[row["document"]]
        assert {"user_id": note["user_id"], **note["metadata"]} == {"collection": "field_notes", **row["metadata"]}
        assert note["created_at"].startswith("2026-12-25T08:43")


def test_mem0_on_chroma_has_its_text_under_data(node, tmp_path):
    path = shutil.copy(DATA / "chroma" / "chroma.sqlite3", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE embedding_metadata SET key = 'data' WHERE key = 'chroma:document'")
        database.execute("DROP TABLE embedding_metadata_array")
    memory = node("a")
    assert counts(memory.import_from(path)) == (12, 0, 0)
    assert "The jetty light is broken." in said(memory, "bob")


def test_a_dump_of_a_chroma_collection(node, tmp_path):
    dump = {"ids": ["a", "b", "c"], "documents": ["One.", "Two.", None], "metadatas": [{"n": 1}, None, None]}
    memory = node("a")
    assert counts(memory.import_from(saved(tmp_path / "dump.json", json.dumps(dump)), "u")) == (2, 0, 1)


def test_an_old_faiss_pickle_without_its_entities(node, tmp_path):
    docstore = json.loads((DATA / "mem0-faiss/faiss/mem0.json").read_text())["docstore"]
    others = {"e": {"data": "Norvik", "linked_memory_ids": [], "user_id": "alice"}, "t": {"type": "user_identity"}}
    path = saved(tmp_path / "mem0.pkl", pickle.dumps((docstore | others, {})))
    assert counts(node("a").import_from(path)) == (len(docstore), 0, 0)


def test_a_pickle_runs_nothing(node, tmp_path):
    class Mark:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    memory, store = node("a"), shutil.copytree(DATA / "mem0-qdrant", tmp_path / "old")
    with pytest.raises(UsageError, match="allow-list"):
        memory.import_from(saved(tmp_path / "mem0.pkl", pickle.dumps((Mark(), {}))))
    with closing(sqlite3.connect(store / QDRANT)) as database, database:
        database.executemany("INSERT INTO points VALUES (?, ?)", [("x", pickle.dumps(Mark())), ("y", b"\x80\x04cut")])
    assert counts(memory.import_from(store / "qdrant")) == (len(live("mem0-qdrant")), 0, 2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("still_open", [False, True])
def test_a_database_in_wal_mode_is_read_whole_and_left_alone(node, tmp_path, still_open):
    folder = shutil.copytree(DATA / "chroma", tmp_path / "old #1?")
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.execute("UPDATE embedding_metadata SET string_value = 'Mended.' WHERE string_value LIKE '%jetty%'")
        if not still_open:
            database.close()
        before, touched, memory = contents(folder), folder.stat().st_mtime_ns, node("a")
        folder.chmod(0o555)
        assert counts(memory.import_from(folder / "chroma.sqlite3")) == (12, 0, 0)
        assert (contents(folder), folder.stat().st_mtime_ns) == (before, touched)
        folder.chmod(0o755)
    assert "Mended." in said(memory, "bob")


def test_a_zipped_store(node, tmp_path):
    archive = shutil.make_archive(tmp_path / "old", "zip", DATA / "mem0-qdrant", "qdrant")
    assert counts(node("a").import_from(archive)) == (len(live("mem0-qdrant")), 0, 0)


@pytest.mark.parametrize(("path", "hint"), [("history.db", "vector store"), ("faiss/mem0.faiss", "its folder")])
def test_the_wrong_file_of_a_store_points_to_the_right_one(node, path, hint):
    with pytest.raises(UsageError, match=hint):
        node("a").import_from(DATA / "mem0-faiss" / path)


def test_a_damaged_database_is_an_error(node, tmp_path):
    with pytest.raises(UsageError, match="can't read the database"):
        node("a").import_from(saved(tmp_path / "db", (DATA / "chroma/chroma.sqlite3").read_bytes()[:9000]))


def test_two_nodes_get_one_copy_and_importing_again_undoes_nothing(node, stick):
    a, b, (edited, deleted, erased, *_) = node("a"), node("b"), (row["id"] for row in live("mem0-qdrant"))
    a.import_from(DATA / "mem0-qdrant")
    a.update(edited, "Edited.")
    a.delete(deleted)
    a.erase(erased)
    expected = sorted(said(a, "alice"))
    b.import_from(DATA / "mem0-qdrant")
    converge(stick, a, b)
    assert b.import_from(DATA / "mem0-qdrant")["added"] == 0
    assert sorted(said(b, "alice")) == expected
    assert b.conflicts() == []


def test_an_agents_memory_keeps_its_id_unless_it_is_given_to_a_user(node, tmp_path):
    memory, source_id = node("a"), "e6b0e22d-8021-42e0-a23a-497aa422f08c"
    path = saved(tmp_path / "dump.json", json.dumps([{"id": source_id, "memory": "Check oil.", "agent_id": "maint"}]))
    memory.import_from(path, default_user="default")
    assert "user_id" not in memory.get(source_id)
    assert [memory.import_from(path, user)["added"] for user in ("ines", "tomo", "ines")] == [1, 1, 0]
    assert UUID(notes(memory, "tomo")[0]["id"]).version == 4
