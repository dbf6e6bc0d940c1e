import platform
import subprocess
import sys

import pytest

# The block that stays, after the others, keeps glibc from shrinking the heap by itself.
SCRIPT = """
import time
from mnemule.node.base import heap
from mnemule.sim.bench.measuring import process_figure

heap.TRIM_EVERY_S = 0.01
blocks = [b"x" * (50_000 + number) for number in range(1000)]
del blocks[:-1]
held_kib = process_figure("status", "RssAnon")
heap.keep_heap_small()
while process_figure("status", "RssAnon") > held_kib - 40_000:
    time.sleep(0.01)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_freed_memory_goes_back_to_the_system():
    assert subprocess.run([sys.executable, "-P", "-c", SCRIPT], timeout=90, check=False).returncode == 0
