"""Running a library's reader on one file, in a process whose memory, time and output are capped.

A few kilobytes of a workbook or PDF can stand for gigabytes, and a library can't be stopped from within. The process
writes the file's parts as lines of JSON. It ends before any is used, so a file is taken or refused as a whole.
"""

import json
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.office.kinds import PDF, WORD

MIB = 1024 * 1024
# A file may always expand to the first size, as XML and as text, and beyond it to so many times its own.
EXPANDED_FREE_BYTES = 64 * MIB
EXPANDED_MAX_RATIO = 50
MEMORY_MAX_BYTES = 200 * MIB
CPU_FREE_S = 30
CPU_MAX_S_PER_MIB = 120
_FOLDER = Path(__file__).parent


class Parts:
    """The parts of a converted file. Each is a list that starts with its kind."""

    def __init__(self, file: IO[bytes], source: Source) -> None:
        self._file, self._source = file, source
        self._size = max(file.seek(0, 2), 1)

    def read(self, start: int = 0) -> Iterator[tuple[int, list[Any]]]:
        """Yields the parts from an offset on, each with the offset of the next. Readings may be interleaved."""
        while self._file.seek(start) >= 0 and (line := self._file.readline()):
            start += len(line)
            self._source.done = self._source.size * start // self._size
            yield start, json.loads(line)


@contextmanager
def converted(source: Source, kind: str) -> Iterator[Parts]:
    """Gives the parts of a file. Raises UnreadableError if it is damaged, encrypted or past a limit."""
    expanded_max = max(EXPANDED_FREE_BYTES, EXPANDED_MAX_RATIO * source.size)
    # The library for Word holds a document's pictures in memory.
    memory_max = MEMORY_MAX_BYTES + (source.size if kind == WORD else 0)
    cpu_max_s = CPU_FREE_S + CPU_MAX_S_PER_MIB * source.size // MIB
    limits = {
        "memory": f"reading it takes more than the limit of {memory_max // MIB:,} MiB of memory; split it",
        "text": f"it expands to more than the limit of {expanded_max:,} bytes; split it",
        "time": f"reading it takes more than the limit of {cpu_max_s:,} seconds; split it",
    }
    with source.on_disk() as file, tempfile.TemporaryFile() as output:
        if kind != PDF and _unpacked_bytes(file) > expanded_max:
            raise UnreadableError(limits["text"])
        caps = map(str, (memory_max, expanded_max, cpu_max_s))
        # -P keeps this folder off the path, where its modules would hide the libraries' own.
        command = [sys.executable, "-P", str(_FOLDER / "worker.py"), str(_FOLDER / f"{kind}_parts.py"), *caps]
        done = subprocess.run(command, stdin=file, stdout=output, stderr=subprocess.PIPE, check=False)
        if done.returncode:
            raise UnreadableError(_reason(done, limits))
        yield Parts(output, source)


def _unpacked_bytes(file: IO[bytes]) -> int:
    """Returns the size that the parts declare. zipfile never gives more of one than that, if it is deflated."""
    with zipfile.ZipFile(file) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def _reason(done: subprocess.CompletedProcess[bytes], limits: dict[str, str]) -> str:
    if done.returncode > 0:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return limits.get(said) or said or "it is damaged"
    if -done.returncode == getattr(signal, "SIGXCPU", None):
        return limits["time"]
    # A library in C ends its process when it is denied memory.
    return f"it is damaged, or {limits['memory']}"
