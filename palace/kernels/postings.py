"""Kernels that look terms up in a shelf, and add their postings up into scores."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Rows, Terms
from mnemule.palace.kernels.shelves import HIDDEN, Shelf
from mnemule.palace.kernels.twins import twinned

SORTED_MAX_SHARE = 0.125  # With fewer postings for each place, sorting them beats a pass over every place.


class Matches(NamedTuple):
    """Where a term is, in ascending order and each place once, and how often it is there or what it scores."""

    places: Rows
    counts: Floats

    def of(self, places: Rows) -> Floats:
        """Returns the count at each of these places, or 0."""
        if not len(self.places):
            return np.zeros(len(places), np.float32)
        slots = self.places.searchsorted(places).clip(max=len(self.places) - 1)
        return np.where(self.places[slots] == places, self.counts[slots], np.float32(0))


NO_MATCHES = Matches(np.empty(0, np.intp), np.empty(0, np.float32))


class Lists(NamedTuple):
    """The matches of several terms, end to end. Those of term `i` are from `starts[i]` up to `starts[i + 1]`."""

    places: Rows
    counts: Floats
    starts: Rows

    @classmethod
    def joined(cls, each: Sequence[Matches]) -> "Lists":
        places, counts = (np.concatenate(column) for column in zip(NO_MATCHES, *each, strict=True))
        starts = itertools.accumulate((len(matches.places) for matches in each), initial=0)
        return cls(places, counts, np.fromiter(starts, np.intp))

    def split(self) -> list[Matches]:
        bounds = itertools.pairwise(self.starts.tolist())
        return [Matches(self.places[start:stop], self.counts[start:stop]) for start, stop in bounds]

    def sizes(self) -> list[int]:
        return [stop - start for start, stop in itertools.pairwise(self.starts.tolist())]


@twinned
def postings_of(shelf: Shelf, terms: Terms) -> Lists:
    """Returns the visible passages that hold each term."""
    spans = []
    for lexicon in shelf.lexicons:
        slots = lexicon.terms.searchsorted(terms, "left"), lexicon.terms.searchsorted(terms, "right")
        spans.append(lexicon.starts.take(slots).T.tolist())
    places, counts, starts = [NO_MATCHES.places], [np.empty(0, np.uint8)], [0]
    for term in range(len(terms)):
        starts.append(starts[-1])
        for lexicon, span in zip(shelf.lexicons, spans, strict=True):
            start, stop = span[term]
            if start == stop:
                continue
            passages, repeats = lexicon.passages_of(lexicon.rows[start:stop]), lexicon.counts[start:stop]
            if lexicon.passages is not None:
                passages, repeats = passages[passages != HIDDEN], repeats[passages != HIDDEN]
            places.append(passages)
            counts.append(repeats)
            starts[-1] += len(passages)
    return Lists(np.concatenate(places), np.concatenate(counts, dtype=np.float32), np.array(starts, np.intp))


@twinned
def by_note(lists: Lists, later_passages: Rows, keeps_best: bool) -> Lists:
    """Turns matches in passages into matches in notes. A note gets the sum of its passages' counts, or their best.

    `later_passages` are those that continue a note, in ascending order.
    """
    if not len(lists.places):
        return lists
    notes = lists.places - later_passages.searchsorted(lists.places, "right")
    opens = np.ones(len(notes) + 1, np.bool_)
    np.not_equal(notes[1:], notes[:-1], out=opens[1:-1])
    opens[lists.starts] = True
    firsts = opens[:-1].nonzero()[0]
    counts = (np.maximum if keeps_best else np.add).reduceat(lists.counts, firsts)
    return Lists(notes.take(firsts), counts, firsts.searchsorted(lists.starts))


@twinned
def bm25_scores(lists: Lists, importances: Floats, lengths: NDArray[np.uint8], damping: Floats) -> Matches:
    """Returns each matched passage's BM25, times the summed importance of the terms that it has.

    `lengths` has one for each passage, and `damping` BM25's damping for each length.
    """
    importance = importances.repeat(lists.sizes())
    gains = importance * (lists.counts / (lists.counts + damping.take(lengths.take(lists.places))))
    passages, slots = _slots(lists.places, len(lengths))
    scores = np.bincount(slots, gains) * np.bincount(slots, importance)
    return Matches(passages, scores.astype(np.float32))


@twinned
def summed_weights(lists: Lists, weights: Floats, total_places: int) -> Matches:
    """Returns, for each place, the summed weight of the lists that have it. A list that weighs 0 is left out."""
    weight = weights.repeat(lists.sizes())
    places, slots = _slots(lists.places[weight > 0], total_places)
    return Matches(places, np.bincount(slots, weight[weight > 0]).astype(np.float32))


def _slots(places: Rows, total_places: int) -> tuple[Rows, Rows]:
    """Returns the distinct places in order, and where each of the given ones is among them."""
    if len(places) <= SORTED_MAX_SHARE * total_places:
        order = places.argsort(kind="stable")
        in_order = places.take(order)
        opens = np.ones(len(places), np.bool_)
        np.not_equal(in_order[1:], in_order[:-1], out=opens[1:])
        slots = np.empty_like(order)
        slots[order] = opens.cumsum() - 1
        return in_order[opens], slots
    is_matched = np.zeros(total_places, np.bool_)
    is_matched[places] = True
    return is_matched.nonzero()[0], (is_matched.cumsum() - 1).take(places)
