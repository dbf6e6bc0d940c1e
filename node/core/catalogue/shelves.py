"""A store's catalogue: one shelf of all its notes, and a small one of those that have a history."""

from functools import partial

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import NOTE_KINDS, Kind
from mnemule.node.core.catalogue.choices import Notes
from mnemule.node.core.catalogue.entries import Mark
from mnemule.node.core.catalogue.leftovers import ALL_NOTES, EVENTFUL_NOTES
from mnemule.node.core.catalogue.shelf import SAVE_MIN_OPS, Shelf
from mnemule.node.core.device import Device
from mnemule.spool.files import publish
from mnemule.trace.views.note_views import Views

# A read may go through this many times the ops that it would otherwise read, so that later reads need not.
EFFORT_MAX_TIMES = 16


class Catalogue:
    def __init__(self, device: Device) -> None:
        home = device.home
        publish_file = None if home.read_only else partial(publish, device.host.files)
        shelf = partial(Shelf, progress=partial(device.progress, "Indexing"), after_saving=home.give_back)
        self._all = shelf(home.index / ALL_NOTES, publish_file, only_eventful=False)
        self._eventful = shelf(home.index / EVENTFUL_NOTES, publish_file, only_eventful=True)
        self._forgone_ops = 0  # About how many ops have been read for want of the first shelf.

    def notes(self, views: Views) -> Notes:
        """Returns every note in view, live or deleted. The first call reads them all, later ones what has changed."""
        self._forgone_ops = 0
        return Notes.in_view(views, self._all.notes(views))

    def is_at_hand(self, views: Views) -> bool:
        """Whether `notes` has little to catch up on."""
        return self._all.backlog(views) <= SAVE_MIN_OPS

    def is_worth_making(self, views: Views, ops_saved: int) -> bool:
        """Whether to call `notes` in order to be spared so many ops. A small user need not wait for a large store."""
        self._forgone_ops += ops_saved
        return self._all.backlog(views) <= EFFORT_MAX_TIMES * self._forgone_ops

    def eventful_notes(self, views: Views) -> Notes:
        """Returns at least the notes that were ever edited, deleted, held or imported twice. It reads no others."""
        has_only_adds = not any(map(views.count, NOTE_KINDS - {Kind.ADD})) and not views.count_marked_by_guards()
        return Notes.in_view(views, [] if has_only_adds else self._eventful.notes(views))

    def conflicted(self, views: Views) -> list[Note]:
        """Returns the live notes in which two versions of a value stand, in order of id."""
        keys = self.eventful_notes(views).marked(Mark.CONFLICTED).keys()
        return sorted(filter(None, map(views.note_of, keys.tolist())), key=lambda note: note.id)

    def purge(self, views: Views) -> None:
        """Leaves nothing of an erased note in memory or in any file. Raises OSError if it can't."""
        self._all.purge(views)
        self._eventful.purge(views)

    def clear(self) -> None:
        """Removes all that has been derived. Call it within a snapshot. Raises OSError if it can't."""
        self._all.clear()
        self._eventful.clear()
