"""Looks a query's terms up in a corpus: where each one occurs, and which of them name speakers."""

from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Codes, Rows
from mnemule.palace.query.corpus import NO_MATCHES, Corpus, Matches
from mnemule.palace.query.spelling import near_terms
from mnemule.palace.text import hologram
from mnemule.palace.text.wording import Wording

QUERY_MAX_TERMS = 256
RESPELT_MAX_TERMS = 8
RESPELT_WEIGHT = 0.5
# For the words of a request, and for a speaker's name in a text: people say each other's names in greetings.
ASIDE_WEIGHT = 0.1


class Keyword(NamedTuple):
    weight: float
    in_passages: Matches
    in_notes: Matches


class Lookup(NamedTuple):
    keywords: list[Keyword]  # Only those that some note has.
    by_named_speakers: list[Rows]  # For each name, in the query's order, the notes of those who have it.
    names_only: bool
    code: Codes


def look_up(wording: Wording, corpus: Corpus) -> Lookup | None:
    """Returns the matches of the query's terms, or None if it has no terms."""
    asked = list(wording.terms[:QUERY_MAX_TERMS])
    if not asked:
        return None
    has_speakers = corpus.has_terms_starting(hologram.SPEAKER_MARK)
    found = corpus.find(asked + [hologram.SPEAKER_MARK + term for term in asked if has_speakers])
    said, spoken_by = found[: len(asked)], found[len(asked) :]
    names = {term for term, matches in zip(asked, spoken_by, strict=False) if len(matches.places)}
    names_only = len(names) == len(asked)

    aside = wording.request_terms | (set() if names_only else names)
    weighted = [(ASIDE_WEIGHT if term in aside else 1.0, matches) for term, matches in zip(asked, said, strict=True)]
    unknown = [term for term, matches in zip(asked, said, strict=True) if not len(matches.places)]
    unknown = [term for term in unknown if term not in names and term not in aside]
    weighted += [(RESPELT_WEIGHT, _respelt(term, corpus)) for term in unknown[:RESPELT_MAX_TERMS]]
    return Lookup(
        [Keyword(weight, matches, corpus.in_notes(matches)) for weight, matches in weighted if len(matches.places)],
        [corpus.in_notes(matches).places for matches in spoken_by if len(matches.places)],
        names_only,
        hologram.encode_terms([hologram.SPEAKER_MARK + term if term in names else term for term in asked]),
    )


def _respelt(term: str, corpus: Corpus) -> Matches:
    """Returns the matches of all near spellings of a term, as if they were one term."""
    spellings = near_terms(term, corpus.with_initial)
    if not spellings:
        return NO_MATCHES
    found = corpus.find(spellings)
    places, slots = np.unique(np.concatenate([matches.places for matches in found]), return_inverse=True)
    counts = np.bincount(slots, np.concatenate([matches.counts for matches in found]))
    return Matches(places, counts.astype(np.float32))
