"""The numbered things among a text's words.

`crdt.mentions` finds them by their shape. The words' classes add what no shape shows: where "No. 2 generator oil" ends,
that "SCC 83" is a reading, and that "excavator B" and "pumps 1 and 2" are names too.
"""

import bisect
import itertools
import re
from collections.abc import Iterator

from mnemule.crdt.mentions import things_in
from mnemule.crdt.names import NUMBER_WORDS, numbered
from mnemule.node.answers.language.words import CONTINUES, Name, Word

KIND_MAX_WORDS = 4
KIND_MIN_LETTERS = 3
_LIST_SIGNS = frozenset({",", "&", "/"})
_HEADING_SIGNS = frozenset({":", ",", "-"})
_DESIGNATION = re.compile(r"\d{1,6}")
_GLUED_NUMBER = re.compile(r"[-_]?\d")


def names_in(written: str, words: list[Word]) -> list[Name]:
    """Returns the things that a text names, in order."""
    found = [*_numbered(written, words), *_lettered(written, words)]
    found.sort(key=lambda name: name.first)
    pairs = zip([None, *found], found, strict=False)
    return [name for before, name in pairs if not (before and _is_a_reading(name, before, words))]


def _numbered(written: str, words: list[Word]) -> Iterator[Name]:
    if not any(word.is_number for word in words):
        return
    starts = [word.start for word in words]
    for mention in things_in(_masked(written, words)):
        first, stop = bisect.bisect_left(starts, mention.start), bisect.bisect_left(starts, mention.end)
        parts = numbered(mention.key)
        number_at = next((place for place in range(first, stop) if words[place].is_number), None)
        if parts is None or number_at is None:
            continue
        has_a_sign = "#" in written[mention.start : words[number_at].start] or words[number_at - 1].key in ("no", ".")
        following = _kind_after(words, number_at) if has_a_sign else None
        comes_first = number_at + 1 < stop and words[number_at].end < words[number_at + 1].start
        # In "Chief says No. 2 generator", the word before the sign is no kind of thing.
        is_misread = following is not None and words[following].is_a("machine") and not _may_be_a_machine(words[first])
        if following is not None and (comes_first or is_misread):
            yield Name(
                words[following].key, parts.number, first if comes_first else first + 1, following + 1, following
            )
        elif not comes_first and number_at > first:
            kind_at = max(place for place in range(first, number_at) if words[place].start == words[first].start)
            if not _labels_a_value(words, kind_at):
                name = Name(words[kind_at].key, parts.number, kind_at, stop, kind_at)
                yield name
                yield from _listed_after(name, words)


def _labels_a_value(words: list[Word], place: int) -> bool:
    """Whether the number after this word is a value or a code, as in "error 14" and "hour meter 7045"."""
    head = next((word for word in reversed(words[: place + 1]) if word.classes != CONTINUES), words[place])
    return (words[place].is_a("label") or head.is_a("quantity")) and not words[place].is_a("machine")


def _masked(written: str, words: list[Word]) -> str:
    """Returns a text without the words that can't be in a name, and with each "A/E" as one plain word."""
    letters = list(written)
    for word in words:
        is_a_code = _GLUED_NUMBER.match(written, word.end) is not None
        is_a_verb = bool(word.stem) and word.key.isalpha() and not word.is_content and not word.is_a("generic")
        if "/" in word.text[1:-1] and not is_a_verb:
            letters[word.start : word.end] = word.text.replace("/", "x")
        elif word.is_content and word.is_ongoing and not word.is_a("function"):
            letters[word.end - 1] = "x"  # The shape of "crossing 7" is that of a verb and an amount.
        elif is_a_verb and not is_a_code and word.classes != CONTINUES and len(word.key) > 1:
            letters[word.start : word.end] = "~" * len(word.text)
    return "".join(letters)


def _may_be_a_machine(word: Word) -> bool:
    return word.is_a("machine", "component", "generic")


def _kind_after(words: list[Word], number_at: int) -> int | None:
    """Returns the place of the word for the kind of thing in "No. 2 fuel pump": a known machine, or the first word."""
    run = []
    for place in range(number_at + 1, min(number_at + 1 + KIND_MAX_WORDS, len(words))):
        if not words[place].is_content or words[place].is_number or words[place].is_past:
            break
        run.append(place)
    return next((place for place in run if words[place].is_a("machine")), run[0] if run else None)


def _listed_after(name: Name, words: list[Word]) -> Iterator[Name]:
    """Yields pump 2 and pump 3 for "pumps 1, 2 and 3"."""
    is_plural = words[name.kind_at].is_plural
    place = name.stop
    while place + 1 < len(words) and words[place - 1].is_number:
        joint, number = words[place : place + 2]
        is_joined = joint.is_a("conjunction") or (is_plural and joint.key in _LIST_SIGNS)
        if not is_joined or not _DESIGNATION.fullmatch(number.key):
            return
        # "Pump 1 and 2 valves" may be either, but "pumps 1 and 2" is a list.
        if not is_plural and place + 2 < len(words) and words[place + 2].is_content:
            return
        yield Name(name.kind, number.key.lstrip("0") or "0", place, place + 2, name.kind_at)
        place += 2


def _lettered(written: str, words: list[Word]) -> Iterator[Name]:
    """Yields the names such as "excavator B" and "pump three"."""
    for place, (kind, mark) in enumerate(itertools.pairwise(words)):
        if len(mark.key) != 1 and mark.key not in NUMBER_WORDS:
            continue
        is_a_noun = (kind.is_content or kind.is_a("generic")) and not kind.is_past and not kind.is_ongoing
        if not is_a_noun or not kind.key.isalpha() or len(kind.key) < KIND_MIN_LETTERS:
            continue
        after = words[place + 2] if place + 2 < len(words) else None
        if mark.key in NUMBER_WORDS:
            if after is None or not (after.is_content or after.is_plural):
                yield Name(kind.key, str(NUMBER_WORDS.index(mark.key) + 1), place, place + 2, place)
        elif _is_a_designation(mark, after, written):
            yield Name(kind.key, mark.key, place, place + 2, place)


def _is_a_designation(letter: Word, after: Word | None, written: str) -> bool:
    if (
        not (letter.key.isascii() and letter.key.isalpha())
        or letter.key in ("i", "x")
        or (after and after.is_number and after.start <= letter.end + 1 and written[letter.end] != " ")
    ):
        return False
    # In lower case, and among capitals, "a" is the article, and "y" or "o" may be a word too.
    may_be_a_word = bool(letter.classes) or letter.key == "a"
    return not (may_be_a_word and (letter.text.islower() or written.isupper()) and after and after.key.isalnum())


def _is_a_reading(name: Name, before: Name, words: list[Word]) -> bool:
    """Whether what looks like a name is a value of the thing before it: the "SCC 83" of "cow 213 SCC 83"."""
    kind, number = words[name.kind_at], words[name.stop - 1]
    if name.kind == before.kind or not number.is_number or _may_be_a_machine(kind):
        return False
    follows = all(word.key in _HEADING_SIGNS for word in words[before.stop : name.first])
    ends = name.stop == len(words) or not words[name.stop].key.isalnum() or words[name.stop].text.istitle()
    return follows and ends and name.stop - name.first == 2 and kind.end < number.start
