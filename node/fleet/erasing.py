"""Erasing for good, and starting over."""

from mnemule.crdt.errors import UsageError
from mnemule.node.notes import arguments, reading
from mnemule.node.parts import BRANCH, ENDED, Node
from mnemule.node.results import Erased
from mnemule.trace.facts import Owner
from mnemule.trace.views import Views
from mnemule.trace.writer import Writer
from mnemule.transport.endpoint import OWN_RECEIPTS


def erase(node: Node, memory_id: object, user_id: object) -> Erased:
    user = arguments.scope_id(user_id, "user_id")
    if (memory_id is None) == (user is None):
        raise UsageError("erase takes either a memory id or a user_id")
    if user is not None and node.policy.project is not None:
        raise UsageError("erasing a user reaches all their projects: do it outside any, or delete this project")

    def write(writer: Writer) -> int:
        before = writer.views.count_notes()
        if user is not None:
            writer.erase_user(node.fleet(), user)
        elif (note_id := reading.note_id(memory_id)) and _is_in_reach(node, writer.views, note_id):
            for each in _with_deleted_copies(writer.views, note_id):
                writer.erase_note(each)
        else:
            raise reading.not_found(memory_id)
        writer.finish()
        return before - writer.views.count_notes()

    erased = node.write(write)
    node.settle()
    return Erased(erased=erased, rewrite_pending=node.store.scrub_due())


def _is_in_reach(node: Node, views: Views, note_id: bytes) -> bool:
    if node.policy.project is None:
        return bool(views.creations(note_id))
    return (note := views.sound_note(note_id)) is not None and note.origin.project == node.policy.project


def _with_deleted_copies(views: Views, note_id: bytes) -> list[bytes]:
    """The history of a duplicate that was folded into it would keep the text."""
    note = views.sound_note(note_id)
    same = views.notes_with_text(note.add.claims.user, note.text) if note else ()
    copies = {each.id for each in same if note and not each.live and Owner.of(each.origin) == Owner.of(note.origin)}
    return sorted({note_id, *copies})


def reset(node: Node) -> None:
    if node.policy.project is not None:
        raise UsageError("a reset empties every project: do it outside any, or delete this project")
    with node.home.lock("sync"), node.home.lock("scrub"):
        node.host.files.remove_tree(node.home.branches)
        # The trail of receipts goes on, so that peers believe the next one: that we now have nothing.
        node.store.reset(keep=[OWN_RECEIPTS, BRANCH, ENDED])
        node.reindex()
