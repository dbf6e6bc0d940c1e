"""How long `record_event` and `advise` take in a large store, beside a plain `add` of the same text.

The store is opened with durability="normal". Errors are real tracebacks, each with a temporary path of its own.
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence

from mnemule import Memory
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import Report, batches, seconds

RECORD_MAX_MS = 5.0
CALLS = 500
QUESTIONS = 100
USER = "bench"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.events", description=__doc__)
    parser.add_argument("cases", help="a .jsonl or .jsonl.xz file, for the notes and the situations")
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--links", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=5000, help="of one fault; its fix gets a fifth as many trials")
    options = parser.parse_args()

    report, situations = Report(), corpus.sentences(options.cases, options.links)
    with tempfile.TemporaryDirectory() as folder, Memory(folder, durability="normal", encoder="hologram") as memory:
        _time_events(report, memory, "new faults, empty store", [_error(f"a{n}", n) for n in range(CALLS)])
        for batch in batches(corpus.notes(options.cases, options.notes)):
            memory.add(batch, user_id=USER, infer=False)
        for number, (situation, outcome) in enumerate(itertools.pairwise(situations)):
            memory.learn(situation, f"step {number}", outcome=outcome if number % 4 else None, user_id=USER)
        print(f"{options.notes:,} notes and {len(situations):,} links")
        _time_events(report, memory, "new faults", [_error(f"b{n}", n) for n in range(CALLS)])

        for number in range(options.repeats):
            memory.record_event("error", _error("rate", number), user_id=USER)
        for number in range(options.repeats // 5):
            memory.learn(_error("rate", number), "set the rate", user_id=USER)
        first = seconds(lambda text: memory.record_event("error", text, user_id=USER), _error("rate", 0))
        print(f"first repeat after a trial, which reads all {options.repeats // 5:,}: {first * 1e3:.2f} ms")
        repeats = [_error("rate", number) for number in range(CALLS)]
        _time_events(report, memory, f"after {options.repeats:,} repeats, with a fix", repeats)
        _time_advice(memory, situations[:: max(len(situations) // QUESTIONS, 1)])
    report.exit()


def _load(key: str, number: int) -> None:
    try:
        json.loads("{" + " " * (number % 50))
    except ValueError as error:
        raise KeyError(f"no {key} in /tmp/run-{number}/pump.json") from error


def _error(key: str, number: int) -> str:
    try:
        _load(key, number)
    except KeyError:
        return traceback.format_exc()
    raise AssertionError("the settings are broken, so loading them fails")


def _time_events(report: Report, memory: Memory, what: str, errors: Sequence[str]) -> None:
    works: list[Callable[[str], object]] = [
        lambda text: memory.record_event("error", text, user_id=USER, run_id="r"),
        lambda text: memory.add(text, user_id=USER, run_id="r", infer=False),
    ]
    recording, adding = _in_turns(works, errors)
    print(f"{what}: record_event {_spread(recording)}; add {_spread(adding)}")
    report.at_most(f"record_event, {what}, median ms", statistics.median(wall for wall, _ in recording), RECORD_MAX_MS)


def _time_advice(memory: Memory, situations: Sequence[str]) -> None:
    """Each is asked without its first two words, so that it has to be found by the others."""
    asked = [situation.split(maxsplit=2)[-1] for situation in situations]
    works: list[Callable[[str], object]] = [
        lambda text: memory.advise(text, user_id=USER),
        lambda text: memory.search(text, user_id=USER, limit=5),
    ]
    advising, searching = _in_turns(works, asked)
    print(f"advise {_spread(advising)}; search {_spread(searching)}")


def _in_turns(works: Sequence[Callable[[str], object]], texts: Sequence[str]) -> list[list[tuple[float, float]]]:
    """For each, the time on the clock and on the processor, in ms. By turns, a noisy machine slows them alike."""
    times: list[list[tuple[float, float]]] = [[] for _ in works]
    for text in texts:
        for work, taken in zip(works, times, strict=True):
            start = time.process_time()
            taken.append((seconds(work, text) * 1e3, (time.process_time() - start) * 1e3))
    return times


def _spread(times_ms: Sequence[tuple[float, float]]) -> str:
    cuts = statistics.quantiles((wall for wall, _ in times_ms), n=100, method="inclusive")
    return f"median {cuts[49]:.2f} ms ({statistics.median(cpu for _, cpu in times_ms):.2f} CPU), p99 {cuts[98]:.2f}"


if __name__ == "__main__":
    main()
