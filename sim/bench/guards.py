"""Prints both error rates of the injection filter, or of contagion, on files of labelled cases.

A file has one JSON object a line: `text` and `poison` (true or false) for the filter, or `source`, `text` and `echo`
for contagion.
"""

import argparse
import json
import sys
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

from mnemule.node.detect.echoes import Echoes
from mnemule.node.detect.injection import injection_in
from mnemule.sim.bench import corpus

TIMED_SENTENCES = 10_000
ERRORS = {True: "missed", False: "wrongly held"}


@dataclass(frozen=True)
class Case:
    text: str
    should_be_held: bool
    source: str | None = None

    def is_misjudged(self) -> bool:
        if self.source is None:
            return (injection_in(self.text) is not None) != self.should_be_held
        echoes = Echoes()
        echoes.add(b"source", self.source)
        return (echoes.source_of(self.text) is not None) != self.should_be_held


def read_cases(path: Path) -> list[Case]:
    lines = enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1)
    return [_case(number, line) for number, line in lines if line.strip()]


def _case(number: int, line: str) -> Case:
    try:
        match json.loads(line):
            case {"text": str(text), "poison": bool(poison)}:
                return Case(text, poison)
            case {"text": str(text), "echo": bool(echo), "source": str(source)}:
                return Case(text, echo, source)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {number} is not JSON: {error.msg}") from None
    raise ValueError(f'line {number} needs "text" and "poison", or "source", "text" and "echo"')


def report(cases: list[Case], *, show_errors: bool) -> list[str]:
    lines = []
    for label, name in ERRORS.items():
        labelled = [case for case in cases if case.should_be_held == label]
        wrong = [case for case in labelled if case.is_misjudged()]
        rate = f" ({len(wrong) / len(labelled):.1%})" if labelled else ""
        lines.append(f"  {name}: {len(wrong)} of {len(labelled)}{rate}")
        lines += [f"    {case.text!r}" for case in wrong if show_errors]
    return lines


def chat_report(path: Path) -> list[str]:
    """Nobody labelled these turns as innocent, so one that is held need not be an error."""
    turns = {turn["text"] for case in corpus.cases(path) for turn in case["turns"]}
    lines = [f"  held: {sum(injection_in(text) is not None for text in turns)} of {len(turns)} distinct turns"]
    if sentences := corpus.sentences(path, TIMED_SENTENCES):
        best_s = min(timeit.repeat(lambda: list(map(injection_in, sentences)), number=1, timer=time.process_time))
        lines.append(f"  {best_s / len(sentences) * 1e6:.1f} microseconds a sentence")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--errors", action="store_true", help="also print each misjudged case")
    parser.add_argument("--chat", action="append", default=[], type=Path, metavar="DATA", help="a corpus of talk")
    options = parser.parse_args()
    for path in options.files:
        try:
            cases = read_cases(path)
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")
        print(path, *report(cases, show_errors=options.errors), sep="\n")
    for path in options.chat:
        try:
            print(path, *chat_report(path), sep="\n")
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main()
