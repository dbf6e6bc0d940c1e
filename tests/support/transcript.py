"""Plays a guide's `console` blocks, each prompt on a machine of its own, and holds the output to the page.

`ridge$ COMMAND` runs in a shell, and in the background if it ends in `&`. `ridge agent> TOOL JSON` calls the MCP server
that Claude Code is set up with there. The lines under a prompt must appear in its output in that order, `...` standing
for anything. A Python block whose first line is `# NAME.py` is saved under that name on every machine.
"""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import anyio
from helpers import MNEMULE, ROOT
from mcp import Client, StdioServerParameters

DOCS = ROOT / "docs"
DEADLINE_S = 120
PROMPT = re.compile(r"(\w+)(\$| agent>) (.*)")
# With a daemon at work, what these show is only a matter of time.
LOOKS = re.compile(r"recall |mnemule (search|status|list)\b")


class Step(NamedTuple):
    machine: str
    by_agent: bool
    command: str
    expected: list[str]


def steps(page):
    found = []
    for block in re.findall(r"^```console\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        for line in filter(None, block.splitlines()):
            if prompt := PROMPT.fullmatch(line):
                found.append(Step(prompt[1], prompt[2] != "$", prompt[3], []))
            else:
                found[-1].expected.append(line)
    return found


def shows(output, expected):
    """Runs of spaces count as one, since a table's columns are as wide as their contents."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    patterns = (".*".join(map(re.escape, " ".join(line.split()).split("..."))) for line in expected)
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


class Stage:
    def __init__(self, folder, **variables):
        self._folder = folder
        self._variables = {name: str(value) for name, value in variables.items()}
        self._scripts = {}
        self._background = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._background:
            process.kill()
            process.wait()

    def home(self, machine):
        (self._folder / machine).mkdir(exist_ok=True)
        return self._folder / machine

    def play(self, name, replacing=()):
        page = (DOCS / name).read_text("utf-8")
        for old, new in dict(replacing).items():
            assert old in page
            page = page.replace(old, new)
        self._scripts = dict(re.findall(r"^```python\n# (\w+\.py)\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
        assert steps(page)
        for step in steps(page):
            deadline = time.monotonic() + (DEADLINE_S if self._background and LOOKS.match(step.command) else 0)
            while not shows(output := self._take(step), step.expected):
                assert time.monotonic() < deadline, f"{step}\ngave:\n{output}"

    def _environment(self, machine):
        home = self.home(machine)
        variables = {name: re.sub("^~", str(home), value) for name, value in self._variables.items()}
        path = os.pathsep.join([str(Path(MNEMULE).parent), os.environ["PATH"]])
        # Each machine has a home of its own, and would download the search model into it.
        return {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1", **variables}

    def _take(self, step):
        if step.by_agent:
            return anyio.run(self._call_tool, step)
        home = self.home(step.machine)
        for name, script in self._scripts.items():
            (home / name).write_text(script, "utf-8")
        options = {"cwd": home, "env": self._environment(step.machine), "stdin": subprocess.DEVNULL}
        if step.command.endswith("&"):
            self._background.append(subprocess.Popen(["sh", "-c", f"exec {step.command[:-1]}"], **options))
            return ""
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(["sh", "-euc", step.command], timeout=DEADLINE_S, **merged, **options)
        assert done.returncode == 0, f"{step}\ngave:\n{done.stdout}"
        return done.stdout

    async def _call_tool(self, step):
        home = self.home(step.machine)
        entry = json.loads((home / ".claude.json").read_text("utf-8"))["mcpServers"]["mnemule"]
        server = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=self._environment(step.machine), cwd=home
        )
        tool, arguments = step.command.split(" ", 1)
        async with Client(server, read_timeout_seconds=DEADLINE_S) as client:
            result = await client.call_tool(tool, json.loads(arguments))
        assert not result.is_error, result.content
        return result.content[0].text
