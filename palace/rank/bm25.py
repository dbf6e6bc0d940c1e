"""BM25 of a note, of the turns around it and of its whole conversation."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.kernels.twins import POSTINGS
from mnemule.palace.query.conversations import NOBODY, Conversations
from mnemule.palace.query.corpus import NO_MATCHES, Corpus, Matches
from mnemule.palace.query.keywords import Keyword
from mnemule.palace.text.traits import FROM_ASSISTANT

SATURATION = 1.2  # BM25's k1.
LENGTH_PENALTY = 0.4  # BM25's b.
# A full passage among one-line notes would otherwise count for next to nothing.
LENGTH_MAX_RATIO = 3.0

# What a term counts for in the window of the turn that has it, of the two after it and of the two before it.
OWN_SHARE = 1.0
FORWARD_SHARES = (0.6, 0.4)
BACKWARD_SHARES = (0.4, 0.25)
WINDOW_MAX_REPEATS = 2

SPARSE_MAX_SHARE = 0.125  # Postings for each passage.


def of_passages(keywords: Sequence[Keyword], corpus: Corpus) -> Matches:
    """Scores passages by BM25, times how much of the query each covers: brevity must not outweigh a missing word."""
    damping = _passage_damping(corpus.mean_passage_length)
    postings = sum(len(k.in_passages.places) for k in keywords)
    if postings <= SPARSE_MAX_SHARE * corpus.passages:
        return _of_few_passages(keywords, corpus, damping) if keywords else NO_MATCHES
    totals = np.zeros((2, corpus.passages), np.float32)
    score_postings = POSTINGS.kernels(postings).score_postings
    for keyword in keywords:
        score_postings(totals, *keyword.in_passages, corpus.passage_length, damping, _importance(keyword, corpus))
    passages = (totals[1] > 0).nonzero()[0]
    return Matches(passages, totals[0].take(passages) * totals[1].take(passages))


def _of_few_passages(keywords: Sequence[Keyword], corpus: Corpus, damping: Floats) -> Matches:
    """Scores as `of_passages` does, by merging the postings. For a few, that beats a pass over every passage."""
    places, counts = (np.concatenate(column) for column in zip(*(k.in_passages for k in keywords), strict=True))
    sizes = [len(keyword.in_passages.places) for keyword in keywords]
    importance = np.array([_importance(keyword, corpus) for keyword in keywords]).repeat(sizes)
    gains = importance * (counts / (counts + damping.take(corpus.passage_length.take(places))))
    order = places.argsort(kind="stable")
    places = places.take(order)
    opens = np.ones(len(places), np.bool_)
    np.not_equal(places[1:], places[:-1], out=opens[1:])
    slots = opens.cumsum() - 1
    scores = np.bincount(slots, gains.take(order)) * np.bincount(slots, importance.take(order))
    return Matches(places[opens], scores.astype(np.float32))


@functools.lru_cache(maxsize=4)
def _passage_damping(mean_length: float) -> Floats:
    """Returns BM25's damping for each length that a passage can have."""
    return _damping(np.arange(256, dtype=np.float32) / np.float32(mean_length))


def of_windows(keywords: Sequence[Keyword], corpus: Corpus, talks: Conversations, assistant_share: float) -> Floats:
    """Scores each turn together with two on either side, as one text in which nearer turns count for more."""
    scores, counts = np.zeros((2, corpus.notes + 1), np.float32)
    for keyword in keywords:
        is_turn = talks.of_note[keyword.in_notes.places] != NOBODY
        turns = keyword.in_notes.places[is_turn]
        repeats = np.minimum(keyword.in_notes.counts[is_turn], WINDOW_MAX_REPEATS)
        repeats[corpus.column("traits")[turns] & FROM_ASSISTANT != 0] *= assistant_share
        counts[turns] = OWN_SHARE * repeats
        reached = [turns]
        for step, shares in ((talks.next, FORWARD_SHARES), (talks.previous, BACKWARD_SHARES)):
            centres = turns
            for share in shares:
                centres = step[centres]
                counts[centres] += share * repeats
                reached.append(centres)
        centres = np.concatenate(reached)
        found = counts[centres]
        # An indexed += adds once for an index that repeats, which is what is wanted here.
        scores[centres] += _importance(keyword, corpus) * found / (found + 1)
        counts[centres] = 0
    return scores[:NOBODY]


def of_conversations(keywords: Sequence[Keyword], talks: Conversations) -> Floats:
    """Returns a score for each conversation, and a last one, 0, for the notes outside any."""
    count = len(talks.ids)
    scores = np.zeros(count + 1, np.float32)
    damping = _damping(talks.length / max(1.0, talks.length.mean()))
    for keyword in keywords:
        notes, repeats = keyword.in_notes
        counts = np.bincount(talks.of_note[notes] - NOBODY, repeats, count + 1)[1:]
        scores[:NOBODY] += keyword.weight * rarity(int(np.count_nonzero(counts)), count) * counts / (counts + damping)
    return scores


def best_coverage(keywords: Sequence[Keyword], unknown: int, corpus: Corpus) -> float:
    """Returns the largest share of the query that any note has, if so many more of its terms are in no note."""
    if not keywords:
        return 0.0
    importances = [float(_importance(keyword, corpus)) for keyword in keywords]
    holders = [keyword.in_notes.places for keyword in keywords]
    held = np.bincount(np.concatenate(holders), np.repeat(importances, list(map(len, holders))))
    return float(held.max()) / (sum(importances) + unknown * rarity(0, corpus.notes))


def _importance(keyword: Keyword, corpus: Corpus) -> np.float32:
    return np.float32(keyword.weight * rarity(len(keyword.in_notes.places), corpus.notes))


def rarity(holders: int, total: int) -> float:
    """Returns BM25's weight for a term that so many of all notes have."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _damping(length_ratios: NDArray[Any]) -> NDArray[Any]:
    ratios = length_ratios.clip(max=LENGTH_MAX_RATIO)
    damping: NDArray[Any] = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * ratios)
    return damping
