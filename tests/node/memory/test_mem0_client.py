from types import SimpleNamespace

import anyio
import pytest
from helpers import texts

from mnemule import NotFoundError, UsageError
from mnemule.node.memory.mem0_async_client import AsyncMemoryClient
from mnemule.node.memory.mem0_client import MemoryClient
from mnemule.node.memory.mem0_config import Mem0ConfigWarning


@pytest.fixture
def client(tmp_path):
    with MemoryClient("unused", path=tmp_path / "a") as client:
        client.add("I keep bees.", user_id="u", metadata={"tags": ["pets"]}, timestamp=1_700_000_000, version="v2")
        client.add("The bees swarmed.", SimpleNamespace(filters={"user_id": "u", "app_id": "hive"}))
        client.add("Bees sting.", agent_id="bot", output_format="v1.1", includes=None)
        client.add("The app counts bees.", app_id="hive")
        yield client


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"user_id": "u"}, "I The"),
        ({"filters": {"AND": [{"user_id": "u"}, {"app_id": "hive"}]}}, "The"),
        ({"filters": {"app_id": "hive"}}, "The The"),
        ({"filters": {"OR": [{"user_id": "u"}, {"agent_id": "bot"}]}, "version": "v2"}, "Bees I The"),
        ({"options": SimpleNamespace(filters={"user_id": "u"}, categories=["pets"])}, "I"),
        ({"user_id": "u", "metadata": {"app_id": "hive"}}, "The"),
        ({"user_id": "u", "start_date": "2023-11-14", "end_date": "2023-11-14"}, "I"),
    ],
)
def test_reading_and_deleting_select_the_same_notes(client, given, expected):
    def first_words(found):
        return sorted(note["memory"].split()[0] for note in found["results"])

    assert first_words(client.search("bees", **given)) == first_words(client.get_all(**given)) == expected.split()
    client.delete_all(**given)
    assert len(client.get_all(filters={"OR": [{"user_id": "*"}, {"agent_id": "*"}, {"run_id": "*"}]})["results"]) == (
        4 - len(expected.split())
    )


def test_pages_and_fields(client):
    pages = [client.get_all(user_id="u", page=page, page_size=1, fields=["memory", "categories"]) for page in (1, 2)]
    assert [(page["count"], bool(page["previous"]), bool(page["next"]), page["results"]) for page in pages] == [
        (2, False, True, [{"memory": "The bees swarmed."}]),
        (2, True, False, [{"memory": "I keep bees.", "categories": ["pets"]}]),
    ]


def test_latest_only(client):
    for city in ("Ghent", "Porto"):
        client.add(f"I live in {city}.", user_id="v")
    found = client.search("Where do I live?", user_id="v", latest_only=True)["results"]
    assert [note["memory"] for note in found] == ["I live in Porto."]


def test_changing_notes(client):
    one, other = (note["id"] for note in client.get_all(user_id="u")["results"])
    assert client.update(one, "They left.", expiration_date="2099-01-01")["expiration_date"] == "2099-01-01"
    assert "expiration_date" not in client.update(one, expiration_date=None)
    client.feedback(one, "positive")
    assert client.get(one)["metadata"]["feedback"] == "POSITIVE"
    with pytest.raises(NotFoundError):
        client.batch_update([{"memory_id": other, "text": "Never."}, {"memory_id": "0" * 32, "text": "Never."}])
    client.batch_update([{"memory_id": other, "text": "I keep wasps."}])
    assert [event["new_memory"] for event in client.history(other)] == ["I keep bees.", "I keep wasps."]
    client.batch_delete([{"memory_id": one}, {"memory_id": one}])
    assert texts(client.memory) == ["I keep wasps."]


def test_users_and_reset(client):
    client.delete_users(app_id="hive")
    assert client.users()["results"] == [{"type": "agent", "name": "bot"}, {"type": "user", "name": "u"}]
    client.reset()
    assert client.users()["count"] == 0


def test_the_persons_own_store_is_never_reset_and_projects_stay_apart(tmp_path, monkeypatch):
    monkeypatch.delenv("MNEMULE_HOME", raising=False)
    monkeypatch.setattr("mnemule.node.base.home._default_folder", lambda: tmp_path / "own")
    with MemoryClient() as own, MemoryClient(project_id="p") as project:
        own.add("Mine.", user_id="u")
        project.add("The project's.", user_id="u")
        assert texts(project.memory) == ["The project's."]
        with pytest.raises(UsageError, match="MNEMULE_HOME"):
            own.delete_users()
        project.reset()
        assert texts(own.memory) == ["Mine."]


def test_what_would_go_wrong_in_silence_is_said(client):
    with pytest.raises(UsageError, match="did you mean run_id"):
        client.delete_all(user_id="u", runid="chat")
    for unscoped in ({}, {"filters": {"kind": "task"}}, {"user_id": None}):
        with pytest.raises(UsageError, match="say whose notes"):
            client.delete_all(**unscoped)
    with pytest.warns(Mem0ConfigWarning, match="excludes"):
        client.add("My PIN is secret.", user_id="u", excludes="PINs")
    with pytest.warns(Mem0ConfigWarning):
        client.project.update(custom_instructions="Keep food only.")


def test_the_async_client_has_every_call(tmp_path):
    async def use():
        async with AsyncMemoryClient(api_key="unused", path=tmp_path / "a") as client:
            await client.add("I keep bees.", user_id="u")
            return await client.search("bees", filters={"user_id": "u"})

    assert anyio.run(use)["results"][0]["memory"] == "I keep bees."
    assert {name for name in vars(MemoryClient) if not name.startswith("_")} <= set(vars(AsyncMemoryClient))
