"""The commands of the manual's walk-throughs run as their pages give them."""

import json
import re
import shutil

import pytest
from helpers import ROOT, contents, holds, texts
from loopback_proxy import reserved_port
from transcript import Stage, shows

from mnemule import Memory

MEM0 = ROOT / "tests/data/stores" / "mem0-qdrant"


class FieldStage(Stage):
    """The guide shows made-up ids. Each stands for what its pattern first finds in a command's output."""

    PATTERNS = (
        ("k3vq-7mzd-p2xa-w6rt-h4ne-c5yb", r"is managed, and its fingerprint is ([\w-]+)"),
        ("3f2a9c1e", r"declines the request (\w{8})"),
        ("77b01d42", r"(?m)^(\w{8}) .*Spare impellers"),
    )

    def __init__(self, folder, **variables):
        super().__init__(folder, **variables)
        self._real = {}

    def _take(self, step):
        command = step.command
        for shown, real in self._real.items():
            command = command.replace(shown, real)
        output = super()._take(step._replace(command=command))
        for shown, pattern in self.PATTERNS:
            if found := re.search(pattern, output):
                self._real.setdefault(shown, found[1])
        for shown, real in self._real.items():
            output = output.replace(real, shown)
        return output


def test_three_sites_and_a_stick(tmp_path):
    media = {name: tmp_path / name.lower() for name in ("STICK", "SAFE", "DISK")}
    for folder in media.values():
        folder.mkdir()
    with FieldStage(tmp_path, MNEMULE_HOME="~/memory", **media) as stage:
        stage.play("circles.md")
    for site in ("hq", "ridge", "delta", "clinic"):
        assert not holds(tmp_path / site, "penicillin")
        assert holds(tmp_path / site, "Zephyrine") == (site != "ridge")
    with Memory(tmp_path / "hq" / "memory") as hq, Memory(tmp_path / "delta" / "memory") as delta:
        assert len(texts(delta, "default")) == 5
        delta.sync(hq)
        assert texts(delta, "default") == texts(hq.in_circle("works"), "default")
        assert texts(hq.in_circle("main"), "default") == ["Spare impellers are in the blue crate."]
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
