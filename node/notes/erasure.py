"""Erasing notes and users for good."""

import logging
from collections import Counter
from collections.abc import Callable

from mnemule.crdt.errors import UsageError
from mnemule.node.base import arguments
from mnemule.node.base.wording import counted
from mnemule.node.core import lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.versions import require_version
from mnemule.node.results import Erased
from mnemule.trace.facts.registers import Owner
from mnemule.trace.log.op_log import VOID
from mnemule.trace.views.erasures import id_of_erasure
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import require_whole_roster
from mnemule.trace.write.writer import Writer

logger = logging.getLogger("mnemule")


class _DryRunError(Exception):
    """Ends the transaction of a dry run, so that nothing of it is stored."""

    def __init__(self, result: Erased) -> None:
        self.result = result


def erase(node: Node, memory_ids: object, user_id: object, dry_run: bool, if_version: object = None) -> Erased:
    user = arguments.scope_id(user_id, "user_id")
    if (memory_ids is None) == (user is None):
        raise UsageError("erase takes either memory ids or a user_id")
    if user is not None and node.policy.project is not None:
        raise UsageError("erasing a user reaches all their projects: do it outside any, or delete this project")
    listed = list(memory_ids) if isinstance(memory_ids, list | tuple | set | frozenset) else [memory_ids]
    if if_version is not None and (user is not None or len(listed) != 1):
        raise UsageError("if_version goes with the id of one note")

    def write_pills(writer: Writer) -> None:
        if user is not None:
            for fleet in fleets_to_erase_in(node, writer.views):
                writer.erase_user(fleet, user)
            return
        if if_version is not None:
            require_version(lookup.in_reach(writer.views, listed[0], node.sight()), if_version)
        note_ids = {each for memory_id in listed for each in _to_erase(node, writer.views, memory_id)}
        for note_id in sorted(note_ids):
            writer.erase_note(note_id)

    result = write_erasure(node, write_pills, dry_run)
    if user is not None and not dry_run:
        _warn_of_notes_only_read(node, user)
    return result


def _warn_of_notes_only_read(node: Node, user: str) -> None:
    with node.store.read() as views:
        seating = views.log.seating
        only_read = seating.seats.keys() - seating.writable() if seating else set()
        if not seating or not only_read:
            return
        left = Counter(note.circle for note in views.newest_notes(user, None, None))
    for circle in sorted(only_read & left.keys()):
        notes, name = counted(left[circle], "note"), seating.name_of(circle)
        logger.warning("%r also has %s in %r, which this device only reads; ask an admin to erase", user, notes, name)


def fleets_to_erase_in(node: Node, views: Views) -> list[bytes]:
    """Returns the fleet id of each circle in view that this device may write. An open fleet has only its own."""
    seating = views.log.seating
    if seating is None:
        return [node.fleet()]
    return [seating.seats[circle].fleet for circle in sorted(seating.writable_within(views.log.circle, "erasing"))]


def write_erasure(node: Node, write_pills: Callable[[Writer], None], dry_run: bool) -> Erased:
    """Writes pills, and removes what they erase from the files. A dry run takes them back, so its count is exact."""

    def write(writer: Writer) -> Erased:
        views = writer.views
        require_whole_roster(views)
        is_request = views.log.seating is not None and not views.log.seating.is_admin
        count = Views.count_notes if is_request else _count_with_hidden
        before = count(views)
        write_pills(writer)
        writer.finish()
        result = Erased(
            erased=before - count(views),
            rewrite_pending=False,
            state="requested" if is_request else "erased",
            id=id_text(id_of_erasure(views.log, writer.pills[0])) if writer.pills and not dry_run else None,
        )
        if dry_run:
            raise _DryRunError(result)
        return result

    try:
        result = node.write(write)
    except _DryRunError as outcome:
        result = outcome.result
    else:
        node.log.settle()
    result["rewrite_pending"] = node.store.scrub_due()
    return result


def _count_with_hidden(views: Views) -> int:
    """Counts also the notes that are held, or that a request hides. An admin's erasure takes their text too."""
    void = (op for _, op in views.log.ops_in(views.log.marked(VOID))) if views.log.seating else ()
    hidden = {op.note for op in void if op.creates and op.note and op.body is not None}
    return views.count_notes() + sum(1 for note_id in hidden if views.sound_note(note_id) is None)


def _to_erase(node: Node, views: Views, memory_id: object) -> list[bytes]:
    note_id = lookup.note_id(memory_id)
    if not note_id or not _is_in_reach(node, views, note_id):
        raise lookup.not_found(memory_id)
    if views.log.seating:
        lookup.circle_with(views, memory_id)
    return _with_deleted_copies(views, note_id)


def _is_in_reach(node: Node, views: Views, note_id: bytes) -> bool:
    if node.policy.project is None:
        return bool(views.creations(note_id))
    return (note := views.sound_note(note_id)) is not None and node.sight().reaches(note.origin.project)


def _with_deleted_copies(views: Views, note_id: bytes) -> list[bytes]:
    """Returns a note's id with those of its deleted duplicates, whose histories would otherwise keep its text."""
    note = views.sound_note(note_id)
    if note is None:
        return [note_id]
    same = (each for each in views.notes_with_text(note.add.claims.user, note.text) if each.circle == note.circle)
    copies = {each.id for each in same if not each.live and Owner.of(each.origin) == Owner.of(note.origin)}
    return sorted({note_id, *copies})
