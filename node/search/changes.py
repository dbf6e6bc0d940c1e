"""Tells which later note probably changes an earlier one, where no fact says so."""

from collections.abc import Callable

from mnemule.crdt.notes import Note
from mnemule.node.core import items, lookup
from mnemule.node.core.change_signs import shows_change
from mnemule.node.core.index_source import TraceSource
from mnemule.node.core.node import Node
from mnemule.node.results import Item
from mnemule.node.search.bearing import indexed
from mnemule.palace.rank.finder import Finder
from mnemule.palace.rank.relatives import Relative
from mnemule.palace.source import Scope, Visibility
from mnemule.trace.views.note_views import Views

Keyed = tuple[int, Note]

CHANGE_BAR = 0.55
REPLACE_BAR = 0.45


def later_change(
    finder: Finder, views: Views, old: Keyed, question: str, is_wanted: Callable[[Note], bool]
) -> Keyed | None:
    """Returns the later note that probably changes this one in what the question asks about, or None."""
    for relative in sorted(finder.relatives(indexed(*old), True, question), key=_closeness, reverse=True):
        if _closeness(relative) < CHANGE_BAR:
            break
        note = views.note_of(relative.key)
        if note and is_wanted(note) and shows_change(note.text):
            return relative.key, note
    return None


def may_replace(node: Node, note_id: str, limit: int = 3) -> list[Item]:
    """Returns the few older notes of the same user that this one may replace, the likeliest first.

    Call it with no snapshot open.
    """
    node.log.palace.await_recent_vectors()
    with node.store.read() as views:
        new = lookup.live(views, note_id, node.sight())
        sight = lookup.sight_today(node, views, new.origin.agent_id)
        scope = Scope(new.origin.user_id) if new.origin.user_id else Scope(*new.origin[:3])
        finder = node.log.palace.finder(TraceSource(views), Visibility(scope, None))
        relatives = finder.relatives(indexed(views.creations(new.id)[0][0], new), later=False)
        close = [each for each in sorted(relatives, key=_closeness, reverse=True) if _closeness(each) >= REPLACE_BAR]
        notes = filter(None, (views.note_of(each.key) for each in close))
        older = [note for note in notes if sight.admits(note) and note.origin.user_id == new.origin.user_id]
        return [items.item(views.log, note) for note in older[:limit]]


def _closeness(relative: Relative) -> float:
    if relative.cosine is None:
        return 2 * relative.overlap
    return relative.cosine + 0.3 * relative.overlap + 0.5 * (relative.cosine_with_question or 0)
