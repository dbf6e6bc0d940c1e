"""How much of each question's evidence a prompt keeps, against the tokens that it spends.

Each history is replayed into a store of its own. `context` is set beside the whole history, and beside the most recent
turns that fit the same budget. `whole` is the mean share of a question's evidence turns whose full text is in the
prompt; `cited` also counts those that are there as an excerpt or a fact. Tokens are counted as `context` counts them.
"""

import argparse
import itertools
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mnemule import Memory
from mnemule.node.search.context import count_tokens
from mnemule.sim.bench import corpus
from mnemule.sim.bench.corpus import Case, Question, Turn
from mnemule.sim.bench.measuring import Report

BUDGETS = (500, 1000, 2500, 5000, 10_000)
USER = "bench"


class Kept(NamedTuple):
    tokens: int
    cited: float
    whole: float


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.context", description=__doc__)
    parser.add_argument("cases", help="a .jsonl or .jsonl.xz file")
    parser.add_argument("--encoder", default="hologram")
    parser.add_argument("--limit", type=int, help="use only the first cases")
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS, metavar="TOKENS")
    options = parser.parse_args()

    rows: defaultdict[tuple[str, int | None], list[Kept]] = defaultdict(list)
    for case in corpus.cases(options.cases, options.limit):
        with tempfile.TemporaryDirectory() as folder, Memory(folder, encoder=options.encoder) as memory:
            for prompt, budget, kept in _prompts(memory, case, options.budgets):
                rows[prompt, budget].append(kept)
    if not rows:
        parser.error(f"{options.cases} has no questions")

    print(
        f"{len(rows['full history', None])} questions\n{'prompt':14}{'budget':>8}{'tokens':>9}{'cited':>7}{'whole':>7}"
    )
    means = {row: [statistics.fmean(column) for column in zip(*found, strict=True)] for row, found in rows.items()}
    for (prompt, budget), (tokens, cited, whole) in means.items():
        print(f"{prompt:14}{budget or '':>8}{tokens:>9,.0f}{cited:>7.3f}{whole:>7.3f}")
    report = Report()
    for budget in options.budgets:
        report.at_most(f"most tokens spent of {budget}", max(kept.tokens for kept in rows["context", budget]), budget)
        recent = round(means["recent turns", budget][2], 3)
        report.at_least(f"whole at {budget}, against recent turns", means["context", budget][2], recent)
    report.exit()


def _prompts(memory: Memory, case: Case, budgets: list[int]) -> Iterator[tuple[str, int | None, Kept]]:
    note_ids = _replay(memory, case["turns"])
    newest = sorted(case["turns"], key=lambda turn: turn["time"])[::-1]
    spent = list(itertools.accumulate(count_tokens(_as_line(turn)) for turn in newest))
    for question in case["questions"]:
        evidence = [turn for turn in newest if turn["id"] in question["evidence"]]
        if not evidence:
            continue
        yield "full history", None, _recent(newest, spent, evidence, spent[-1])
        for budget in budgets:
            yield "context", budget, _context(memory, question, evidence, note_ids, budget)
            yield "recent turns", budget, _recent(newest, spent, evidence, budget)


def _replay(memory: Memory, turns: list[Turn]) -> dict[str, str]:
    """Returns each turn's note id."""
    note_ids: dict[str, str] = {}
    for session, grouped in itertools.groupby(turns, key=lambda turn: turn["session"]):
        said = [turn for turn in grouped if turn["text"].strip()]
        messages = [
            {"role": t["role"], "content": t["text"], "timestamp": t["time"], "name": t["speaker"]} for t in said
        ]
        notes = memory.add(messages, user_id=USER, run_id=session)["results"]
        note_ids |= {turn["id"]: note["id"] for turn, note in zip(said, notes, strict=True)}
    return note_ids


def _context(memory: Memory, question: Question, evidence: list[Turn], note_ids: dict[str, str], budget: int) -> Kept:
    prompt = memory.context(question["text"], user_id=USER, max_tokens=budget, reference_date=question["asked"])
    cited = [turn for turn in evidence if turn["id"] in note_ids and f"[{note_ids[turn['id']][:8]}]" in prompt]
    whole = [turn for turn in cited if " ".join(turn["text"].split()) in prompt]
    return Kept(count_tokens(prompt), len(cited) / len(evidence), len(whole) / len(evidence))


def _recent(newest: list[Turn], spent: list[int], evidence: list[Turn], budget: int) -> Kept:
    fitting = sum(tokens <= budget for tokens in spent)
    share = sum(turn in newest[:fitting] for turn in evidence) / len(evidence)
    return Kept(spent[fitting - 1] if fitting else 0, share, share)


def _as_line(turn: Turn) -> str:
    return f"{turn['time'][:10]} {turn['speaker'] or turn['role']}: {' '.join(turn['text'].split())}\n"


if __name__ == "__main__":
    main()
