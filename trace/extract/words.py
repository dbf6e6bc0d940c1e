"""A word, and the classes of words that the grammar itself knows."""

from collections.abc import Iterable
from functools import lru_cache

CACHE_MAX_TAG_SETS = 8_000
SENTENCE_MAX_CHARS = 1_000

# What the clause splitter does with a word. The first class that fits decides.
ROLES = (
    *("time", "stop", "join", "arrow", "fiction", "doubt", "whenever", "modal", "not"),
    *("future", "formerly", "filler", "auxiliary", "speaker", "relative", "opener"),
)
_ROLE_TAGS = tuple((f"<{role}>", role) for role in ROLES)
# These are never part of a noun phrase, nor is a word with a role other than "time".
FUNCTION_TAGS = frozenset(
    f"<{name}>"
    for name in (
        *ROLES[1:],
        *("article", "determiner", "pointer", "preposition", "pronoun", "listener", "person", "it", "there"),
        *("my", "your", "their", "its", "possessive", "asker", "particle", "suffix", "symbol"),
    )
)
NUMBERS = frozenset({"<number>", "<count>"})
IDENTIFIERS = frozenset({"<number>", "<code>", "<letter>"})
WHOLE_MEASURES = frozenset({"<measure>", "<version>", "<address>", "<clock>", "<frequency>"})  # They need no unit.
OWNER_TAGS = frozenset({"<my>", "<your>", "<their>", "<its>"})
_NOUN_READINGS = frozenset({"<noun>", "<ing>", "<capital>"})


class Word:
    """One spelling and all that it can be. Instances are cached and shared, so never changed.

    Its tags are its dictionary form, which frames match as a literal, and its classes in angle brackets.
    """

    __slots__ = ("content", "key", "may_be_time", "role", "tags", "text")

    def __init__(self, text: str, key: str, tags: frozenset[str]) -> None:
        self.text = text
        self.key = key
        self.tags, self.role, self.content, self.may_be_time = _behaviour(tags)

    def __repr__(self) -> str:
        return f"Word({self.text!r})"


@lru_cache(CACHE_MAX_TAG_SETS)
def _behaviour(tags: frozenset[str]) -> tuple[frozenset[str], str, bool, bool]:
    """Returns a word's tags, its role, whether it can be in a noun phrase, and whether it may anchor a time phrase.

    Equal tags come back as one object, which spares memory, and spares each cache that they key a comparison.
    """
    role = next((role for tag, role in _ROLE_TAGS if tag in tags), "")
    nominal = "<verb>" not in tags or not _NOUN_READINGS.isdisjoint(tags)
    return tags, role, nominal and FUNCTION_TAGS.isdisjoint(tags), role == "time" or "<number>" in tags


# Stands where a clause ends without punctuation, and after the last word, so that readers need no bounds.
BREAK = Word("", "", frozenset({"<stop>"}))
# Stands for the "now" or "these days" that was lifted out of a clause.
NOW = Word("", "", frozenset({"<now>"}))


def is_boundary(word: Word) -> bool:
    return word.role in ("stop", "join")


def standard(word: Word) -> str:
    """Returns the one name of a word and its synonyms: "mother" for "mum"."""
    if "<same>" not in word.tags:
        return word.key
    return min(tag[6:-1] for tag in word.tags if tag.startswith("<same:"))


def spell(words: Iterable[Word]) -> str:
    """Returns the words as the writer spelled them, with single spaces."""
    text = ""
    for word in words:
        attached = not text or word.text.startswith("'") or text.endswith("'") or "<suffix>" in word.tags
        text += word.text if attached or word.text in ("%", "°") else " " + word.text
    return text
