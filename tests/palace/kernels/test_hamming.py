import numpy as np
import pytest
from palace_support import run_python

from mnemule.palace import hamming_top_k


def random_codes(count):
    return np.random.default_rng(count).integers(0, 256, (count, 96), np.uint8)


def test_strided_input_and_any_k_are_taken():
    codes = random_codes(20)[::2]
    distances, rows = hamming_top_k(codes, np.asfortranarray(codes)[3], 99)
    assert (distances[0], rows[0], len(rows)) == (0, 3, 10)
    assert hamming_top_k(codes, codes[0], 0)[1].tolist() == hamming_top_k(codes[:0], codes[0], 5)[1].tolist() == []


@pytest.mark.parametrize(
    ("codes", "query", "k", "complaint"),
    [
        ([[0] * 96], random_codes(1)[0], 1, "codes must be .* not list"),
        (random_codes(2)[:, :95], random_codes(1)[0], 1, r"codes must be .* \(2, 95\)"),
        (random_codes(2).astype(int), random_codes(1)[0], 1, "codes must be .* not int64"),
        (random_codes(2), random_codes(1), 1, "query must be"),
        (random_codes(2), random_codes(1)[0], -1, "k must be"),
        (random_codes(2), random_codes(1)[0], 1.5, "k must be"),
    ],
)
def test_wrong_input_is_explained(codes, query, k, complaint):
    with pytest.raises(ValueError, match=complaint):
        hamming_top_k(codes, query, k)


SCANS = """
    import sys, threading, time
    import numpy as np
    from mnemule.palace import hamming_top_k
    from mnemule.palace.kernels import twins
    if sys.argv[1:] == ["broken"]:
        sys.modules["numba"] = None
    codes = np.random.default_rng(0).integers(0, 256, (20_000, 96), np.uint8)
    for size in [100] * 50 + [20_000] * 41:
        loaded = "numba.core" in sys.modules
        assert hamming_top_k(codes[:size], codes[42], 1)[1].tolist() == [42]
    while threading.active_count() > 1:  # Scans go on while the thread compiles.
        assert hamming_top_k(codes, codes[42], 1)[1].tolist() == [42]
        time.sleep(0.05)
    print(loaded, "top_k" in twins._compiled)
"""


def test_numba_loads_late_and_needs_no_cache(tmp_path):
    (tmp_path / "corrupt").mkdir()
    (tmp_path / "corrupt/kernels.scan_hamming.nbi").touch()
    (tmp_path / "corrupt/kernels.scan_hamming.1.nbc").write_bytes(b"\x80junk")
    before = sorted(tmp_path.rglob("*"))
    done = run_python(SCANS, NUMBA_CACHE_DIR=str(tmp_path / "corrupt"))
    assert (done.stdout, done.stderr) == ("False True\n", "")
    assert sorted(tmp_path.rglob("*")) == before


def test_numpy_takes_over_when_numba_cannot_be_imported():
    assert run_python(SCANS, "broken").stdout == "False False\n"


def test_numpy_carries_on_when_numba_is_switched_off():
    assert run_python(SCANS, NUMBA_DISABLE_JIT="1").stdout == "False False\n"


def test_a_child_that_is_forked_while_the_kernels_compile_stays_in_numpy():
    program = """
        import os, threading
        from mnemule.palace.kernels import twins
        forked = threading.Event()
        twins.Workload.compile = lambda _: forked.wait()
        for _ in range(25):
            twins.SEARCHES.count(100_000)
        if os.fork() == 0:
            for _ in range(25):
                twins.SEARCHES.count(100_000)
                twins.HAMMING.count(100_000)
            print(threading.active_count(), flush=True)
            os._exit(0)
        os.wait()
        print(threading.active_count())
        forked.set()
    """
    assert run_python(program).stdout.split() == ["1", "2"]


def test_a_program_that_ends_does_not_wait_for_the_kernels():
    program = """
        import atexit
        from mnemule.palace.kernels import twins
        atexit.register(lambda: print(twins.SEARCHES._is_settled, len(twins._compiled)))
        for _ in range(25):
            twins.SEARCHES.count(100_000)
    """
    done = run_python(program)
    assert (done.stdout, done.stderr) == ("True 0\n", "")
