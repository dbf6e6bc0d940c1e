"""Which of one user's subjects are the same thing."""

from collections.abc import Callable, Iterable
from typing import Any

from mnemule.crdt.names import DIFFERS_FROM, name_key
from mnemule.crdt.notes import Note
from mnemule.trace.facts.fact_index import FactIndex, spelling_hashes
from mnemule.trace.facts.spellings import Thing, thing_named
from mnemule.trace.views.entries import entity_hash, relation_hash
from mnemule.trace.views.note_views import Views


class Things:
    """Resolves names in one snapshot. Only the notes that the reader sees can make a short form ambiguous."""

    def __init__(self, views: Views, index: FactIndex, is_seen: Callable[[Note], bool], memo: dict[Any, Any]) -> None:
        self._views = views
        self._index = index
        self._is_seen = is_seen
        self._memo = memo

    def thing(self, name: str) -> Thing:
        if ("thing", name) not in self._memo:
            self._memo["thing", name] = thing_named(name, self.is_known, self.differ)
        found: Thing = self._memo["thing", name]
        return found

    def full_name(self, name: str) -> str:
        """Returns the name as it is written, unless it is short for a fuller one."""
        key = self.thing(name).key
        return name if key == name_key(name) else key

    def subject_hashes(self, name: str) -> tuple[bytes, ...]:
        """Returns the hashes under which facts about a thing are filed. They are the same for each of its names."""
        thing = self.thing(name)
        own = entity_hash(name)
        if own not in spelling_hashes(name_key(name)) and self._index.has_subject(own):
            return (own,)  # No other spelling leads to one as odd as this, so it stands alone.
        keys = filter(self.is_known, (thing.key, *thing.short_keys)) if thing.short_keys else [thing.key]
        return tuple(sorted(each for key in keys for each in self._filed(key)))

    def value_hashes(self, name: str) -> set[bytes]:
        """Returns the hashes under which the facts that have a thing as their value may be filed."""
        thing = self.thing(name)
        return {entity_hash(name), *(each for key in (thing.key, *thing.short_keys) for each in spelling_hashes(key))}

    def _filed(self, key: str) -> list[bytes]:
        if ("filed", key) not in self._memo:
            self._memo["filed", key] = list(filter(self._index.has_subject, spelling_hashes(key)))
        found: list[bytes] = self._memo["filed", key]
        return found

    def is_known(self, key: str) -> bool:
        """Whether a note that the reader sees states a fact under this key."""
        if ("known", key) not in self._memo:
            notes = self._seen_notes(self._filed(key))
            self._memo["known", key] = any(_states(note, key) for note in notes)
        return bool(self._memo["known", key])

    def differ(self, short_key: str, key: str) -> bool:
        """Whether a note says that a short form is not this thing."""
        registers = [subject + relation_hash(DIFFERS_FROM) for subject in self._filed(short_key)]
        facts = (fact for note in self._seen_notes(registers) for write in note.stating for fact in write.edit.facts)
        wanted = short_key, DIFFERS_FROM, key, False
        return any((name_key(f.subject), f.relation, name_key(f.value), f.negated) == wanted for f in facts)

    def _seen_notes(self, prefixes: list[bytes]) -> Iterable[Note]:
        notes = (self._views.note_of(position) for prefix in prefixes for position in self._index.each_position(prefix))
        return (note for note in notes if note and self._is_seen(note))


def _states(note: Note, key: str) -> bool:
    """Whether a note still says something of this subject. It may have been edited since it was filed."""
    return any(name_key(fact.subject) == key for write in note.stating for fact in write.edit.facts)
