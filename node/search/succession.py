"""Which note holds in place of another: by its writer's word, by the facts, or by a guess from the texts."""

import functools
from collections.abc import Callable, Iterator

from mnemule.crdt.assertions import Tense
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version
from mnemule.node.core.index_source import indexed
from mnemule.node.core.replacements import latest_replacement_of
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.search.likely_changes import likely_change
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.rank.finder import Finder

Stated = list[tuple[Version, Belief]]

GUESSES_MAX_STEPS = 3
CHAIN_DOUBT = 0.3  # For a guess that rests on another.
UNASKED_DOUBT = 0.1  # With no question, nothing says which part of a note matters.


class Succession:
    """Follows notes to those that hold now, in one snapshot, and only to notes that the reader wants."""

    def __init__(self, knowledge: Knowledge, finder: Finder, is_wanted: Callable[[Note], bool]) -> None:
        self._knowledge = knowledge
        self._views = knowledge.views
        self._finder = finder
        self._is_wanted = is_wanted
        self._heirs: dict[Belief, Belief | None] = {}

    def replacement(self, note: Note) -> Note | None:
        """Returns the last note that was added to replace this one, or to replace a replacement of it."""
        newer = latest_replacement_of(self._views, note, self._knowledge.sight)
        as_of_ms = self._knowledge.as_of_ms
        was_there = newer is not None and (as_of_ms is None or newer.said_ms <= as_of_ms)
        return newer if newer and was_there and self._is_wanted(newer) else None

    def heirs(self, stated: Stated) -> Iterator[Note]:
        """Yields the notes that state the present values of those of these facts that are retired."""
        for version, belief in stated:
            if self.is_retired(version, belief) and (heir := self._heir(belief)):
                note = self._views.note(heir.versions[-1].note)
                if note and self._is_wanted(note):
                    yield note

    def is_retired(self, version: Version, belief: Belief) -> bool:
        return version.says.tense == Tense.CURRENT and not self._knowledge.holds(belief)

    def guesses(self, key: int, note: Note, inquiry: Inquiry | None) -> list[Note]:
        """Returns the later notes that probably change this one and then each other, the latest first."""
        asked = frozenset(inquiry.wording.terms if inquiry else ())
        chain: list[Note] = []
        while len(chain) < GUESSES_MAX_STEPS:
            relatives = self._finder.relatives(indexed(key, note), later=True, inquiry=inquiry)
            doubt = (CHAIN_DOUBT if chain else 0) + (0 if inquiry else UNASKED_DOUBT)
            may_change = functools.partial(self._may_change, note)
            if (change := likely_change(self._views, note, relatives, asked, may_change, doubt)) is None:
                break
            key, note = change
            chain.append(note)
        return chain[::-1]

    def _may_change(self, note: Note, later: Note) -> bool:
        """Whether a note with a later date can hold in place of this one. A fast clock may date an older note so."""
        if not self._is_wanted(later):
            return False
        successors = (self.replacement(later), *self.heirs(self._knowledge.of_note(later)))
        return not any(successor and successor.id == note.id for successor in successors)

    def _heir(self, belief: Belief) -> Belief | None:
        """Returns the belief that now holds in place of a retired one. A long history is walked only once."""
        path: dict[Belief, None] = {}
        while belief not in self._heirs and belief not in path and not self._knowledge.holds(belief):
            path[belief] = None
            belief = belief.retired_by or belief
        heir = None if belief in path else self._heirs.get(belief, belief)
        self._heirs |= dict.fromkeys(path, heir)
        return heir
