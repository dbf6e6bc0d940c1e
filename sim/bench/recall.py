"""How much of each question's evidence a search finds, through the public API.

Each case gets a store of its own. turn@k is the mean share of a question's evidence turns among the first k results.
The searches follow the writes at once, as an agent's would; `pending` is how many notes then still lacked a vector.
"""

import argparse
import itertools
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator

from mnemule import Memory
from mnemule.sim.bench import corpus
from mnemule.sim.bench.corpus import Case, Question
from mnemule.sim.bench.measuring import Report

DEPTHS = (5, 10, 50)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.recall", description=__doc__)
    parser.add_argument("cases", help="a .jsonl or .jsonl.xz file")
    parser.add_argument("--encoder", default="hologram")
    parser.add_argument("--codec")
    parser.add_argument("--limit", type=int, help="use only the first cases")
    parser.add_argument("--min", type=float, default=0.0, help="least turn@10 that passes")
    options = parser.parse_args()

    shares, by_kind, pending = defaultdict(list), defaultdict(list), 0
    for case in corpus.cases(options.cases, options.limit):
        with (
            tempfile.TemporaryDirectory() as folder,
            Memory(folder, encoder=options.encoder, codec=options.codec) as memory,
        ):
            for number, (question, ranked) in enumerate(_answers(memory, case)):
                pending += int(memory.status()["index"]["pending"] or 0) if number == 0 else 0
                evidence = set(question["evidence"])
                for depth in DEPTHS:
                    shares[depth].append(len(evidence.intersection(ranked[:depth])) / len(evidence))
                by_kind[question["kind"]].append(shares[10][-1])

    for kind, found in sorted(by_kind.items()):
        print(f"turn@10 of {len(found)} {kind} questions: {statistics.fmean(found):.3f}")
    print(*(f"turn@{depth} {statistics.fmean(shares[depth]):.3f}" for depth in DEPTHS), f"pending {pending}", sep=", ")
    report = Report()
    report.at_least(f"turn@10 of {len(shares[10])} questions", statistics.fmean(shares[10]), options.min)
    report.exit()


def _answers(memory: Memory, case: Case) -> Iterator[tuple[Question, list[str]]]:
    """Each question, with the ids of the turns that its search gave."""
    turn_ids: dict[str, str] = {}
    for session, grouped in itertools.groupby(case["turns"], key=lambda turn: turn["session"]):
        turns = list(grouped)
        messages = [
            {"role": t["role"], "content": t["text"], "timestamp": t["time"], "name": t["speaker"]} for t in turns
        ]
        notes = memory.add(messages, user_id="bench", run_id=session)["results"]
        turn_ids |= {note["id"]: turn["id"] for note, turn in zip(notes, turns, strict=True)}
    for question in case["questions"]:
        found = memory.search(question["text"], user_id="bench", limit=max(DEPTHS), reference_date=question["asked"])
        yield question, [turn_ids[note["id"]] for note in found["results"]]


if __name__ == "__main__":
    main()
