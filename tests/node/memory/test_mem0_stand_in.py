"""Programs that import `mem0`, each in a process of its own. The two integrations are the published ones."""

import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT, texts

from mnemule import Memory

# No test may report to a framework's makers, or reach any other host.
OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("NETWORK", arguments[1:])
        raise OSError("the test is offline")
sys.addaudithook(refuse)
"""
STAND_IN = "import mnemule\nmnemule.stand_in_for_mem0()\n"


@pytest.fixture
def run(tmp_path):
    def run(script):
        settings = {"MNEMULE_HOME": str(tmp_path / "store"), "AGNO_TELEMETRY": "false", "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(
            [sys.executable, "-c", OFFLINE + script],
            cwd=tmp_path,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_llamaindex_with_the_client_and_with_a_configuration(run, tmp_path):
    """It starts with the manual's example, since LlamaIndex is too slow to import twice."""
    page = (ROOT / "docs" / "mem0.md").read_text()
    (example,) = re.findall(r"^```python\n(import mnemule\n.*?)^```", page, re.DOTALL | re.MULTILINE)
    script = """
for open_memory in (
    lambda: Mem0Memory.from_client({"user_id": "u"}, api_key="unused"),
    lambda: Mem0Memory.from_config({"user_id": "u"}, {"vector_store": {"config": {"path": "qdrant"}}}),
):
    memory = open_memory()
    memory.put(ChatMessage(role="user", content="I keep bees."))
    memory.set([*memory.get_all(), ChatMessage(role="assistant", content="Lovely.")])
    print("I keep bees." in open_memory().get("How are my bees?")[0].content)
mnemule.Memory().add(ChatMessage(role="assistant", content="Directly."), user_id="u")
"""
    assert run(example + script) == ["True"] * 3
    with Memory(tmp_path / "store") as default, Memory(tmp_path / "qdrant.mnemule") as configured:
        assert texts(default) == ["Directly.", "I keep bees.", "Lovely."]
        assert texts(configured) == ["I keep bees.", "Lovely."]


def test_agno_with_the_client_and_with_a_configuration(run):
    script = """
import json
from agno.run import RunContext
from agno.tools.mem0 import Mem0Tools

context = RunContext(run_id="r", session_id="s", user_id="u")
for tools in (Mem0Tools(api_key="unused", org_id="o", project_id="p"), Mem0Tools(config={"path": "own"})):
    print(json.loads(tools.add_memory(context, "I keep bees."))["results"][0]["event"])
    tools.add_memory(context, {"van": "blue"})
    print(json.loads(tools.search_memory(context, "bees"))[0]["memory"])
    print(len(json.loads(tools.get_all_memories(context))))
    tools.delete_all_memories(context)
    print(tools.get_all_memories(context))
"""
    assert run(STAND_IN + script) == ["ADD", "I keep bees.", "2", "[]"] * 2


def test_mem0s_modules_come_before_an_installed_mem0(run, tmp_path):
    (tmp_path / "mem0").mkdir()
    for name in ("__init__", "llms"):
        (tmp_path / "mem0" / f"{name}.py").write_text("raise SystemExit('the real one')")
    script = """
import importlib.util
import mem0.exceptions
from mem0 import AsyncMemory, AsyncMemoryClient, Memory, MemoryClient
from mem0.client.types import AddMemoryOptions, SearchMemoryOptions
from mem0.configs.base import MemoryConfig
from mem0.exceptions import MemoryNotFoundError, RateLimitError
from mem0.llms.configs import LlmConfig
from mem0.vector_stores.configs import VectorStoreConfig

mnemule.stand_in_for_mem0()
print(importlib.util.find_spec("mem0").name, mem0.client.main.MemoryClient is MemoryClient)
Memory(MemoryConfig(vector_store=VectorStoreConfig(provider="faiss", config={"path": "f"}), llm=LlmConfig())).close()
client = MemoryClient()
client.add("I keep bees.", AddMemoryOptions(filters={"user_id": "u"}))
print(client.search("bees", SearchMemoryOptions(filters={"user_id": "u"}, top_k=1))["results"][0]["memory"])
try:
    client.get("0" * 32)
except MemoryNotFoundError as error:
    print(isinstance(error, mem0.exceptions.MemoryError))
"""
    assert run(STAND_IN + script) == ["mem0 True", "I keep bees.", "True"]
    assert (tmp_path / "f.mnemule").is_dir()


def test_it_is_too_late_once_mem0_is_imported(run, tmp_path):
    (tmp_path / "mem0.py").touch()
    script = "import mem0, mnemule\ntry: mnemule.stand_in_for_mem0()\nexcept mnemule.UsageError as e: print(e)"
    assert "before anything that imports it" in run(script)[0]
