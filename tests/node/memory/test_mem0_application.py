"""Each Mem0 configuration has a store of its own, which starts with the memories that it points at."""

import json
import pickle
import shutil
import signal
import subprocess
import sys
from uuid import UUID

import pytest
from helpers import ROOT, add, contents, texts

from mnemule import AsyncMemory, Memory, ValidationError
from mnemule.node.memory import mem0_stores
from mnemule.node.memory.mem0_config import Mem0ConfigWarning, read_config

pytestmark = pytest.mark.filterwarnings("ignore::mnemule.node.memory.mem0_config.Mem0ConfigWarning")

DATA = ROOT / "tests/data/stores"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMULE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def config(provider="qdrant", **settings):
    return {"vector_store": {"provider": provider, "config": settings}}


def folder_of(given):
    return read_config(given)[0]["path"]


def faiss_store(folder, memories, collection="mem0"):
    folder.mkdir(exist_ok=True)
    stored = {str(UUID(int=number + 1)): {"data": text, "user_id": "u"} for number, text in enumerate(memories)}
    (folder / f"{collection}.pkl").write_bytes(pickle.dumps((stored, {})))
    return config("faiss", path=str(folder), collection_name=collection)


def test_configurations_that_were_apart_in_mem0_are_apart(home):
    configs = [
        config(),
        config(collection_name="Notes"),
        config(collection_name="notes"),
        config("chroma"),
        config(host="clinic.invalid", port=6333),
        config(host="clinic.invalid", port=6334),
        config(host="shop.invalid", port=6333),
        config(host="shop.invalid", port=6333, collection_name="notes"),
        config("chroma", host="shop.invalid", port=6333),
        config(url="https://one.invalid", api_key="k"),
        config(url="https://two.invalid", api_key="k"),
        config("pgvector", host="db.invalid", dbname="one"),
        config("pgvector", host="db.invalid", dbname="two"),
        config("redis", redis_url="redis://db.invalid/0"),
        config("redis", redis_url="redis://db.invalid/1"),
        config("supabase", connection_string="postgresql://postgres.one:pw@pooler.supabase.invalid/postgres"),
        config("supabase", connection_string="postgresql://postgres.two:pw@pooler.supabase.invalid/postgres"),
        config("pinecone", api_key="one"),
        config("pinecone", api_key="two"),
        config("pinecone", api_key="two", namespace="staging"),
    ]
    folders = {str(folder_of(each)).lower() for each in configs}
    assert len(folders) == len(configs)
    assert str(home).lower() not in folders
    with_history = [each | {"history_db_path": home.with_name("history.db")} for each in configs]
    assert len(set(map(folder_of, with_history))) == len(configs)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (config(), config(path="/tmp/qdrant", collection_name="mem0", on_disk=True)),
        (config(host="db.invalid", port=6333), config(host="DB.invalid", port="6333", embedding_model_dims=768)),
        (config(url="https://db.invalid/", api_key="old"), config(url="https://db.invalid", api_key="new")),
        (config("pgvector", host="db.invalid", password="old"), config("pgvector", host="db.invalid", password="new")),
        (
            config("redis", redis_url="redis://:o@ld@db.invalid"),
            config("redis", redis_url="redis://ada:new@db.invalid"),
        ),
        (
            config("pgvector", connection_string="host=db.invalid password=old dbname=x"),
            config("pgvector", connection_string="host=db.invalid password='n w' dbname=x"),
        ),
    ],
)
def test_new_credentials_and_tuning_keep_the_store(before, after):
    assert folder_of(before) == folder_of(after)


def test_an_applications_reset_spares_the_person_who_is_told_where_earlier_notes_are(home, caplog):
    with Memory() as person:
        add(person, "Mine.")
        with pytest.warns(Mem0ConfigWarning) as caught:
            application = Memory.from_config(config(host="db.invalid"))
        with application:
            assert texts(application) == []
            application.reset()
        assert texts(person) == ["Mine."]
    assert f"earlier notes are still in {home}" in str(caught[-1].message)
    assert caught[-1].filename == __file__
    assert f"earlier notes are still in {home}" in caplog.text
    with Memory.from_config(config(host="db.invalid") | {"path": home}) as application:
        assert texts(application) == ["Mine."]


def test_a_collections_earlier_store_goes_to_the_first_configuration_that_opens_it(home, caplog):
    with Memory(home / "collections" / "notes") as earlier:
        add(earlier, "From before.")
    for host, expected in (("one.invalid", ["From before."]), ("two.invalid", []), ("one.invalid", ["From before."])):
        with Memory.from_config(config(host=host, collection_name="notes")) as application:
            assert texts(application) == expected
    assert str(home / "collections" / "notes") in caplog.text


@pytest.mark.parametrize("provider", ["qdrant", "faiss"])
def test_real_stores_are_imported_once_and_only_read(tmp_path, provider):
    old = shutil.copytree(DATA / f"mem0-{provider}" / provider, tmp_path / "old")
    live = json.loads((DATA / f"mem0-{provider}" / "expected.json").read_text())["live"]
    before = contents(old)
    application = AsyncMemory.from_config(config(provider, path=str(old))).memory
    with application:
        assert texts(application, "alice") == sorted(row["memory"] for row in live if row["user_id"] == "alice")
        application.reset()
    with Memory.from_config(config(provider, path=str(old))) as application:
        assert application.users() == []
    assert contents(old) == before


def test_mem0s_default_store_is_imported_only_for_a_configuration_that_names_it(tmp_path, monkeypatch, home):
    shutil.copytree(DATA / "mem0-qdrant" / "qdrant", tmp_path / "qdrant")
    monkeypatch.setattr(mem0_stores, "_default_path", lambda provider: tmp_path / provider)
    with Memory.from_config(config()) as application:
        assert texts(application, "alice")
    with pytest.warns(Mem0ConfigWarning, match="import_from"):
        person = Memory.from_config({"llm": {"provider": "openai"}})
    with person:
        assert (person.status()["path"], person.users()) == (str(home), [])


def test_only_the_named_collection_is_imported(tmp_path):
    one, two = (faiss_store(tmp_path / "old", [f"Of {name}."], name) for name in ("one", "two"))
    with Memory.from_config(one) as first, Memory.from_config(two) as second:
        assert (texts(first), texts(second)) == (["Of one."], ["Of two."])
    shutil.copytree(DATA / "chroma", tmp_path / "chroma")
    with Memory.from_config(config("chroma", path=str(tmp_path / "chroma"), collection_name="unused")) as other:
        assert other.status()["notes"] == 0


def test_an_import_that_is_killed_is_finished_at_the_next_open(tmp_path):
    given = faiss_store(tmp_path / "old", [f"Reading {number}" for number in range(2500)])
    program = f"""
import os, signal
from mnemule import Memory

def die(task, done, total):
    if task == "Indexing" and done:
        os.kill(os.getpid(), signal.SIGKILL)

Memory(config={given!r}, progress=die)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == -signal.SIGKILL
    with Memory(folder_of(given)) as cut_short:
        assert 0 < len(texts(cut_short)) < 2500
    with Memory.from_config(given) as application:
        assert len(texts(application)) == 2500


def test_a_store_that_cannot_be_read_is_reported_and_tried_again(tmp_path, caplog):
    given = faiss_store(tmp_path / "old", ["Kept."])
    (tmp_path / "old" / "mem0.pkl").write_bytes(b"\x80\x04half copied")
    Memory.from_config(given).close()
    assert "not here yet" in caplog.text
    with Memory.from_config(faiss_store(tmp_path / "old", ["Kept."])) as application:
        assert texts(application) == ["Kept."]


def test_a_user_who_was_erased_is_not_brought_back(tmp_path):
    given = faiss_store(tmp_path / "old", ["Erased on request."])
    with Memory(folder_of(given)) as earlier:
        earlier.erase(user_id="u")
    with Memory.from_config(given) as application:
        assert texts(application) == []


def test_a_read_only_opener_imports_and_marks_nothing(tmp_path):
    given = faiss_store(tmp_path / "old", ["Kept."])
    Memory(folder_of(given)).close()
    with Memory(config=given, read_only=True, pii="block") as reader:
        assert texts(reader) == []
    assert not {"mem0.json", "guards.json"} & {path.name for path in folder_of(given).iterdir()}


def test_a_path_beside_a_config_is_used(tmp_path):
    with Memory(tmp_path / "mine", config=config(host="db.invalid")) as memory:
        assert memory.status()["path"] == str(tmp_path / "mine")


@pytest.mark.parametrize("given", [{"vectorstore": {}}, {"projct": "x"}, {"PII": "block"}, config(client=object())])
def test_what_would_land_in_the_wrong_store_is_refused(home, given):
    with pytest.raises(ValidationError):
        Memory.from_config(given)
    assert not home.exists()
