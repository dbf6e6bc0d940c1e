import re
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_short_soak_keeps_its_notes_writes_nothing_while_idle_and_fails_over_its_limit(tmp_path):
    options = ["--days", 2, "--rate", 2, "--notes", 10, "--encoder", "hologram", "--idle", 0.6]
    command = [sys.executable, "-P", "-m", "mnemule.sim.bench.soak", *options, "--limit", 20, "--folder", tmp_path]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "")
    state, written = (table.splitlines() for table in done.stdout.split("\n\n")[:2])
    # 10 to start with, 2 notes and 2 readings, 3 episodes and their lesson, 50 of the peer's, and one erased.
    assert state[1].split()[:2] == ["2", "67"]
    megabytes = dict(zip(written[1].split(), map(float, written[2].split()), strict=False))
    assert min(megabytes[cause] for cause in ("notes", "sticks", "erasures", "backups")) > 0
    assert re.findall(r"^(met|MISSED) +(.+):", done.stdout, re.MULTILINE) == [
        ("met", "bytes written while idle"),
        ("MISSED", "peak resident MB"),
    ]
    assert list(tmp_path.iterdir()) == []
