"""Whether a note really bears on a question. A search gives the nearest notes, however far they are."""

from functools import cached_property
from typing import NamedTuple

from mnemule.crdt.notes import Note
from mnemule.node.core.index_source import labels_of
from mnemule.palace.query.keywords import QUERY_MAX_TERMS
from mnemule.palace.rank.finder import Finder, Indexed
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.wording import Wording

COVERAGE_BAR = 0.5
COSINE_BAR = 0.42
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


class Bearings:
    """Measures notes against one question."""

    def __init__(self, finder: Finder, wording: Wording) -> None:
        self._finder = finder
        self._wording = wording

    def of(self, key: int, note: Note) -> Bearing:
        labels = labels_of({name: note.value(name) for name in note.versions})
        held = {term for text in (note.text, note.origin.actor_id or "", *labels) for term in terms(text)}
        missing = frozenset(self._rarities.keys() - held)
        total = sum(self._rarities.values())
        coverage = sum(rarity for term, rarity in self._rarities.items() if term in held) / total if total else 0.0
        return Bearing(self._finder.cosine(self._wording.text, indexed(key, note)), coverage, missing)

    @cached_property
    def _rarities(self) -> dict[str, float]:
        asked = [term for term in self._wording.terms[:QUERY_MAX_TERMS] if term not in self._wording.request_terms]
        return dict(zip(asked, self._finder.rarities(asked), strict=True))


def indexed(key: int, note: Note) -> Indexed:
    return Indexed(key, note.text, note.said_ms, note.add.claims.stamp)
