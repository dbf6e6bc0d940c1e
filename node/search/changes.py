"""What changes what, with no question asked: the older notes that a new one may replace, and the notes that hold now.

Call these with no snapshot open.
"""

from collections.abc import Iterable

from mnemule.crdt.notes import Note
from mnemule.node.core import items, lookup
from mnemule.node.core.change_signs import shows_change
from mnemule.node.core.index_source import indexed, key_of
from mnemule.node.core.node import Node
from mnemule.node.core.replacements import replacement_of
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results import Item
from mnemule.node.search.likely_changes import closeness, closest_first, is_same_matter
from mnemule.node.search.succession import Succession
from mnemule.palace.source import Scope

# Lower than the bars for a guess, since whoever wrote the new note decides.
SUGGESTION_BAR = 0.4
SUGGESTION_BAR_OF_A_CHANGE = 0.18  # For a note that has a word of change.


def may_replace(node: Node, note_id: str, limit: int = 3) -> list[Item]:
    """Returns the few older notes of the same user that this one may replace, the likeliest first."""
    node.log.palace.await_recent_vectors()
    with node.store.read() as views:
        new = lookup.live(views, note_id, node.sight())
        knowledge = Knowledge(node, views, agent_id=new.origin.agent_id)
        scope = Scope(new.origin.user_id) if new.origin.user_id else Scope(*new.origin[:3])
        relatives = knowledge.finder(scope).relatives(indexed(key_of(views, new), new), later=False)
        bar = SUGGESTION_BAR_OF_A_CHANGE if shows_change(new.text) else SUGGESTION_BAR
        close = (each for each in closest_first(relatives) if closeness(each) >= bar or each.is_telling)
        notes = filter(None, (views.note_of(each.key) for each in close))
        older = [note for note in notes if knowledge.sight.admits(note) and is_same_matter(note, new)]
        standing = [note for note in older if not replacement_of(views, note, knowledge.sight)]
        return [items.item(views.log, note) for note in standing[:limit]]


def successors(node: Node, user_id: str, note_ids: Iterable[str]) -> dict[str, Item]:
    """Returns, for each of these notes of a user that no longer holds, the note that holds now."""
    node.log.palace.await_recent_vectors()
    with node.store.read() as views:
        knowledge = Knowledge(node, views)

        def is_wanted(note: Note) -> bool:
            return knowledge.sight.admits(note) and note.origin.user_id == user_id

        succession = Succession(knowledge, knowledge.finder(Scope(user_id)), is_wanted)
        found = {}
        for note_id in note_ids:
            if note := lookup.find(views, note_id, knowledge.sight):
                latest = succession.replacement(note) or next(succession.heirs(knowledge.of_note(note)), note)
                latest = next(iter(succession.guesses(key_of(views, latest), latest, None)), latest)
                if latest.id != note.id:
                    found[note_id] = items.item(views.log, latest)
        return found
