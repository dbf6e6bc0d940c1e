"""The SDK's own client against `mnemule serve`: roles and ties hold tool by tool."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from helpers import add, converge
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from server_support import serving

from mnemule import Memory
from mnemule.node.server.keys import KeyFile

pytestmark = pytest.mark.anyio

WRITING = {"remember", "update", "forget", "assert_fact", "retract_fact", "resolve_conflict"}
ADMIN = {"erase", "add_rule"}
WHOLE_STORE = {"rules", "add_rule"}
ARGUMENTS = {"text": "Mine.", "query": "pump word", "entity": "pump 3", "subject": "pump 3", "relation": "located_in"}
ARGUMENTS |= {"value": "bay 9", "field": "memory"}
WRITING |= {"record_event", "learn", "feedback", "update_scratchpad", "consolidate"}
ARGUMENTS |= {"situation": "pump", "action": "x", "success": True, "run_id": "r", "goal": "x", "kind": "error"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp")


@pytest.fixture(scope="module")
def memory(folder):
    """All that is Bob's has the word "zanzibar" in it."""
    with Memory(folder / "a") as memory, Memory(folder / "b", key=memory.fleet_key()) as other:
        note = add(memory, "The word is zanzibar.", "bob")
        converge(folder / "stick", memory, other)
        for side, place in ((memory, "shed"), (other, "barn")):
            side.update(note, f"The pump word is zanzibar {place}.")
            add(side, f"Pump 3 is in the zanzibar {place}.", "bob")
        converge(folder / "stick", memory, other)
        yield memory


@pytest.fixture(scope="module")
def connect(folder, memory):
    keys = KeyFile(folder / "a")

    @asynccontextmanager
    async def connected(role, user_id=None, mode="auto"):
        headers = {"Authorization": f"Bearer {keys.create(f'key {len(keys.read())}', role, user_id)}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client

    with serving(folder / "a", "--tools", "all") as url:
        yield connected


async def tools_of(client):
    return {tool.name: tool.input_schema["properties"] for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_tied_key_remembers_for_its_user(connect, memory, mode):
    async with connect("write", mode, mode) as client:
        await client.call_tool("remember", {"text": "Valve 9 is in bay 4."})
        (note,) = (await client.call_tool("recall", {"query": "valve"})).structured_content["results"]
        assert not (await client.call_tool("history", {"id": note["id"][:8]})).is_error
        assert (await client.call_tool("status")).structured_content == {"user_id": mode, "notes": 1, "conflicts": 0}
    assert memory.get(note["id"])["user_id"] == mode


@pytest.mark.parametrize(
    ("role", "user_id", "withheld"),
    [("read", None, WRITING | ADMIN), ("write", None, ADMIN), ("admin", "alice", WHOLE_STORE)],
)
async def test_tools_beyond_a_key_are_neither_listed_nor_run(connect, role, user_id, withheld):
    async with connect("admin") as admin, connect(role, user_id) as client:
        assert set(await tools_of(admin)) - set(await tools_of(client)) == withheld
        for name in withheld:
            result = await client.call_tool(name, {})
            assert result.is_error
            assert result.content[0].text.startswith(("this needs the", "this concerns every user"))


async def test_a_tied_key_reaches_nobody_else_by_any_tool(connect, memory):
    def bobs():
        return [memory.get_all(user_id="bob"), memory.facts(user_id="bob", history=True), memory.conflicts()]

    before, ids = bobs(), [conflict["id"] for conflict in memory.conflicts()]
    assert len(ids) == 2
    async with connect("admin", "alice") as client:
        for name, fields in (await tools_of(client)).items():
            variants = [{"user_id": "bob"}, {}] if "user_id" in fields else [{}]
            if "id" in fields:
                variants = [{"id": item_id[:length]} for item_id in ids for length in (8, 36)]
            for variant in variants:
                arguments = {key: value for key, value in ARGUMENTS.items() if key in fields} | variant
                if name != "record_event":
                    arguments.pop("kind", None)
                result = await client.call_tool(name, arguments)
                text = result.content[0].text.lower()
                assert result.is_error == bool(variant), (name, text)
                assert not any(word in text for word in ("zanzibar", "bob", *set(ids) - {variant.get("id")}))
    assert bobs() == before


async def test_revoking_cuts_off_a_connected_client(connect, folder):
    keys = KeyFile(folder / "a")
    async with connect("read") as client:
        assert not (await client.call_tool("status")).is_error
        keys.revoke(keys.read()[-1].name)
        with pytest.raises(MCPError):
            await client.call_tool("status")
