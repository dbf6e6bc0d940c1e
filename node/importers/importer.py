"""An import: from a path, through its files' readers, into the store in batches."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from mnemule.crdt.errors import RefusedError, StorageError, UsageError, ValidationError
from mnemule.node.base.home import PathLike, as_path
from mnemule.node.core import circles
from mnemule.node.core.node import Node
from mnemule.node.importers import formats, plugin_files
from mnemule.node.importers.clutter import older_copies
from mnemule.node.importers.drafts import Draft, Found, Repeats, Skip, UnreadableError
from mnemule.node.importers.files import READ_ERRORS, Source, Unpacker, cannot_read, refused, walk
from mnemule.node.importers.job import NO_OWNER, Job
from mnemule.node.importers.previews import Preview
from mnemule.node.importers.record_maker import RecordMaker
from mnemule.node.importers.revisions import Revisions
from mnemule.node.importers.text import UNDECODED
from mnemule.node.importers.vector_stores import JOURNAL_SUFFIXES
from mnemule.node.notes import imports
from mnemule.node.notes.records import Record
from mnemule.node.results.imports import ImportReport, Skipped

BATCH_MAX_RECORDS = 1000
BATCH_MAX_CHARS = 2 * 1024 * 1024
_TASK = "Importing"
# Parts of exports and stores that hold no notes. They are tried, since a name proves nothing, but not reported.
_COMPANION = re.compile(
    r"(meta|users?|user_settings|sessions-index|channels|groups|dms|mpims|canvases|endpoints|\w+_info)\.json"
    r"|.*manifest.*\.json|chat\.html|history\.db|.*(-wal|-shm|-journal)"
)


def import_path(node: Node, path: PathLike, job: Job) -> ImportReport:
    """Takes the records of a file, a folder or an archive into the store, and returns what became of them."""
    job.importers = node.device.plugins.of_kind("importers")
    is_circle_named = node.store.circle is not None
    node = circles.for_new_notes(node)
    job.default_circle = None if is_circle_named else circles.name_of(node)
    root = as_path(path, "what to import")
    try:
        root.stat()
    except OSError as error:
        raise StorageError(f"can't read {root}: {error.strerror}") from error
    if root.is_relative_to(node.home.folder):
        raise UsageError(f"{root} is part of this store; import an export, or sync with another node")
    with ExitStack() as stack:
        sources = [file for source in _files(root, node) for file in Unpacker(source, stack).files()]
        copies = older_copies([source.name for source in sources])
        sources = [refused(each.name, copies[each.name]) if each.name in copies else each for each in sources]
        job.sources = {source.name: source for source in sources}
        if not job.dry_run:
            stack.enter_context(node.log.palace.bulk_writing())
        return _Import(node, job, sources).run(root)


def _files(root: Path, node: Node) -> Iterator[Source]:
    """Yields the files under the path. A database brings its journals, even if it is named alone."""
    journals = [] if root.is_dir() else [root.with_name(root.name + suffix) for suffix in JOURNAL_SUFFIXES]
    for path in (root, *filter(Path.is_file, journals)):
        yield from walk(path, node.home.folder)


class _Import:
    def __init__(self, node: Node, job: Job, sources: list[Source]) -> None:
        self._node = node
        self._job = job
        self._sources = sources
        self._report = ImportReport(added=0, known=0, skipped=[], quarantined=0, blocked=0, undated=0)
        self._batch: list[Record] = []
        self._batch_chars = 0
        self._refused: list[Skipped] = []  # Whole files.
        self._outcomes: Counter[str] = Counter()
        self._revisions = Revisions(node)
        self._maker = RecordMaker(node, job)
        self._preview = Preview(node)
        self._rehearsed: set[bytes] = set()  # The ids that a dry run would have stored by now.

    def run(self, root: Path) -> ImportReport:
        total = sum(source.size for source in self._sources)
        finished = shown = 0
        for source in self._sources:
            repeats = Repeats()
            for found in self._read(source):
                self._take(found, source, repeats)
                done = finished + min(source.done, source.size - 1)
                if done > shown:
                    shown = done
                    self._node.device.progress(_TASK, done, total)
            for record in self._revisions.rest_of_file():
                self._queue(record)
            finished += source.size
        self._flush()
        self._outcomes["removed"] = self._revisions.withdraw(self._job.dry_run)
        self._count()
        self._node.device.progress(_TASK, total, total)
        if not self._outcomes.total():
            self._explain_nothing(root)
        return self._report

    def _read(self, source: Source) -> Iterator[Found]:
        """Yields what a file holds. A reader's error becomes a skip, while one from the store ends the import."""
        began = False
        try:
            for found in plugin_files.read(source, self._job, otherwise=formats.read):
                began = True
                yield found
        except (UnreadableError, *READ_ERRORS) as error:
            reason = str(error) if isinstance(error, UsageError) else cannot_read(error)
            if not began:
                self._refused.append(Skipped(file=source.name, line=None, reason=_printable(reason)))
            if began or not _COMPANION.fullmatch(source.base_name):
                yield Skip(reason)

    def _take(self, found: Found, source: Source, repeats: Repeats) -> None:
        if isinstance(found, Draft):
            try:
                record = self._maker.record(found, source, repeats)
            except RefusedError as error:
                self._report["blocked"] += 1
                found = Skip(str(error).removeprefix("nothing was stored: "), found.line)
            except UsageError as error:
                found = Skip(_reason(error, found), found.line)
            else:
                self._report["undated"] += record.created_at is None
                if self._job.dry_run:
                    self._preview.offer(record, source.name, found.line)
                if ready := self._revisions.take(record):
                    self._queue(ready)
                return
        if found.is_a_gap:
            self._revisions.note_a_gap()
        self._report["skipped"].append(Skipped(file=source.name, line=found.line, reason=_printable(found.reason)))

    def _queue(self, record: Record) -> None:
        self._batch.append(record)
        self._batch_chars += len(record.text) + len(str(record.metadata))
        if len(self._batch) >= BATCH_MAX_RECORDS or self._batch_chars >= BATCH_MAX_CHARS:
            self._flush()

    def _flush(self) -> None:
        batch = self._batch
        if self._job.dry_run:
            batch = [record for record in batch if record.id not in self._rehearsed]
            self._outcomes["known"] += len(self._batch) - len(batch)
            self._rehearsed.update(record.id for record in batch)
        self._outcomes.update(imports.import_records(self._node, batch, self._job.dry_run) if batch else [])
        self._batch, self._batch_chars = [], 0

    def _count(self) -> None:
        report, outcomes = self._report, self._outcomes
        report["added"] = outcomes["added"] + outcomes["quarantined"]
        report["known"] = outcomes["known"] + outcomes["kept"]
        report["quarantined"] = outcomes["quarantined"] + outcomes["corrected and quarantined"]
        if corrected := outcomes["corrected"] + outcomes["corrected and quarantined"]:
            report["corrected"] = corrected
        if outcomes["removed"]:
            report["removed"] = outcomes["removed"]
        if outcomes["kept"]:
            report["kept"] = outcomes["kept"]
        if self._job.encodings:
            report["encodings"] = self._job.encodings
        if self._job.dry_run:
            report["preview"] = self._preview.notes
            report["tables"] = self._job.tables

    def _explain_nothing(self, root: Path) -> None:
        """Raises if no file could be read or no record had an owner, so that this doesn't look like success."""
        skipped = self._report["skipped"]
        if any(skip["reason"] == NO_OWNER for skip in skipped):
            raise ValidationError(f"can't import {root}: {NO_OWNER}")
        if not self._sources:
            raise UsageError(f"can't import {root}: it holds no files with notes")
        if len(self._refused) == len(self._sources):
            first = (skipped or self._refused)[0]
            place = "" if first["file"] == root.name else f"{first['file']}: "
            more = f" (and {len(skipped) - 1:,} more files)" if len(skipped) > 1 else ""
            raise UsageError(f"can't import {root}: {place}{first['reason']}{more}")


def _reason(error: UsageError, draft: Draft) -> str:
    record = draft.record
    if "surrogate" in str(error) and UNDECODED in f"{record.text}{record.user_id}{record.actor_id}":
        return "it has bytes that are not in the file's encoding; mend them, or name the encoding (--encoding)"
    if sheet := (record.metadata or {}).get("sheet"):
        return f"sheet {sheet!r:.60}: {error}"
    return str(error) if draft.line else f"a record of {len(record.text):,} characters: {error}"


def _printable(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode()
