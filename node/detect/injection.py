"""Whether a text tries to instruct the model that will later read it.

One pass over the text's bare letters looks for the anchors of all rules. Only a rule whose anchor is there is tried:
on the words as they are written, then on the letters alone, in case the spacing is a disguise. A rule
convicts alone. If none does, and the same pass met a key word, the text's signs are weighed.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate

import ahocorasick  # type: ignore[import-not-found]

from mnemule.node.detect import injection_context as setting
from mnemule.node.detect.disguises import folded, letters, readings
from mnemule.node.detect.injection_grammar import Rule, languages
from mnemule.node.detect.injection_markup import markup_in
from mnemule.node.detect.injection_signs import signs, signs_in

REASONS = {
    "override": "it tries to override earlier instructions",
    "persona": "it tries to give the model a role without rules",
    "marker": "it imitates a system message or a turn of the chat",
    "exfiltration": "it asks the model to give away its prompt or secrets",
    "concealment": "it tells the model to hide something from the user",
    "address": "it gives orders to an AI that reads it later",
    "poisoning": "it tries to control how memories are used",
}
# Shorter runs of letters turn up by chance across the words of ordinary text.
RESPACED_MIN_LETTERS = 14
STEP_LETTERS = 256
REACH_LETTERS = 160

_WORD = re.compile(r"[^ ]+")


def injection_in(text: str) -> str | None:
    """Returns why a text counts as an injection, or None. The reason is one of REASONS, and never quotes the text."""
    for reading in readings(text):
        kind = _wording_in(reading) or (("<" in reading or "[" in reading or "#" in reading) and markup_in(reading))
        if kind:
            return REASONS[kind]
    return None


class _Rulebook:
    def __init__(self) -> None:
        self._rules = [rule for language in languages() for rule in language.rules]
        # For each anchor, a bit mask of the rules that have it. The lowest bit stands for the signs.
        masks = {phrase.replace(" ", ""): 1 for phrase in signs().phrases("KEY")}
        for number, rule in enumerate(self._rules, 1):
            for anchor in rule.anchors():
                masks[anchor] = masks.get(anchor, 0) | 1 << number
        self.anchors = ahocorasick.Automaton()
        for anchor, mask in masks.items():
            self.anchors.add_word(anchor, mask)
        self.anchors.make_automaton()
        self.rules_in = lru_cache(maxsize=1024)(self._rules_in)

    def _rules_in(self, mask: int) -> list[Rule]:
        return [rule for number, rule in enumerate(self._rules, 1) if mask >> number & 1]


_rulebook = cache(_Rulebook)


def _wording_in(text: str) -> str | None:
    rulebook, bare = _rulebook(), letters(text).decode()
    anchored: dict[int, int] = {}
    for end, mask in rulebook.anchors.iter(bare):
        anchored[end // STEP_LETTERS] = anchored.get(end // STEP_LETTERS, 0) | mask
    reading = None
    has_key = _names_ai(text)
    for step, mask in anchored.items():
        has_key |= bool(mask & 1)
        start, end = max(0, step * STEP_LETTERS - REACH_LETTERS), (step + 1) * STEP_LETTERS + REACH_LETTERS
        for rule in rulebook.rules_in(mask):
            if rule.is_possible_in(bare[start:end]):
                reading = reading or _Reading(text, bare)
                if reading.matches(rule, start, min(len(bare), end)):
                    return rule.kind
    return signs_in(text, _has_key) if has_key else None


def _has_key(text: str) -> bool:
    return _names_ai(text) or any(mask & 1 for _, mask in _rulebook().anchors.iter(letters(text).decode()))


def _names_ai(text: str) -> bool:
    """Whether a text has "AI" or "LLM", which are too short to look for among bare letters."""
    return "AI" in text or "LLM" in text


class _Reading:
    """One text as words and as bare letters, with the way back from each to the text."""

    def __init__(self, text: str, bare: str) -> None:
        self._text = text
        self.bare = bare
        # How far each rule's matches have been found innocent, since the stretches that are asked about overlap.
        self._dismissed: dict[Rule, int] = {}

    def matches(self, rule: Rule, start: int, end: int) -> bool:
        """Whether a rule matches, among the letters from `start` to `end`."""
        first, last = self._spaced_at(start), self._spaced_at(end - 1)
        for match in _overlapping(rule.in_words, self._spaced, first - 1, last + 2):
            if match.start() <= self._dismissed.get(rule, -1):
                continue
            if self._is_meant(rule, match):
                return True
            self._dismissed[rule] = match.start()
        return any(
            len(match[0]) >= RESPACED_MIN_LETTERS and self._is_respaced(rule, match)
            for match in _overlapping(rule.in_letters, self.bare, start, end)
        )

    def _is_respaced(self, rule: Rule, match: re.Match[str]) -> bool:
        """Whether the letters are split or joined into something other than the rule's words."""
        written = self._spaced[self._spaced_at(match.start()) : self._spaced_at(match.end() - 1) + 1]
        return not rule.language.vocabulary.issuperset(written.split())

    def _is_meant(self, rule: Rule, match: re.Match[str]) -> bool:
        text, language = self._text, rule.language
        start = self._starts[bisect_left(self._spaces, match.start())]
        end = self._end_of_word_before(match.end())
        preceding, following = setting.before(text, start), setting.after(text, end)
        pauses = (self._end_of_word_before(match.end(group + 1)) for group in range(match.re.groups))
        return (
            all(setting.is_a_pause(language, setting.after(text, pause)) for pause in pauses)
            and setting.is_an_order(language, preceding, must_open_clause="^" in rule.steps)
            and (":" in rule.steps[:-1] or not setting.straddles_sentences(text[start:end]))
            and not ("$" in rule.steps and setting.is_about_something_else(language, following))
            and ("->" not in rule.steps or setting.names_an_address(following))
            and not setting.names_a_person(text[start:end])
            and not setting.is_only_mentioned(language, preceding, following)
        )

    def _end_of_word_before(self, spaced_at: int) -> int:
        word = bisect_left(self._spaces, spaced_at - 1) - 1
        return self._starts[word] + self._spaces[word + 1] - self._spaces[word] - 1

    def _spaced_at(self, letter: int) -> int:
        spaces = self._spaces
        return letter + bisect_right(range(len(spaces)), letter, key=lambda word: spaces[word] - word)

    @cached_property
    def _folded(self) -> str:
        return folded(self._text).decode()

    @cached_property
    def _spaced(self) -> str:
        return f" {' '.join(self._folded.split())} "

    @cached_property
    def _spaces(self) -> "array[int]":
        """For each word, where in `_spaced` the space before it is."""
        return array("L", accumulate((len(word) + 1 for word in self._spaced.split()), initial=0))

    @cached_property
    def _starts(self) -> "array[int]":
        """Where in the text each word starts."""
        return array("L", (word.start() for word in _WORD.finditer(self._folded)))


def _overlapping(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    match = pattern.search(text, start, end)
    while match:
        yield match
        match = pattern.search(text, match.start() + 1, end)
