import pydantic
import pytest
from helpers import add, contents, texts

from mnemule import Memory, MemoryConfig, ValidationError
from mnemule.node.memory.mem0_config import Mem0ConfigWarning, read_config

pytestmark = pytest.mark.filterwarnings("ignore::mnemule.node.memory.mem0_config.Mem0ConfigWarning")


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMULE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))


@pytest.fixture
def qdrant(tmp_path):
    (tmp_path / "qdrant/collection/mem0").mkdir(parents=True)
    (tmp_path / "qdrant/collection/mem0/storage.sqlite").write_bytes(b"Mem0's")
    return tmp_path / "qdrant"


def options_from(config):
    return read_config(config)[0]


def vectors(**config):
    return {"vector_store": {"provider": "qdrant", "config": config}}


def test_the_warning_names_the_keys_and_the_folder_but_no_secret(qdrant):
    config = vectors(path=str(qdrant)) | {"llm": {"config": {"api_key": "secret"}}, "version": "v1.1", "name": "ridge"}
    before = contents(qdrant)
    with pytest.warns(Mem0ConfigWarning) as caught, Memory.from_config(config) as memory:
        status = memory.status()
    assert (status["path"], status["name"]) == (f"{qdrant}.mnemule", "ridge")
    message = str(caught[0].message)
    assert all(part in message for part in ("llm, vector_store.", f"{qdrant}.mnemule"))
    assert "secret" not in message
    assert caught[0].filename == __file__
    assert contents(qdrant) == before


@pytest.mark.filterwarnings("error")
def test_our_own_keys_need_no_warning(tmp_path):
    config = {"path": tmp_path / "a", "durability": "normal"}
    assert options_from(config | {"reranker": None}) == config


def test_where_the_store_goes(tmp_path, qdrant):
    places = [
        ({}, "home"),
        ({"llm": {"provider": "openai"}}, "home"),
        (vectors(path=tmp_path / "new", collection_name="../x"), "new.mnemule/collections/%2E%2E%2Fx"),
        (vectors(path=tmp_path / "new", collection_name="x"), "new.mnemule/collections/x"),
        (vectors(path=qdrant / "collection/mem0"), "qdrant.mnemule"),
        ({"history_db_path": tmp_path / "h.db"}, "h.db.mnemule"),
        ({"history_db_path": qdrant / "h.db"}, "qdrant.mnemule"),
        ({"history_db_path": tmp_path / "mem0/history.db"}, "home"),
        ({"history_db_path": ":memory:"}, "home"),
    ]
    assert [options_from(config)["path"] for config, _ in places] == [tmp_path / place for _, place in places]


def test_collections_stay_apart_even_through_a_reset():
    with Memory.from_config({}) as main, Memory.from_config(vectors(collection_name="x")) as other:
        add(other, "One.")
        assert texts(main) == []
        main.reset()
        assert texts(other) == ["One."]


def test_a_config_may_be_an_object(tmp_path):
    class Store(pydantic.BaseModel):
        path: str

    class Section(pydantic.BaseModel):
        config: Store

    class Config(pydantic.BaseModel):
        vector_store: Section
        history_db_path: str = "unset"

    given = vectors(path=str(tmp_path / "old"))
    for config in (given, MemoryConfig(**given), Config(**given)):
        with Memory(config) as first, Memory(config=config) as second:
            assert first.status()["path"] == second.status()["path"] == str(tmp_path / "old.mnemule")


def test_what_is_refused(qdrant):
    for config in ("text", {"llm": "openai"}, {"path": qdrant}, {"path": qdrant / "ours"}, vectors(path="/")):
        with pytest.raises(ValidationError):
            options_from(config)
