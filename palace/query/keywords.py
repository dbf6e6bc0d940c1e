"""Looks a query's terms up in a corpus: where each one occurs, and which of them name speakers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Codes, Rows
from mnemule.palace.kernels.postings import NO_MATCHES, Lists, Matches
from mnemule.palace.kernels.sets import distinct
from mnemule.palace.query.corpus import Corpus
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


class Keywords(NamedTuple):
    """A weight and a list for each term of the query, and for each near spelling. Some lists are empty."""

    weights: list[float]
    in_passages: Lists
    in_notes: Lists


class Lookup(NamedTuple):
    keywords: Keywords
    by_named_speakers: list[Rows]  # For each name, in the query's order, the notes of those who have it.
    names_only: bool
    code: Codes
    unknown: int  # How many of the query's terms no note has, in any spelling.


def look_up(wording: Wording, corpus: Corpus) -> Lookup | None:
    """Returns the matches of the query's terms, or None if it has no terms."""
    asked = wording.terms[:QUERY_MAX_TERMS]
    if not asked:
        return None
    said = _lists_of(asked, corpus)
    speakers = notes_by_speaker(asked, corpus)
    names_only = len(speakers) == len(asked)
    aside = wording.request_terms if names_only else wording.request_terms.union(speakers)
    weights = [ASIDE_WEIGHT if term in aside else 1.0 for term in asked]

    absent = (term for term, size in zip(asked, said.sizes(), strict=True) if not size)
    unknown = [term for term in absent if term not in speakers and term not in aside]
    respelt = _respelt(unknown[:RESPELT_MAX_TERMS], wording, corpus) if unknown else []
    if respelt:
        said = Lists.joined([*said.split(), *respelt])
        weights += [RESPELT_WEIGHT] * len(respelt)
    code = hologram.encode_terms([hologram.SPEAKER_MARK + term if term in speakers else term for term in asked])
    keywords = Keywords(weights, said, corpus.by_note(said))
    return Lookup(keywords, list(speakers.values()), names_only, code, len(unknown) - len(respelt))


def notes_by_speaker(asked: Sequence[str], corpus: Corpus) -> dict[str, Rows]:
    """Returns, for each of the terms that is in a speaker's name, the notes of the speakers who have it."""
    if not corpus.has_terms_starting(hologram.SPEAKER_MARK):
        return {}
    spoken = corpus.by_note(corpus.postings([hologram.SPEAKER_MARK + term for term in asked])).split()
    return {term: matches.places for term, matches in zip(asked, spoken, strict=True) if len(matches.places)}


def find(asked: Sequence[str], corpus: Corpus) -> list[Matches]:
    """Returns the matches of each term. A small number also matches with more or fewer zeros in front."""
    found = zip(asked, corpus.find(asked), strict=True)
    return [_as_one(_paddings(term), corpus) if _is_small_number(term) else matches for term, matches in found]


def _lists_of(asked: Sequence[str], corpus: Corpus) -> Lists:
    return Lists.joined(find(asked, corpus)) if any(map(_is_small_number, asked)) else corpus.postings(asked)


def _is_small_number(term: str) -> bool:
    return len(term) <= PADDED_MAX_DIGITS and term.isdecimal()


def _paddings(number: str) -> list[str]:
    return sorted({number.lstrip("0").zfill(width) for width in range(1, PADDED_MAX_DIGITS + 1)})


def _respelt(unknown: list[str], wording: Wording, corpus: Corpus) -> list[Matches]:
    """Returns, for each unknown term that has any, the matches of its near spellings."""
    found = []
    for term in unknown:
        matches = _as_one(near_terms(term, corpus.with_initial), corpus)
        if not len(matches.places) and (typed := _word_typed_for(term, wording)):
            matches = _as_one(retyped_terms(typed, corpus.with_initial), corpus)
        if len(matches.places):
            found.append(matches)
    return found


def _word_typed_for(term: str, wording: Wording) -> str | None:
    return next((word for word in reversed(_WORD.findall(wording.text)) if term in terms(word)), None)


def _as_one(spellings: list[str], corpus: Corpus) -> Matches:
    """Returns the matches of several terms, as if they were one."""
    found = [matches for matches in corpus.find(spellings) if len(matches.places)] if spellings else []
    if len(found) < 2:
        return found[0] if found else NO_MATCHES
    places, counts, _ = Lists.joined(found)
    each_once = distinct(places)
    return Matches(each_once, np.bincount(each_once.searchsorted(places), counts).astype(np.float32))
