"""Reading numbers, ages, measures and designations."""

from string import ascii_lowercase
from typing import NamedTuple

from mnemule.trace.extract.clauses import Sentence
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.words import NUMBERS, WHOLE_MEASURES, Word, is_boundary, spell

AGE_MAX_YEARS = 115
SPEC_MAX_WORDS = 3


class Value(NamedTuple):
    text: str
    start: int
    end: int
    kind: str = ""  # The reader that found it; for a measure, what it measures.
    former: bool = False  # "an ex-nurse"


def dimension(word: Word) -> str:
    """Returns what a unit, or a value such as "5kg" or "v2.1", measures."""
    for name in ("version", "address", "status"):
        if f"<{name}>" in word.tags:
            return name
    if "<clock>" in word.tags or "<frequency>" in word.tags:
        return "time" if "<clock>" in word.tags else "interval"
    return min((tag[6:-1] for tag in word.tags if tag.startswith("<unit:")), default="")


class Measures:
    """The readers of values that are numbers. Each takes the words from `start`, up to `limit` at most."""

    def __init__(self, sentence: Sentence, pack: Pack) -> None:
        self._sentence = sentence
        self._words = sentence.words
        self._pack = pack

    def _value(self, first: int, end: int, kind: str) -> Value:
        return Value(spell(self._words[first:end]), first, end, kind)

    def _number(self, start: int, limit: int) -> Value | None:
        word, following = self._words[start], self._words[start + 1]
        if NUMBERS.isdisjoint(word.tags) or "<article>" in word.tags or "<roughly>" in word.tags:
            return None
        if start + 1 < limit and (following.content or "<of>" in following.tags or "<unit>" in following.tags):
            return None if "<unit>" in following.tags or limit == len(self._words) - 1 else self._digits(start)
        return self._digits(start)

    def _digits(self, start: int) -> Value:
        word = self._words[start]
        return Value(str(self._pack.numbers.get(word.key, word.text)), start, start + 1, "number")

    def _age(self, start: int, limit: int) -> Value | None:
        word = self._words[start]
        if "<nth>" in word.tags and "<birthday>" in self._words[start + 1].tags:
            return Value(word.key.rstrip(ascii_lowercase), start, start + 1, "number")
        if NUMBERS.isdisjoint(word.tags) or not word.tags.isdisjoint(("<article>", "<roughly>")):
            return None
        value = self._digits(start)
        if value.text.isdecimal() and start + 1 < limit and "<count>" in word.tags:
            ones = self._pack.numbers.get(self._words[start + 1].key, 0)  # "forty two"
            value = value._replace(text=str(int(value.text) + ones), end=value.end + bool(ones))
        is_short_number = value.text.isdecimal() and len(value.text) <= 3
        return value if is_short_number and 1 < int(value.text) <= AGE_MAX_YEARS else None

    def _spec(self, start: int, limit: int) -> Value | None:
        """Reads a designation with a digit in it, such as "ISO VG 220", that fills its clause."""
        end = start
        while end < limit and self._words[end].content:
            end += 1
        spec = self._value(start, end, "label")
        fits = end - start <= SPEC_MAX_WORDS and is_boundary(self._words[end]) and any(map(str.isdigit, spec.text))
        plain = any(word.text[0].islower() and "<code>" not in word.tags for word in self._words[start:end])
        return spec if fits and not plain and self._sentence.is_field_note else None

    def _measure(self, start: int, limit: int) -> Value | None:
        words = self._words
        first = start + ("<roughly>" in words[start].tags)
        every = "<every>" in words[first].tags
        end = first + every
        if not WHOLE_MEASURES.isdisjoint(words[end].tags):
            measured = dimension(words[end])
        else:
            counted = not NUMBERS.isdisjoint(words[end].tags) and "<article>" not in words[end].tags
            end += counted
            if counted and "<through>" in words[end].tags and "<number>" in words[end + 1].tags:
                end += 2
            if not (counted or every) or words[end].tags.isdisjoint(("<unit>", "<weekdays>") if every else ("<unit>",)):
                return None
            measured = dimension(words[end])
        end += 1
        while end < limit and "<unit>" in words[end].tags and len(words[end].key) != 2:
            end += 1  # "degrees Celsius"
        if measured == "interval" and "<inside>" in words[end].tags and "<clock>" in words[end + 1].tags:
            end += 2  # "nightly at 01:30"
        if "<per>" in words[end].tags and "<unit>" in words[end + 1].tags:
            end, measured = end + 2, "rate"
        if "<comparative>" in words[end].tags:
            return None
        return self._value(first, end, "interval" if every else measured)
