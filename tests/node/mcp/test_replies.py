"""Replies within a client's limit, and the tools' answers to questions. The server runs in this process."""

import pytest
from helpers import add, texts
from mcp import Client
from mcp_support import call, found, refusal

from mnemule.node.access.rights import Caller
from mnemule.node.mcp.extra_tools import SETS
from mnemule.node.mcp.server import build_server
from mnemule.node.search.context import CLOSING

pytestmark = pytest.mark.anyio

WINCH = "example.org/field/winch"
# 10,000 tokens of ids and dates, or of Chinese, at about 2.5 bytes a token.
REPLY_MAX_BYTES = 25_000


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def memory(node):
    return node("a", durability="normal")


@pytest.fixture
def connect(memory):
    return lambda project=None: Client(build_server(lambda _: Caller(memory, "admin", "u", None, project), list(SETS)))


async def sized(client, tool, **arguments):
    assert len((await client.call_tool(tool, arguments)).content[0].text.encode()) < REPLY_MAX_BYTES
    return await call(client, tool, **arguments)


@pytest.mark.parametrize(
    "filler", ["", "the seal weeps " * 60, "水泵漏水" * 100, "ፓምፑ ያፈሳል " * 30], ids=["short", "long", "wide", "rare"]
)
async def test_pages_fit_and_together_give_every_note(memory, connect, filler):
    count = 40 if filler else 150
    added = memory.add([f"Pump {number} {filler}" for number in range(count)], user_id="u", infer=False)["results"]
    async with connect() as client:
        for tool, arguments in (("list", {}), ("recall", {"query": "pump"})):
            ids, page = [], {"next_offset": 0}
            while "next_offset" in page:
                page = await sized(client, tool, **arguments, limit=200, offset=page["next_offset"])
                assert ("next_offset" in page) == ("offset" in page.get("hint", ""))
                ids += [note["id"] for note in page["results"]]
            assert sorted(ids) == sorted(note["id"] for note in added)
            assert len(page["results"]) < count


async def test_no_tool_exceeds_the_limit(memory, connect):
    text = "".join(f"Pump 3 is in bay {number}.\n" for number in range(2500))
    note = add(memory, text, infer=False, metadata={"parts": {f"part {number}": "x" * 50 for number in range(3000)}})
    for day in range(1, 29):
        memory.update(note, metadata={"day": day})
    events = [f"Pump 3 is in bay {number}. " + "It hums. " * 50 for number in range(120)]
    memory.add(
        [{"content": each, "timestamp": 1_700_000_000 + 86_400 * at} for at, each in enumerate(events)], user_id="u"
    )
    async with connect() as client:
        for tool, arguments in (
            ("about", {"entity": "pump 3"}),
            ("facts", {"history": True, "limit": 200}),
            ("log", {"limit": 200}),
            ("blame", {"id": note}),
            ("list", {"offset": 120}),
        ):
            reply = await sized(client, tool, **arguments)
            assert (reply["has_more"], "cut to size" in reply["hint"]) == (True, True), tool
        timeline = await sized(client, "timeline", limit=200)
        assert timeline["results"][-1]["fact"]["value"] == "bay 119"
        assert len(timeline["results"]) + timeline["earlier_left_out"] == len(memory.timeline(user_id="u"))
        briefing = await sized(client, "context", query="pump hums", max_tokens=50_000)
        assert (CLOSING in briefing, "`recall`" in briefing) == (True, True)
        assert "mnemule prove" in await refusal(client, "prove", id=note)
        assert len(await refusal(client, "list", **{"x" * 100_000: 1})) < REPLY_MAX_BYTES

        assert "text_offset" in (await sized(client, "history", id=note))["hint"]
        whole, part = "", {"next_text_offset": 0}
        while "next_text_offset" in part:
            part = await sized(client, "history", id=note, text_offset=part["next_text_offset"])
            whole += part["memory"]
        assert whole == text


@pytest.mark.parametrize("tags", ['["pumps","urgent"]', "pumps, urgent", "#pumps #urgent"])
async def test_tags_may_come_as_one_string(connect, tags):
    async with connect() as client:
        await call(client, "remember", text="The pump is noisy.", tags=tags)
        (note,) = (await call(client, "list", tags=tags))["results"]
        assert note["metadata"]["tags"] == ["pumps", "urgent"]


async def test_remember_offers_what_it_may_replace_and_then_replaces_it(memory, connect):
    old = add(memory.in_project(WINCH), "We deploy the web app to Heroku.")
    add(memory.in_project(WINCH), "We deploy the web app to Fly.io, then.", source="claude-code")
    add(memory.in_project("boat"), "We deploy the web app to Render.")
    add(memory, "The gate is blue.")
    new = {"text": "We deploy the web app to Fly.io.", "kind": "decision"}
    async with connect(WINCH) as client:
        first = await call(client, "remember", **new)
        assert [note["id"] for note in first["may_replace"]] == [old]
        again = await call(client, "remember", **new, replaces=old[:8])
        assert (again["results"][0]["id"], again["replaced"]) == (first["results"][0]["id"], [old])
        listed = {note["id"]: note for note in (await call(client, "list"))["results"]}
        assert (listed[old]["superseded"], listed[old]["replaced_by"]) == (True, first["results"][0]["id"])
        assert "not found" in await refusal(client, "remember", text="Mine.", replaces=[add(memory, "Hers.", "v")])
    assert texts(memory).count(new["text"]) == 1


async def test_recall_answers_counts_and_takes_periods(memory, connect):
    log = {"2026-01-10": "Pump 3 serviced", "2026-02-11": "Pump 3 failed", "2026-02-20": "Pump 3 serviced again"}
    ids = [add(memory, text, timestamp=day) for day, text in log.items()]
    async with connect() as client:
        last = await call(client, "recall", query="When was pump 3 last serviced?")
        assert (last["answer"], last["cites"][0], last["results"][0]["id"]) == ("2026-02-20", ids[2], ids[2])
        earlier = await call(client, "recall", query="When was pump 3 last serviced?", until="2026-01-31")
        assert (earlier["answer"], len(earlier["results"])) == ("2026-01-10", 1)
        assert "answer" not in await call(client, "recall", query="When was the crane last painted?")
        february = {"since": "2026-02-01", "order": "oldest"}
        assert await found(client, "recall", query="pump 3", **february) == list(log.values())[1:]
        assert await found(client, "list", **february) == list(log.values())[1:]
        assert await call(client, "recall", query="serviced", count_by="total") == {"count": 2}
        assert (await call(client, "recall", query="*", count_by="month"))["results"] == [
            {"group": "2026-01", "count": 1},
            {"group": "2026-02", "count": 2},
        ]


async def test_a_projects_short_name_works(memory, connect):
    async with connect(WINCH) as client:
        await call(client, "remember", text="Rope is 8 mm.", project="winch")
    async with connect() as client:
        assert await found(client, "list", project="field/winch") == ["Rope is 8 mm."]
    assert [project["name"] for project in memory.projects(user_id="u")] == [WINCH]
