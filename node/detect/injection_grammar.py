"""Reads the vocabulary and the constructions in injection-*.toml. The notation is explained in injection-en.toml."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from mnemule.node.detect.disguises import folded, plain

GAP_MAX_WORDS = 8
REPEAT_MAX_TIMES = 4

_MARKS = ("^", "$", "->", ":", "...")
_REPEATS = {"?": "?", "*": f"{{0,{REPEAT_MAX_TIMES}}}"}


def words_of(plain_text: str) -> list[str]:
    return folded(plain_text).decode().split()


def _misspelt(word: str) -> tuple[str, ...]:
    """Returns the word, and the word with one inner letter doubled, left out or swapped with the next."""
    cuts = [(word[:at], word[at], word[at + 1 :]) for at in range(1, len(word) - 1)]
    slips = (
        slip
        for head, letter, tail in cuts
        for slip in (head + letter * 2 + tail, head + tail, head + tail[0] + letter + tail[1:])
    )
    return tuple(dict.fromkeys((word, *slips)))


class Language:
    def __init__(self, path: Path) -> None:
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        self._lists: dict[str, str] = tables["words"]
        self._phrases: dict[str, tuple[str, ...]] = {}
        self.rules = [
            Rule(self, kind, tuple(line.split()))
            for kind, lines in tables["rules"].items()
            for line in lines.splitlines()
        ]

    def phrases(self, choice: str) -> tuple[str, ...]:
        """Returns the folded phrases of a list's NAME, or of a choice such as `this/that_one/NAME`."""
        if choice not in self._phrases:
            is_name = choice.isupper() and "/" not in choice
            entries = plain(self._lists[choice]).split(",") if is_name else plain(choice).split("/")
            self._phrases[choice] = tuple(phrase for entry in entries for phrase in self._expanded(entry.strip()))
        return self._phrases[choice]

    def _expanded(self, entry: str) -> tuple[str, ...]:
        if entry.isupper():
            return self.phrases(entry)
        phrase = " ".join(words_of(entry))
        return _misspelt(phrase) if entry.endswith("~") else (phrase,) if phrase else ()

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        choices = {step.strip("@?*") for rule in self.rules for step in rule.steps if step not in _MARKS}
        return frozenset(word for choice in choices for phrase in self.phrases(choice) for word in phrase.split())


@dataclass(eq=False)
class Rule:
    language: Language
    kind: str
    steps: tuple[str, ...]

    def anchors(self) -> Iterator[str]:
        """Returns runs of letters, one of which is in every match of the rule."""
        marked = [self._unspaced(step[1:]) for step in self.steps if step[0] == "@"]
        return map("".join, product(*marked))

    def is_possible_in(self, letters: str) -> bool:
        """Whether the letters hold a choice of each required step.

        This spares most processes compiling the patterns.
        """
        return all(any(map(letters.__contains__, choices)) for choices in self._required)

    @cached_property
    def _required(self) -> list[list[str]]:
        steps = [step for step in self.steps if step not in _MARKS and step[0] != "@" and step[-1] not in _REPEATS]
        return sorted(map(self._unspaced, steps), key=lambda choices: -min(map(len, choices)))

    def _unspaced(self, choice: str) -> list[str]:
        return [phrase.replace(" ", "") for phrase in self.language.phrases(choice)]

    @cached_property
    def in_words(self) -> re.Pattern[str]:
        """The pattern for words that each stand between single spaces. An empty group marks each `:`."""
        marks = {":": "()", "...": f"(?:[^ ]++ ){{0,{GAP_MAX_WORDS}}}?"}
        return re.compile(" " + "".join(self._pattern(step, " ", marks) for step in self.steps))

    @cached_property
    def in_letters(self) -> re.Pattern[str]:
        marks = {"->": "(?=.{0,20}(?:http|www))"}
        return re.compile("".join(self._pattern(step, "", marks) for step in self.steps))

    def _pattern(self, step: str, space: str, marks: dict[str, str]) -> str:
        if step in _MARKS:
            return marks.get(step, "")
        phrases = sorted(self.language.phrases(step.strip("@?*")), key=len, reverse=True)
        return f"(?:(?:{'|'.join(phrases).replace(' ', space)}){space}){_REPEATS.get(step[-1], '')}"


def languages() -> list[Language]:
    return [Language(path) for path in sorted(Path(__file__).parent.glob("injection-*.toml"))]
