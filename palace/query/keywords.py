"""Looks a query's terms up in a corpus: where each one occurs, and which of them name speakers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Codes, Rows
from mnemule.palace.query.corpus import NO_MATCHES, Corpus, Matches
from mnemule.palace.query.spelling import near_terms, retyped_terms
from mnemule.palace.text import hologram
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.wording import Wording

QUERY_MAX_TERMS = 256
RESPELT_MAX_TERMS = 8
RESPELT_WEIGHT = 0.5
# For the words of a request, and for a speaker's name in a text: people say each other's names in greetings.
ASIDE_WEIGHT = 0.1
PADDED_MAX_DIGITS = 3

_WORD = re.compile(r"[^\W\d_]+")


class Keyword(NamedTuple):
    weight: float
    in_passages: Matches
    in_notes: Matches


class Lookup(NamedTuple):
    keywords: list[Keyword]  # Only those that some note has.
    by_named_speakers: list[Rows]  # For each name, in the query's order, the notes of those who have it.
    names_only: bool
    code: Codes
    unknown: int  # How many of the query's terms no note has, in any spelling.


def look_up(wording: Wording, corpus: Corpus) -> Lookup | None:
    """Returns the matches of the query's terms, or None if it has no terms."""
    asked = list(wording.terms[:QUERY_MAX_TERMS])
    if not asked:
        return None
    has_speakers = corpus.has_terms_starting(hologram.SPEAKER_MARK)
    found = find(asked + [hologram.SPEAKER_MARK + term for term in asked if has_speakers], corpus)
    said, spoken_by = found[: len(asked)], found[len(asked) :]
    names = {term for term, matches in zip(asked, spoken_by, strict=False) if len(matches.places)}
    names_only = len(names) == len(asked)

    aside = wording.request_terms | (set() if names_only else names)
    weighted = [(ASIDE_WEIGHT if term in aside else 1.0, matches) for term, matches in zip(asked, said, strict=True)]
    unknown = [term for term, matches in zip(asked, said, strict=True) if not len(matches.places)]
    unknown = [term for term in unknown if term not in names and term not in aside]
    respelt = [matches for matches in _respelt(unknown[:RESPELT_MAX_TERMS], wording, corpus) if len(matches.places)]
    weighted += [(RESPELT_WEIGHT, matches) for matches in respelt]
    return Lookup(
        [Keyword(weight, matches, corpus.in_notes(matches)) for weight, matches in weighted if len(matches.places)],
        [corpus.in_notes(matches).places for matches in spoken_by if len(matches.places)],
        names_only,
        hologram.encode_terms([hologram.SPEAKER_MARK + term if term in names else term for term in asked]),
        len(unknown) - len(respelt),
    )


def find(asked: Sequence[str], corpus: Corpus) -> list[Matches]:
    """Returns the matches of each term. A small number also matches with more or fewer zeros in front."""
    found = zip(asked, corpus.find(asked), strict=True)
    return [_as_one(_paddings(term), corpus) if _is_small_number(term) else matches for term, matches in found]


def _is_small_number(term: str) -> bool:
    return len(term) <= PADDED_MAX_DIGITS and term.isdecimal()


def _paddings(number: str) -> list[str]:
    return sorted({number.lstrip("0").zfill(width) for width in range(1, PADDED_MAX_DIGITS + 1)})


def _respelt(unknown: list[str], wording: Wording, corpus: Corpus) -> list[Matches]:
    """Returns, for each unknown term, the matches of its near spellings."""
    typed = {term: word for word in _WORD.findall(wording.text) for term in terms(word)} if unknown else {}
    found = []
    for term in unknown:
        matches = _as_one(near_terms(term, corpus.with_initial), corpus)
        if not len(matches.places) and term in typed:
            matches = _as_one(retyped_terms(typed[term], corpus.with_initial), corpus)
        found.append(matches)
    return found


def _as_one(spellings: list[str], corpus: Corpus) -> Matches:
    """Returns the matches of several terms, as if they were one."""
    found = [matches for matches in corpus.find(spellings) if len(matches.places)] if spellings else []
    if len(found) < 2:
        return found[0] if found else NO_MATCHES
    places, slots = np.unique(np.concatenate([matches.places for matches in found]), return_inverse=True)
    counts = np.bincount(slots, np.concatenate([matches.counts for matches in found]))
    return Matches(places, counts.astype(np.float32))
