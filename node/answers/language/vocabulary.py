"""The vocabularies in `vocabularies/`: the phrases of one language, sorted into classes."""

import itertools
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.palace.text.analysis import fold, is_stop_word, terms

LANGUAGES = ("en", "de", "es", "fr")
CACHE_MAX_WORDS = 16_384
SLIP_MIN_LETTERS = 4
# Most words of four letters that lack one are other words.
DROPPED_LETTER_MIN_LETTERS = 5

Phrase = tuple[str, ...]

TOKEN = re.compile(
    r"""
    (?<![\w)])[-+−](?=\d)\d+(?:[.,]\d+)*        # A signed number.
    | \d+(?:[.,:]\d+)*
    | (?<![^\W\d])[^\W\d_]{1,2}[/&](?:[^\W\d_]{1,2}|min|out|box|hand)?(?![^\W\d])   # u/s, l/min, r&r, w/
    | (?<!\d['’])(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963])+(?:['’][^\W\d_]+)?
    | (?<!\S)[-–]+ | [-–]+(?!\S) | [\n.,;:!?()%°=&/—]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLITIC = re.compile(r"'(?:s|ve|re|m|d)$|^(?:[cdjlmst]|qu)'(?=..)")
_NUMBER = re.compile(r"[-+−]?[0-9]+(?:[.,:][0-9]+)*")
_VOWEL = re.compile("[aeiou]")
_CHOICE = re.compile(r"\(([^()]*)\)")


class Phrases:
    """Finds phrases in a text's keys. Each phrase has a set of labels."""

    def __init__(self, labels: Mapping[Phrase, set[str]]) -> None:
        self._labels = {phrase: frozenset(found) for phrase, found in labels.items()}
        lengths = defaultdict(set)
        for phrase in labels:
            lengths[phrase[0]].add(len(phrase))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def at(self, keys: Sequence[str], start: int) -> tuple[int, frozenset[str]]:
        """Returns the length and the labels of the longest phrase that starts here, or a length of 0."""
        for length in self._lengths.get(keys[start], ()) if start < len(keys) else ():
            phrase = tuple(keys[start : start + length])
            if phrase in self._labels:
                return len(phrase), self._labels[phrase]
        return 0, frozenset()

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, frozenset[str]]]:
        """Yields the start, the end and the labels of each phrase, from left to right."""
        resume = 0
        for start, key in enumerate(keys):
            if start >= resume and key in self._lengths:
                length, labels = self.at(keys, start)
                if length:
                    resume = start + length
                    yield start, resume, labels

    def phrases(self) -> Iterator[Phrase]:
        return iter(self._labels)

    def with_label(self, label: str) -> list[Phrase]:
        return [phrase for phrase, labels in self._labels.items() if label in labels]


class Spelling(NamedTuple):
    """A token in the forms in which it is compared."""

    key: str  # Without case or accents, and corrected if it is a slip for a word of the vocabulary.
    stem: str  # Empty for a stop word or a sign.
    is_number: bool = False


class _Slippable(NamedTuple):
    rank: int  # Where one slip fits two words, the one that stands first in the file takes it.
    word: str
    letters: frozenset[str]


class Vocabulary:
    """One language's phrases. Each table is built at its first use."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.spellings = lru_cache(maxsize=CACHE_MAX_WORDS)(self._spellings)
        self.corrected = lru_cache(maxsize=CACHE_MAX_WORDS)(self._corrected)

    @cached_property
    def _tables(self) -> dict[str, Any]:
        file = Path(__file__).with_name("vocabularies") / f"{self.language}.toml"
        return tomllib.loads(file.read_text(encoding="utf-8"))

    @property
    def examples(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = self._tables.get("examples", {})
        return found

    @cached_property
    def ailment_endings(self) -> tuple[str, ...]:
        return tuple(self._tables.get("ailment_endings", "").split())

    @property
    def capitalises_nouns(self) -> bool:
        return bool(self._tables.get("capitalises_nouns"))

    @cached_property
    def shorthand_for(self) -> dict[str, list[str]]:
        """For the stem of each word that has shorthand, the shorthand that stands for it, alone or with others."""
        found = defaultdict(list)
        for short in self._tables.get("shorthand", {}):
            for spelling in self.spellings(short):
                found[spelling.stem].append(short)
        return dict(found)

    @cached_property
    def generic_kinds(self) -> frozenset[str]:
        """The words by which any thing with a number may be called, as in "unit 4"."""
        return frozenset(word for (word,) in self.of_entries.with_label("generic"))

    @cached_property
    def before_numbers(self) -> frozenset[str]:
        """The first words of the phrases that have a number, such as "returning 500"."""
        return frozenset(first for first, *rest in self.of_entries.phrases() if any(map(str.isdigit, rest)))

    @cached_property
    def of_entries(self) -> Phrases:
        return Phrases(_labelled(self._entry_classes))

    @cached_property
    def of_questions(self) -> Phrases:
        """The phrases of entries, and those of questions, whose labels start with "ask:"."""
        asking = {f"ask:{name}": phrases for name, phrases in self._tables["questions"].items()}
        return Phrases(_labelled(self._entry_classes | asking))

    @cached_property
    def of_periods(self) -> Phrases:
        return Phrases(_labelled(self._tables["periods"]))

    @cached_property
    def hints(self) -> Phrases:
        """The phrases that tell of no event, but show what kind of entry they are in. They give a word no class."""
        return Phrases(_labelled(self._tables.get("hints", {})))

    @property
    def has_hints(self) -> bool:
        return "hints" in self._tables

    @cached_property
    def quantities(self) -> Phrases:
        """The words for what can be measured, each labelled with its quantity."""
        return Phrases(_labelled({name: quantity["words"] for name, quantity in self._tables["quantities"].items()}))

    @cached_property
    def units(self) -> Phrases:
        """The units, each labelled with the quantities that it measures."""
        return Phrases(_labelled({name: quantity["units"] for name, quantity in self._tables["quantities"].items()}))

    @cached_property
    def synonyms(self) -> Phrases:
        """The phrases that have other spellings, each labelled with the stem of its first spelling."""
        return Phrases(_labelled(self._groups("same") | self._groups("alike")))

    @cached_property
    def synonym_stems(self) -> dict[str, str]:
        """For the stem of each one-word synonym, the stem that stands for it, so that plurals are found too."""
        groups = self._groups("same") | self._groups("alike")
        phrases = ((stem, phrase) for stem, line in groups.items() for phrase in _expanded(line))
        return {terms(word)[0]: stem for stem, (word, *rest) in phrases if word.isalpha() and not rest}

    @cached_property
    def merely_alike(self) -> frozenset[str]:
        """The stems whose synonyms are other words, and not other spellings."""
        return frozenset(self._groups("alike"))

    def _groups(self, name: str) -> dict[str, str]:
        """Returns the lines of a list of synonyms, each under the stem of its first phrase."""
        lines = self._tables.get("spellings", {}).get(name, "").strip().splitlines()
        return {" ".join(terms(line.partition(",")[0])): line for line in lines}

    @cached_property
    def own_words(self) -> frozenset[str]:
        """Every word of every phrase."""
        lists = [*self._entry_classes.values(), *self._tables["questions"].values()]
        return frozenset(word for phrases in lists for phrase in _expanded(phrases) for word in phrase)

    @cached_property
    def _entry_classes(self) -> dict[str, str]:
        quantities = ",".join(quantity["words"] for quantity in self._tables["quantities"].values())
        return {**self._tables["entries"], "quantity": quantities}

    def _corrected(self, key: str) -> str:
        """Returns the words of the vocabulary that a slip of the finger or some shorthand stands for, or the key."""
        if in_full := self._tables.get("shorthand", {}).get(key):
            return str(in_full)
        if len(key) < SLIP_MIN_LETTERS or key in self.own_words or key in self._not_slips:
            return key
        letters = set(key)
        # A slip adds no new letter, and leaves the first one first or second.
        alike = (each for initial in set(key[:2]) for each in self._slippable.get(initial, ()))
        near = (each.word for each in sorted(each for each in alike if letters <= each.letters))
        return next((word for word in near if key in slips(word) or [key] == consonants(word, len(key))), key)

    @cached_property
    def _not_slips(self) -> frozenset[str]:
        return frozenset(self._tables.get("not_slips", "").split())

    @cached_property
    def _slippable(self) -> dict[str, list[_Slippable]]:
        """The words that a slip may be corrected to, by their first letter."""
        if not self._not_slips:  # Nothing then tells a slip from a real word.
            return {}
        words = [word for phrases in self._entry_classes.values() for each in _expanded(phrases) for word in each]
        found = defaultdict(list)
        for rank, word in enumerate(dict.fromkeys(words)):
            found[word[0]].append(_Slippable(rank, word, frozenset(word)))
        return dict(found)

    def stem_of(self, word: str) -> str:
        return self.spellings(word)[-1].stem

    def _spellings(self, token: str) -> list[Spelling]:
        """Returns the words that a token stands for. Shorthand may stand for several."""
        key = key_of(token)
        if _NUMBER.fullmatch(key):
            return [Spelling(key, key, is_number=True)]
        in_full = key if key.isalpha() and is_stop_word(key) else self.corrected(key)
        if in_full.isalpha() and len(pieces := terms(in_full)) > 1:  # A script that has no spaces.
            return [Spelling(piece, piece) for piece in pieces]
        return [Spelling(each, self._stem(each)) for each in in_full.split(" ")]

    def _stem(self, key: str) -> str:
        if not key.isalpha():
            return key if any(map(str.isalnum, key)) else ""
        stem = "" if is_stop_word(key) else " ".join(terms(key))
        return self.synonym_stems.get(stem, stem)


@cache
def vocabulary_of(language: str) -> Vocabulary:
    return Vocabulary(language)


def vocabulary_for(tokens: Sequence[str]) -> Vocabulary:
    """Returns the vocabulary that knows most of these tokens. A tie goes to English."""
    keys = list(map(key_of, tokens))
    english = vocabulary_of(LANGUAGES[0])
    if _foreign_words().isdisjoint(keys):
        return english
    known = {each: sum(map(each.own_words.__contains__, keys)) for each in map(vocabulary_of, LANGUAGES)}
    known[english] = sum(key in english.own_words or english.corrected(key) != key for key in keys)
    return max(known, key=known.__getitem__)


@cache
def _foreign_words() -> frozenset[str]:
    english, *others = map(vocabulary_of, LANGUAGES)
    return frozenset[str]().union(*(each.own_words for each in others)) - english.own_words


@lru_cache(maxsize=CACHE_MAX_WORDS)
def key_of(token: str) -> str:
    """Returns a token without case, accents or apostrophes."""
    key = fold(token)
    if "'" not in key:
        return key
    return "will" if key.endswith("'ll") else _CLITIC.sub("", key).replace("'", "")


def slips(word: str) -> set[str]:
    """Returns the word with one letter doubled, dropped, or swapped with the next, as hasty typing gives it."""
    if len(word) < SLIP_MIN_LETTERS or not word.isalpha():
        return set()
    found = {word[:at] + word[at - 1 :] for at in range(1, len(word) + 1)}
    found |= {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    if len(word) >= DROPPED_LETTER_MIN_LETTERS:
        found |= {word[:at] + word[at + 1 :] for at in range(1, len(word))}
    return found - {word}


def consonants(word: str, min_letters: int) -> list[str]:
    """Returns a word as crews shorten it, "rprd" for "repaired", if enough of it is left."""
    short = word[:1] + _VOWEL.sub("", word[1:])
    return [short] if len(short) >= min_letters and len(word) - len(short) > 1 else []


def _labelled(classes: Mapping[str, str]) -> dict[Phrase, set[str]]:
    labels = defaultdict(set)
    for label, phrases in classes.items():
        for phrase in _expanded(phrases):
            labels[phrase].add(label)
    return labels


@cache
def _expanded(phrases: str) -> list[Phrase]:
    """Returns the phrases of a list, with each choice such as "fail(s|ed)" spelled out."""
    found = []
    for pattern in filter(str.strip, fold(phrases).split(",")):
        if "(" not in pattern:
            found.append(_phrase(pattern))
            continue
        # Splitting leaves the choices at the odd places.
        parts = [part.split("|") if place % 2 else [part] for place, part in enumerate(_CHOICE.split(pattern))]
        found += [_phrase("".join(choice)) for choice in itertools.product(*parts)]
    return found


def _phrase(folded: str) -> Phrase:
    return tuple(map(key_of, folded.split()) if "'" in folded else folded.split())
