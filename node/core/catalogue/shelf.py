"""A chain of sheets that covers the log, kept in memory and in a folder."""

import bisect
import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mnemule.node.core.catalogue import changes, leftovers, sheets
from mnemule.node.core.catalogue.sheets import Sheet
from mnemule.node.core.index_source import TraceSource
from mnemule.palace.kernels.arrays import Mask
from mnemule.palace.segments.folder import MAINTENANCE_WAIT_SECONDS, Folder, Publish, has_segments
from mnemule.palace.segments.segment import Span, unmasked
from mnemule.trace.views.note_views import Views

# A shorter tail stays in memory: reading it again costs a new process less than writing it costs the SD card.
SAVE_MIN_OPS = 256
DRAFT_MAX_OPS = 8192
JOIN_MAX_ROWS = 65_536  # Bounds the memory and the pause of a join.


class Part(NamedTuple):
    """Some rows of a sheet. A list of these is a set of notes."""

    sheet: Sheet
    rows: Mask


class Shelf:
    """The sheets of all notes, or only of those that are more than one plain add. Threads may share a shelf.

    Its lock is held only within a snapshot, and so never while the process forks.
    """

    def __init__(
        self,
        path: Path,
        publish: Publish | None,
        only_eventful: bool,
        progress: Callable[[int, int], None],
        after_saving: Callable[[], None],
    ) -> None:
        self._path = path
        self._folder = Folder(path, publish, sheets.encode, sheets.decode)
        self._only_eventful = only_eventful
        self._progress = progress
        self._after_saving = after_saving
        self._lock = threading.Lock()
        self._chain: list[Sheet] = []
        self._latest: tuple[int | None, list[Part]] = (None, [])  # A snapshot's id, and its notes.

    def backlog(self, views: Views) -> int:
        """Returns how many ops `notes` would have to go through first."""
        with self._lock:
            return views.log.end - _stop(self._ready(views.in_circle(None)))

    def notes(self, views: Views) -> list[Part]:
        """Returns the notes of a snapshot in all circles, be they live or deleted."""
        views = views.in_circle(None)
        snapshot_id = views.log.snapshot_id
        with self._lock:
            chain = self._ready(views)
            if snapshot_id is not None and snapshot_id == self._latest[0]:
                return self._latest[1]
            if snapshot_id is None:  # A write may yet be undone.
                return self._parts(views, self._extended(views, chain))
            chain = self._extended(views, chain, partial(self._save_step, views))
            if sum(_length(sheet) for sheet in chain if not self._folder.holds(sheet)) >= SAVE_MIN_OPS:
                chain = self._saved(views, chain)
            self._chain = chain
            self._latest = snapshot_id, self._parts(views, chain)
            return self._latest[1]

    def purge(self, views: Views) -> None:
        """Leaves nothing of an erased note in memory or in any file. Raises OSError if it can't."""
        views = views.in_circle(None)
        with self._lock:
            self._forget()
            if views.log.end < SAVE_MIN_OPS and not self._folder.exists():
                return
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with self._folder.locked(MAINTENANCE_WAIT_SECONDS):
                chain, kept = self._ready(views, must_look=True), []
                # Sheets that lag far behind are not worth making the erasure wait for.
                if 2 * _stop(chain) > views.log.end and not self._folder.purged_after(TraceSource(views)):
                    with suppress(OSError):
                        kept = self._write(views, self._extended(views, chain), must_be_clean=True)
                self._folder.sweep(keep=kept)
                self._folder.mark_purged(TraceSource(views))
            self._forget()

    def clear(self) -> None:
        """Removes every sheet. Raises OSError if it can't."""
        with self._lock:
            self._forget()
            if self._folder.exists():
                with self._folder.locked(MAINTENANCE_WAIT_SECONDS):
                    self._folder.sweep(keep=[])

    def _forget(self) -> None:
        self._chain = []
        self._latest = None, []
        self._folder.forget()

    def _ready(self, views: Views, must_look: bool = False) -> list[Sheet]:
        """Returns the longest chain that is at hand for this snapshot."""
        if self._folder.forget_changed():
            self._forget()
        if views.log.snapshot_id is not None and views.log.snapshot_id == self._latest[0]:
            return self._chain
        source, epoch = TraceSource(views), changes.epoch_of(views)
        chain = _chain_of([sheet for sheet in self._chain if sheet.epoch == epoch and sheet.span.serves(source)])
        if must_look or views.log.end - _stop(chain) >= SAVE_MIN_OPS:
            with suppress(OSError):
                saved = self._folder.segments(source)
                chain = _chain_of(chain + [each for each in saved if each.epoch == epoch and each.span.serves(source)])
        return chain

    def _extended(
        self, views: Views, chain: list[Sheet], on_step: Callable[[Sheet], None] = lambda _: None
    ) -> list[Sheet]:
        """Returns the chain with sheets for the rest of the log. `on_step` is given each new one but the last."""
        chain, start, end = list(chain), _stop(chain), views.log.end
        if start == end:
            return chain
        positions = (changes.eventful_positions if self._only_eventful else changes.every_position)(views, start)
        stops = [*positions[DRAFT_MAX_OPS::DRAFT_MAX_OPS], end]
        for stop in stops:
            span = Span.of(TraceSource(views), _stop(chain), stop)
            done = bisect.bisect_left(positions, stop)
            draft = changes.Draft(views, self._only_eventful)
            draft.read(positions[bisect.bisect_left(positions, span.start) : done])
            draft.read_turns(span)
            sheet = draft.sheet(span)
            if stop < end:
                on_step(sheet)
            _push(chain, sheet)
            if len(stops) > 1:
                self._progress(done, len(positions))
        return chain

    def _parts(self, views: Views, chain: list[Sheet]) -> list[Part]:
        unsettled = sorted({position for sheet in chain for position in sheet.unsettled.tolist()})
        if unsettled:
            draft = changes.Draft(views, self._only_eventful)
            draft.read(unsettled)
            chain = [*chain, draft.sheet(chain[-1].span._replace(start=views.log.end))]
        return [Part(sheet, rows) for sheet, rows in zip(chain, _standing(chain), strict=True) if len(sheet)]

    def _saved(self, views: Views, chain: list[Sheet]) -> list[Sheet]:
        """Returns the chain as files, or as it is if the folder is read-only, full or busy."""
        with suppress(OSError), self._writing(views):
            chain = self._write(views, chain, must_be_clean=False)
            self._folder.sweep(keep=chain)
        return chain

    def _save_step(self, views: Views, sheet: Sheet) -> None:
        """Saves one step of a long first reading, so that a process that is killed has not read in vain."""
        with suppress(OSError), self._writing(views):
            self._folder.save(sheet)

    @contextmanager
    def _writing(self, views: Views) -> Iterator[None]:
        """Holds the folder's lock for a reader. Raises OSError if this snapshot may not write there now."""
        if self._folder.is_read_only:
            raise PermissionError("the store was opened read-only")
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            # A reader doesn't wait: whoever has the lock is writing much the same, or purging it.
            with self._folder.locked(wait_seconds=0):
                if self._folder.purged_after(TraceSource(views)):
                    raise PermissionError("this snapshot still sees what has been erased")
                if not has_segments(self._path):
                    self._folder.mark_purged(TraceSource(views), until=leftovers.end_of_erasures(views))
                yield
        finally:
            self._after_saving()

    def _write(self, views: Views, chain: list[Sheet], must_be_clean: bool) -> list[Sheet]:
        """Returns the chain as files. What is written has no row that a later sheet masks: it may have been erased."""
        saved = []
        for sheet, rows in zip(chain, _standing(chain), strict=True):
            is_written = must_be_clean or not self._folder.holds(sheet)
            clean = _with_only(rows, sheet, views) if is_written and not rows.all() else sheet
            saved.append(self._folder.save(clean))
        return saved


def _with_only(rows: Mask, sheet: Sheet, views: Views) -> Sheet:
    """Returns a sheet with only these rows. An older snapshot may need the others, so it is dated to this one."""
    span = Span.of(TraceSource(views), sheet.span.start, sheet.span.stop)
    return dataclasses.replace(Sheet.joined([sheet], [rows]), span=span)


def _chain_of(ready: list[Sheet]) -> list[Sheet]:
    """Returns adjacent sheets from the start of the log: at each step the longest, and of those the last given."""
    by_start = {sheet.span.start: sheet for sheet in sorted(ready, key=lambda sheet: sheet.span.stop)}
    chain: list[Sheet] = []
    while _stop(chain) in by_start:
        chain.append(by_start[_stop(chain)])
    return chain


def _push(chain: list[Sheet], sheet: Sheet) -> None:
    """Appends a sheet, and joins the last ones while they are of like length, which keeps the chain short."""
    while chain and _length(chain[-1]) <= 2 * _length(sheet) and len(chain[-1]) + len(sheet) <= JOIN_MAX_ROWS:
        pair = [chain.pop(), sheet]
        sheet = Sheet.joined(pair, _standing(pair))
    chain.append(sheet)


def _standing(chain: Sequence[Sheet]) -> list[Mask]:
    """Returns, for each sheet, the rows that no later sheet masks."""
    return unmasked([(sheet.columns.key, sheet.gone) for sheet in chain])


def _stop(chain: list[Sheet]) -> int:
    return chain[-1].span.stop if chain else 0


def _length(sheet: Sheet) -> int:
    return sheet.span.stop - sheet.span.start
