"""With no options, an agent stores no secret, can't read back what it forgot, and stays in its folder's project."""

import json
import re
from functools import partial

import pytest
from helpers import add, cli, holds, texts
from mcp_support import call, connected, found, refusal

pytestmark = pytest.mark.anyio

SECRET = "q7Zk2Lm9Xv4Tb8Rn1Wc6Yd3Hs5Jf0Pa7Ue2G"  # Made up.
TOKEN = f"ghp_{SECRET}"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(tmp_path):
    return partial(connected, tmp_path / "a")


@pytest.fixture
def folder(tmp_path):
    def make(name):
        (tmp_path / name).mkdir(parents=True)
        return tmp_path / name

    return make


async def remember(client, text, **arguments):
    return (await call(client, "remember", text=text, **arguments))["results"][0]["id"]


async def test_no_tool_that_writes_stores_a_secret(connect, node, stick, tmp_path):
    memory, other = node("a"), node("b")
    note = add(memory, "The job pushes nightly.", "default")
    for side in (memory, other):
        side.sync(stick)
    other.update(note, "The job pushes weekly.")
    memory.update(note, "The job pushes daily.")
    other.sync(stick)
    memory.sync(stick)
    writes = [
        ("resolve_conflict", {"id": note, "field": "memory", "value": f"It pushes with {TOKEN}."}),
        ("remember", {"text": f"Push with GITHUB_TOKEN={TOKEN}", "tags": [TOKEN]}),
        ("update", {"id": note, "text": f"The job's password is {SECRET}.", "tags": [f"a {TOKEN}"]}),
        ("assert_fact", {"subject": "the job", "relation": "uses", "value": TOKEN}),
        ("assert_fact", {"subject": "router", "relation": "admin password", "value": SECRET}),
        ("assert_fact", {"subject": "the API key", "relation": "is", "value": SECRET}),
        ("add_rule", {"text": f'uses(X, "{TOKEN}") :- needs(X, Y).'}),
        ("record_event", {"kind": "error", "text": f"401 for {TOKEN}"}),
        ("learn", {"situation": f"401 for {TOKEN}", "action": f"set {TOKEN}", "success": True, "outcome": TOKEN}),
        ("update_scratchpad", {"run_id": "r", "goal": TOKEN, "hypothesis": TOKEN, "note": TOKEN}),
    ]
    async with connect("--tools", "all") as client:
        answers = [await call(client, tool, **arguments) for tool, arguments in writes]
        assert "api_key" in answers[1]["redacted"]
        assert "redacted" not in await call(client, "remember", text="The gate is blue.")
        for name in ("user_id", "project"):
            assert "holds a key" in await refusal(client, "remember", text="x", **{name: TOKEN})
        offered = {tool.name for tool in (await client.list_tools()).tools if not tool.annotations.read_only_hint}
    assert offered - {tool for tool, _ in writes} == {"forget", "retract_fact", "feedback", "consolidate", "erase"}
    assert not holds(tmp_path / "a", SECRET)
    assert "Push with GITHUB_TOKEN=[redacted api_key]" in texts(memory, "default")


async def test_no_tool_gives_back_what_was_forgotten(connect, node):
    memory = node("a")
    async with connect("--tools", "all") as client:
        note = await remember(client, "I work at Quillfeather.")
        await call(client, "update", id=note, text="I work at Quillfeather Clinic.")
        await remember(client, "I work at Quillfeather Clinic.", tags=["a copy"])
        before = memory.log()[0]["at"]
        (fact,) = (await call(client, "facts"))["results"]
        await call(client, "retract_fact", id=fact["id"])
        assert (await call(client, "forget", id=note[:8]))["deleted"] == 3
        questions = [(tool, {"id": each}) for tool in ("history", "blame", "prove") for each in (note, fact["id"])]
        questions += [
            *((tool, {"query": "Where do I work?"}) for tool in ("recall", "context", "projects")),
            ("recall", {"query": "work clinic", "as_of": before}),
            ("facts", {"history": True}),
            ("facts", {"known_at": before}),
            ("facts", {"as_of": before}),
            ("about", {"entity": "default"}),
            *((tool, {}) for tool in ("list", "timeline", "log", "conflicts", "status")),
        ]
        for tool, arguments in questions:
            answer = (await client.call_tool(tool, arguments)).model_dump_json()
            assert "Quillfeather" not in answer, tool
            assert b"Quillfeather".hex() not in answer, tool
    assert "Quillfeather" in str(memory.history(note))
    assert "Quillfeather" in str(memory.facts(user_id="default", known_at=before))


async def test_forgetting_names_the_notes_that_quote_it_and_spares_other_days(connect, node):
    memory = node("a")
    turn = add(memory, "Please note that pump 3 was serviced. Thanks!", "default", run_id="session")
    note = add(memory, "Pump 3 was serviced.", "default")
    earlier = add(memory, "Pump 3 was serviced.", "default", timestamp="2025-01-05")
    async with connect() as client:
        answer = await call(client, "forget", id=note)
    assert (answer["deleted"], set(answer["also_said_in"])) == (1, {turn, earlier})


async def test_two_folders_of_one_name_are_two_projects(connect, folder, node):
    add(node("a"), "The gate is blue.", "default")
    async with (
        connect("--tools", "all", folder=folder("work/app")) as work,
        connect("--tools", "all", folder=folder("play/app")) as play,
    ):
        for client, port in ((work, 8080), (play, 3000)):
            await remember(client, f"The server port is {port}.")
            await call(client, "learn", situation="the port is taken", action=f"free {port}", success=True)
        await remember(work, "Answer briefly.", kind="preference")
        await remember(work, "I am allergic to penicillin.")
        await remember(work, "I prefer tabs in this repo.")
        note = await remember(work, "Deploys wait for Friday.")

        for tool, arguments in (
            ("context", {"query": "server port"}),
            ("recall", {"query": "server port"}),
            ("about", {"entity": "server"}),
            ("advise", {"situation": "the port is taken"}),
            *((tool, {}) for tool in ("facts", "list", "log")),
        ):
            answer = json.dumps(await call(work, tool, **arguments))
            assert "8080" in answer, tool
            assert not re.search(r'[ "]3000\b', answer), tool
        assert not (await call(work, "recall", query="server port"))["results"][0].get("superseded")
        assert {"The gate is blue.", "Answer briefly.", "I am allergic to penicillin."} <= set(
            await found(play, "list")
        )
        assert "I prefer tabs in this repo." not in await found(play, "list")

        assert '"*"' in (await call(play, "recall", query="deploys"))["hint"]
        assert await found(play, "recall", query="deploys", project="*") == ["Deploys wait for Friday."]
        await call(play, "forget", id=note)


async def test_a_projects_later_word_overrides_a_shared_note_there_alone(connect, folder, node):
    add(node("a"), "The server port is 8080.", "default")
    async with connect(folder=folder("shop")) as shop, connect(folder=folder("blog")) as blog:
        await remember(shop, "The server port is 9090.")
        for client, expected in ((shop, "The server port is 9090."), (blog, "The server port is 8080.")):
            notes = (await call(client, "recall", query="server port"))["results"]
            assert [note["memory"] for note in notes if not note.get("superseded")] == [expected]


async def test_a_name_that_was_forgotten_does_not_live_on_in_a_later_fact(connect):
    async with connect("--tools", "all") as client:
        note = await remember(client, "My doctor is Quillfeather.")
        await remember(client, "She lives in Leeds.")
        assert "Quillfeather" in str(await call(client, "facts", relation="lives_in"))
        await call(client, "forget", id=note)
        answers = [
            await call(client, "facts", history=True),
            await call(client, "context", query="Who lives in Leeds?"),
        ]
        later = (await call(client, "list"))["results"][0]["id"]
        answers += [await client.call_tool(tool, {"id": later}) for tool in ("history", "prove")]
    assert "Quillfeather" not in str(answers)
    assert b"Quillfeather".hex() not in str(answers)


async def test_a_project_under_the_folders_bare_name_stays_in_view_of_one_folder(connect, folder, node):
    work, play = folder("work/app"), folder("play/app")
    add(node("a", project="app"), "The server port is 8080.", "default", metadata={"cwd": str(work)})
    for place, expected in ((play, []), (work, ["The server port is 8080."]), (play, [])):
        async with connect(folder=place) as client:
            assert await found(client, "list") == expected


@pytest.mark.parametrize("options", [(), ("--no-project",)])
async def test_outside_any_workplace_it_reads_every_project(connect, folder, node, options):
    memory = node("a")
    add(memory.in_project("winch"), "The brake slips.", "default")
    async with connect(*options, folder=folder("app") if options else "/") as client:
        assert await found(client, "list") == ["The brake slips."]
        assert "project" not in memory.get(await remember(client, "The gate is blue."))


async def test_every_listing_says_when_there_is_more(connect, node):
    memory = node("a")
    for number in range(3):
        add(memory, f"Pump {number} is in bay {number}.", "default")
        memory.learn("the pump jams", f"try fix {number}", user_id="default")
    asked = {"recall": {"query": "pump"}, "advise": {"situation": "the pump jams"}}
    async with connect("--tools", "all") as client:
        for tool in ("recall", "list", "timeline", "facts", "log", "advise"):
            assert (await call(client, tool, limit=2, **asked.get(tool, {})))["has_more"], tool
            assert "has_more" not in await call(client, tool, limit=20, **asked.get(tool, {})), tool


async def test_erasing_takes_long_ids_a_list_and_a_dry_run(connect, node):
    memory = node("a")
    note, other = (add(memory, text, "default") for text in ("Pump 3 is in bay 2.", "The gate is blue."))
    async with connect("--tools", "erase") as client:
        assert "at least 8" in await refusal(client, "erase", id=note[:7])
        assert "at least 8" in await refusal(client, "erase", ids=[other, note[:7]])
        assert (await call(client, "erase", ids=[note[:8], other], dry_run=True))["erased"] == 2
        assert len(texts(memory, "default")) == 2
        await call(client, "erase", ids=[note[:8], other])
    assert texts(memory, "default") == []


def test_a_session_is_told_that_storing_failed(node, tmp_path):
    node("a")
    (tmp_path / "session.jsonl").write_bytes(b"\0\1\2")
    event = {"cwd": str(tmp_path), "transcript_path": str(tmp_path / "session.jsonl")}

    def hook(name):
        return cli(
            "--store", tmp_path / "a", "hook", "--wait", input=json.dumps(event | {"hook_event_name": name})
        ).stdout

    assert "could not be stored" not in hook("SessionStart")
    hook("Stop")
    assert "could not be stored" in hook("SessionStart")


def test_what_only_reads_makes_no_store(tmp_path):
    started = json.dumps({"hook_event_name": "SessionStart", "cwd": str(tmp_path)})
    assert "no store" in cli("--store", tmp_path / "rigde", "hook", input=started).stderr
    assert "no store" in cli("--store", tmp_path / "rigde", "mcp", "--read-only", input="", code=1).stderr
    assert not (tmp_path / "rigde").exists()
