"""A command in a new process imports what it needs, and none of the heavy modules that it doesn't."""

import json
import subprocess
import sys

import pytest

from mnemule import Memory

CAR = "My car is a red estate."
MODEL = {"onnxruntime", "tokenizers"}
LIBRARIES = {
    "anyio",
    "asyncio",
    "http.client",
    "importlib.metadata",
    "numba",
    "numpy.ma",
    "platformdirs",
    "rich",
    "zipfile",
}
HUB_CLIENT = {"huggingface_hub.file_download", "httpx"}
SYNCING = {"mnemule.node.fleet.exchanges", "mnemule.spool.exchange", "mnemule.transport.endpoint"}
WRITING = {"mnemule.node.notes.changes", "mnemule.node.detect.injection", "mnemule.trace.extract.message_reader"}
SEARCHING = {"mnemule.node.search.hits"}
OTHER_AREAS = {
    "mnemule.node.answers.briefing",
    "mnemule.node.cli.membership",
    "mnemule.node.experience.episodes",
    "mnemule.node.history.branches",
    "mnemule.node.importers.importer",
}
NEVER = LIBRARIES | HUB_CLIENT | OTHER_AREAS

COMMAND = "from mnemule.node.cli.main import main; main()"
LISTING = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


@pytest.fixture
def store(tmp_path, minilm):
    with Memory(tmp_path / "store", encoder="minilm") as memory:
        memory.add([CAR, "I live in Ghent.", "Pump 3 is in bay 2."], user_id="default")
        memory.reindex()
    return tmp_path / "store"


def run(code, *arguments, given=""):
    """Returns what a program prints, and the modules that it has imported by its end."""
    command = [sys.executable, "-P", "-c", f"{LISTING}\n{code}", *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    return done.stdout, set(done.stderr.splitlines()[-1].split())


def test_a_search_goes_by_meaning_and_loads_nothing_for_writes_or_syncs(store):
    shown, modules = run(COMMAND, "--store", store, "search", "Which vehicle do I own?")
    assert CAR in shown.splitlines()[1]
    assert modules >= MODEL | SEARCHING
    assert sorted(modules & (NEVER | WRITING | SYNCING | {"cryptography", "filelock"})) == []


def test_an_add_loads_neither_the_model_nor_the_search(store):
    _, modules = run(COMMAND, "--store", store, "add", "Pump 3 is in bay 4.")
    assert modules >= WRITING
    assert sorted(modules & (NEVER | MODEL | SEARCHING | SYNCING | {"filelock"})) == []


def test_a_script_that_lists_and_syncs_loads_neither_the_model_nor_click(store, tmp_path):
    script = """
from mnemule import Memory
with Memory(sys.argv[1]) as memory:
    memory.get(memory.get_all(user_id="default")["results"][0]["id"])
    memory.status()
    memory.sync(sys.argv[2])
"""
    _, modules = run(script, store, tmp_path / "spool")
    assert modules >= SYNCING
    assert sorted(modules & (MODEL | SEARCHING | HUB_CLIENT | {"click", "numba"})) == []


def test_the_prompt_hook_loads_no_more_than_a_search(store, tmp_path):
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(tmp_path), "prompt": "Where is pump 3 now?"}
    shown, modules = run(COMMAND, "--store", store, "hook", "--wait", given=json.dumps(event))
    assert "bay 2" in shown
    assert sorted(modules & (NEVER | WRITING | SYNCING | {"cryptography", "mnemule.node.agents.capture"})) == []
