"""The commands of the manual's walk-throughs run as their pages give them."""

import json
import shutil

import pytest
from helpers import ROOT, contents, holds, texts
from loopback_proxy import reserved_port
from transcript import Stage, shows

from mnemule import Memory

MEM0 = ROOT / "tests/data/stores" / "mem0-qdrant"


def test_three_sites_and_a_stick(tmp_path):
    media = {name: tmp_path / name.lower() for name in ("STICK", "KEYS", "DISK")}
    for folder in media.values():
        folder.mkdir()
    with Stage(tmp_path, MNEMULE_HOME="~/memory", **media) as stage:
        stage.play("guide-field.md")
    digests = set()
    for site in ("ridge", "delta", "clinic"):
        assert not holds(tmp_path / site, "penicillin")
        with Memory(tmp_path / site / "memory") as memory:
            assert len(texts(memory, "default")) == 4
            digests.add(memory.digest())
    assert len(digests) == 1
    assert not holds(media["DISK"], "penicillin")
    assert not holds(media["STICK"], "impellers")


def test_a_laptop_and_a_desktop(tmp_path):
    with reserved_port() as port, Stage(tmp_path, KEYS=tmp_path) as stage:
        stage.play("mcp.md", dict.fromkeys(["0.0.0.0:7411", "desktop:7411"], f"127.0.0.1:{port}"))


def test_a_mem0_application(tmp_path):
    with Stage(tmp_path) as stage:
        old = shutil.copytree(MEM0 / "qdrant", stage.home("app") / "data" / "qdrant")
        before = contents(old)
        stage.play("mem0.md")
    assert contents(old) == before
    with Memory(old.with_name("qdrant.mnemule")) as memory:
        for note in json.loads((MEM0 / "expected.json").read_text("utf-8"))["live"]:
            assert memory.get(note["id"])["memory"] == note["memory"]


@pytest.mark.parametrize("expected", [["Sent 2."], ["Sent"], ["Done.", "Sent 1."], ["... failed"]])
def test_a_page_that_is_wrong_would_be_noticed(expected):
    assert shows("Sent  1.\nDone.", ["Sent ...", "Done."])
    assert not shows("Sent  1.\nDone.", expected)
