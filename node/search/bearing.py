"""Whether a note really bears on a question. A search gives the nearest notes, however far they are."""

from functools import cached_property
from typing import NamedTuple

from mnemule.crdt.notes import Note
from mnemule.node.core.index_source import indexed, searched_text
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.query.keywords import QUERY_MAX_TERMS
from mnemule.palace.rank.bm25 import rarity
from mnemule.palace.rank.finder import Finder
from mnemule.palace.text.analysis import terms

COVERAGE_BAR = 0.5
RARE_WORDS_BAR = 1.5  # A long prompt has many words that no note has, so its coverage says little.
COSINE_BAR = 0.33
COVERAGE_WEIGHT = 0.15  # What all of the question's words add to a cosine.
FAINT_COSINE = 0.3


class Bearing(NamedTuple):
    """What a note has in common with a question."""

    cosine: float | None  # None without a model, or while the note awaits its vector.
    coverage: float  # The share of the question's terms that it has, with rare ones counting for more.
    missing: frozenset[str]  # The question's terms that it lacks.
    rare_words: float  # What the terms that it has are worth, where one that no other note has is worth 1.

    @property
    def is_strong(self) -> bool:
        has_most, has_rare = self.coverage >= COVERAGE_BAR, self.rare_words >= RARE_WORDS_BAR
        if self.cosine is None:
            return has_most or has_rare
        # "Yes" and "try again" are covered whole by any note with that word, which the model sees through.
        return self.cosine + COVERAGE_WEIGHT * self.coverage >= COSINE_BAR or (has_most and has_rare)


class Bearings:
    """Measures notes against one question."""

    def __init__(self, finder: Finder, inquiry: Inquiry) -> None:
        self._finder = finder
        self._inquiry = inquiry

    def of(self, key: int, note: Note) -> Bearing:
        missing = frozenset(self._rarities).difference(terms(searched_text(note)))
        held = sum(worth for term, worth in self._rarities.items() if term not in missing)
        coverage = held / sum(self._rarities.values()) if held else 0.0
        rare_words = held / rarity(1, max(self._finder.corpus.notes, 1))
        return Bearing(self._finder.cosine(self._inquiry, indexed(key, note)), coverage, missing, rare_words)

    def is_faint(self, key: int, note: Note) -> bool:
        """Whether a note has few of the question's words, and no model finds it near. It is quicker than `of`."""
        asked = set(self._inquiry.wording.terms) - self._inquiry.wording.request_terms
        if len(asked.intersection(terms(searched_text(note)))) >= COVERAGE_BAR * len(asked):
            return False
        return (self._finder.cosine(self._inquiry, indexed(key, note)) or 0.0) < FAINT_COSINE

    @cached_property
    def _rarities(self) -> dict[str, float]:
        wording = self._inquiry.wording
        asked = [term for term in wording.terms[:QUERY_MAX_TERMS] if term not in wording.request_terms]
        return dict(zip(asked, self._finder.rarities(asked), strict=True))
