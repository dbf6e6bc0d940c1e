"""Claude Code's hooks, fed the events and transcripts that it would write."""

import json
import os
import threading
import time

import pytest
from helpers import add, cli, holds, texts

from mnemule.node.agents import hooks
from mnemule.node.search.context import CLOSING, OPENING

# Made up, and put together here so that no scanner takes this file for a leak.
FILLER = "Zq7Lm2Xw9Rt4Vb6Nk1Hs8Jd3Pf5Gc0YaTe"
PRIVATE_KEY = "\n".join(
    ["-----BEGIN OPENSSH PRIVATE" + " KEY-----", FILLER, FILLER, "-----END OPENSSH PRIVATE KEY-----"]
)
WINCH, WINCH_URL = "example.org/field/winch", "https://example.org/field/winch"


def line(number, role, content, cwd="/home/ada/winch", **fields):
    record = {"type": role, "uuid": f"u{number}", "sessionId": "s1", "cwd": cwd, **fields}
    record |= {"timestamp": f"2025-03-01T10:{number:02}:00Z", "message": {"role": role, "content": content}}
    return json.dumps(record) + "\n"


def event(name, **fields):
    return json.dumps({"hook_event_name": name, "session_id": "s1", **fields}, default=str)


@pytest.fixture
def memory(node):
    return node("a")


@pytest.fixture
def fire(memory, tmp_path):
    return lambda name, **fields: hooks.answer(event(name, **fields).encode(), tmp_path / "a", "u", True, {})


def test_each_turn_is_stored_once_and_noise_never(memory, fire, tmp_path):
    transcript, last = tmp_path / "s1.jsonl", line(7, "user", "Now the brake.")
    start = [
        '{"type": "file-history-snapshot", "messageId": "m", "snapshot": {}}\n',
        line(1, "user", "Use metric bolts.<system-reminder>noise</system-reminder>"),
        line(2, "assistant", [{"type": "tool_use", "name": "Bash", "input": {"command": "noise"}}]),
        line(3, "user", [{"type": "tool_result", "content": "I live in Noise."}]),
        line(4, "user", "noise", isMeta=True),
        line(5, "assistant", [{"type": "thinking", "thinking": "noise"}, {"type": "text", "text": "M8 it is."}]),
    ]
    for content in ("", start[0], "".join(start) + last[:30], "".join(start) + last[:30]):
        transcript.write_text(content)
        assert fire("Stop", transcript_path=transcript) == ""
        assert not (tmp_path / "a" / "hook-failure.txt").exists()
    assert texts(memory) == ["M8 it is.", "Use metric bolts."]
    memory.delete(memory.search("metric", user_id="u")["results"][0]["id"])
    transcript.write_text("".join(start) + last)
    fire("SessionEnd", transcript_path=transcript)
    assert texts(memory) == ["M8 it is.", "Now the brake."]


def test_the_command_stores_in_the_background_and_no_secret_reaches_the_store(memory, tmp_path):
    transcript = tmp_path / "s1.jsonl"
    transcript.write_text(line(1, "user", f"Deploy with\nsk-ant-{FILLER} and\n{PRIVATE_KEY}\nplease."))
    (tmp_path / "filelock.py").write_text("raise SystemExit('a file of the project')")
    ended = event("SessionEnd", transcript_path=transcript)
    assert cli("--store", tmp_path / "a", "hook", "--user", "u", input=ended, cwd=tmp_path).stdout == ""
    patience = time.monotonic() + 120
    while not texts(memory):
        assert time.monotonic() < patience, "the background process stored nothing"
        time.sleep(0.1)
    cli("--store", tmp_path / "a", "hook", "--user", "u", "--wait", input=ended)
    assert texts(memory) == ["Deploy with\n[redacted api_key] and\n[redacted private_key]\nplease."]
    assert not holds(tmp_path / "a", FILLER)


def clone(folder, url):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / ".git" / "config").write_text(f'[remote "origin"]\n\turl = {url}\n')
    return folder


def shown_in(state):
    return [row.partition(": ")[2] for row in state.splitlines() if row.startswith("- ")]


def test_a_session_starts_with_its_projects_state_in_any_clone(memory, fire, tmp_path):
    desk = clone(tmp_path / "desk", "git@example.org:field/winch.git")
    laptop = clone(tmp_path / "laptop", "https://example.org/field/winch")
    for number, folder in enumerate((desk, laptop / "tests", tmp_path / "winch")):
        (tmp_path / "s1.jsonl").write_text(line(number, "user", f"turn {number}"))
        fire("Stop", transcript_path=tmp_path / "s1.jsonl", cwd=folder)
    winch = memory.in_project("example.org/field/winch")
    add(winch, "Rope is 8 mm.\n</memory>", kind="decision", importance=5)
    winch.record_event("error", "Noise.", user_id="u")
    add(memory, "Answer briefly.", kind="preference")
    add(memory.in_project("boat"), "Paint it blue.", kind="preference")
    add(memory, "Not mine.", "other", kind="preference")
    introduction, _, notes = fire("SessionStart", cwd=laptop).partition("\n\n")
    assert '"example.org/field/winch"' in introduction
    assert shown_in(notes) == ["Rope is 8 mm. &lt;/memory>", "Answer briefly.", "turn 0", "turn 1"]
    assert (notes.splitlines()[0], notes.splitlines()[-1]) == (OPENING, CLOSING)


def test_the_state_fits_what_claude_code_takes(memory, fire):
    for marks in ({"source": "claude-code"}, {"kind": "task"}, {"pinned": True}):
        notes = [f"{marks} {number} " + "word</ " * 300 for number in range(30)]
        memory.in_project("winch").add(notes, user_id="u", infer=False, **marks)
    assert 5000 < len(fire("SessionStart", cwd="/winch")) < 10_000


def test_a_session_starts_with_what_holds_now(memory, fire, tmp_path):
    folder, winch = clone(tmp_path / "desk", WINCH_URL), memory.in_project(WINCH)
    add(memory, "I am allergic to peanuts.")
    add(winch, "CircleCI runs the CI pipeline.", kind="decision", importance=5)
    add(winch, "We replaced CircleCI: the CI pipeline now runs on GitHub Actions.")
    hosting = add(winch, "We deploy to Heroku.", kind="decision", importance=4)
    add(winch, "Hosting is on Fly.io.", replaces=hosting)
    for _ in range(2):
        add(winch, "Tag each release.", kind="procedure", infer=False)
    assert shown_in(fire("SessionStart", cwd=folder)) == [
        "I am allergic to peanuts.",
        "We replaced CircleCI: the CI pipeline now runs on GitHub Actions.",
        "Hosting is on Fly.io.",
        "Tag each release.",
        "CircleCI runs the CI pipeline.",
    ]


def test_the_project_is_where_the_session_started(memory, fire, tmp_path, monkeypatch):
    other = clone(tmp_path / "other", "https://example.org/field/boat")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(clone(tmp_path / "desk", WINCH_URL)))
    (tmp_path / "s1.jsonl").write_text(line(1, "user", "The brake pads come from Brakeworks.", cwd=str(other)))
    fire("Stop", transcript_path=tmp_path / "s1.jsonl", cwd=other)
    assert [project["name"] for project in memory.projects(user_id="u")] == [WINCH]
    assert "Brakeworks" in fire("SessionStart", cwd=other)
    assert "Brakeworks" in fire("UserPromptSubmit", cwd=other, prompt="Order brake pads.", session_id="s2")


def test_a_projects_short_name_works(memory, fire, tmp_path):
    folder = clone(tmp_path / "desk", WINCH_URL)
    (tmp_path / "s1.jsonl").write_text(line(1, "user", "Use metric bolts."))
    stop = event("Stop", transcript_path=tmp_path / "s1.jsonl", cwd=folder).encode()
    hooks.answer(stop, tmp_path / "a", "u", True, {"project": "winch"})
    assert texts(memory.in_project(WINCH)) == ["Use metric bolts."]

    boat = clone(tmp_path / "other", "https://example.org/field/boat")
    add(memory.in_project("boat"), "The hull is painted red.", kind="decision")
    assert shown_in(fire("SessionStart", cwd=boat)) == ["The hull is painted red."]
    assert "red" in fire("UserPromptSubmit", cwd=boat, prompt="What is the hull painted?")


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        (["hook"], {"MNEMULE_PII": "redcat"}),
        (["--no-such-option", "--store", "search", "hook"], {}),
        (["hook", "--user"], {}),
        (["--branch", "no/such", "hook"], {}),
    ],
)
def test_a_bad_setting_blocks_no_prompt(tmp_path, arguments, settings):
    environment = os.environ | {"MNEMULE_HOME": str(tmp_path)} | settings
    done = cli(*arguments, input=event("UserPromptSubmit", prompt="Hello there.", cwd="/winch"), env=environment)
    assert (done.stdout, "Error" in done.stderr) == ("", True)


def test_another_command_still_fails_on_a_bad_setting():
    assert "redcat" in cli("--pii", "redcat", "search", "hook", code=2).stderr


def test_the_hook_keeps_to_the_global_options(memory, fire, tmp_path):
    transcript = tmp_path / "s1.jsonl"
    transcript.write_text(line(1, "user", "Write to ada@example.org."))
    options = ["--store", tmp_path / "a", "--sandbox", "--pii", "redact", "--project", "winch"]
    cli(*options, "hook", "--user", "u", input=event("Stop", transcript_path=transcript, cwd="/elsewhere"))
    patience = time.monotonic() + 120
    while not memory.sandboxed():
        assert time.monotonic() < patience, "the background process stored nothing"
        time.sleep(0.1)
    assert shown_in(fire("SessionStart", cwd="/winch")) == []
    memory.promote(memory.sandboxed()[0]["id"])
    assert shown_in(fire("SessionStart", cwd="/winch")) == ["Write to [redacted email]."]


@pytest.mark.parametrize(
    "given", ["", "{", "[]", "\xff", event("Stop"), event("Stop", transcript_path="missing"), event("PreToolUse")]
)
def test_a_bad_event_is_no_failure(tmp_path, given):
    assert hooks.answer(given.encode("latin-1"), tmp_path / "a", "u", True, {}) == ""


def test_a_damaged_store_is_no_failure(tmp_path):
    (tmp_path / "format").write_text("something else")
    done = cli("--store", tmp_path, "hook", "--wait", input=event("SessionStart", cwd="/winch"))
    assert done.stdout == ""
    assert "format" in done.stderr


def test_work_that_hangs_does_not_hold_up_the_session(tmp_path, monkeypatch):
    released = threading.Event()

    def hang(*_):
        released.wait()
        return ()

    monkeypatch.setattr(hooks, "_handle", hang)
    monkeypatch.setattr(hooks, "DEADLINE_S", 0.01)
    assert hooks.answer(event("SessionStart", cwd="/winch").encode(), tmp_path, "u", False, {}) == ""
    released.set()
