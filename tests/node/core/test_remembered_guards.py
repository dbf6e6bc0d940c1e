"""A store remembers `sandbox` and `pii`, and only a deliberate change loosens them."""

import errno
import json

import pytest
from helpers import add, cli, holds, texts

from mnemule import DamagedError, Memory, RefusedError
from mnemule.node.base.home import Host
from mnemule.spool.files import LocalFiles

ADDRESS = "ines@quillfeather.example"
TOKEN = "ghp_" + "q7Zk2Lm9Xv4Tb8Rn1Wc6Yd3Hs5Jf0Pa7Ue2G"  # Made up.


def test_later_openers_get_them(node, tmp_path):
    node("a")
    node("a", pii="redact", sandbox=True)
    later = node("a")
    add(later, f"Ines is at {ADDRESS}.", agent_id="scout")
    assert texts(later) == []
    assert not holds(tmp_path / "a", ADDRESS)


def test_a_looser_value_binds_only_its_opener(node):
    node("a", pii="block", sandbox=True)
    add(node("a", pii="keep", sandbox=False), f"Ines is at {ADDRESS}.", agent_id="scout")
    later = node("a")
    assert (texts(later), later.guards()) == ([f"Ines is at {ADDRESS}."], {"sandbox": True, "pii": "block"})
    with pytest.raises(RefusedError):
        add(later, f"Write to {ADDRESS}.")
    assert later.set_guards(pii="keep") == node("a").guards() == {"sandbox": True, "pii": "keep"}
    add(later, f"Write to {ADDRESS}.")


def test_a_branch_follows_its_store(node, tmp_path):
    node("a").branch("trial").close()
    node("a", pii="redact")
    cli("--store", tmp_path / "a", "--branch", "trial", "add", f"Ines is at {ADDRESS}.")
    assert not holds(tmp_path / "a", ADDRESS)


@pytest.mark.parametrize("content", ["", "[]", '{"pii": "redcat"}', '{"sandbox": "no"}'])
def test_a_damaged_file_does_not_turn_them_off(node, tmp_path, content):
    node("a", pii="redact").close()
    (tmp_path / "a" / "guards.json").write_text(content)
    with Memory(tmp_path / "a") as memory:
        with pytest.raises(RefusedError):
            add(memory, f"Ines is at {ADDRESS}.")
        with pytest.raises(DamagedError, match=r"guards\.json"):
            memory.guards()


def test_a_store_opens_with_them_on_a_full_disk(node, caplog):
    class Full(LocalFiles):
        def write(self, *_):
            raise OSError(errno.ENOSPC, "No space left on device")

    add(node("a"), "The gate is open.")
    assert texts(node("a", pii="redact", host=Host(files=Full()))) == ["The gate is open."]
    assert "can't remember" in caplog.text


def test_on_the_command_line(node, tmp_path):
    store = ("--store", tmp_path / "a")
    cli(*store, "--sandbox", "init")
    note = cli(*store, "add", "The gate is open.", "--agent", "scout").stdout.strip()
    assert "gate" not in cli(*store, "list").stdout
    cli(*store, "promote", note)
    cli(*store, "update", note, "The gate is shut.")
    assert "shut" in cli(*store, "list").stdout
    assert json.loads(cli(*store, "guards", "--no-sandbox", "--json").stdout) == {"sandbox": False, "pii": "keep"}


def test_a_hook_writes_to_the_sandbox_that_the_store_remembers(node, tmp_path):
    memory = node("a", sandbox=True)
    turn = {"type": "user", "uuid": "1", "sessionId": "s", "message": {"role": "user", "content": "The gate is open."}}
    (tmp_path / "session.jsonl").write_text(json.dumps(turn | {"parentUuid": None, "gitBranch": TOKEN}) + "\n")
    event = {"hook_event_name": "Stop", "transcript_path": str(tmp_path / "session.jsonl"), "cwd": str(tmp_path)}
    cli("--store", tmp_path / "a", "hook", "--wait", input=json.dumps(event))
    assert [note["memory"] for note in memory.sandboxed()] == ["The gate is open."]
    assert not holds(tmp_path / "a", TOKEN)


def test_only_what_a_person_typed_keeps_its_secret(node):
    memory = node("a")
    memory.add([{"role": role, "content": f"{role}: {TOKEN}"} for role in ("user", "assistant", "tool")], user_id="u")
    memory.update_scratchpad(note=f"pad: {TOKEN}", user_id="u", run_id="r")
    memory.record_denial(f"a call with {TOKEN}")
    assert [text for text in texts(memory) if TOKEN in text] == [f"user: {TOKEN}"]
    assert TOKEN not in str(memory.audit_trail())


def test_a_key_of_the_metadata_is_a_label(node):
    memory = node("a", pii="redact")
    note = add(
        memory, "The router.", metadata={"password": "swordfish", "room": "attic", "more": {"api_key": "k" * 12}}
    )
    expected = {"password": "[redacted password]", "room": "attic", "more": {"api_key": "[redacted api_key]"}}
    assert memory.get(note)["metadata"] == expected
