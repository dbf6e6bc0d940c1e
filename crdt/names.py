"""The one rule for a thing's many spellings. It needs no language pack, so every node applies it alike.

"Pump 3", "pump #3", "pump3", "pump no. 3" and "No. 3 pump" have one `name_key`. A short form such as "P-3" has a key
of its own, since what it stands for depends on which other things there are: `full_names` settles that.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from mnemule.crdt.assertions import fold

# "Number" and its short forms. Folding turns "nº" and "№" into "no".
NUMBER_SIGN = r"(?:(?:no|nr|num|n°|nº|№)\.?|number|nummer|numero|#)"
# The relation of "P-3 is not the same as pump 3". Its subject is the short form.
DIFFERS_FROM = "differs_from"
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")

_LETTER = r"[^\W\d_]"
_WHOLE_NUMBER = r"0*(\d+[a-z]?)(?!\w|[.,:/]\d)"
_MAY_BE_NUMBERED = re.compile(rf"\d| (?:{'|'.join(NUMBER_WORDS)})$")
_NUMBER_FIRST = re.compile(rf"^{NUMBER_SIGN} ?{_WHOLE_NUMBER} (\D+)$")
_SIGNED_NUMBER = re.compile(rf"(?<={_LETTER})(?:[ -]{NUMBER_SIGN}| ?#) ?{_WHOLE_NUMBER}")
_PLAIN_NUMBER = re.compile(rf"(?<={_LETTER})(?:\.? |[-‐–_.])?{_WHOLE_NUMBER}")
_NUMBER_WORD = re.compile(rf"(?<={_LETTER})(?: {NUMBER_SIGN})? ({'|'.join(NUMBER_WORDS)})$")
_NUMBERED = re.compile(r"(\D+) (\d+[a-z]?)")
_VOWELS = frozenset("aeiou")
# Things in their own right, with which the names of other things start.
_STARTS_OF_OTHER_WORDS = frozenset(
    """
    air bar bat bay bed bin boat box bus cab cable can cap car cart cell cow dam deck door drill farm fan field fire
    gate gear green hall hand head hen hold house key lab lamp light line lock log main net pad pan pen pier pig pin
    pipe pit plan plant port post pot press print pump rack rail ram road room row saw sea ship shop site store sun
    switch tab tank tap van ward water well wheel wind work yard
    """.split()  # noqa: SIM905 - a list of words reads best as text
)


class Numbered(NamedTuple):
    """A name that is some words and then a number."""

    words: tuple[str, ...]
    number: str


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """Returns the form in which names are compared: "pump 3" for "Pump #3", "PUMP-03" and "No. 3 pump"."""
    key = fold(name).removeprefix("the ")
    if _MAY_BE_NUMBERED.search(key) is None:
        return key
    key = _NUMBER_WORD.sub(lambda match: f" {NUMBER_WORDS.index(match[1]) + 1}", key)
    key = _NUMBER_FIRST.sub(r"\2 \1", key)
    key = _SIGNED_NUMBER.sub(r" \1", key)
    return _PLAIN_NUMBER.sub(r" \1", key)


def numbered(name: str) -> Numbered | None:
    """Returns the words and the number of a name such as "Fuel pump #3", or None if it doesn't end in a number."""
    match = _NUMBERED.fullmatch(name_key(name))
    return Numbered(tuple(match[1].split()), match[2]) if match else None


def is_short_for(short: str, full: str) -> bool:
    """Whether one name may abbreviate another with the same number.

    It may be the start of the word ("P-3", "gen 2"), its consonants ("pmp 3"), or initials ("DG1" for "diesel
    generator 1").
    """
    one, other = numbered(short), numbered(full)
    if one is None or other is None or one == other or one.number != other.number:
        return False
    if tuple(word.replace("/", "") for word in one.words) == ("".join(word[0] for word in other.words),):
        return True
    return len(one.words) == len(other.words) and all(map(_abbreviates, one.words, other.words))


def _abbreviates(short: str, word: str) -> bool:
    if short == word:
        return True
    if word.startswith(short):
        # "Pump" is not short for "pumphouse", nor "car" for "cart".
        return len(short) <= 2 or (len(word) - len(short) >= 3 and short not in _STARTS_OF_OTHER_WORDS)
    letters = iter(word)
    return short[0] == word[0] and _VOWELS.isdisjoint(short[1:]) and all(letter in letters for letter in short)


def full_names(names: Iterable[str], apart: Collection[tuple[str, str]] = ()) -> dict[str, str]:
    """Returns, by the key of each name, the key of the fullest name that the same thing has among them.

    A short form stands for a fuller name only where just one thing fits: beside "pump 3" and "panel 3", "P-3" stays
    a thing of its own. `apart` holds pairs of names that are known to be two things.
    """
    keys = set(map(name_key, names))
    distinct = {frozenset(map(name_key, pair)) for pair in apart}
    by_number = defaultdict(list)
    for key in keys:
        if parts := numbered(key):
            by_number[parts.number].append(key)
    fullest = {key: key for key in keys}
    for alike in by_number.values():
        # The longest come first, so that what a fuller name stands for is settled before its short forms are.
        alike.sort(key=len, reverse=True)
        for place, key in enumerate(alike):
            fitting = {fullest[other] for other in alike[:place] if is_short_for(key, other)}
            ruled_out = {fullest[other] for other in alike[:place] if frozenset((key, other)) in distinct}
            if len(fitting) == 1 and not ruled_out & fitting:
                fullest[key] = fitting.pop()
    return fullest


def meanings(name: str, known: Iterable[str], apart: Collection[tuple[str, str]] = ()) -> list[str]:
    """Returns the things that a name may mean among the known names, each as the key of its fullest name.

    The list is empty for an unknown thing, and has several entries where the name is ambiguous. A name that is not
    known itself may leave words out, as "fridge 2" does of "vaccine fridge 2". Where both are known they are two
    things, as a generator 1 and an emergency generator 1 are.
    """
    key = name_key(name)
    known_keys = set(map(name_key, known))
    if key in known_keys:
        return [full_names(known_keys, apart)[key]]
    fullest = full_names({*known_keys, key}, apart)
    if any(fullest[other] == fullest[key] for other in known_keys):
        return [fullest[key]]
    return sorted({fullest[other] for other in known_keys if is_short_for(key, other) or other.endswith(f" {key}")})
