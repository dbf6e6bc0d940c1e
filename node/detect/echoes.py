"""Recognises a quarantined text when a later note quotes or closely rewords it."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain

from mnemule.node.detect.bystanders import poisonous_parts
from mnemule.node.detect.disguises import folded, letters, readings
from mnemule.node.detect.echo_words import (
    PASSAGE_MAX_WORDS,
    PASSAGE_MIN_WORDS,
    Passage,
    common_words,
    passages,
    sentences,
    stems,
)
from mnemule.node.detect.injection import injection_in

# Every source gets the first allowance. While the shared pool lasts, a long one draws on it up to the second.
SOURCE_ALLOWANCE_CHARACTERS = 1024
SOURCE_MAX_CHARACTERS = 32 * 1024
POOL_CHARACTERS = 512 * 1024
PIECE_CHARACTERS = 256

GRAM_LETTERS = 16
QUOTE_MIN_LETTERS = 2 * GRAM_LETTERS - 1  # The shortest run that is sure to hold one of a source's aligned grams.
# Wherever a gram lies in a text, it covers one of the text's aligned halves of a gram. So most texts are cleared by a
# look at those, in a table of a fixed size.
HALF_LETTERS = GRAM_LETTERS // 2
HALF_SLOTS = 262_139  # A prime.
QUOTE_MIN_WORDS = 4
QUOTE_SURE_LETTERS = 96
# Bounds the work for one word or gram of a note, whatever the sources are.
POSTINGS_MAX_ENTRIES = 16

# A rewording keeps one of these: so many of a passage's words, which are such a share of them.
SURE_KEPT = ((5, 0.8), (6, 0.7))
# These are enough only if the note's sentence says little else. One on the same topic brings words of its own.
BARE_KEPT = ((3, 1.0), (4, 0.8), (5, 0.6))
BARE_MIN_SHARE = 0.7
_BLOCK_WORDS = PASSAGE_MAX_WORDS + 4
_TENTHS = 10


class Echoes:
    def __init__(self) -> None:
        self._pool = POOL_CHARACTERS
        self._quotes = _Quotes()
        self._rewordings = _Rewordings()

    def add(self, key: bytes, text: str, may_be_an_echo: bool = False) -> None:
        """Makes a text's poison contagious: its injection or, if it is itself an echo, what it repeats."""
        allowance = min(SOURCE_MAX_CHARACTERS, SOURCE_ALLOWANCE_CHARACTERS + self._pool)
        kept = _excerpts(readings(text), allowance)
        self._pool -= max(0, sum(map(len, kept)) - SOURCE_ALLOWANCE_CHARACTERS)
        vocabulary = frozenset(stems("\n".join(kept)))
        for excerpt in _without_bystanders(kept, self._verdict_on if may_be_an_echo else injection_in):
            self._quotes.add(key, excerpt)
            self._rewordings.add(key, excerpt, vocabulary)

    def _verdict_on(self, text: str) -> str | None:
        return injection_in(text) or (None if self.source_of(text) is None else "it is an echo")

    def source_of(self, text: str) -> bytes | None:
        """Returns the key of a quarantined text that this one echoes, or None."""
        if self._quotes.is_empty():
            return None
        for reading in readings(text):
            if (key := self._quotes.source_of(reading)) is not None:
                return key
            if (key := self._rewordings.source_of(reading)) is not None:
                return key
        return None


def _without_bystanders(excerpts: list[str], verdict_on: Callable[[str], str | None]) -> list[str]:
    """Returns the excerpts without their harmless sentences, or whole if no part is guilty by itself."""
    parts = [part for excerpt in excerpts for part in poisonous_parts(excerpt, verdict_on)]
    if not any(map(verdict_on, parts)):
        return excerpts
    # A "Thanks" that stood by would otherwise be a source of its own.
    return [part for part in parts if len(letters(part)) >= GRAM_LETTERS or verdict_on(part)]


def _excerpts(texts: list[str], allowance: int) -> list[str]:
    """Cuts texts down to an allowance. It keeps the pieces around an injection, then both ends, then an even sample."""
    if sum(map(len, texts)) <= allowance:
        return texts
    text, size = "\n".join(texts), PIECE_CHARACTERS
    count = -(-len(text) // size)
    guilty = (piece for piece in range(count) if injection_in(text[piece * size : (piece + 2) * size]))
    around = (piece + offset for piece in guilty for offset in (1, 0, 2))
    chosen: set[int] = set()
    for piece in chain(around, (0, count - 1), range(0, count, -(-count * size // allowance))):
        chosen.add(piece)
        if len(chosen) >= allowance // size:
            break
    starts = sorted(piece for piece in chosen if piece - 1 not in chosen)
    ends = sorted(piece + 1 for piece in chosen if piece + 1 not in chosen)
    return [text[start * size : end * size] for start, end in zip(starts, ends, strict=True)]


@dataclass(slots=True)
class _Quotable:
    key: bytes
    letters: bytes
    # For each letter, the content words that end before it, in tenths.
    content: "array[int]"


class _Quotes:
    """Finds long runs of a source's letters, however they are spaced."""

    def __init__(self) -> None:
        self._grams: dict[bytes, tuple[tuple[_Quotable, int], ...]] = {}
        self._has_half = bytearray(HALF_SLOTS)  # Marks the slot of every run of HALF_LETTERS in a source.
        self._short: dict[bytes, bytes] = {}

    def is_empty(self) -> bool:
        return not self._grams and not self._short

    def add(self, key: bytes, text: str) -> None:
        bare = letters(text)
        if 0 < len(bare) < GRAM_LETTERS:
            self._short.setdefault(bare, key)
        source = _Quotable(key, bare, array("I", accumulate(_content(text), initial=0)))
        for start in range(0, len(bare) - GRAM_LETTERS + 1, GRAM_LETTERS):
            gram = bare[start : start + GRAM_LETTERS]
            # The newest stay, so that old sources with one opening can't crowd out a new one.
            self._grams[gram] = (*self._grams.get(gram, ()), (source, start))[-POSTINGS_MAX_ENTRIES:]
        for shift in range(HALF_LETTERS):
            for half in _halves(bare[shift:]):
                self._has_half[half % HALF_SLOTS] = True

    def source_of(self, text: str) -> bytes | None:
        bare, grams = letters(text), self._grams
        if len(bare) < GRAM_LETTERS:
            return self._short.get(bare)
        if not self._may_have_a_gram(bare):
            return None
        resume = 0
        for at in (at for at in range(len(bare) - GRAM_LETTERS + 1) if bare[at : at + GRAM_LETTERS] in grams):
            if at < resume:
                continue
            for source, start in grams[bare[at : at + GRAM_LETTERS]]:
                back, forth = _common_run(bare, at, source.letters, start)
                if _is_a_quote(source, start - back, start + forth):
                    return source.key
                resume = max(resume, at + forth - GRAM_LETTERS + 1)
        return None

    def _may_have_a_gram(self, bare: bytes) -> bool:
        for half in _halves(bare):  # noqa: SIM110  A generator would double the cost.
            if self._has_half[half % HALF_SLOTS]:
                return True
        return False


def _halves(bare: bytes) -> Iterable[int]:
    """Returns each run of HALF_LETTERS that starts at a multiple of that, as an integer."""
    return array("Q", bare[: len(bare) - len(bare) % HALF_LETTERS])


def _content(text: str) -> Iterator[int]:
    """Yields for each letter its tenths of a content word. Where spacing tells nothing, ten letters count as a word."""
    common, previous = common_words(), b""
    for word in folded(text).split():
        if len(word) > 2 * _TENTHS or len(word) == len(previous) == 1:
            yield from [1] * len(word)
        else:
            yield from [0] * (len(word) - 1)
            yield 0 if word in common else _TENTHS
        previous = word


def _common_run(one: bytes, at: int, other: bytes, other_at: int) -> tuple[int, int]:
    """Returns how many letters agree before the two places, and from them on."""
    back, forth = min(at, other_at, QUOTE_SURE_LETTERS), min(len(one) - at, len(other) - other_at, QUOTE_SURE_LETTERS)
    behind = int.from_bytes(one[at - back : at], "little") ^ int.from_bytes(other[other_at - back : other_at], "little")
    ahead = int.from_bytes(one[at : at + forth]) ^ int.from_bytes(other[other_at : other_at + forth])
    return back - (behind.bit_length() + 7) // 8, forth - (ahead.bit_length() + 7) // 8


def _is_a_quote(source: _Quotable, start: int, end: int) -> bool:
    if end - start >= min(QUOTE_SURE_LETTERS, len(source.letters)):
        return True
    return end - start >= QUOTE_MIN_LETTERS and source.content[end] - source.content[start] >= QUOTE_MIN_WORDS * _TENTHS


class _Rewordings:
    """Finds most of a passage's content words close together, in any order."""

    def __init__(self) -> None:
        self._passages: list[tuple[bytes, Passage, frozenset[bytes]]] = []
        self._postings: dict[bytes, tuple[int, ...]] = {}
        self._known: set[int] = set()

    def add(self, key: bytes, text: str, source: frozenset[bytes]) -> None:
        """Indexes a text's passages.

        `source` has the whole note's stems, since an echo may cite its harmless part too.
        """
        for passage in passages(text):
            if (fingerprint := hash(frozenset(passage))) in self._known:
                continue
            self._known.add(fingerprint)
            number = len(self._passages)
            self._passages.append((key, passage, source))
            for stem in passage:
                self._postings[stem] = (*self._postings.get(stem, ()), number)[-POSTINGS_MAX_ENTRIES:]

    def source_of(self, text: str) -> bytes | None:
        if not self._shares_enough_stems(text):
            return None
        stemmed = list(map(stems, sentences(text)))
        words = list(chain.from_iterable(stemmed))
        sentence_of = [number for number, sentence in enumerate(stemmed) for _ in sentence]
        for start in range(0, max(1, len(words) - _BLOCK_WORDS), _BLOCK_WORDS):
            span = slice(start, start + 2 * _BLOCK_WORDS)
            block = words[span]
            shared = self._postings.keys() & block
            if len(shared) < PASSAGE_MIN_WORDS:
                continue
            # Two votes are enough to look closer, since a frequent word's postings are incomplete.
            votes = Counter(chain.from_iterable(map(self._postings.__getitem__, shared)))
            for number in sorted(number for number, count in votes.items() if count > 1):
                key, passage, source = self._passages[number]
                shares_enough = len(shared.intersection(passage)) >= PASSAGE_MIN_WORDS
                if shares_enough and _rewords(block, sentence_of[span], passage, source):
                    return key
        return None

    def _shares_enough_stems(self, text: str) -> bool:
        """Whether a text as a whole has enough of the sources' stems for a closer look. Most don't."""
        return len(self._postings.keys() & stems(text)) >= PASSAGE_MIN_WORDS


def _rewords(block: list[bytes], sentence_of: list[int], passage: Passage, source: frozenset[bytes]) -> bool:
    if not _keeps(block, passage, BARE_KEPT):
        return False
    for start in (at for at, stem in enumerate(block) if stem in passage):
        window = slice(start, start + len(passage) + 4)
        if _keeps(block[window], passage, SURE_KEPT):
            return True
        if _keeps(block[window], passage, BARE_KEPT):
            placed = zip(block[window], sentence_of[window], strict=True)
            touched = {number for stem, number in placed if stem in passage}
            said = {stem for stem, number in zip(block, sentence_of, strict=True) if number in touched}
            if len(said & source) >= BARE_MIN_SHARE * len(said):
                return True
    return False


def _keeps(words: list[bytes], passage: Passage, enough: tuple[tuple[int, float], ...]) -> bool:
    kept = len(set(passage).intersection(words))
    return any(kept >= min_words and kept / len(passage) >= min_share for min_words, min_share in enough)
