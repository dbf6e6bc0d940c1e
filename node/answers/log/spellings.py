"""The ways in which a log spells what a question names, and the rows of the notes that may hold them."""

import string
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mnemule.crdt.names import NUMBER_WORDS, is_short_for
from mnemule.node.answers.language.vocabulary import Vocabulary, consonants, slips
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.logbook import Logbook, intersection, union
from mnemule.palace.kernels.arrays import Rows, Terms
from mnemule.palace.query.spelling import near_terms
from mnemule.palace.text.analysis import is_stop_word, terms
from mnemule.palace.text.hologram import SPEAKER_MARK

# A spelling that is this much rarer than a word, and one slip from it, is taken for that word.
SLIP_RARITY = 4
COMPOUND_MIN_LETTERS = 4
CONSONANTS_MIN_LETTERS = 3
ABBREVIATION_MAX_LETTERS = 4


class Spelled(NamedTuple):
    """A word of a question as the notes have it."""

    stems: frozenset[str]
    rows: Rows


def spelled(logbook: Logbook, word: Word, vocabulary: Vocabulary, is_exact: bool = False) -> Spelled:
    """Finds a word with its spellings, shorthand and typing slips and, unless it `is_exact`, its synonyms."""
    own = terms(word.key)
    synonyms = [terms(" ".join(phrase)) for phrase in vocabulary.synonyms.with_label(word.stem)]
    synonyms = [] if is_exact and word.stem in vocabulary.merely_alike else synonyms
    short = consonants(word.key.removesuffix("s"), CONSONANTS_MIN_LETTERS) if word.key.isalpha() else []
    short = [
        term for each in short if vocabulary.corrected(each) == each and not is_stop_word(each) for term in terms(each)
    ]
    phrases = [own, *synonyms, *([term] for term in short), *map(terms, vocabulary.shorthand_for.get(word.stem, ()))]
    rows = union([*map(logbook.rows_with_all, phrases), logbook.rows_with_any(SPEAKER_MARK + term for term in own)])
    if len(word.key) == 1 and not word.is_number:
        return Spelled(frozenset({word.stem}), logbook.every_row())  # The index leaves out the letter of "2B".
    if len(rows):
        slipped = sorted({term for slip in slips(word.key) for term in terms(slip)} - {*own})
        limit = max(len(rows) // SLIP_RARITY, 1) if len(word.key) > COMPOUND_MIN_LETTERS else len(rows) // SLIP_RARITY
    else:  # The slip may be the question's.
        near = near_terms(own[0], logbook.corpus.with_initial) if len(own) == 1 and logbook.corpus.notes else []
        slipped = [term for term in near if own[0] in slips(term) or term in slips(own[0])]
        limit = logbook.corpus.notes
    found = zip(slipped, logbook.rows_of_each(slipped), strict=True)
    rare = {term: holders for term, holders in found if 0 < len(holders) <= limit}
    stems = {word.stem, *short, *(vocabulary.synonym_stems.get(term, term) for term in rare)}
    return Spelled(frozenset(stems), union([rows, *rare.values()]))


def is_same_kind(one: str, other: str, vocabulary: Vocabulary) -> bool:
    """Whether two words name one kind of thing: "pump" and "pumps", "pmup" or "handpump"."""
    short, long = sorted((one, other), key=len)
    if short == long or (len(short) >= COMPOUND_MIN_LETTERS and long.removesuffix("s").endswith(short)):
        return True
    stem = vocabulary.stem_of(one)
    if stem and stem == vocabulary.stem_of(other):
        return True
    return one in slips(other) or other in slips(one)


def may_abbreviate(one: str, other: str) -> bool:
    """Whether either word may be short for the other, as the "P" of "P-3" is for "pump"."""
    return is_short_for(f"{one} 1", f"{other} 1") or is_short_for(f"{other} 1", f"{one} 1")


def rows_of_name(logbook: Logbook, kind: str, number: str, initials: str, vocabulary: Vocabulary) -> Rows:
    """Returns the notes that may name a thing. `initials` are those of its whole name, such as "dg"."""
    numbers = _spellings_of(number)
    synonyms = vocabulary.synonyms.with_label(vocabulary.stem_of(kind))
    kinds = {*terms(kind), initials, *terms(" ".join(vocabulary.generic_kinds)), *_alike_terms(logbook, kind)}
    kinds.update(term for phrase in (*synonyms, slips(kind)) for word in phrase for term in terms(word))
    shorthand = vocabulary.shorthand_for.get(vocabulary.stem_of(kind), [])
    with_kind = union([logbook.rows_with_any(kinds), *(logbook.rows_with_all(terms(short)) for short in shorthand)])
    # A single letter is in the index only as part of its code.
    codes = logbook.rows_with_any(start + each for start in (kind, kind[0], initials) for each in (number, *numbers))
    if number == "a":  # It is a stop word.
        return union([with_kind, codes])
    return union([intersection([with_kind, logbook.rows_with_any(numbers)]), codes])


def rows_of_quantity(logbook: Logbook, quantity: str, vocabulary: Vocabulary) -> Rows:
    """Returns the notes that have a word or a unit for a quantity."""
    phrases = [*vocabulary.quantities.with_label(quantity), *vocabulary.units.with_label(quantity)]
    return logbook.rows_with_any(term for phrase in phrases for term in terms(phrase[-1]))


def rows_of_number(logbook: Logbook, number: str) -> Rows:
    return logbook.rows_with_any(_spellings_of(number))


def _spellings_of(number: str) -> list[str]:
    digits = number.rstrip(string.ascii_lowercase)
    if not digits:
        return [number]
    in_words = terms(NUMBER_WORDS[int(digits) - 1]) if 0 < int(digits) <= len(NUMBER_WORDS) else []
    return [digits, f"0{digits}", f"00{digits}", *in_words]


def _alike_terms(logbook: Logbook, kind: str) -> Iterator[str]:
    """Yields the index's terms that may be short for this word, or that it may be short for or the end of."""
    if not logbook.corpus.notes:
        return
    for alike in logbook.corpus.with_initial(kind[0]):
        for term in (stored.decode(errors="replace") for stored in _near_in_letters(alike.terms, kind).tolist()):
            if _has_letters(kind, term) or (len(kind) <= ABBREVIATION_MAX_LETTERS and _has_letters(term, kind)):
                yield term
    if len(kind) >= COMPOUND_MIN_LETTERS:
        yield from (term for at in range(1, len(kind) - COMPOUND_MIN_LETTERS + 1) for term in terms(kind[at:]))
        ending = "".join(terms(kind)).encode()
        for alike in (each for initial in string.ascii_lowercase for each in logbook.corpus.with_initial(initial)):
            yield from (term.decode(errors="replace") for term in alike.terms[np.strings.endswith(alike.terms, ending)])


def _near_in_letters(stored: Terms, kind: str) -> Terms:
    """Returns the terms that have only letters of this word or, if it is short, all of them. The others are many."""
    own = np.frombuffer(kind.encode(), np.uint8)
    table = stored.view(np.uint8).reshape(-1, stored.itemsize)
    is_near = np.isin(table, [0, *own]).all(axis=1)
    if len(kind) <= ABBREVIATION_MAX_LETTERS:
        is_near |= np.logical_and.reduce([(table == letter).any(axis=1) for letter in own])
    return stored[is_near]


def _has_letters(word: str, letters: str) -> bool:
    """Whether a word has all these letters, in this order."""
    rest = iter(word)
    return letters.isalpha() and all(letter in rest for letter in letters)
