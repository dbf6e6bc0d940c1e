"""From a reader's draft to the record that is stored: its user, its id and the marks of its source."""

from collections.abc import Callable

from mnemule.crdt.edits import SourceMark
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.ops import Kind
from mnemule.node.core.node import Node
from mnemule.node.detect import privacy
from mnemule.node.importers.drafts import Draft, Repeats, is_unique_slot
from mnemule.node.importers.files import Source
from mnemule.node.importers.job import NO_OWNER, Job
from mnemule.node.notes import imports, sourced
from mnemule.node.notes.records import Record, derived_id


class RecordMaker:
    def __init__(self, node: Node, job: Job) -> None:
        self._node = node
        self._job = job
        with node.store.read() as views:
            # An import that has been erased is no longer counted as one.
            self._had_imports = views.count(Kind.IMPORT) + views.count(Kind.ERASE) > 0

    def record(self, draft: Draft, source: Source, repeats: Repeats) -> Record:
        """Returns a draft as the record to store. Raises UsageError if it can't be stored."""
        job = self._job
        _check_circle(draft.record, job.default_circle)
        record = self._identified(draft, repeats)
        record = record._replace(agent_id=record.agent_id or job.agent_id)
        if self._node.store.circle:
            record = imports.for_this_circle(self._node, record)
        if self._node.policy.writes_to and not record.is_chat:
            record = imports.for_this_project(self._node, record)
        if job.rewrite:
            record = _rewritten(record, job.rewrite)
        if draft.known_by != "content":
            record = self._with_its_source(record, draft, source)
        return imports.check_record(self._node, record, job.dry_run)

    def _with_its_source(self, record: Record, draft: Draft, source: Source) -> Record:
        """Returns the record with the marks by which a later version of it is recognised."""
        is_placed = draft.known_by == "page" or (draft.known_by == "slot" and not is_unique_slot(draft.slot))
        path = privacy.remark(source.place, self._node.policy.pii) if is_placed else ""
        mark = SourceMark(draft.changed_ms, source.saved_ms, path, draft.slot, self._job.rewrite is not None)
        return record._replace(
            source=mark,
            corrects=record.id if draft.known_by == "id" else None,
            slot_tag=derived_id(record.user_id, "slot", path, draft.slot) if draft.slot else None,
            trusts_its_slot=not draft.slot.isdecimal(),
        )

    def _identified(self, draft: Draft, repeats: Repeats) -> Record:
        """Returns the record with its user and its id.

        The source's id is kept only with the source's user, since the same file may be imported for another.
        """
        record, job = draft.record, self._job
        scoped = record.agent_id or (record.id and record.run_id)
        user_id = record.user_id or job.user_id or draft.group or (None if scoped else job.default_user)
        if not (user_id or record.agent_id or record.run_id or job.agent_id):
            raise UsageError(NO_OWNER)
        if record.id and user_id == record.user_id:
            # A row that was copied and then reworded still has the id of the first.
            if not repeats.before(record.id):
                return record
            draft = draft._replace(key=(*draft.key, record.text))
        note_id = _counted_id(user_id, draft.key, repeats if draft.may_repeat else None)
        former_key = draft.former_key() if draft.former_key and self._had_imports else None
        if former_key and former_key != draft.key:
            former_id = _counted_id(user_id, former_key, repeats if draft.may_repeat else None)
            with self._node.store.read() as views:
                note_id = former_id if sourced.is_known(views, former_id) else note_id
        # The notes that it borrowed from or was replaced by get new ids as well, so its ties to them can't hold.
        return record._replace(id=note_id, user_id=user_id, loan=None, replaced_by=None)


def _check_circle(record: Record, default_circle: str | None) -> None:
    """Raises UsageError for an exported note that would go to another circle's members without anyone saying so."""
    if default_circle and record.circle not in (None, default_circle):
        raise UsageError(
            f"it is from the circle {quoted(record.circle)}, and would go to {default_circle!r}; "
            "name the circle to import into, with `in_circle` or --circle"
        )


def _rewritten(record: Record, rewrite: Callable[[str], str]) -> Record:
    """Returns the record with its text rewritten, and with it each value of its metadata that repeats part of that."""
    repeated = {
        name: rewrite(value)
        for name, value in (record.metadata or {}).items()
        if isinstance(value, str) and value and value in record.text
    }
    return record._replace(text=rewrite(record.text), metadata={**(record.metadata or {}), **repeated})


def _counted_id(user_id: str | None, key: tuple[object, ...], repeats: Repeats | None) -> bytes:
    """Returns a key's id. Where records may repeat, each further one with that key gets an id of its own."""
    note_id = derived_id(user_id, *key)
    earlier = repeats.before(note_id) if repeats else 0
    return derived_id(user_id, *key, earlier) if earlier else note_id
