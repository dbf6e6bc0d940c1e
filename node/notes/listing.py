"""Listing the notes of a scope: the present ones within a window of time, and the deleted ones."""

import itertools
from collections.abc import Iterable, Iterator

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import Sight
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import stamp_iso
from mnemule.node.base.windows import ALL_TIME, Order, Window
from mnemule.node.core import items, lookup
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import scope_holds
from mnemule.node.results import Item, Items
from mnemule.node.results.notes import Deleted
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views

# A listing reads a scope's notes one by one while that pays. It asks whether the catalogue is at hand after a few that
# it had no use for, and has the catalogue made after many more than it did have a use for.
ASK_AFTER_MISSES = 16
MAKE_AFTER_MISSES = 256
MISSES_FORGIVEN_PER_HIT = 16


def page(
    node: Node, views: Views, selection: Selection, sight: Sight, window: Window, order: Order | None, limit: int
) -> Items:
    """Returns the first `limit` selected notes: in this order of their times, or else the last written first."""
    listing = _Listing(node, views, selection, sight, window)
    return lookup.up_to(listing.last_written_first() if order is None else listing.in_order_of_time(order), limit)


class _Listing:
    """The selected notes of one snapshot that were said within a window."""

    def __init__(self, node: Node, views: Views, selection: Selection, sight: Sight, window: Window) -> None:
        self._log = node.log
        self._views = views
        self._selection = selection
        self._sight = sight
        self._window = window
        self._has_scope = any(selection.scope) or sight.project is not None

    def last_written_first(self) -> Iterator[Item]:
        if not self._has_scope:
            yield from self._from_catalogue(None)
            return
        ops, steps = self._views.scope_steps(*self._selection.scope, self._sight.project)
        hits = misses = 0
        has_asked_to_make = False
        for notes in steps:
            found = list(self._items_of(notes))
            yield from found
            hits += len(found)
            if found:
                continue
            misses += 1
            is_better = misses == ASK_AFTER_MISSES and ops > MAKE_AFTER_MISSES and self._is_catalogue_at_hand()
            if not has_asked_to_make and misses >= MAKE_AFTER_MISSES + MISSES_FORGIVEN_PER_HIT * hits:
                has_asked_to_make = True
                is_better = self._log.catalogue.is_worth_making(self._views, ops)
            if is_better:
                yield from itertools.islice(self._from_catalogue(None), hits, None)
                return

    def in_order_of_time(self, order: Order) -> Iterator[Item]:
        if not self._has_scope:
            return self._from_catalogue(order)
        ops, steps = self._views.scope_steps(*self._selection.scope, self._sight.project)
        if ops > MAKE_AFTER_MISSES and self._log.catalogue.is_worth_making(self._views, ops):
            return self._from_catalogue(order)
        notes = itertools.chain.from_iterable(steps)
        return self._items_of(sorted(notes, key=_place_in_time, reverse=order == "newest"))

    def _is_catalogue_at_hand(self) -> bool:
        return self._log.catalogue.is_at_hand(self._views)

    def _from_catalogue(self, order: Order | None) -> Iterator[Item]:
        notes = self._log.catalogue.notes(self._views).perhaps_selected(self._selection)
        notes = notes.admitted_by(self._sight).said_within(self._window)
        keys = notes.last_written_first() if order is None else notes.in_order_of_time(order)
        read = filter(None, map(self._views.note_of, keys))
        return self._items_of(note for note in read if scope_holds(self._selection.scope, note.origin[:3]))

    def _items_of(self, notes: Iterable[Note]) -> Iterator[Item]:
        """Yields the items of those of a scope's notes that are to be listed."""
        for note in notes:
            if self._sight.admits(note) and (self._window == ALL_TIME or self._window.holds(note.said_ms)):
                item = items.item_in_sight(self._views, note, self._sight)
                if self._selection.admits(item):
                    yield item


def _place_in_time(note: Note) -> tuple[int, int, bytes]:
    """Orders notes by when they were said, and those of one moment as they were written."""
    return note.said_ms, note.add.claims.stamp, note.id


def deleted(node: Node, views: Views, scope: Scope, sight: Sight) -> Iterator[Deleted]:
    """Yields the deleted notes of a scope, the last deletion to reach this node first.

    A duplicate that was folded into another note is left out, since its text is still there.
    """
    notes = node.log.catalogue.eventful_notes(views).deleted().in_scope(scope).allowed_by(sight)
    for note in filter(None, map(views.note_of, notes.last_hidden_first())):
        if not note.live and sight.allows(note) and scope_holds(scope, note.origin[:3]):
            delete = next(write.op for write in reversed(note.writes) if write.op.claims.kind == Kind.DELETE)
            yield Deleted(
                **items.item(views.log, note),
                deleted_at=stamp_iso(delete.claims.stamp),
                deleted_on=items.node_name(views.log, delete.chain.node),
            )
