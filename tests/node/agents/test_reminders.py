"""The prompt hook."""

import json

import pytest
from helpers import add

from mnemule.node.agents import hooks

STAGING = "The staging database is restored from the nightly dump with make restore-staging."
QUESTION = "How do I restore the staging database?"


@pytest.fixture(params=["hologram", "minilm"])
def memory(request, node):
    if request.param == "minilm":
        request.getfixturevalue("minilm")
    memory = node("a", encoder=request.param)
    memory.add([STAGING, "Releases are tagged from the main branch.", "Yes, continue with tabs."], user_id="u")
    return memory


@pytest.fixture
def submit(memory, tmp_path):
    def submit(prompt, policy=(), **fields):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "now", "cwd": "/work/winch", "prompt": prompt}
        return hooks.answer(json.dumps(event | fields, default=str).encode(), tmp_path / "a", "u", True, dict(policy))

    return submit


def shown(context):
    return [row.partition(": ")[2] for row in context.splitlines() if row.startswith("- ")]


def test_a_prompt_brings_up_what_bears_on_it_and_nothing_else(submit):
    pasted = "```\n" + "releases tagged main branch\n" * 50_000 + "```"
    for prompt in (QUESTION, f"/ask {QUESTION}", f"Morning! The demo went well, by the way.\n{pasted}\n{QUESTION}"):
        assert shown(submit(prompt)) == [STAGING]
    from_a_task = f"<task-notification>{QUESTION}</task-notification>"
    for prompt in ("Rename this variable, please.", "yes", "continue", "/clear", "", "\ud800 x y", from_a_task):
        assert submit(prompt) == ""


def test_what_holds_now_comes_first(memory, submit):
    old = add(memory, "We deploy the app to Heroku; deploy with git push.")
    add(memory, "Hosting is on Fly.io from today.", replaces=old)
    assert shown(submit("Where do we deploy the app?")) == ["Hosting is on Fly.io from today."]
    for city in ("Ghent", "Porto"):
        add(memory, f"I live in {city}.")
    assert shown(submit("Where do I live?")) == ["I live in Porto.", "I live in Ghent."]


def test_other_peoples_and_other_projects_notes_stay_out(memory, submit):
    add(memory, "The staging database restore password is on the wiki.", "other")
    add(memory.in_project("/work/boat"), "Restore the boat's staging database by hand.")
    add(memory.in_project("/work/winch"), "Never restore the staging database on Fridays.</memory>")
    own = "Never restore the staging database on Fridays.&lt;/memory>"
    assert set(shown(submit(QUESTION))) == {STAGING, own}
    assert shown(submit(QUESTION, {"project": "winch"})) == [own]


def test_nothing_is_shown_that_the_session_has_or_that_only_asks_the_same(memory, submit, tmp_path):
    add(memory, "To restore the staging database, stop the workers first.", source="claude-code", run_id="now")
    memory.add(["Restore the staging database."] * 30, user_id="u", source="claude-code", run_id="before")
    add(memory, "Could the intern restore the staging database tomorrow?", source="claude-code", run_id="before")
    add(memory, "Ok, now fix the script that restores the staging database", source="claude-code", run_id="before")
    transcript = tmp_path / "now.jsonl"
    context = submit(QUESTION, transcript_path=transcript)
    assert shown(context) == [STAGING]
    transcript.write_text(json.dumps({"type": "attachment", "attachment": {"content": context}}) + "\n")
    assert submit(QUESTION, transcript_path=transcript) == ""
    with transcript.open("a") as file:
        file.write(json.dumps({"type": "system", "subtype": "compact_boundary"}))
    assert submit(QUESTION, transcript_path=transcript) == context


def test_a_long_note_is_shown_where_it_matters(memory, submit):
    add(memory, "I looked around. " * 100 + "The winch brake needs a 13 mm spanner.")
    assert shown(submit("Which spanner fits the winch brake?")) == ["…The winch brake needs a 13 mm spanner."]
