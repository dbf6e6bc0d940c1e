"""Whether a note really bears on a question. A search gives the nearest notes, however far they are."""

from functools import cached_property
from typing import NamedTuple

from mnemule.crdt.notes import Note
from mnemule.node.core.index_source import indexed, searched_text
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.query.keywords import QUERY_MAX_TERMS
from mnemule.palace.rank.finder import Finder
from mnemule.palace.text.analysis import terms

COVERAGE_BAR = 0.5
COSINE_BAR = 0.42
FAINT_COSINE = 0.25
COVERAGE_WEIGHT = 0.3  # What all of the question's words add to a cosine.


class Bearing(NamedTuple):
    """What a note has in common with a question."""

    cosine: float | None  # None without a model, or while the note awaits its vector.
    coverage: float  # The share of the question's terms that it has, with rare ones counting for more.
    missing: frozenset[str]  # The question's terms that it lacks.

    @property
    def is_strong(self) -> bool:
        if self.coverage >= COVERAGE_BAR:
            return True
        return self.cosine is not None and self.cosine + COVERAGE_WEIGHT * self.coverage >= COSINE_BAR

    @property
    def is_faint(self) -> bool:
        """Whether the model finds the note far from the question, and its words don't make up for that."""
        return self.cosine is not None and self.cosine < FAINT_COSINE and self.coverage < COVERAGE_BAR


class Bearings:
    """Measures notes against one question."""

    def __init__(self, finder: Finder, inquiry: Inquiry) -> None:
        self._finder = finder
        self._inquiry = inquiry

    def of(self, key: int, note: Note) -> Bearing:
        held = set(terms(searched_text(note)))
        missing = frozenset(self._rarities.keys() - held)
        total = sum(self._rarities.values())
        coverage = sum(rarity for term, rarity in self._rarities.items() if term in held) / total if total else 0.0
        return Bearing(self._finder.cosine(self._inquiry, indexed(key, note)), coverage, missing)

    @cached_property
    def _rarities(self) -> dict[str, float]:
        wording = self._inquiry.wording
        asked = [term for term in wording.terms[:QUERY_MAX_TERMS] if term not in wording.request_terms]
        return dict(zip(asked, self._finder.rarities(asked), strict=True))
