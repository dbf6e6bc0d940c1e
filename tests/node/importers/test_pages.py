import base64
import io
import json
import random
import tarfile

import pytest
from importing_support import chatgpt_conversation, counts, json_lines, notes, said, saved

from mnemule.node.importers.passages import Outline

PACKED = base64.b64encode(random.Random(1).randbytes(900)).decode()
HEX = "0123456789abcdef" * 2
PAGES = {
    "only properties": (
        "---\nrole: surveyor\nfirm: Northfield\ncssclass: x\n---\n",
        ["Ilse\nrole: surveyor\nfirm: Northfield"],
    ),
    "only Logseq's properties": ("type:: person\nfirm:: Northfield\n", ["Ilse\ntype: person\nfirm: Northfield"]),
    "a folded property": (
        "---\nsummary: >\n  The well runs dry\n  in August.\n---\nOil it.",
        ["summary: The well runs dry in August.", "Oil it."],
    ),
    "a comment and a gap in front matter": ("\n---\n\n# mine\nkind: log\n---\nOil it.", ["Oil it."]),
    "nested properties": (
        "---\ncontact:\n  name: Ilse\ntoc:\n  enable: true\n---\nOil it.",
        ["contact: name: Ilse", "Oil it."],
    ),
    "TOML": ('+++\ntitle = "Well"\ndate = 2024-03-15\n+++\nOil it.', ["Oil it."]),
    "two blocks": ("---\na: b\n---\n\n---\nc: d\n---\n\nOil it.", ["Oil it."]),
    "prose between rules": ("---\nNever run it dry\n---\n\nOil it.", ["Never run it dry", "Oil it."]),
    "prose like a property": (
        "---\nWarning: never run it dry\nand never cold, Ilse says: it cracks.\n\nAsk first.\n---\nOil it.",
        ["Warning: never run it dry\nand never cold, Ilse says: it cracks.\n\nAsk first.", "Oil it."],
    ),
    "a heading between rules": ("---\n# Well\n\nNote: dry\n\n---\n", ["Well\nNote: dry"]),
    "prose above a rule": ("One.\n\n---\nIt ran dry.\n---\nTwo.", ["One.", "It ran dry.", "Two."]),
    "dates that head nothing": (
        "# Due\n2025-03-01\n# Closed\n- 2025-04-01\n- 2025-05-01\n\nNext one:\n\n2025-06-01\n\nOil it.",
        ["Due\n2025-03-01", "Closed\n2025-04-01", "Closed\nNext one:", "Closed\n2025-06-01", "Closed\nOil it."],
    ),
    "an underlined heading": ("Well\n----\nOil it.", ["Well\nOil it."]),
    "footnotes": ("Oil it.[^1]\n\n[^1]: Monthly\n\n[site]: https://example.org/a\n", ["Oil it.[^1]", "[^1]: Monthly"]),
    "an outline": (
        f"## Goats\n\t- Milk them.\n\t  id:: {HEX}\n\t- Feed them.\n- ## Tractor\n  collapsed:: true\n\t- New clutch.\n"
        "- DONE Buy rope\n  :LOGBOOK:\n  CLOCK: [2024-03-15 Fri 10:00]\n  :END:\n-\n",
        ["Goats\nMilk them.", "Goats\nFeed them.", "Tractor\nNew clutch.", "DONE Buy rope"],
    ),
    "inline images": (
        f"A ![wiring](data:image/png;base64,{PACKED}) plan.\n\n"
        f'<img alt="valve" src="data:image/png;base64,{PACKED}">\n\n'
        f"[image1]: <data:image/png;base64,{PACKED}>\n\n![][image1]\n\n"
        f"{PACKED}\n\n![image](data:image/gif;base64,R0lG)",
        ["A wiring plan.", "valve"],
    ),
    "packed blocks": (
        f"Plan.\n\n```\n{PACKED[:200]}\n```\n\n{PACKED[:76]}\n{PACKED[76:152]}\n{PACKED[:20]}",
        ["Plan."],
    ),
    "a sentence as a property": (
        "---\nNote: never let it run dry\n---\nOil it.",
        ["Note: never let it run dry", "Oil it."],
    ),
    "a drawing in SVG": ('<svg width="9"><path d="M0 0L9 9"/><text>Inlet</text></svg>\n', ["Inlet"]),
    "a drawing": (
        "---\nexcalidraw-plugin: parsed\ntags: [excalidraw]\n---\n"
        "==⚠  Switch to EXCALIDRAW VIEW ⚠== You can unpack it\n\n"
        "# Excalidraw Data\n## Text Elements\nPump house ^k3Jd8sQa\n\n## Embedded Files\nab12: [[x]]\n\n"
        '%%\n## Drawing\n```json\n{"type": "excalidraw"}\n```\n%%',
        ["Pump house"],
    ),
    "a board": (
        '## To do\n- [ ] Oil it %%ask Omar%%\n\n%% kanban:settings\n```\n{"kanban-plugin":"basic"}\n```\n%%',
        ["To do\n[ ] Oil it ask Omar"],
    ),
    "a query": (
        "```dataview\nLIST FROM #pumps\n```\n\n```sh\necho 50%% ^abcdef\n```",
        ["```sh\necho 50%% ^abcdef\n```"],
    ),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_gives_its_words_and_nothing_else(node, tmp_path, name):
    page, expected = PAGES[name]
    memory = node("a")
    assert memory.import_from(saved(tmp_path / "Ilse.md", page), "u")["skipped"] == []
    assert said(memory) == expected


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("a.md", "---\nDate created: Friday, March 15th 2024, 10:30:00 am\ndue: 2025-01-01\n---\nOil it."),
        ("a.md", "**15 March 2024**\n\nOil it."),
        ("a.md", "- [[2024-03-15]]\n\t- Oil it."),
        ("a.md", "| Day | Job |\n|---|---|\n| 2024-03-15 | Oil it. |"),
        ("a.txt", "15/03/24: Oil it."),
        ("a.txt", "Fri, Mar 15, 2024 - Oil it."),
        ("202403151030 Well.md", "Oil it."),
        ("2024/03/15.md", "Oil it."),
        ("Mar 15th, 2024.md", "Oil it."),
        (f"Well {HEX}.md", "# Well\n\nCreated: March 15, 2024 10:30 AM\nTags: wells\n\nOil it."),
        (f"{HEX}.md", f"Well\n\nOil it.\n\nid: {HEX}\nparent_id: \ncreated_time: 2024-03-15T10:30:00.000Z\ntype_: 1"),
    ],
)
def test_a_page_is_dated_wherever_its_date_stands(node, tmp_path, name, page):
    saved(tmp_path / "in" / name, page)
    memory = node("a")
    memory.import_from(tmp_path / "in", "u")
    (note,) = notes(memory)
    assert (note["memory"].endswith("Oil it."), note["created_at"][:10]) == (True, "2024-03-15")


@pytest.mark.parametrize(
    "page",
    [
        "---\ntags: pumps, urgent\n---\nOil it.",
        "---\ntags: #pumps #urgent\n---\nOil it.",
        "---\ntags: [#pumps, #urgent]\n---\nOil it.",
        "---\nTag:\n- '#pumps'\n- urgent\n---\nOil it.",
        "tags:: [[pumps]], urgent\n\n- Oil it.",
        "---\ntags: pumps\n---\nOil it, `#not` #3 or #ff0000. #urgent",
    ],
)
def test_tags_in_any_spelling_are_a_list(node, tmp_path, page):
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.md", page), "u")
    assert notes(memory)[0]["metadata"]["tags"] == ["pumps", "urgent"]


def test_copies_and_programs_files_stay_out(node, tmp_path):
    silent = ["logseq/bak/Gate/1.md", "logseq/config.edn", ".trash/Gate.md", "~$Gate.docx", "Gate.md~", "Thumbs.db"]
    reported = [
        "Gate (Ilse's conflicted copy 2024-03-01).md",
        "Gate.sync-conflict-20240301-081530-ABCDEFG.md",
        "Backups/Gate 2024-03-01.md",
    ]
    for name in (*silent, *reported):
        saved(tmp_path / "in" / name, "Stale.")
    kept = ["Gate.md", "Well (conflicted copy).md", "Backups/Generator.md", "Conflict notes.md"]
    for name in kept:
        saved(tmp_path / "in" / name, name)
    memory = node("a")
    report = memory.import_from(tmp_path / "in", "u")
    assert sorted(said(memory)) == sorted(kept)
    assert [skip["file"] for skip in report["skipped"]] == reported


def test_linked_files_that_are_left_out_are_named(node, tmp_path):
    page = "See [[Well]], [plan](../x/site%20plan.pdf), [b](b.md) and [web](https://example.org/c.pdf).\n\n![[scan.png|300]]\n"
    saved(tmp_path / "in/a.md", page + "\nGone soon.\n")
    saved(tmp_path / "in/b.md", "Here.")
    saved(tmp_path / "elsewhere/c.md", "There.")
    (tmp_path / "in/more").symlink_to(tmp_path / "elsewhere")
    memory = node("a")
    assert [(skip["file"], skip["reason"]) for skip in memory.import_from(tmp_path / "in", "u")["skipped"]] == [
        ("more", "it links to a folder elsewhere; import that by itself"),
        ("a.md", "left out 2 files that it links to: site plan.pdf, scan.png"),
    ]
    saved(tmp_path / "in/a.md", page)
    assert memory.import_from(tmp_path / "in", "u")["removed"] == 1


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_joplins_archive_gives_its_live_notes(node, tmp_path, mode):
    items = {"Well\n\nOil it.": "type_: 1", "Farm": "type_: 2", "Well\n\nOld.": "is_conflict: 1\ntype_: 1"}
    with tarfile.open(tmp_path / "notes.jex", mode) as archive:
        for number, (body, fields) in enumerate(items.items()):
            content = f"{body}\n\nid: {number:032}\nparent_id: \n{fields}".encode()
            entry = tarfile.TarInfo(f"{number:032}.md")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    memory = node("a")
    assert counts(memory.import_from(tmp_path / "notes.jex", "u")) == (1, 0, 0)
    assert said(memory) == ["Well\nOil it."]


@pytest.mark.parametrize(
    ("marker", "shown"),
    [
        ('entity\ue202["city","Tarvisio","town in Italy"]', "Tarvisio"),
        ('product_entity\ue202["turn0product1","Norvik NP-17"]', "Norvik NP-17"),
        ('products\ue202{"selections":[["turn0product1","Norvik"],["turn0product2","Delta"]]}', "Norvik, Delta"),
        ("url\ue202the manual\ue202https://example.org", "the manual (https://example.org)"),
        ("video\ue202Priming a pump\ue202turn0search3", "Priming a pump"),
        ("cite" + "\ue202turn0search1" * 60, ""),
        ("filecite\ue202turn0file0\ue202L1-L9", ""),
        ('image_group\ue202{"query":["pump"]}', ""),
    ],
)
def test_chatgpts_markers_leave_what_was_shown(node, tmp_path, marker, shown):
    talk = chatgpt_conversation("c", ("assistant", [f"See \ue200{marker}\ue201."]))
    memory = node("a")
    memory.import_from(saved(tmp_path / "c.json", json.dumps([talk])), "u")
    assert said(memory) == [f"See {shown}."]


@pytest.mark.parametrize(("leaf", "kept"), [(None, ["Bruges.", "Again."]), ("2", ["Ghent.", "Noted."])])
def test_claude_keeps_the_branch_that_was_shown_and_its_pastes(node, tmp_path, leaf, kept):
    turns = [("0", "root", "Hello."), ("1", "0", "Ghent."), ("2", "1", "Noted."), ("3", "0", "Bruges.")]
    turns += [("4", "3", "First try."), ("9", "missing", "Orphan."), ("5", "3", "Again.")]
    messages = [{"uuid": uuid, "parent_message_uuid": up, "sender": "human", "text": text} for uuid, up, text in turns]
    messages[0]["attachments"] = [{"file_name": "paste.txt", "extracted_content": "One.\n\nTwo."}]
    talk = {"uuid": "c", "chat_messages": messages, "current_leaf_message_uuid": leaf}
    memory = node("a")
    memory.import_from(saved(tmp_path / "c.json", json.dumps([talk])), "u")
    assert sorted(said(memory)) == sorted(["Hello.", "One.", "Two.", "Orphan.", *kept])


def test_a_prompt_that_was_taken_back_is_left_behind(node, tmp_path):
    turns = [
        ("assistant", "Where?", "0"),
        ("user", "Ghent.", "1"),
        ("assistant", "Noted.", "2"),
        ("user", "Bruges.", "1"),
    ]
    records = [
        {"type": role, "uuid": str(number), "parentUuid": parent, "sessionId": "s", "message": {"content": text}}
        for number, (role, text, parent) in enumerate(turns, 1)
    ]
    memory = node("a")
    memory.import_from(saved(tmp_path / "s.jsonl", json_lines(*records)), "u")
    assert said(memory) == ["Where?", "Bruges."]


def test_a_title_across_a_table_does_not_hide_its_header():
    rows = [["Readings", "", ""], ["Date", "Site", "Remark"], ["2024-03-01", "North", "Cloudy"]]
    texts = [passage.text for passage in Outline().table(None, rows)]
    assert texts == ["Readings", "Date: 2024-03-01; Site: North; Remark: Cloudy"]
