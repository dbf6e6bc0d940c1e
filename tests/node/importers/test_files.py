import gzip
import io
import json
import threading
import zipfile

import pytest
from helpers import cli
from importing_support import counts, said, saved

from mnemule import Memory, StorageError, UsageError
from mnemule.node.importers import files as importer_files
from mnemule.node.importers import importer


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_archives_are_read_in_place(node, tmp_path):
    saved(tmp_path / "in/a.zip", zipped({"../up.txt": "One.", "inner.zip": zipped({"b.md": "Two."})}))
    saved(tmp_path / "in/c.jsonl.gz", gzip.compress(b'{"text": "Three."}'))
    memory = node("a")
    assert counts(memory.import_from(tmp_path / "in", "u")) == (3, 0, 0)
    assert not (tmp_path / "up.txt").exists()


@pytest.mark.parametrize(
    "content",
    [
        zipped({"a.txt": "a" * 900_000}),
        zipped({"inner.zip": zipped({"a.txt": "a" * 900_000})}),
        gzip.compress(b"a" * 900_000),
    ],
    ids=["zip", "nested", "gzip"],
)
def test_expansion_is_capped(node, tmp_path, monkeypatch, content):
    monkeypatch.setattr(importer_files, "UNPACKED_FREE_BYTES", 1000)
    with pytest.raises(UsageError, match="more than the limit of"):
        node("a").import_from(saved(tmp_path / "big", content), "u")


REFUSED = {
    "page.html": (b"<html><p>Hello</p></html>", "unknown format"),
    "notes.log": (b"Some words.\n", "unknown format"),
    "noise.txt": (bytes(range(256)) * 4, "unknown format"),
    "words.json": (b"Some words.\n", "line 1: not valid JSON"),
    "book.ods": (zipped({"content.xml": "<x/>"}), "save it as .xlsx or CSV"),
    "cut.zip": (zipped({"a.txt": "One."})[:40], "can't read it"),
    "flipped.zip": (zipped({"a.txt": "One."}, zipfile.ZIP_STORED).replace(b"One.", b"Two."), "CRC"),
    "bzip2.zip": (zipped({"a.txt": "One."}, zipfile.ZIP_BZIP2), "unpack the archive first"),
    "deep.zip": (zipped({"b.zip": zipped({"c.zip": zipped({"a.txt": "One."})})}), "nested"),
    "none.zip": (zipped({}), "no files"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_an_error(node, tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(UsageError, match=message):
        node("a").import_from(saved(tmp_path / name, content), "u")


@pytest.mark.parametrize(
    "option", [{"encoding": "klingon"}, {"encoding": "hex"}, {"date_order": "d"}, {"user_id": " "}]
)
def test_bad_options(node, tmp_path, option):
    with pytest.raises(UsageError):
        node("a").import_from(saved(tmp_path / "a.txt", "One."), **{"user_id": "u"} | option)


@pytest.mark.parametrize("content", ["", '{"type": "user", "mess'])
def test_a_log_that_has_only_begun_is_reported_but_no_error(node, tmp_path, content):
    assert counts(node("a").import_from(saved(tmp_path / "a.jsonl", content), "u")) == (0, 0, 1)


def test_a_rewrite_changes_the_text_and_not_the_id(node, tmp_path):
    memory, path = node("a"), saved(tmp_path / "a.txt", "The code is 1234.")
    memory.import_from(path, "u", rewrite=lambda text: text.replace("1234", "hidden"))
    assert counts(memory.import_from(path, "u")) == (0, 1, 0)
    assert said(memory) == ["The code is hidden."]


def test_a_missing_path_and_the_store_itself(node, tmp_path):
    memory = node("a")
    with pytest.raises(StorageError, match="nowhere"):
        memory.import_from(tmp_path / "nowhere", "u")
    with pytest.raises(UsageError, match="part of this store"):
        memory.import_from(tmp_path / "a", "u")
    saved(tmp_path / "beside.txt", "One.")
    assert counts(memory.import_from(tmp_path, "u")) == (1, 0, 0)


def test_an_import_that_is_interrupted_goes_on_where_it_stopped(node, tmp_path, monkeypatch):
    def interrupt(task, done, total):
        if task == "Importing" and done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(importer, "BATCH_MAX_RECORDS", 2)
    for number in range(9):
        saved(tmp_path / f"in/{number}.txt", "Checked.")
    with pytest.raises(KeyboardInterrupt):
        node("a", progress=interrupt).import_from(tmp_path / "in", "u")
    assert counts(node("a").import_from(tmp_path / "in", "u")) == (5, 4, 0)


def test_the_encoder_starts_when_the_import_has_ended(node, tmp_path, monkeypatch):
    def encoders():
        return {thread for thread in threading.enumerate() if thread.name == "mnemule-encoder"}

    def encode(texts):
        return [[float(place == sum(text.encode()) % 64) for place in range(64)] for text in texts]

    monkeypatch.setattr(importer, "BATCH_MAX_RECORDS", 1)
    started = []
    before = encoders()
    memory = node("a", encoder=encode, progress=lambda task, done, total: started.extend(encoders() - before))
    memory.import_from(saved(tmp_path / "a.txt", "One.\nTwo.\n"), "u")
    assert started == []
    assert encoders()


def test_the_command(tmp_path):
    store = ("--store", tmp_path / "store", "import")
    path = saved(tmp_path / "a.csv", "text,date\nOne.,01/02/2024\nTwo.,never\n")
    assert "--date-order" in cli(*store, path, code=2).stderr
    assert "Skipped a.csv, line 3: 'never'" in cli(*store, path, "--date-order", "dmy").stderr
    assert counts(json.loads(cli(*store, path, "--date-order", "dmy", "--json").stdout)) == (0, 1, 1)
    with Memory(tmp_path / "store") as memory:
        assert said(memory, "default") == ["One."]
