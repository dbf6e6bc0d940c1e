import json

import pytest
from helpers import texts

from mnemule.node.importers.claude_code_prompts import recorded_words, submitted_words

TEAMMATE = '<teammate-message teammate_id="reviewer" color="blue">\nI live in Oslo.\n</teammate-message>'


def command(name, words):
    return (
        f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>\n"
        f"<command-args>{words}</command-args>"
    )


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        (command("plan", "We deploy on Fridays."), "We deploy on Fridays."),
        (command("clear", ""), ""),
        (command("model", "opus"), ""),
        (
            "<ide_selection>x = 1</ide_selection>Use <b>this</b>.<system-reminder>No.</system-reminder>",
            "Use <b>this</b>.",
        ),
        (TEAMMATE, ""),
        (f"Another Claude session sent a message:\n{TEAMMATE}\nIt was not typed by your user.", ""),
        (f"<system-reminder>No.</system-reminder>\n{TEAMMATE} I live in Oslo.</teammate-message>", ""),
        ("<task-notification>\n<status>done</status>\n</task-notification>\nRead the output file.", ""),
        ('<cross-session-message from="a">Unclosed.', ""),
        ("Stop hook feedback:\n[check.sh]: I live in Turku.", ""),
        (f"Look at this.\n{TEAMMATE}", "Look at this."),
        ("Why is <task-notification> in the log?", "Why is <task-notification> in the log?"),
        ("The Stop hook feedback: is noisy.", "The Stop hook feedback: is noisy."),
        ("[Request interrupted by user for tool use]", ""),
    ],
)
def test_the_words_that_a_person_typed(recorded, expected):
    assert recorded_words(recorded) == submitted_words(recorded) == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("/team:review the winch", "the winch"), ("/clear", ""), ("/model opus", ""), ("/etc/hosts is bad", None)],
)
def test_a_slash_command_as_it_is_submitted(typed, expected):
    assert submitted_words(typed) == (typed if expected is None else expected)


def test_a_transcript_keeps_queued_prompts_and_no_one_elses(node, tmp_path):
    def said(text, **fields):
        return {"type": "user", "message": {"role": "user", "content": text}, **fields}

    def queued(prompt, **fields):
        return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}

    records = [
        said("Typed.", origin={"kind": "human"}, promptSource="typed"),
        {"type": "queue-operation", "operation": "enqueue", "content": "Queued."},
        queued("Queued.", commandMode="prompt", origin={"kind": "human"}),
        queued([{"type": "text", "text": "In blocks."}], source_uuid="later"),
        said("In blocks.", uuid="later"),
        queued("A task's.", commandMode="task-notification"),
        queued("A peer's.", commandMode="prompt", origin={"kind": "peer"}),
        queued(TEAMMATE),
        {"type": "attachment", "attachment": {"type": "hook_success", "content": "A hook's.", "prompt": "A hook's."}},
        said("A hook's.", origin={"kind": "hook"}),
        said("The system's.", promptSource="system"),
        said("A timer's.", turnOrigin="scheduled"),
    ]
    common = {"sessionId": "s", "timestamp": "2026-04-02T10:00:00Z"}
    lines = (json.dumps({"uuid": f"r{number}", **common, **record}) for number, record in enumerate(records))
    (tmp_path / "s.jsonl").write_text("\n".join(lines))
    memory = node("a")
    assert memory.import_from(tmp_path / "s.jsonl", user_id="u")["skipped"] == []
    assert texts(memory) == ["In blocks.", "Queued.", "Typed."]
