import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
from python_reference import parameters, public_methods

import mnemule
from mnemule import AsyncMemory

PLAIN_CALLS = ("__init__", "close", "from_config", "in_circle", "in_project")
# Reading only the interface's own modules takes mypy a few seconds, where the whole package takes a minute.
MYPY_SETTINGS = """\
[mypy]
follow_imports = skip
[mypy-mnemule,mnemule.node,mnemule.node.memory.*,mnemule.node.results.*,mnemule.node.base.*]
follow_imports = silent
"""
PROGRAM = """\
from mnemule import AsyncMemory

async def main() -> None:
    memory = AsyncMemory("ridge", name="ridge")
    await memory.add("The gate is open.", user_id="ops", llm=None)
    found = await memory.search("gate", user_id="ops", metadata_filters={"site": "ridge"})
    found["results"][0]["memory"].upper()
    await memory.get(memory_id="3f2a")
    await memory.sync(memory)
    AsyncMemory("ridge", durability="some")  # arg-type
    AsyncMemory("ridge", nme="ridge")  # call-arg
    await memory.add("The gate is open.", user="ops")  # call-arg
    await memory.search("gate", limit="5")  # arg-type
    await memory.learn("the card is full")  # call-arg
    await memory.sync("stick", fresh="yes")  # arg-type
    await memory.forget()  # attr-defined
    (await memory.status())["notes"].upper()  # attr-defined
    memory.reset()  # unused-coroutine
"""


@pytest.mark.parametrize(("name", "method"), public_methods().items(), ids=public_methods())
def test_each_method_of_memory_is_there_with_all_its_arguments(name, method):
    def shape(function):
        return [(each.name, each.kind, each.default) for each in parameters(function)]

    twin = getattr(AsyncMemory, name)
    assert shape(twin) == shape(method)
    assert twin.__doc__
    assert inspect.iscoroutinefunction(twin) == (name not in PLAIN_CALLS)


def test_mypy_accepts_right_calls_and_catches_wrong_ones(tmp_path):
    (tmp_path / "mnemule").symlink_to(Path(mnemule.__file__).parent)
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "program.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    caught = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", report, flags=re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert caught == [(str(number), line.split("# ")[1]) for number, line in lines if "# " in line], report
