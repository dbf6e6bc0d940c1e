"""What `ask` costs as a store grows, beside `search` for the same question.

The log has 40 things at each site, with 50 entries each. A larger log has more sites, so any one thing has as many
entries as before, but for one pump, whose sensor logs a reading for every tenth note of the log. The times are medians
of processor time, after one call that warms the caches.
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
NOTES_PER_READING = 10
ROUNDS = 5
# Ten times the notes may make a question about one thing this many times dearer.
GROWTH_MAX_FACTOR = 3

ABOUT_ONE_THING = (
    "When was pump 3 at Camp1 last serviced?",
    "Is fridge 7 at Camp1 working?",
    "How often did generator 2 at Camp1 fail in 2025?",
    "What is the pressure of compressor 5 at Camp1?",
)
ABOUT_THE_SENSOR = (
    "When was pump 2 at Camp1 last serviced?",
    "Is pump 2 at Camp1 working?",
    "How often did pump 2 at Camp1 fail in 2025?",
    "What is the pressure of pump 2 at Camp1?",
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
    for name in costs[0]:
        report.at_most(f"growth of a question about {name}", costs[-1][name] / costs[0][name], GROWTH_MAX_FACTOR)
    report.exit()


def _measure(memory: Memory, size: int) -> dict[str, float]:
    """Prints what each call costs, and returns the costs that must not grow with the store."""
    ask = partial(memory.ask, user_id=USER)
    flat = {
        "one thing": statistics.median(_ms(partial(ask, text)) for text in ABOUT_ONE_THING),
        "the sensor's pump": statistics.median(_ms(partial(ask, text)) for text in ABOUT_THE_SENSOR),
        "a thing that is not there": _ms(partial(ask, "When was kiln 77 last serviced?")),
    }
    # A search that is repeated comes from a cache, so each gets a word of its own.
    searches = (f"{text} {round_}x" for round_ in range(ROUNDS + 1) for text in ABOUT_ONE_THING)
    others: dict[str, Callable[[], object]] = {
        "search": lambda: memory.search(next(searches), user_id=USER, limit=10),
        "context": partial(memory.context, ABOUT_ONE_THING[0], user_id=USER),
        "what is broken at one site": partial(memory.ask, "What is broken at Camp1?", user_id=USER),
        "count of one site's notes on a thing": partial(memory.count, "pump 3 Camp1", user_id=USER),
        "count by site": partial(memory.count, user_id=USER, by="site"),
        "count by month": partial(memory.count, user_id=USER, by="month"),
    }
    print(f"{size:,} notes")
    for name, cost in flat.items():
        print(f"  ask about {name} {cost:.1f} ms")
    for name, call in others.items():
        print(f"  {name} {_ms(call):.1f} ms")
    print(f"  report of all faults {_ms(partial(memory.faults, user_id=USER), rounds=1, warms=False):.0f} ms")
    return flat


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
    readings = list(_readings(sites * NOTES_OF_A_SITE // NOTES_PER_READING, chance))
    memory.add(readings, user_id=USER, metadata={"site": "Camp1"}, infer=False)


def _readings(count: int, chance: random.Random) -> Iterator[dict[str, str]]:
    for place in range(count):
        moment = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=365 * place / count)
        yield {"content": f"pump 2 pressure {chance.uniform(2, 6):.2f} bar", "timestamp": moment.isoformat()}


def _entries(thing: str, chance: random.Random) -> Iterator[dict[str, str]]:
    texts: list[str] = []
    while len(texts) < ENTRIES_OF_A_THING:
        texts += _OUTAGE if chance.random() < 0.1 else [chance.choice(_ROUTINE)]
    for place, text in enumerate(texts[:ENTRIES_OF_A_THING]):
        day = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=7 * place, minutes=chance.randrange(1440))
        yield {"content": text.format(thing, chance.uniform(2, 6)), "timestamp": day.isoformat()}


if __name__ == "__main__":
    main()
