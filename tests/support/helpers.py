import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from click.testing import CliRunner

from mnemule.node.cli import main

ROOT = Path(__file__).parents[2]
MNEMULE = str(Path(sys.executable).with_name("mnemule"))
YEAR_2100 = 4_102_444_800.0


def add(memory, text, user_id="u", **options):
    return memory.add(text, user_id=user_id, **options)["results"][0]["id"]


def texts(memory, user_id="u"):
    return sorted(note["memory"] for note in memory.get_all(user_id=user_id, limit=1_000_000)["results"])


def hits(memory, query, user_id="u", **options):
    return [hit["memory"] for hit in memory.search(query, user_id=user_id, **options)["results"]]


def contents(folder):
    # Closing LMDB's lock file would drop this process's locks on it.
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock.mdb"}


def size(folder):
    return sum(map(len, contents(folder).values()))


def holds(folder, word):
    return any(word.lower().encode() in content.lower() for content in contents(folder).values())


def converge(folder, *nodes):
    for memory in (*nodes, *nodes):
        memory.sync(folder)
    assert len({memory.digest() for memory in nodes}) == 1


def cli(*args, code=0, **options):
    """Runs the installed command."""
    done = subprocess.run([MNEMULE, *map(str, args)], capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def invoke(*args, code=0, **options):
    """Runs a command in this process. Use `cli` to test the start, the terminal, the log or another process's view."""
    done = CliRunner().invoke(main.cli, list(map(str, args)), prog_name="mnemule", catch_exceptions=False, **options)
    assert done.exit_code == code, done.stderr
    return done


class Clock:
    def __init__(self, day):
        self.set(day)

    def set(self, day):
        self.seconds = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()

    def __call__(self):
        return self.seconds
