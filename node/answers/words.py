"""A text as words that know their class, and the names of the things among them."""

import bisect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mnemule.crdt.mentions import things_in
from mnemule.crdt.names import NUMBER_WORDS, numbered
from mnemule.node.answers.vocabulary import TOKEN, Vocabulary, vocabulary_for

NO_CLASS: frozenset[str] = frozenset()
# The later words of a phrase. Its first word has the phrase's classes.
CONTINUES = frozenset({"continues"})
# Words of these classes may be, or be part of, what a thing is called.
_NOUN_CLASSES = frozenset(
    {
        "component",
        "side",
        "reserve",
        "function",
        "label",
        "target",
        "quantity",
        "errand",
        "colour",
        "plural",
        "ask:premises",
    }
)
_AILMENT = frozenset({"ailment"})
_PLAIN = frozenset({"plain"})
_NUMBER = re.compile(r"[-+−]?\d")
_LIST_SIGNS = frozenset({",", "&", "/"})
_DESIGNATION = re.compile(r"\d{1,6}")


@dataclass(slots=True)
class Word:
    text: str
    start: int
    end: int
    key: str
    stem: str  # The same for all of a word's forms and synonyms. Empty for a stop word or a sign.
    classes: frozenset[str] = NO_CLASS
    quantity: str | None = None  # What it says is measured, such as "temperature".
    is_in_name: bool = False

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.match(self.key))

    @property
    def is_content(self) -> bool:
        """Whether it may say what a note is about, as opposed to what happened to that."""
        return bool(self.stem) and self.classes <= _NOUN_CLASSES

    @property
    def is_plural(self) -> bool:
        return (self.key.endswith("s") and not self.key.endswith("ss")) or self.is_a("plural")

    def is_a(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)


class Name(NamedTuple):
    """A thing with a number or a letter, and the range of the words that name it."""

    kinds: tuple[str, ...]  # One word, except after the number: "No. 2 fuel pump" doesn't show where the name ends.
    number: str
    first: int
    stop: int

    @property
    def key(self) -> str:
        return " ".join((*self.kinds, self.number))


class Text(NamedTuple):
    written: str
    words: list[Word]
    names: list[Name]
    vocabulary: Vocabulary

    def is_proper(self, place: int) -> bool:
        """Whether a word's capital marks it as a name. At the start of a sentence, or among capitals, it doesn't."""
        is_inside = place > 0 and self.words[place - 1].key not in (".", "?", "!", ":", "\n")
        has_case = not self.written.isupper() and not self.written.istitle()
        return is_inside and has_case and self.words[place].text[0].isupper() and self.words[place].key != "i"

    def spelled(self, first: int, stop: int) -> str:
        """Returns a range of the words as they are written."""
        return self.written[self.words[first].start : self.words[stop - 1].end] if first < stop else ""


def read_text(written: str, is_question: bool = False, shorthand: Mapping[str, frozenset[str]] | None = None) -> Text:
    """Splits a text into words, and classes them. `shorthand` has the classes of words that a log defines itself."""
    matches = list(TOKEN.finditer(written))
    vocabulary = vocabulary_for([match[0] for match in matches])
    words = [Word(match[0], *match.span(), *vocabulary.spelling(match[0])) for match in matches]
    keys = [word.key for word in words]
    for first, stop, stems in vocabulary.synonyms.find(keys):
        for word in words[first:stop]:
            word.stem = min(stems)
    _classify(words, keys, vocabulary, is_question)
    for word in words:
        if shorthand and word.key in shorthand and word.classes != CONTINUES:
            word.classes = shorthand[word.key]
        elif not word.classes and word.key.endswith(vocabulary.ailment_endings):
            word.classes = _AILMENT
    names = sorted(_names(written, words), key=lambda name: name.first)
    names = [
        name for before, name in zip([None, *names], names, strict=False) if not _is_a_reading(name, before, words)
    ]
    for name in names:
        for word in words[name.first : name.stop]:
            word.is_in_name = True
            word.classes &= _NOUN_CLASSES
    return Text(written, words, names, vocabulary)


def _classify(words: list[Word], keys: list[str], vocabulary: Vocabulary, is_question: bool) -> None:
    phrases = vocabulary.of_questions if is_question else vocabulary.of_entries
    for first, stop, classes in phrases.find(keys):
        if classes == _PLAIN:
            continue
        words[first].classes = classes
        if "quantity" in classes:
            words[first].quantity = min(vocabulary.quantities.at(keys, first)[1])
        for word in words[first + 1 : stop]:
            word.classes = CONTINUES


def _names(written: str, words: list[Word]) -> Iterator[Name]:
    starts = [word.start for word in words]
    for mention in things_in(written):
        first = bisect.bisect_left(starts, mention.start)
        stop = bisect.bisect_left(starts, mention.end)
        parts = numbered(mention.key)
        if parts and first < stop and (name := _checked(Name(parts.words, parts.number, first, stop), words)):
            yield name
            yield from _listed_after(name, words)
    for place in range(len(words) - 1):
        if number := _letter_or_number_word(words, place, written):
            yield Name((words[place].key,), number, place, place + 2)


def _is_a_reading(name: Name, before: Name | None, words: list[Word]) -> bool:
    """Whether what looks like a name is a value of the thing before it: the "SCC 83" of "cow 213 SCC 83"."""
    if before is None or name.stop - name.first != 2 or name.kinds == before.kinds or not name.number.isdigit():
        return False
    kind, number = words[name.first : name.stop]
    follows = all(word.key in (":", ",", "-") for word in words[before.stop : name.first])
    ends = name.stop == len(words) or not words[name.stop].key.isalnum() or words[name.stop].text.istitle()
    return follows and ends and kind.end < number.start and kind.key.isalpha() and not kind.is_a("component")


def _checked(name: Name, words: list[Word]) -> Name | None:
    """Returns the name, less any words that tell of an event, or None if it is a reading or a code."""
    if words[name.stop - 1].key.lstrip("0") in (name.number, name.number[-1]):
        kind = words[name.first]
        if kind.is_a("label", "quantity"):
            return None
        is_code = kind.end == words[name.first + 1].start if name.stop - name.first > 1 else True
        return name if is_code or kind.classes <= _NOUN_CLASSES or kind.is_a("generic") or len(kind.key) <= 2 else None
    first_kind = name.stop - len(name.kinds)
    count = next((n for n, word in enumerate(words[first_kind : name.stop]) if not word.is_content), len(name.kinds))
    return name._replace(kinds=name.kinds[:count], stop=first_kind + count) if count else None


def _listed_after(name: Name, words: list[Word]) -> Iterator[Name]:
    """Yields pump 2 and pump 3 for "pumps 1, 2 and 3"."""
    is_plural = name.kinds[-1].endswith("s")
    place = name.stop
    while place + 1 < len(words) and words[place - 1].is_number:
        joint, number = words[place : place + 2]
        is_joined = joint.is_a("conjunction") or (is_plural and joint.key in _LIST_SIGNS)
        if not is_joined or not _DESIGNATION.fullmatch(number.key):
            return
        # "Pump 1 and 2 valves" may be either, but "pumps 1 and 2" is a list.
        if not is_plural and place + 2 < len(words) and words[place + 2].is_content:
            return
        yield Name(name.kinds, number.key.lstrip("0") or "0", place, place + 2)
        place += 2


def _letter_or_number_word(words: list[Word], place: int, written: str) -> str | None:
    """Returns "b" for "excavator B", and "3" for "pump three", if the word here starts such a name."""
    kind, mark = words[place : place + 2]
    if not (len(mark.text) == 1 or mark.key in NUMBER_WORDS):
        return None
    if not kind.key.isalpha() or len(kind.key) < 3 or kind.key.endswith(("ed", "ing")):
        return None
    if not (kind.is_content or kind.is_a("generic")):
        return None
    following = words[place + 2] if place + 2 < len(words) else None
    if mark.key in NUMBER_WORDS:
        is_amount = following is not None and (following.is_content or following.key.endswith("s"))
        return None if is_amount else str(NUMBER_WORDS.index(mark.key) + 1)
    if not mark.text.isalpha() or mark.key in "ix" or (following and following.start == mark.end and following.stem):
        return None
    # Among capitals, and in lower case, "a" is the article.
    is_article = mark.key == "a" and (mark.text == "a" or written.isupper()) and following and following.stem
    return None if is_article else mark.key
