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
    node: Node,
    views: Views,
    selection: Selection,
    sight: Sight,
    window: Window,
    order: Order | None,
    limit: int,
    offset: int = 0,
) -> Items:
    """Returns `limit` selected notes after the first `offset`: in this order, or else the last written first."""
    return lookup.up_to(_Listing(node, views, selection, sight, window).items(order, offset), limit)


class _Listing:
    """The selected notes of one snapshot that were said within a window."""

    def __init__(self, node: Node, views: Views, selection: Selection, sight: Sight, window: Window) -> None:
        self._log = node.log
        self._views = views
        self._selection = selection
        self._sight = sight
        self._window = window

    def items(self, order: Order | None, offset: int) -> Iterator[Item]:
        scope, project = self._selection.scope, self._sight.project
        if not any(scope) and project is None:
            return self._from_catalogue(order, offset)
        ops, steps = self._views.scope_steps(*scope, project)
        to_read = ops if order else min(offset, ops)
        if to_read > MAKE_AFTER_MISSES and self._log.catalogue.is_worth_making(self._views, to_read):
            return self._from_catalogue(order, offset)
        if order is None:
            return itertools.islice(self._last_written_first(ops, steps), offset, None)
        notes = sorted(itertools.chain.from_iterable(steps), key=_place_in_time, reverse=order == "newest")
        return itertools.islice(self._items_of(notes), offset, None)

    def _last_written_first(self, ops: int, steps: Iterator[list[Note]]) -> Iterator[Item]:
        """Goes through a scope of so many ops, until the catalogue is the better way."""
        hits = misses = 0
        has_asked_to_make = False
        for notes in steps:
            found = list(self._items_of(notes))
            yield from found
            hits += len(found)
            if found or ops <= MAKE_AFTER_MISSES:
                continue
            misses += 1
            is_better = misses == ASK_AFTER_MISSES and self._log.catalogue.is_at_hand(self._views)
            if not has_asked_to_make and misses >= MAKE_AFTER_MISSES + MISSES_FORGIVEN_PER_HIT * hits:
                has_asked_to_make = True
                is_better = self._log.catalogue.is_worth_making(self._views, ops)
            if is_better:
                yield from self._from_catalogue(None, hits)
                return

    def _from_catalogue(self, order: Order | None, offset: int) -> Iterator[Item]:
        selection = self._selection
        notes = self._log.catalogue.notes(self._views).perhaps_selected(selection)
        notes = notes.admitted_by(self._sight).said_within(self._window)
        keys = notes.last_written_first() if order is None else notes.in_order_of_time(order)
        # A note can be passed over unread only if it is sure to count.
        unread = offset if offset and notes.are_surely_selected(selection) else 0
        read = filter(None, map(self._views.note_of, itertools.islice(keys, unread, None)))
        in_scope = (note for note in read if scope_holds(selection.scope, note.origin[:3]))
        return itertools.islice(self._items_of(in_scope), offset - unread, None)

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


def deleted(node: Node, views: Views, scope: Scope, sight: Sight, offset: int = 0) -> Iterator[Deleted]:
    """Yields the deleted notes of a scope, the last deletion to reach this node first, but for the first `offset`.

    A duplicate that was folded into another note is left out, since its text is still there.
    """
    notes = node.log.catalogue.eventful_notes(views).deleted().in_scope(scope).allowed_by(sight)
    keys = itertools.islice(notes.last_hidden_first(), offset, None)
    for note in filter(None, map(views.note_of, keys)):
        if not note.live and sight.allows(note) and scope_holds(scope, note.origin[:3]):
            delete = next(write.op for write in reversed(note.writes) if write.op.claims.kind == Kind.DELETE)
            yield Deleted(
                **items.item(views.log, note),
                deleted_at=stamp_iso(delete.claims.stamp),
                deleted_on=items.node_name(views.log, delete.chain.node),
            )
