"""Faults are made to happen twice, in other folders and on other lines, by the real programs."""

import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemule.node.detect.signatures import action_key, gist, signature

PYTHON = [
    "def load(): return {}['rate']\nload()",
    "def load(): return {}['flow']\nload()",
    "def save(): return {}['rate']\nsave()",
    "import os\nopen(os.path.abspath('pumps.json'))",
    "import os\nopen(os.path.abspath('valves.json'))",
    "import tempfile\nopen(tempfile.mkdtemp(dir='.') and tempfile.gettempdir())",
    "import tempfile\nopen(tempfile.mktemp('.csv', 'upload_', '/tmp'))",
    "import json, os\ndef read(): json.loads(' ' * (os.getpid() % 97) + '{')\nread()",
    "import json, os\ndef fetch(): json.loads(' ' * (os.getpid() % 97) + '{')\nfetch()",
    "import datetime, os, time, uuid\n"
    "raise RuntimeError(f'{object()} {uuid.uuid4()} {datetime.datetime.now()} pid {os.getpid()} {time.time()}')",
    "rate = 0\nassert rate > 0",
    "flow = 0\nassert flow > 0",
    "try: {}['rate']\nexcept KeyError as error: raise RuntimeError('no settings') from error",
    "try: int('x')\nexcept ValueError as error: raise RuntimeError('no settings') from error",
    "raise ExceptionGroup('tasks', [KeyError('rate')])",
    "raise ExceptionGroup('tasks', [KeyError('flow')])",
    "def again(): again()\nagain()",
    "def broken(:",
    "import pumplib",
    "import valvelib",
]
NODE = [
    "function load(c) { return c.pump.rate }\nload({})",
    "function load(c) { return c.pump.flow }\nload({})",
    "function save(c) { return c.pump.rate }\nsave({})",
    "require('fs').readFileSync(__dirname + '/pumps.json')",
    "require('fs').readFileSync(__dirname)",
    "require('pumplib')",
    "require('valvelib')",
    "async function poll() { throw new Error(`job ${process.pid} died ${new Date().toISOString()}`) }\npoll()",
    "JSON.parse(' '.repeat(process.pid % 97) + '{x')",
    "throw new Error('no settings', { cause: new RangeError('rate') })",
    "throw new Error('no settings', { cause: new RangeError('flow') })",
]
C = [
    "int main(void) { return rate; }",
    "int main(void) { return flow; }",
    "int load(void) { return rate; }",
    "int main(void) { return 1 }",
    "#include <pumplib.h>",
    "#include <valvelib.h>",
    "int rate(void);\nint main(void) { return rate(); }",
    "int flow(void);\nint main(void) { return flow(); }",
]


def output_of(command, source, folder, locale):
    folder.mkdir()
    (folder / command[-1]).write_text(source)
    words = [*command[:-1], str(folder / command[-1])]
    done = subprocess.run(words, cwd=folder, env=os.environ | {"LC_ALL": locale}, capture_output=True, text=True)
    assert done.returncode
    return done.stderr


@pytest.mark.parametrize(
    ("command", "sources", "above"),
    [
        ([sys.executable, "-S", "main.py"], PYTHON, "import sys\n\nprint('INFO starting', file=sys.stderr)\n"),
        (["node", "main.js"], NODE, "\n\nconsole.error('INFO starting')\n"),
        (["gcc", "-Wall", "main.c"], C, "\n\nvoid idle(void) { int unused; }\n"),
    ],
    ids=["python", "node", "gcc"],
)
def test_the_same_fault_matches_and_others_dont(tmp_path, command, sources, above):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    seen = {}
    for number, source in enumerate(sources):
        first = output_of(command, source, tmp_path / f"ridge{number}", "C")
        second = output_of(command, above + source, tmp_path / f"delta{number}", "C.UTF-8")
        assert first != second
        assert gist(first) == gist(second)
        assert seen.setdefault(signature("error", first), source) == source


@pytest.mark.parametrize(
    ("shape", "one", "other"),
    [
        ("{} disk is full", "2026-03-01 10:15:00,123", "2027-11-09T01:02:03+02:00"),
        ("[{}] disk is full", "Tue Mar  3 10:15:00 2026", "09/Nov/2027:01:02:03 +0000"),
        ("{}: disk is full", "Mar  3 10:15:00 ridge logger[411]", "Nov 19 01:02:03 delta logger[9]"),
        ("can't open {}/pumps.db", "/home/ada/code", "/Users/sam/work/field"),
        ("can't open {}pumps.db", "C:\\Users\\ada\\AppData\\Local\\Temp\\x1\\", "/var/folders/ab/cd/T/y/"),
        ("can't write {}", "/tmp/tmpabcdefgh", "/var/tmp/build-7/out"),
        ("segfault at {}", "0x7ffd1c2a", "0x000055d0c0ffee00"),
        ("request {} failed", "req_011CRkWmAbCdEfGhIjKl", "req_9zYxWvUtSrQpOnMlKj"),
        ("failed, request_id={}", "abc", "77"),
        ("container {} is gone", "3f2a9c1be07d", "a07be1190c55"),
        ("timed out after {}", "30.02s", "1500 ms"),
        ("reset by {}", "10.0.0.7:51234", "192.168.1.20:40112"),
        ("(node:{}) out of memory", "41", "5120"),
        ("src/pump.ts({}): error TS2304: Cannot find name 'rate'.", "3,7", "41,12"),
        ("{0}.c: In function 'main':\n{0}.c:1:2: error: 'rate' undeclared", "first", "second"),
        ("see /home/ada/.npm/_logs/{}-debug-0.log", "2026-03-01T10_15_00_123Z", "2027-01-09T01_02_03_004Z"),
        ("bash: line 3: {} Segmentation fault (core dumped) ./pump", "41", "5120"),
        ("lost the hub at {}", "9:05", "22:41"),
        ("can't open {}l.csv", "\u00d6", "O\u0308"),
        ("main.go:{}: undefined: rate", "3:7", "41:12"),
        ("{}disk is full", "\x1b[31m", ""),
        ("Traceback:\r\n  File \"a.py\", line 1, in f\r\nNameError: no 'rat'{}", ". Did you mean: 'rate'?", ""),
        ("thread 'main' {}:\nindex out of bounds", "(91) panicked at b.rs:1:60", "(7) panicked at src/b.rs:9:2"),
        ("java.lang.Error: {}\n\tat B.main(B.java:1)", "Pump@25bbf683", "Pump@abcdef"),
        ("ok\n" * 9 + "{}\nFAILED test_rate", "collected 9 items", "collected 12 items"),
    ],
)
def test_what_is_ignored(shape, one, other):
    assert gist(shape.format(one)) == gist(shape.format(other))


@pytest.mark.parametrize(
    ("shape", "one", "other"),
    [
        ("HTTP {} from the hub", "404", "503"),
        ("OSError: [Errno {}]", "28", "13"),
        ("exited with code {}", "1", "137"),
        ("failed with error {}", "0x80070005", "0x80070057"),
        ("SQLSTATE[{}]", "23505", "40001"),
        ("{}: refused", "ORA-00942", "ORA-01017"),
        ("pump {} loses prime", "3", "4"),
        ("refused by {}", "10.0.0.7:5432", "10.0.0.7:6379"),
        ("refused by {}", "hub.example.org:5432", "hub.example.org:6379"),
        ("can't open {}", "/dev/ttyUSB0", "/dev/ttyUSB1"),
        ("can't open {}", "/etc/pump/config", "/etc/valve/config"),
        ("no answer from {}", "0x48", "0x76"),
        ("no symbol {}", "sha256_update", "sha512_update"),
        ("no class {}", "Float32Array", "Float64Array"),
        ("needs numpy {}", "1.26.4", "2.0.1"),
        ("Deploy failed\nreason: {}", "disk full", "bad key"),
        ("A.java:1: error: cannot find symbol\n  symbol:   variable {}", "rate", "flow"),
        ("error[E0308]: mismatched types\n --> a.rs:1:2\n  |   ---   ^^^ expected `{}`", "i32", "bool"),
        ("ok\n" * 9 + "FAILED {}", "test_rate", "test_flow"),
    ],
)
def test_what_tells_faults_apart(shape, one, other):
    assert signature("error", shape.format(one)) != signature("error", shape.format(other))


def test_a_fault_at_the_end_of_a_long_log_is_found():
    fault = 'Traceback (most recent call last):\n  File "a.py", line 1, in flush\nOSError: full'
    assert gist("reading sensor\n" * 100_000 + fault) == ["OSError: full", "in flush"]


def test_in_a_command_numbers_and_case_count():
    assert signature("tool_call", "read a.py line 10") != signature("tool_call", "read a.py line 50")
    assert signature("tool_call", "cat /tmp/a1/x.txt") == signature("tool_call", "cat  /tmp/b2/x.txt")
    assert action_key("Bleed the intake.") == action_key("bleed the  intake")
    assert action_key("chmod -r") != action_key("chmod -R")


@given(st.lists(st.sampled_from(['  File "a", line 1', "    at f (a:1)", "Error:", "/tmp/.", "\n", " | "]) | st.text()))
def test_any_text_has_a_signature(pieces):
    assert len(signature("error", "".join(pieces))) == 16
