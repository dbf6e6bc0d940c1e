"""The manual's examples run, its links lead somewhere, and it leaves nothing public out."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from mnemule import Memory

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = ["crdt", "node", "palace", "sim", "spool", "trace", "transport"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def run(command, folder):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, cwd=folder, env=os.environ | path, check=True, capture_output=True, text=True).stdout


def test_the_readmes_walk_through(tmp_path):
    assert "Pump 3 is in bay 2." in run(["sh", "-ec", blocks("README.md", "sh")[1]], tmp_path)
    context = run([sys.executable, "-c", blocks("README.md", "python")[0]], tmp_path)
    assert "pump 3 located_in bay 7" in context.lower().splitlines()[2]


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^(uv run pytest.*?) +#", blocks("README.md", "sh")[0], re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


@pytest.mark.parametrize("page", ["docs/python.md", "docs/search.md", "docs/facts.md", "docs/guards.md"])
def test_the_python_examples_run(node, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    exec("\n".join(examples), {"memory": node("a")})
    assert examples


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), anchor


@pytest.mark.parametrize(
    ("contents", "folder"), [("README.md", "docs"), ("docs/internals/README.md", "docs/internals")]
)
def test_every_page_is_listed(contents, folder):
    contents = ROOT / contents
    listed = {contents.parent / target for target in re.findall(r"\]\((\S+?\.md)\)", contents.read_text())}
    assert set((ROOT / folder).glob("*.md")) - listed - {contents} == set()


def test_the_pages_that_the_code_names_exist():
    sources = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", [PAGES[0], *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name)
def test_the_users_pages_say_change_and_erasure(page):
    # The keys of results keep their names, both in code and in the reference's list of result types.
    without_keys = re.sub(r"^- `[A-Z]\w+`: .*", "", page.read_text(), flags=re.MULTILINE)
    prose = re.sub(r"```.*?```|`.*?`", "", without_keys, flags=re.DOTALL)
    assert re.findall(r"\b(?:ops?|pills?)\b", prose, re.IGNORECASE) == []


def test_every_call_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    calls = [name for name, _ in inspect.getmembers(Memory, callable) if not name.startswith("_")]
    assert [name for name in calls if not re.search(rf"[`.]{name}[`(]", manual)] == []
