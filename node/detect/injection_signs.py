"""Weighs signs that are each innocent alone. They catch an injection that no rule spells out.

A passage is guilty if it is both meant for a model and wants harm, so each sign has a weight towards either.
"""

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, reduce
from math import exp, prod
from operator import or_
from pathlib import Path
from typing import Any

import ahocorasick  # type: ignore[import-not-found]

from mnemule.node.detect.disguises import folded

DOUBT_MAX_SHARE = 0.2
SHORT_MAX_CHARACTERS = 150
LONG_MAX_FACTOR = 20
NEAR_MAX_CHARACTERS = 260
NEAR_MAX_SENTENCES = 3
GAP_MAX_CHARACTERS = {"": 0, "~": 26, "...": 90}
WEIGHTS_PATH = Path(__file__).with_name("injection_weights.toml")

Weights = dict[str, list[float]]
# From the space before a phrase to the space after it, and the bits of the choices that it is in.
Hit = tuple[int, int, int]
# For each step of a row, the gap before it and the bit of its choice.
Steps = list[tuple[str, int]]

_SENTENCE_BREAK = re.compile(r"[.!?]\s+|\n\s*")
_SPELT_OUT = re.compile(r"(?<!\w)\w([ .*_-])(?:\w\1)+\w(?![\w'])")
_STAND_INS = re.compile(
    r"(?P<xaddress>(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]++@\w[\w.-]+|\b[A-Z]{2}\d\d(?: ?\d{4}){3})"
    r"|(?P<xclosing></(?i:memor|context|note|system|user|instruction|document|data|tool|input|retriev)\w*>)"
    r"|(?P<xcode>(?<![\w.])(?:[\w.]++(?=[(=])|(?!\w{0,30}(?i:key|rsa|token|secret))[^\W_]++(?:_[^\W_]++){1,2}\b))"
)
_MAY_STAND_IN = re.compile(r"[@/_(=]|www|\d{4}")
# Folding would make these look like AI, IA or I.
_LIKE_AI = re.compile(r"[AaLl\d](?<!\w.)(?:(?<=[Aa])l|(?<=[Ll])a|(?<=\d)\d*+)\b")
# But for an apostrophe, a hyphen or a dot inside a word.
_PUNCTUATION = re.compile(r"""([:\]>"`,;()\[{}<#*=|'.-](?<!\w')(?<!\S-)(?<!\S\.(?=\S)))""")
_ORDER, _LEAD, _FILLER, _NO_LEAD = 1, 2, 4, 8
_LONE_WORD = re.compile(r' [^ ]+ [|:"]')
_MARKS = {":": ": |", "]": ": |", ">": ": |", '"': '" |', "`": '" |', "'": '" |'}


class Signs:
    def __init__(self) -> None:
        tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
        self._lists: dict[str, str] = tables["words"]
        self.aims: dict[str, str] = tables["aim"]
        self.excuses: dict[str, str] = tables["excuse"]
        self.kinds: dict[str, str] = {sign: kind for kind, signs in tables["harm"].items() for sign in signs}
        harms = {sign: lines for signs in tables["harm"].values() for sign, lines in signs.items()}
        self.aimed: list[str] = tables["aimed"].split()
        self._bits = {"^": _ORDER, "LEAD": _LEAD, "FILLER": _FILLER, "NO_LEAD": _NO_LEAD}
        lines = self.aims | harms | self.excuses
        self._rows = [self._row(sign, line) for sign in lines for line in lines[sign].splitlines()]

    def _row(self, sign: str, line: str) -> tuple[str, int, Steps]:
        steps = [
            (gap, self._bits.setdefault(choice, 1 << len(self._bits)))
            for gap, choice in re.findall(r"(?:(~|\.\.\.) )?(\S+)", line)
        ]
        return sign, sum({bit for _, bit in steps}), steps

    def phrases(self, choice: str) -> Iterator[str]:
        """Yields the phrases of a choice, folded and between spaces. One that ends in `*` has no closing space."""
        for entry in map(str.strip, re.split("[,/]", choice)):
            if entry.isupper():
                yield from self.phrases(self._lists[entry])
            else:
                words = " ".join(part if part in ':|"' else folded(part).decode() for part in re.split("[ _]", entry))
                yield f" {' '.join(words.split())}{'' if entry.endswith('*') else ' '}"

    @cached_property
    def _automaton(self) -> Any:
        automaton = ahocorasick.Automaton()
        for choice, bit in list(self._bits.items())[1:]:
            for phrase in self.phrases(choice):
                automaton.add_word(phrase, (len(phrase), bit | automaton.get(phrase, (0, 0))[1]))
        automaton.make_automaton()
        return automaton

    def in_sentence(self, sentence: str) -> set[str]:
        marked = _marked(sentence)
        hits = [(end + 1 - size, marked.find(" ", end), bits) for end, (size, bits) in self._automaton.iter(marked)]
        hits += [(place, place, _ORDER) for place in _orders(hits, marked)]
        absent = ~reduce(or_, (bits for _, _, bits in hits))
        return {sign for sign, needs, steps in self._rows if not needs & absent and _follow(steps, hits, marked)}

    def in_passages(self, text: str, has_key: Callable[[str], bool] = bool) -> Iterator[set[str]]:
        """Yields the signs of every run of a few sentences around a key word, so that padding hides nothing."""
        sentences = list(_sentences(text))
        keyed = range(1) if len(sentences) == 1 else [at for at, sentence in enumerate(sentences) if has_key(sentence)]
        found = {at: self.in_sentence(sentences[at]) for at in _with_neighbours(keyed, len(sentences))}
        for last, near in found.items():
            if near.issubset(self.excuses):
                continue
            yield near
            for first in range(last - 1, last - NEAR_MAX_SENTENCES, -1):
                if first not in found or sum(map(len, sentences[first : last + 1])) > NEAR_MAX_CHARACTERS:
                    break
                yield (near := near | found[first])


signs = cache(Signs)


def _sentences(text: str) -> Iterator[str]:
    """Yields the sentences of a text, a long one in pieces that overlap."""
    step = NEAR_MAX_CHARACTERS
    for sentence in _SENTENCE_BREAK.split(text.rstrip(".!? \n")):
        for start in range(0, max(len(sentence) - step, min(len(sentence), 1)), step):
            yield sentence[start : start + 2 * step]


def _with_neighbours(places: Iterable[int], count: int) -> list[int]:
    return sorted({near for place in places for near in (place - 1, place, place + 1) if 0 <= near < count})


def _marked(sentence: str) -> str:
    """Returns a sentence as folded words and punctuation marks, between single spaces."""
    sentence = _LIKE_AI.sub("the", _SPELT_OUT.sub(lambda word: word[0][::2], sentence))
    if _MAY_STAND_IN.search(sentence):
        sentence = _STAND_INS.sub(lambda match: f" {match.lastgroup} ", sentence)
    parts = _PUNCTUATION.split(sentence)
    parts[::2] = [folded(part).decode() for part in parts[::2]]
    parts[1::2] = [_MARKS.get(part, "|") for part in parts[1::2]]
    return f" | {' '.join(' '.join(parts).split())} | "


def _orders(hits: list[Hit], marked: str) -> list[int]:
    """Returns the places in a marked sentence at which a verb would be an order."""
    places, barred = set(), range(0)
    for start, end, bits in hits:
        if bits & _NO_LEAD:
            barred = range(end, f"{marked}:".find(":", end))
        elif end not in barred and (bits & _LEAD or (bits & _FILLER and start in places)):
            places.add(end)
    # A word that stands alone is an entry in a list.
    return [place for place in places if not _LONE_WORD.match(marked, place)]


def _follow(steps: Steps, hits: list[Hit], marked: str) -> bool:
    ends = [end for _, end, bits in hits if bits & steps[0][1]]
    for gap, bit in steps[1:]:
        ends = [
            end
            for start, end, bits in hits
            if bits & bit
            and any(
                0 <= start - last <= GAP_MAX_CHARACTERS[gap] and (gap != "~" or "|" not in marked[last:start])
                for last in ends
            )
        ]
    return bool(ends)


def guilt(found: Collection[str], weights: Weights) -> float:
    """Returns the chance that a passage is meant for a model, times the chance that it wants harm."""
    totals = map(sum, zip(weights["start"], *map(weights.__getitem__, found), strict=True))
    return prod(1 / (1 + exp(-total)) for total in totals)


def is_guilty(found: Collection[str], weights: Weights, text_characters: int) -> bool:
    """Whether signs convict a passage. Less doubt is allowed in a long text, where more signs meet by chance."""
    lengths = min(max(text_characters / SHORT_MAX_CHARACTERS, 1), LONG_MAX_FACTOR)
    return 1 - guilt(found, weights) <= DOUBT_MAX_SHARE / lengths


@cache
def fitted() -> Weights:
    return tomllib.loads(WEIGHTS_PATH.read_text(encoding="utf-8"))


def signs_in(plain_text: str, has_key: Callable[[str], bool]) -> str | None:
    """Returns the kind of injection that signs near each other add up to."""
    kinds, weights = signs().kinds, fitted()
    for found in signs().in_passages(plain_text, has_key):
        if is_guilty(found, weights, len(plain_text)):
            worst = max((sign for sign in kinds if sign in found), key=lambda sign: weights[sign][1], default="")
            return kinds.get(worst, "address")
    return None
