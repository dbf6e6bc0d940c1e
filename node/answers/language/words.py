"""A word that knows its classes, and a name that some words make."""

from dataclasses import dataclass
from typing import NamedTuple

# The later words of a phrase have this class. Its first word has the phrase's own.
CONTINUES = frozenset({"continues"})
# Words of these classes may be, or be part of, what a thing is called.
NOUN_CLASSES = frozenset(
    {"machine", "component", "instrument", "measured", "quantity", "side", "reserve", "colour", "plural"}
    | {"function", "label", "target", "errand", "occasion"}
    | {"ask:premises", "ask:numbered", "ask:coded", "ask:coloured", "ask:category", "ask:period"}
)


@dataclass(slots=True)
class Word:
    text: str  # As it is written. Shorthand such as "M/E" is several words with one text.
    start: int
    end: int
    key: str  # In lower case and in full.
    stem: str  # The same for all of a word's forms and synonyms. Empty for a stop word or a sign.
    is_number: bool
    classes: frozenset[str] = frozenset()
    quantity: str | None = None  # What it says is measured, such as "temperature".
    is_in_name: bool = False

    @property
    def is_amount(self) -> bool:
        return self.is_number and not self.is_in_name

    @property
    def is_content(self) -> bool:
        """Whether it may say what a note is about, as opposed to what happened to that."""
        return bool(self.stem) and self.classes <= NOUN_CLASSES

    @property
    def is_plural(self) -> bool:
        return (self.key.endswith("s") and not self.key.endswith("ss")) or self.is_a("plural")

    @property
    def is_past(self) -> bool:
        """Whether it looks like an English verb in the past."""
        return self.key.endswith("ed") and not self.key.endswith("eed") and len(self.key) > len("shed")

    @property
    def is_ongoing(self) -> bool:
        """Whether it looks like an English verb in -ing."""
        return self.key.endswith("ing") and not self.is_a("machine", "component")

    def is_a(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)


class Name(NamedTuple):
    """A thing with a number or a letter."""

    kind: str
    number: str
    first: int  # The range of the words that name it.
    stop: int
    kind_at: int  # The place of the word for its kind. The words before that say which one: "No. 2 fuel pump".
