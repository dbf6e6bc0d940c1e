"""Listing the notes of a scope: the present ones within a window of time, and the deleted ones."""

import heapq
from collections.abc import Iterator

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import CREATING_KINDS, Kind
from mnemule.crdt.sight import Sight
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import stamp_iso
from mnemule.node.base.windows import ALL_TIME, Order, Window
from mnemule.node.core import items, lookup
from mnemule.node.facts.knowledge import scope_holds
from mnemule.node.results import Item, Items
from mnemule.node.results.notes import Deleted
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views


def page(views: Views, selection: Selection, sight: Sight, window: Window, order: Order | None, limit: int) -> Items:
    """Returns the first `limit` selected notes: in this order of their times, or else the last written first."""
    found = selected(views, selection, sight, window)
    if order is not None:
        first = heapq.nlargest if order == "newest" else heapq.nsmallest
        # One more than the limit, to learn whether there are more.
        found = iter(first(limit + 1, found, key=lambda pair: _place_in_time(pair[0])))
    return lookup.up_to((item for _, item in found), limit)


def selected(
    views: Views, selection: Selection, sight: Sight, window: Window = ALL_TIME
) -> Iterator[tuple[Note, Item]]:
    """Yields the selected notes that were said within the window, the last written first, each with its item."""
    for note in _in_scope(views, selection.scope, sight.project):
        if sight.admits(note) and (window == ALL_TIME or window.holds(note.said_ms)):
            item = items.item_in_sight(views, note, sight)
            if selection.admits(item):
                yield note, item


def _place_in_time(note: Note) -> tuple[int, int, bytes]:
    """Orders notes by when they were said, and those of one moment as they were written."""
    return note.said_ms, note.add.claims.stamp, note.id


def _in_scope(views: Views, scope: Scope, project: str | None) -> Iterator[Note]:
    if any(scope) or project is not None:
        return views.newest_notes(*scope, project)
    notes = (note for note in views.notes_touched_by(*CREATING_KINDS) if note.live)
    return iter(sorted(notes, key=lambda note: -note.add.claims.stamp))


def deleted(views: Views, scope: Scope, sight: Sight) -> Iterator[Deleted]:
    """Yields the deleted notes of a scope, the last deletion to reach this node first.

    A duplicate that was folded into another note is left out, since its text is still there.
    """
    given: set[bytes] = set()
    for position in reversed(list(views.of_kind(Kind.DELETE))):
        note = views.note_of(position)
        if note is None or note.id in given or note.live or note.is_folded:
            continue
        given.add(note.id)
        if sight.allows(note) and scope_holds(scope, note.origin[:3]):
            delete = next(write.op for write in reversed(note.writes) if write.op.claims.kind == Kind.DELETE)
            yield Deleted(
                **items.item(views.log, note),
                deleted_at=stamp_iso(delete.claims.stamp),
                deleted_on=items.node_name(views.log, delete.chain.node),
            )
