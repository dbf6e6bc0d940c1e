"""One reader's view of the index: the hits for a query, and how close the notes are to it or to each other."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.kernels.sets import common_to
from mnemule.palace.kernels.twins import SEARCHES
from mnemule.palace.query import keywords, places
from mnemule.palace.query.gist import gist
from mnemule.palace.query.hit import Hit
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.query.view import View
from mnemule.palace.rank import bm25, meaning, relatives
from mnemule.palace.rank.fusion import rank
from mnemule.palace.rank.relatives import Relative
from mnemule.palace.segments.segment import note_version
from mnemule.palace.source import Indexed, Visibility
from mnemule.palace.text.analysis import terms
from mnemule.palace.vectors.rush import Rush
from mnemule.palace.vectors.space import EncoderError
from mnemule.palace.vectors.vector_index import Searchable

RUSHED_MAX_NOTES = 512  # Of the best by keywords, and as many again of the newest.


class Finder:
    """Searches the notes of one snapshot that one reader may see."""

    def __init__(
        self,
        view: View,
        visibility: Visibility,
        vectors: Searchable | None,
        rush: Rush | None,
        report: Callable[[EncoderError | TimeoutError], None],
    ) -> None:
        self.corpus = view.corpus(visibility)
        self._answers = view.answers
        self._visibility = visibility
        self._vectors = vectors if self.corpus.notes else None
        self._rush = rush
        self._rushed: dict[int, Floats] = {}  # By key, the vectors that this search has made by itself.
        self._pieces: dict[int, Floats] = {}  # By key, the stored vectors that it has decoded.
        self._places: dict[Inquiry, dict[str, Rows]] = {}
        self._gists: dict[str, str] = {}
        self._report = report

    def hits(self, inquiry: Inquiry) -> Iterator[Hit]:
        """Returns every note that matches, best first. The iterator no longer needs the snapshot."""
        SEARCHES.count(self.corpus.passages)
        key = (self._visibility, inquiry)
        named = self._named_places(inquiry).values()
        by_keywords = functools.partial(rank, self.corpus, inquiry, named, None)
        query = self._vector_of(inquiry)
        vectors = self._vectors
        if query is None or vectors is None:
            return self._answers.hits(key, by_keywords)

        def with_meaning() -> Iterator[Hit]:
            return rank(self.corpus, inquiry, named, meaning.of_vectors(self.corpus, *vectors, query, self._rushed))

        if self._rush and self._rush.patience.allowance():
            self._encode_likeliest(self._rush, vectors, self._answers.hits(key, by_keywords))
            return with_meaning()
        return self._answers.hits((key, vectors), with_meaning)

    def hits_among(self, inquiry: Inquiry, keys: NDArray[np.uint32]) -> Iterator[Hit]:
        """Returns those of `hits` that have these keys, without going through the others."""
        query = self._vector_of(inquiry)
        alike = None
        if query is not None and self._vectors is not None:
            alike = meaning.of_vectors(self.corpus, *self._vectors, query, self._rushed)
        among = np.isin(self.corpus.column("key"), keys)
        return rank(self.corpus, inquiry, self._named_places(inquiry).values(), alike, among)

    def rarities(self, asked: Sequence[str]) -> list[float]:
        """Returns how much each term says, by how few notes have it. One that no note has says most."""
        holders = self.corpus.by_note(self.corpus.postings(asked)).sizes()
        return [bm25.rarity(count, self.corpus.notes) for count in holders]

    def keys_with_all(self, asked: Sequence[str]) -> set[int]:
        """Returns the keys of the notes that have every one of these terms."""
        found = keywords.find(asked[: keywords.QUERY_MAX_TERMS], self.corpus)
        holders = [self.corpus.in_notes(matches).places for matches in found]
        return set(self.corpus.at("key", common_to(holders)).tolist())

    def in_order_of_time(self, keys: Collection[int]) -> list[int]:
        """Returns those of the keys that the reader may see, with the earliest note first."""
        notes = np.flatnonzero(np.isin(self.corpus.column("key"), list(keys)))
        order = np.lexsort([self.corpus.at(name, notes) for name in ("tiebreak", "order", "time_ms")])
        in_order: list[int] = self.corpus.at("key", notes[order]).tolist()
        return in_order

    def cosine(self, inquiry: Inquiry, note: Indexed) -> float | None:
        """Returns how near a query is to a note's nearest piece, or None if the note has no vector."""
        query = self._vector_of(inquiry)
        pieces = self._stored_vectors(note)
        if self._vectors is None or query is None or not len(pieces):
            return None
        return float(self._vectors.space.above_noise(pieces @ query).max())

    def relatives(self, note: Indexed, later: bool, inquiry: Inquiry | None = None) -> list[Relative]:
        """Returns the later, or the earlier, notes that have most in common with this one, the latest last.

        They are at its site, and at each place that the inquiry names and that the note belongs to.
        """
        side = relatives.Side(note.time_ms, note.order, later, self._places_of(note, inquiry))
        overlaps = relatives.by_words(self.corpus, terms(note.text), side)
        query = self._vector_of(inquiry) if inquiry else None
        piece = self._piece_to_follow(note, query)
        if self._vectors is None or piece is None:
            return relatives.without_vectors(self.corpus, overlaps)
        return relatives.with_vectors(self.corpus, overlaps, side, self._vectors, piece, query)

    def _named_places(self, inquiry: Inquiry) -> dict[str, Rows]:
        if inquiry not in self._places:
            self._places[inquiry] = places.named_places(self.corpus, inquiry)
        return self._places[inquiry]

    def _places_of(self, note: Indexed, inquiry: Inquiry | None) -> list[Rows]:
        named = self._named_places(inquiry).values() if inquiry else []
        own = [members for members in named if note.key in self.corpus.at("key", members)]
        return own + places.carrying(self.corpus, note.site)

    def _encode_likeliest(self, rush: Rush, vectors: Searchable, by_keywords: Iterator[Hit]) -> None:
        """Encodes notes that await their vectors: first the best by keywords, and then the newest."""
        waiting = self.corpus.column("key")[meaning.uncoded(self.corpus, vectors.segments)]
        best = np.array([hit.key for hit in itertools.islice(by_keywords, RUSHED_MAX_NOTES)], waiting.dtype)
        newest = np.sort(waiting)[::-1][:RUSHED_MAX_NOTES]
        try:
            self._rushed = rush.encode(dict.fromkeys([*best[np.isin(best, waiting)].tolist(), *newest.tolist()]))
        except EncoderError as error:
            self._report(error)

    def _piece_to_follow(self, note: Indexed, query: Floats | None) -> Floats | None:
        """Returns the vector of the note's piece that is nearest to the query, or else of its start."""
        pieces = self._stored_vectors(note)
        if not len(pieces):
            return None
        piece: Floats = pieces[0 if query is None else (pieces @ query).argmax()]
        return piece

    def _stored_vectors(self, note: Indexed) -> Floats:
        if self._vectors is None:
            return np.empty((0, 0), np.float32)
        if note.key in self._rushed:
            return self._rushed[note.key]
        if note.key not in self._pieces:
            versions = np.array([note_version(note.key, note.text)], np.uint64)
            self._pieces[note.key] = meaning.stored_vectors(*self._vectors, versions)[1]
        return self._pieces[note.key]

    def _vector_of(self, inquiry: Inquiry) -> Floats | None:
        """Returns a query's vector. If the encoder fails, this finder goes on by keywords."""
        if self._vectors is None:
            return None
        text = inquiry.wording.text
        if text not in self._gists:
            self._gists[text] = gist(inquiry, self.corpus, self._named_places(inquiry))
        try:
            vector: Floats = self._vectors.space.query_vector(self._gists[text])
        except (EncoderError, TimeoutError) as error:
            self._report(error)
            self._vectors = None
            return None
        return vector
