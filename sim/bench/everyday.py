"""How many everyday questions get the right answer, and how many a wrong one, through the public API.

Each line of the file is a case: `notes` with `text`, `time` and `metadata`, and `questions` with `text`, `kind`, `gold`
(the places of the deciding notes) and `answer` (the accepted texts). Each case gets a store of its own.

A `meaning` question is right if `search` has a deciding note among its first three, and a `changed` one if that comes
first. The others go to `ask`: a `count` needs the exact number, an `unknown` no answer, and the rest an answer that
cites a deciding note first. `wrong` is the share of the questions put to `ask` that it answered, and not rightly.
"""

import argparse
import json
import lzma
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from mnemule import Memory
from mnemule.sim.bench.measuring import Report

USER = "bench"
SEARCH_DEPTHS = {"meaning": 3, "changed": 1}


class Note(TypedDict):
    text: str
    time: str
    metadata: dict[str, Any]


class Question(TypedDict):
    text: str
    kind: str
    gold: list[int]
    answer: list[str]


class Case(TypedDict):
    notes: list[Note]
    questions: list[Question]


class Verdict(NamedTuple):
    is_right: bool
    is_answered: bool


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.everyday", description=__doc__)
    parser.add_argument("cases", type=Path, help="a .jsonl or .jsonl.xz file")
    parser.add_argument("--encoder", default="hologram")
    parser.add_argument("--asked", default="2026-12-01T12:00:00Z", help="when the questions are asked")
    parser.add_argument("--right", type=float, default=0.0, help="least share of right answers that passes")
    parser.add_argument("--wrong", type=float, default=1.0, help="greatest share of wrong answers that passes")
    parser.add_argument("--show", action="store_true", help="print each miss")
    options = parser.parse_args()

    by_kind: defaultdict[str, list[Verdict]] = defaultdict(list)
    for case in _cases(options.cases):
        for question, verdict in judged(case, options.encoder, options.asked):
            by_kind[question["kind"]].append(verdict)
            if options.show and not verdict.is_right:
                print(f"{'wrong' if verdict.is_answered else 'missed'} {question['kind']}: {question['text']}")

    for kind, verdicts in sorted(by_kind.items()):
        print(f"{kind}: {sum(each.is_right for each in verdicts)} of {len(verdicts)} right")
    every = [verdict for verdicts in by_kind.values() for verdict in verdicts]
    asked = [verdict for kind, verdicts in by_kind.items() if kind not in SEARCH_DEPTHS for verdict in verdicts]
    wrong = sum(each.is_answered and not each.is_right for each in asked) / max(len(asked), 1)
    report = Report()
    report.at_least(f"right, of {len(every)}", statistics.fmean(each.is_right for each in every), options.right)
    report.at_most(f"wrong, of {len(asked)} put to ask", wrong, options.wrong)
    report.exit()


def _cases(path: Path) -> Iterator[Case]:
    opener = lzma.open if path.suffix == ".xz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def judged(case: Case, encoder: str, asked: str) -> Iterator[tuple[Question, Verdict]]:
    """Stores a case's notes, and yields each of its questions with the verdict on the reply."""
    with tempfile.TemporaryDirectory() as folder, Memory(folder, encoder=encoder, durability="normal") as memory:
        ids = []
        for note in case["notes"]:
            added = memory.add(note["text"], user_id=USER, timestamp=note["time"], metadata=note.get("metadata"))
            ids.append(added["results"][0]["id"])
        memory.reindex(pending_only=True)
        for question in case["questions"]:
            yield question, _verdict(memory, question, {ids[place] for place in question["gold"]}, asked)


def _verdict(memory: Memory, question: Question, deciding: set[str], asked: str) -> Verdict:
    kind = question["kind"]
    if kind in SEARCH_DEPTHS:
        hits = memory.search(question["text"], user_id=USER, limit=SEARCH_DEPTHS[kind], reference_date=asked)
        return Verdict(any(hit["id"] in deciding for hit in hits["results"]), is_answered=False)
    found = memory.ask(question["text"], user_id=USER, reference_date=asked)
    if found["answer"] is None:
        return Verdict(kind == "unknown", is_answered=False)
    if kind == "count":
        return Verdict(found["answer"] in question["answer"], is_answered=True)
    return Verdict(any(note["id"] in deciding for note in found["notes"][:1]), is_answered=True)


if __name__ == "__main__":
    main()
