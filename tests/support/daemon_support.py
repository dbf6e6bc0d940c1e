import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

DEADLINE_S = 90
NEVER_S = 3600
# The daemon's limits for a stop are seconds, which a busy machine can use up. So each test chooses them.
LAUNCHER = """
from mnemule.node.daemon import intervals
intervals.FINISH_WITHIN_S, intervals.LEAVE_WITHIN_S = {}, {}
from mnemule.node.cli.main import main
main()
"""


def until(condition, explain=str):
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out. {explain()}"
        time.sleep(0.05)
    return result


def footprint(*folders):
    """Changes with any write, even of the same bytes. LMDB's lock file lists readers, and is never flushed."""
    paths = [path for folder in folders for path in (folder, *folder.rglob("*")) if path.name != "lock.mdb"]
    try:
        return {path: path.stat().st_ctime_ns for path in paths}
    except FileNotFoundError:
        return object()


def until_still(*folders, quiet_s=2.5):
    def is_still():
        before = footprint(*folders)
        time.sleep(quiet_s)
        return before == footprint(*folders)

    until(is_still, lambda: "The writing never ends.")


def bulky_text(size_bytes):
    """Text that doesn't compress to less than half, and is quick to index."""
    return os.urandom(size_bytes // 2).hex()


class Running:
    """A real `mnemule run`, whose log is a file beside its store."""

    def __init__(self, store, *flags, wrapper=(), finish_s=NEVER_S, leave_s=NEVER_S):
        mnemule = [sys.executable, "-P", "-c", LAUNCHER.format(finish_s, leave_s)]
        self._log = Path(f"{store}.log")
        with self._log.open("w") as log:
            command = [*wrapper, *mnemule, "--store", store, "run", *flags]
            self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log(), self.log()

    def log(self):
        return self._log.read_text()

    def until(self, condition):
        def met():
            was_running, result = self.process.poll() is None, condition()
            assert result or was_running, self.log()
            return result

        return until(met, self.log)

    def says(self, text, times=1):
        self.until(lambda: self.log().count(text) >= times)

    @property
    def port(self):
        return int(self.until(lambda: re.search(r"Listening on tcp://127.0.0.1:(\d+)\n", self.log()))[1])

    @property
    def address(self):
        return f"tcp://127.0.0.1:{self.port}"

    def stop(self, signal_number=signal.SIGTERM, last_words="Stopped."):
        self.says("is running")  # Before that, a signal is a kill.
        self.process.send_signal(signal_number)
        self.ends(last_words)

    def ends(self, last_words="Stopped."):
        assert self.process.wait(DEADLINE_S) == 0, self.log()
        assert self.log().splitlines()[-1] == last_words

    def kill(self):
        self.process.kill()
        self.process.wait()


def listening(store, *flags, **options):
    return Running(store, "--listen", "tcp://127.0.0.1:0", *flags, **options)
