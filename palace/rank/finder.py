"""One reader's view of the index: the hits for a query, and how close the notes are to a text or to each other."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.query.view import View
from mnemule.palace.rank import bm25, meaning, relatives
from mnemule.palace.rank.fusion import rank
from mnemule.palace.rank.relatives import Relative
from mnemule.palace.segments.segment import note_version
from mnemule.palace.source import Hit, NamedNodes, Period, Visibility
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.wording import Wording
from mnemule.palace.vectors.rush import Rush
from mnemule.palace.vectors.space import EncoderError
from mnemule.palace.vectors.vector_index import Searchable

RUSHED_MAX_NOTES = 512  # Of the best by keywords, and as many again of the newest.


class Indexed(NamedTuple):
    """A note as the index knows it."""

    key: int
    text: str
    time_ms: int
    order: int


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
        self._report = report

    def hits(self, wording: Wording, period: Period | None, nodes: NamedNodes = ()) -> Iterator[Hit]:
        """Returns every note that matches, best first. The iterator no longer needs the snapshot."""
        key = (self._visibility, wording.text, wording.terms, period, nodes)
        by_keywords = functools.partial(rank, self.corpus, wording, period, None, nodes)
        query = self._query_vector(wording.text)
        vectors = self._vectors
        if query is None or vectors is None:
            return self._answers.hits(key, by_keywords)

        def with_meaning() -> Iterator[Hit]:
            found = meaning.of_vectors(self.corpus, *vectors, query, self._rushed)
            return rank(self.corpus, wording, period, found, nodes)

        if self._rush and self._rush.patience.allowance():
            self._encode_likeliest(self._rush, vectors, self._answers.hits(key, by_keywords))
            return with_meaning()
        return self._answers.hits((key, vectors), with_meaning)

    def _encode_likeliest(self, rush: Rush, vectors: Searchable, by_keywords: Iterator[Hit]) -> None:
        """Encodes notes that await their vectors: first the best by keywords, and then the newest."""
        waiting = self.corpus.column("key")[meaning.uncoded(self.corpus, vectors.segments)]
        best = np.array([hit.key for hit in itertools.islice(by_keywords, RUSHED_MAX_NOTES)], waiting.dtype)
        newest = np.sort(waiting)[::-1][:RUSHED_MAX_NOTES]
        try:
            self._rushed = rush.encode(dict.fromkeys([*best[np.isin(best, waiting)].tolist(), *newest.tolist()]))
        except EncoderError as error:
            self._report(error)

    def rarities(self, asked: Sequence[str]) -> list[float]:
        """Returns how much each term says, by how few notes have it. One that no note has says most."""
        holders = (len(self.corpus.in_notes(matches).places) for matches in self.corpus.find(asked))
        return [bm25.rarity(count, self.corpus.notes) for count in holders]

    def cosine(self, question: str, note: Indexed) -> float | None:
        """Returns how near a question is to a note's nearest piece, or None if the note has no vector."""
        query = self._query_vector(question)
        pieces = self._stored_vectors(note)
        if self._vectors is None or query is None or not len(pieces):
            return None
        return float(self._vectors.space.above_noise(pieces @ query).max())

    def relatives(self, note: Indexed, later: bool, question: str | None = None) -> list[Relative]:
        """Returns the later, or the earlier, notes that have most in common with this one, in no order."""
        side = relatives.Side(note.time_ms, note.order, later)
        found = relatives.by_words(self.corpus, terms(note.text), side)
        query = self._query_vector(question) if question else None
        piece = self._piece_to_follow(note, query)
        if self._vectors is None or piece is None:
            return relatives.without_vectors(self.corpus, found)
        return relatives.with_vectors(self.corpus, found, side, self._vectors, piece, query)

    def _piece_to_follow(self, note: Indexed, query: Floats | None) -> Floats | None:
        """Returns the vector of the note's piece that is nearest to the query, or else of its start."""
        pieces = self._stored_vectors(note)
        if not len(pieces):
            # Only a note that has just been written is worth the wait for the encoder.
            return self._query_vector(note.text) if query is None else None
        piece: Floats = pieces[0 if query is None else (pieces @ query).argmax()]
        return piece

    def _stored_vectors(self, note: Indexed) -> Floats:
        if self._vectors is None:
            return np.empty((0, 0), np.float32)
        if note.key in self._rushed:
            return self._rushed[note.key]
        versions = np.array([note_version(note.key, note.text)], np.uint64)
        return meaning.stored_vectors(*self._vectors, versions)[1]

    def _query_vector(self, text: str) -> Floats | None:
        """Returns a text's vector. If the encoder fails, this finder goes on by keywords."""
        if self._vectors is None:
            return None
        try:
            return self._vectors.space.query_vector(text)
        except (EncoderError, TimeoutError) as error:
            self._report(error)
            self._vectors = None
            return None
