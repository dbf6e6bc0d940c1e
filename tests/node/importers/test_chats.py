import json
import tracemalloc
import zipfile

import pytest
from importing_support import chatgpt_conversation, counts, json_lines, notes, said, saved, skipped_lines

from mnemule import UsageError, ValidationError


def test_chatgpt_gives_what_was_said_on_the_last_branch(node, tmp_path):
    talk = chatgpt_conversation(
        "Pumps",
        ("system", ["Be brief."]),
        ("user", ["hidden"], {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("user", [{"content_type": "image_asset_pointer"}, "What pump is this?"]),
        ("assistant", [], {"content": {"content_type": "thoughts", "thoughts": []}}),
        ("assistant", ["search('pump')"], {"recipient": "web"}),
        ("tool", ["results"]),
        ("assistant", ["A Norvik.\ue200cite\ue202turn0\ue201"], {"create_time": None}),
        ("user", [{"content_type": "audio_transcription", "text": "Thanks."}]),
    )
    left = {"author": {"role": "user"}, "content": {"parts": ["An edited prompt."]}}
    talk["mapping"]["left"] = {"message": left, "parent": "m1"}
    memory = node("a")
    assert counts(memory.import_from(saved(tmp_path / "conversations.json", json.dumps([talk])), "u")) == (3, 0, 0)
    assert [(note["role"], note["memory"], note["created_at"][11:23]) for note in notes(memory)] == [
        ("user", "What pump is this?", "22:13:22.500"),
        ("assistant", "A Norvik.", "22:13:25.500"),
        ("user", "Thanks.", "22:13:27.500"),
    ]
    assert {(note["run_id"], note["metadata"]["title"]) for note in notes(memory)} == {("Pumps", "Pumps")}


def test_one_bad_conversation_sinks_no_other(node, tmp_path):
    looped = chatgpt_conversation("looped", ("user", ["Round."]))
    looped["mapping"]["root"]["parent"] = "m0"
    unmarked = chatgpt_conversation("unmarked", ("user", ["Yes."]), ("user", ["Yes."])) | {"current_node": None}
    talks = [{"title": "empty"}, looped, 7, unmarked, chatgpt_conversation("bad", ("user", 3), ("user", ["Fine."]))]
    path = saved(tmp_path / "c.json", "[" + ",\n".join(map(json.dumps, talks)) + "]")
    memory = node("a")
    assert skipped_lines(memory.import_from(path, "u")) == [1, 3, 5]
    assert said(memory) == ["Round.", "Yes.", "Yes.", "Fine."]


def test_a_sharded_zip_and_a_later_export_add_only_what_is_new(node, tmp_path):
    turns, memory = [("user", ["Hello."]), ("assistant", ["Hi."])], node("a")
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(2):
            archive.writestr(f"conversations-00{number}.json", json.dumps([chatgpt_conversation(f"c{number}", *turns)]))
        archive.writestr("export_manifest.json", '{"export_files": []}')
        archive.writestr("user.json", '{"id": "user-1", "email": "u@example.org"}')
        archive.writestr("message_feedback.json", '[{"id": "f", "rating": "up", "content": "{}"}]')
        archive.writestr("chat.html", "<html></html>")
        archive.writestr("file-abc.png", b"\x89PNG")
    assert counts(memory.import_from(tmp_path / "export.zip", "u")) == (4, 0, 0)
    later = saved(tmp_path / "later.json", json.dumps([chatgpt_conversation("c0", *turns, ("user", ["More."]))]))
    assert counts(memory.import_from(later, "u")) == (1, 2, 0)
    assert counts(memory.import_from(later, "other")) == (3, 0, 0)
    with pytest.raises(ValidationError, match="user_id"):
        memory.import_from(later)


def test_a_large_export_is_never_held_whole(node, tmp_path):
    bulk, seen = ("tool", ["x" * 100_000]), []
    talks = (json.dumps(chatgpt_conversation(f"c{n}", ("user", [f"Note {n}."]), bulk)) for n in range(400))
    path = saved(tmp_path / "conversations.json", f"[{','.join(talks)}]")
    memory = node("a", progress=lambda task, done, total: task == "Importing" and seen.append(done / total))
    memory.import_from(saved(tmp_path / "warm.txt", "Loads the readers."), "u")
    seen.clear()
    tracemalloc.start()
    try:
        assert memory.import_from(path, "u")["added"] == 400
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert seen == sorted(seen)
    assert (seen[0] < 0.1, seen[-1]) == (True, 1)


def test_claude_takes_text_blocks_memories_and_projects(node, tmp_path):
    thinking = {"type": "thinking", "thinking": "Hm."}
    messages = [
        {"uuid": "1", "sender": "human", "text": "Old style.", "content": [], "created_at": "2025-01-02T03:04:05Z"},
        {
            "uuid": "2",
            "sender": "assistant",
            "text": "Hm. Yes.",
            "content": [thinking, {"type": "text", "text": "Yes."}],
        },
        {"uuid": "3", "sender": "assistant", "text": "Hm.", "content": [thinking, {"type": "new"}], "created_at": None},
        {"uuid": "4", "sender": "human", "text": ""},
        {"uuid": "5", "sender": "someone", "text": "Who?"},
    ]
    saved(tmp_path / "x/conversations.json", json.dumps([{"uuid": "c", "name": "Talk", "chat_messages": messages}]))
    saved(tmp_path / "x/memories.json", json.dumps({"conversations_memory": "Runs pumps.\n\nLikes tea."}))
    project = {"name": "Farm", "prompt_template": "", "docs": [{"filename": "a.md", "content": "Two wells."}]}
    saved(tmp_path / "x/projects/p.json", json.dumps(project))
    memory = node("a")
    assert counts(memory.import_from(tmp_path / "x", "u")) == (5, 0, 1)
    assert said(memory) == ["Old style.", "Yes.", "Runs pumps.", "Likes tea.", "Two wells."]
    assert notes(memory)[1]["created_at"] == "2025-01-02T03:04:05+00:00"


def test_a_manifest_says_what_to_do(node, tmp_path):
    with pytest.raises(UsageError, match="one folder"):
        node("a").import_from(saved(tmp_path / "manifest.json", '{"data_files": [{"filename": "a.zip"}]}'), "u")


def record(uuid, kind, content, **more):
    fields = {"type": kind, "uuid": uuid, "sessionId": "s", "timestamp": "2026-01-02T03:04:05.000Z", "cwd": "/farm"}
    return fields | {"message": {"role": kind, "content": content}} | more


def test_claude_code_leaves_out_the_machinery(node, tmp_path):
    records = [
        {"type": "queue-operation", "sessionId": "s", "content": "queued"},
        {"type": "summary", "summary": "A talk", "leafUuid": "x"},
        record("1", "user", "<system-reminder>I live in Oslo.</system-reminder>Fix the pump."),
        record("2", "assistant", [{"type": "thinking", "thinking": "Hm."}]),
        record("3", "assistant", [{"type": "text", "text": "Looking."}, {"type": "tool_use", "input": {}}]),
        record("4", "user", [{"type": "tool_result", "content": "I live in Lima."}]),
        record("5", "user", "Caveat.", isMeta=True),
        record("6", "user", "Summary.", isCompactSummary=True),
        record("7", "user", "A subagent's task.", isSidechain=True),
        record("8", "user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
    ]
    folder, memory, last = tmp_path / "projects/-farm", node("a"), json_lines(record("9", "user", "Déjà fait."))
    saved(folder / "s/subagents/agent-1.jsonl", json_lines(record("a", "user", "A subagent's file.")))
    saved(folder / "s/tool-results/1.txt", "A tool's output.")
    saved(folder / "s.jsonl", json_lines(*records).encode() + last.encode()[: last.index("é") + 1])
    assert skipped_lines(memory.import_from(folder.parent, "u")) == [11]
    saved(folder / "s.jsonl", json_lines(*records) + last)
    saved(folder / "t.jsonl", json_lines(records[2] | {"sessionId": "resumed"}))
    assert counts(memory.import_from(folder.parent, "u")) == (1, 3, 0)
    assert said(memory) == ["Fix the pump.", "Looking.", "Déjà fait."]
    assert notes(memory)[0]["metadata"] == {"source": "claude-code", "cwd": "/farm", "project": "farm"}
