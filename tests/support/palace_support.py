"""A log in memory, and the few helpers that the palace's tests share."""

import os
import random
import subprocess
import sys
import textwrap
from itertools import islice
from pathlib import Path

from blake3 import blake3

from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.source import Document, Scope, Visibility
from mnemule.palace.text.wording import read_wording

NOW_MS = 1_750_000_000_000  # Sunday 15 June 2025.
WORDS = """pump valve filter sensor gasket battery inverter antenna relay cable tank well fence gate shed barn ladder
leaking noisy rusty cracked loose replaced cleaned checked ordered north south ridge delta creek orchard""".split()  # noqa: SIM905


class Log:
    """Each entry writes one key. A snapshot does not see later entries."""

    def __init__(self, name="log"):
        self.name = name
        self.entries = []
        self.versions = {}
        self.read = 0

    def put(self, key, document):
        self.versions.setdefault(key, []).append((len(self.entries), document))
        self.entries.append(key)
        return key

    def add(self, text, **fields):
        return self.put(len(self.entries), note(text, **{"order": len(self.entries), **fields}))

    def fill(self, count, **fields):
        for _ in range(count):
            self.add(sentence(len(self.entries)), **fields)
        return self

    def snapshot(self):
        return Snapshot(self, len(self.entries))


class Snapshot:
    def __init__(self, log, end):
        self.log, self._end = log, end

    def end(self):
        return self._end

    def bytes_from(self, position):
        return 0

    def removals(self):
        return 0

    def fingerprint(self, position):
        assert 0 <= position < self._end
        return blake3(f"{self.log.name} {position} {self.log.entries[position]}".encode()).digest(8)

    def changes(self, start, stop):
        assert 0 <= start < stop <= self._end
        for key in dict.fromkeys(self.log.entries[start:stop]):
            self.log.read += 1
            yield key, [document for position, document in self.log.versions[key] if position < self._end][-1]


def note(text, user="u", agent=None, run=None, role="user", speaker=None, time_ms=NOW_MS, order=0, **rest):
    tiebreak = int.from_bytes(blake3(f"{order} {text}".encode(errors="replace")).digest(8))
    return Document(text, Scope(user, agent, run), role, speaker, time_ms, order, tiebreak, **{"last_day": None} | rest)


def sentence(seed):
    chance = random.Random(seed)
    return " ".join(chance.choices(WORDS, k=chance.randint(3, 9)))


def publish(path, pieces):
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    temporary.write_bytes(b"".join(pieces))
    temporary.replace(path)


def hits(palace, source, text, limit=None, user="u", agent=None, run=None, today=None, until_ms=None, period=None):
    snapshot = source.snapshot() if isinstance(source, Log) else source
    visibility = Visibility(Scope(user, agent, run), today, until_ms)
    return list(islice(palace.finder(snapshot, visibility).hits(Inquiry(read_wording(text), period)), limit))


def keys(palace, source, text, **options):
    return [hit.key for hit in hits(palace, source, text, **options)]


def run_python(code, *arguments, **environment):
    """Runs code in a new process, which can import this module, and returns the finished process."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
