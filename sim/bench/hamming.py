"""Times `hamming_top_k` beside faiss IndexBinaryFlat: the same codes and queries, one query a call, one thread.

Needs the `bench` dependency group. Exits with 1 if the distances differ or the speed-up is under the minimum.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

from mnemule.palace import hamming_top_k
from mnemule.palace.kernels.arrays import CODE_BITS, CODE_BYTES, Codes
from mnemule.palace.kernels.twins import HAMMING

QUERIES = 100
ROUNDS = 9


def main() -> None:
    options = _options()
    try:
        faiss = importlib.import_module("faiss")
    except ImportError:
        sys.exit("faiss is not installed. Run: uv run --group bench python -m mnemule.sim.bench.hamming")
    faiss.omp_set_num_threads(1)

    chance = np.random.default_rng(0)
    codes = chance.integers(0, 256, (options.codes, CODE_BYTES), np.uint8)
    queries = chance.integers(0, 256, (QUERIES, CODE_BYTES), np.uint8)
    index = faiss.IndexBinaryFlat(CODE_BITS)
    index.add(codes)
    k = min(options.k, options.codes)

    def ours(query: Codes) -> list[int]:
        return list(hamming_top_k(codes, query, k)[0].tolist())

    def theirs(query: Codes) -> list[int]:
        return list(index.search(query[None], k)[0][0].tolist())

    HAMMING.compile()
    if any(ours(query) != theirs(query) for query in queries):
        sys.exit("hamming_top_k and faiss gave different distances")

    # The two take turns, so that a noisy machine slows both alike.
    rounds = [(_median_ms(ours, queries), _median_ms(theirs, queries)) for _ in range(ROUNDS)]
    our_ms, their_ms = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"top {k} of {options.codes:,} codes of {CODE_BYTES} bytes, one thread, equal distances")
    print(f"faiss {faiss.__version__} IndexBinaryFlat: {their_ms:.3f} ms")
    print(f"hamming_top_k: {our_ms:.3f} ms, {their_ms / our_ms:.2f}x as fast (minimum {options.min:g}x)")
    sys.exit(their_ms / our_ms < options.min)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.hamming", description=__doc__)
    parser.add_argument("--codes", type=int, default=100_000, help="codes to scan (default: %(default)s)")
    parser.add_argument("-k", type=int, default=10, help="nearest codes to find (default: %(default)s)")
    parser.add_argument("--min", type=float, default=2.0, help="least speed-up that passes (default: %(default)s)")
    options = parser.parse_args()
    if options.codes < 1 or options.k < 1:
        parser.error("--codes and -k must be 1 or more")
    return options


def _median_ms(search: Callable[[Codes], object], queries: Codes) -> float:
    times = []
    for query in queries:
        start = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


if __name__ == "__main__":
    main()
