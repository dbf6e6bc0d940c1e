"""What `ask` costs as a store grows, beside `search` for the same question.

The log has 40 things at each site, with 50 entries each. A larger log has more sites, so any one thing has as many
entries as before. The times are medians of processor time, after one call that warms the caches.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from mnemule import Memory
from mnemule.sim.bench.measuring import Report

USER = "bench"
KINDS = ("pump", "fridge", "generator", "compressor")
THINGS_OF_A_KIND = 10
ENTRIES_OF_A_THING = 50
NOTES_OF_A_SITE = len(KINDS) * THINGS_OF_A_KIND * ENTRIES_OF_A_THING
ROUNDS = 5
# Ten times the notes may make a question about one thing this many times dearer.
GROWTH_MAX_FACTOR = 3

ABOUT_ONE_THING = (
    "When was pump 3 at Camp1 last serviced?",
    "Is fridge 7 at Camp1 working?",
    "How often did generator 2 at Camp1 fail in 2025?",
    "What is the pressure of compressor 5 at Camp1?",
)
_ROUTINE = ("{} serviced", "{} running normally", "{} pressure {:.1f} bar", "New filter fitted to {}", "Cleaned {}")
_OUTAGE = ("{} broke down, no output", "{} still down, waiting for parts", "{} repaired and back in service")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.answers", description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores for the next run")
    options = parser.parse_args()

    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.notes:
            with Memory((options.keep or Path(scratch)) / str(size), encoder="hologram", durability="normal") as memory:
                if not memory.get_all(user_id=USER, limit=1)["results"]:
                    _fill(memory, max(size // NOTES_OF_A_SITE, 1))
                costs.append(_measure(memory, size))
    report = Report()
    report.at_most("growth of a question about one thing", costs[-1] / costs[0], GROWTH_MAX_FACTOR)
    report.exit()


def _measure(memory: Memory, size: int) -> float:
    """Prints what each call costs, and returns the median for the questions about one thing."""
    asked = statistics.median(_ms(partial(memory.ask, text, user_id=USER)) for text in ABOUT_ONE_THING)
    # A search that is repeated comes from a cache, so each gets a word of its own.
    searches = (f"{text} {round_}x" for round_ in range(ROUNDS + 1) for text in ABOUT_ONE_THING)
    others: dict[str, Callable[[], object]] = {
        "search": lambda: memory.search(next(searches), user_id=USER, limit=10),
        "context": partial(memory.context, ABOUT_ONE_THING[0], user_id=USER),
        "what is broken at one site": partial(memory.ask, "What is broken at Camp1?", user_id=USER),
        "count of one site's notes on a thing": partial(memory.count, "pump 3 Camp1", user_id=USER),
    }
    print(f"{size:,} notes: ask about one thing {asked:.1f} ms")
    for name, call in others.items():
        print(f"  {name} {_ms(call):.1f} ms")
    print(f"  count by site {_ms(partial(memory.count, user_id=USER, by='site'), rounds=1, warms=False):.0f} ms")
    print(f"  report of all faults {_ms(partial(memory.faults, user_id=USER), rounds=1, warms=False):.0f} ms")
    return asked


def _ms(call: Callable[[], object], rounds: int = ROUNDS, warms: bool = True) -> float:
    if warms:
        call()
    times = []
    for _ in range(rounds):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median(times) * 1e3


def _fill(memory: Memory, sites: int) -> None:
    chance = random.Random(0)
    for site in range(1, sites + 1):
        things = [f"{kind} {number}" for kind in KINDS for number in range(1, THINGS_OF_A_KIND + 1)]
        messages = [message for thing in things for message in _entries(thing, chance)]
        memory.add(messages, user_id=USER, metadata={"site": f"Camp{site}"}, infer=False)


def _entries(thing: str, chance: random.Random) -> Iterator[dict[str, str]]:
    texts: list[str] = []
    while len(texts) < ENTRIES_OF_A_THING:
        texts += _OUTAGE if chance.random() < 0.1 else [chance.choice(_ROUTINE)]
    for place, text in enumerate(texts[:ENTRIES_OF_A_THING]):
        day = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=7 * place, minutes=chance.randrange(1440))
        yield {"content": text.format(thing, chance.uniform(2, 6)), "timestamp": day.isoformat()}


if __name__ == "__main__":
    main()
