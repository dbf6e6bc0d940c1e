"""Passing over, at little cost, the many sentences in which no frame could find a subject."""

import re
from collections.abc import Callable
from functools import lru_cache

from mnemule.trace.extract.lexicon import CACHE_MAX_WORDS, TOKEN, Lexicon
from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.words import CACHE_MAX_TAG_SETS, Word

CACHE_MAX_CHUNKS = 80_000
SHORT_MAX_TOKENS = 8
FOREIGN = "#"

# Each token becomes the letter of the first line that fits it, and a pattern runs over those letters.
_LETTERS = tuple(
    (letter, frozenset(f"<{name}>" for name in names.split()))
    for letter, names in (
        ("!", "household fiction repair notable ending the_user taking_back reality"),
        ("p", "speaker person"),
        ("m", "my their"),
        ("e", "me"),
        ("y", "listener your"),
        (",", "stop join"),
        ("x", "doubt modal"),
        ("f", "filler not formerly future"),
        ("i", "inside"),
        (".", "article"),
        ("n", "number measure code clock frequency every"),
        ("s", "status"),
        ("z", "state"),
        ("b", "auxiliary"),
        ("l", "place"),
        ("t", "thing attribute occasion belonging"),
        ("v", "third past kept"),
        ("w", "plain"),
        ("N", "capital link"),
        ("o", "pet brand job home language tool"),
    )
)
# At the start: a named subject, no subject, or a figure.
_OPENING = re.compile(r"N+f*[bv]|i[^,]{1,6}Nf*b|N,Nf*w|[f,]*[vsz]|[^,]{0,2}n")
# Anywhere: one of these letters, and what has to follow it.
_PERSONAL = (
    ("!", ""),
    ("p", "(?![fb]*+x)|.*,f*[vb]"),
    ("m", "[^,]{0,3}[Ntolb]"),
    ("bv", "f*m"),
    ("vwx", "e"),
    ("o", "[^,]*,p"),
)
_NAMED_SUBJECT = ((",", "N+f*[bv]"), ("N", "f*v"))
_FIGURE = (("tl", "[^,]{0,3}n|,?[nf]"), ("Nbvn", "f*i?n"), ("n", "[tlbv]"))
_STATUS_OR_PLACE = (("tlb", "f*s|f*v?i[^,]{0,3}l"), ("tln", "b?f*z"), ("tl", "f*[bv]{1,2}f*v?i|b*v[^,]{0,4}l"))


def _any_of(*cues: tuple[str, str]) -> re.Pattern[str]:
    """Compiles cues into a pattern with one branch for each first letter, so that a search skips all other letters."""
    letters = sorted({letter for firsts, _ in cues for letter in firsts})
    branches = ("|".join(rest for firsts, rest in cues if letter in firsts) for letter in letters)
    return re.compile("|".join(f"{letter}(?:{branch})" for letter, branch in zip(letters, branches, strict=True)))


_PROMISING = _any_of(*_PERSONAL, *_NAMED_SUBJECT, *_FIGURE, *_STATUS_OR_PLACE)


class Prefilter:
    """Judges sentences of one language, by their chunks: what stands between spaces, which is quicker to find."""

    def __init__(self, lexicon: Lexicon, pack: Pack, is_foreign: Callable[[str], bool]) -> None:
        self._lexicon = lexicon
        self._is_foreign = is_foreign
        # The pattern assumes English word order, and subjects that are spelled out.
        self._applies = pack.spells_subjects
        self._letters = Memo(self._spell_chunk, CACHE_MAX_CHUNKS)
        self._first_letters = Memo(self._spell_first_chunk, CACHE_MAX_WORDS)

    def letters(self, sentence: str) -> str:
        """Returns a letter for each token, with FOREIGN before each token that only other languages know."""
        # With its commas and its stop cut off, a chunk is nearly always a token, and there are fewer to remember.
        spaced = f"{sentence[:-1]} ." if sentence[-1] == "." else sentence
        chunks = iter(spaced.replace(", ", " , ").split())
        return self._first_letters[next(chunks)] + "".join(map(self._letters.__getitem__, chunks))

    def passes(self, sentence: str, letters: str, has_listener: bool) -> bool:
        """Whether a sentence is worth parsing, judged by its `letters` with FOREIGN taken out."""
        if not self._applies or is_casual(sentence) or _is_short(sentence):
            return True
        if sentence[-1] == "?" and "," not in letters[:-1]:
            return False  # A question with no clause before it.
        return (has_listener and "y" in letters) or bool(_OPENING.match(letters) or _PROMISING.search(letters))

    def _spell_chunk(self, chunk: str) -> str:
        if chunk.isalpha() or len(tokens := TOKEN.findall(chunk)) == 1:
            return FOREIGN * self._is_foreign(chunk) + _spell(self._lexicon.entries[chunk])
        return "".join(map(self._letters.__getitem__, tokens))

    def _spell_first_chunk(self, chunk: str) -> str:
        first, *others = (chunk,) if chunk.isalpha() else TOKEN.findall(chunk)
        own = FOREIGN * self._is_foreign(first) + _spell(self._lexicon.first_entries[first])
        return own + "".join(map(self._letters.__getitem__, others))


def is_casual(sentence: str) -> bool:
    """Whether a sentence starts in lower case, as chat does. "2nd yr at uni" counts too."""
    return sentence[0].islower() or (not sentence[0].isalpha() and sentence.islower())


def _is_short(sentence: str) -> bool:
    few_chunks = len(sentence.split(None, SHORT_MAX_TOKENS)) <= SHORT_MAX_TOKENS
    return few_chunks and len(TOKEN.findall(sentence)) <= SHORT_MAX_TOKENS


def _spell(words: tuple[Word, ...]) -> str:
    return _letter(words[0].tags) if len(words) == 1 else "".join([_letter(word.tags) for word in words])


@lru_cache(CACHE_MAX_TAG_SETS)
def _letter(tags: frozenset[str]) -> str:
    return next((letter for letter, classes in _LETTERS if not classes.isdisjoint(tags)), ".")
