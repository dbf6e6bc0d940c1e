"""BM25 of a note, of the turns around it and of its whole conversation."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.kernels.postings import Matches, bm25_scores, summed_weights
from mnemule.palace.kernels.turns import Turns, window_scores
from mnemule.palace.kernels.twins import TURNS
from mnemule.palace.query.conversations import NOBODY, Conversations
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.query.keywords import Keywords
from mnemule.palace.text.traits import FROM_ASSISTANT

SATURATION = 1.2  # BM25's k1.
LENGTH_PENALTY = 0.4  # BM25's b.
# A full passage among one-line notes would otherwise count for next to nothing.
LENGTH_MAX_RATIO = 3.0


def importances(keywords: Keywords, corpus: Corpus) -> Floats:
    """Returns each keyword's weight times its rarity, or 0 if no note has it."""
    pairs = zip(keywords.weights, keywords.in_notes.sizes(), strict=True)
    return np.array([weight * rarity(holders, corpus.notes) if holders else 0 for weight, holders in pairs], np.float32)


def of_passages(keywords: Keywords, importance: Floats, corpus: Corpus) -> Matches:
    """Scores passages by BM25, times how much of the query each covers: brevity must not outweigh a missing word."""
    damping = _passage_damping(corpus.mean_passage_length)
    return bm25_scores(keywords.in_passages, importance, corpus.passage_length, damping)


@functools.lru_cache(maxsize=4)
def _passage_damping(mean_length: float) -> Floats:
    """Returns BM25's damping for each length that a passage can have."""
    return _damping(np.arange(256, dtype=np.float32) / np.float32(mean_length))


def of_windows(
    keywords: Keywords, importance: Floats, corpus: Corpus, talks: Conversations, assistant_share: float
) -> Floats:
    """Scores each turn together with two on either side, as one text in which nearer turns count for more."""
    TURNS.count(corpus.notes)
    turns = Turns(talks.of_note, talks.next, talks.previous, corpus.column("traits"))
    return window_scores(keywords.in_notes, importance, turns, _shares_by_traits(assistant_share))


@functools.cache
def _shares_by_traits(assistant_share: float) -> Floats:
    return np.where(np.arange(256) & FROM_ASSISTANT, assistant_share, 1).astype(np.float32)


def of_conversations(keywords: Keywords, talks: Conversations) -> Floats:
    """Returns a score for each conversation, and a last one, 0, for the notes outside any."""
    count = len(talks.ids)
    scores = np.zeros(count + 1, np.float32)
    damping = _damping(talks.length / max(1.0, talks.length.mean()))
    for weight, (notes, repeats) in zip(keywords.weights, keywords.in_notes.split(), strict=True):
        if not len(notes):
            continue
        counts = np.bincount(talks.of_note.take(notes) - NOBODY, repeats, count + 1)[1:]
        scores[:NOBODY] += weight * rarity(int(np.count_nonzero(counts)), count) * counts / (counts + damping)
    return scores


def best_coverage(keywords: Keywords, importance: Floats, unknown: int, corpus: Corpus) -> float:
    """Returns the largest share of the query that any note has, if so many more of its terms are in no note."""
    held = summed_weights(keywords.in_notes, importance, corpus.notes).counts
    if not len(held):
        return 0.0
    return float(held.max()) / (sum(importance.tolist()) + unknown * rarity(0, corpus.notes))


def rarity(holders: int, total: int) -> float:
    """Returns BM25's weight for a term that so many of all notes have."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _damping(length_ratios: NDArray[Any]) -> NDArray[Any]:
    ratios = length_ratios.clip(max=LENGTH_MAX_RATIO)
    damping: NDArray[Any] = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * ratios)
    return damping
