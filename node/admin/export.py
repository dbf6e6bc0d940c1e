"""Files that leave a store: its export, and its key."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mnemule.crdt.errors import DamagedError, DiskFullError, RefusedError, StorageError, UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.sight import Sight
from mnemule.node.admin import readable_export
from mnemule.node.admin.export_choice import EVERYTHING, Choice, Tally
from mnemule.node.base.export_formats import EXPORT_FORMAT
from mnemule.node.base.home import as_path
from mnemule.node.base.times import stamp_iso
from mnemule.node.core import items
from mnemule.node.core.node import Node
from mnemule.node.fleet import exposure
from mnemule.spool.files import NO_ROOM, publish
from mnemule.spool.glances import holds_envelopes
from mnemule.trace.facts.overrulings import is_settlement
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.note_views import Views
from mnemule.transport.keys import KEY_TEXT_BYTES, FleetKey
from mnemule.transport.member_keys import ROOT_PREFIX, ROOT_TEXT_BYTES


def export_lines(node: Node, choice: Choice, written: Tally) -> Iterator[bytes]:
    """Yields the lines of an export from one snapshot. Nodes that hold the same ops yield the same bytes."""
    with node.store.read() as views:
        log, total = views.log, views.count_notes()
        yield _line({"type": "mnemule-export", "format": EXPORT_FORMAT, "digest": views.digest()})
        # An erasure has no scope or text to choose it by, and may be somebody else's.
        pills = map(log.sound_op, views.of_kind(Kind.ERASE)) if choice == EVERYTHING else ()
        for pill in sorted(filter(None, pills), key=lambda pill: pill.id):
            yield _line(_erasure(log, pill))
        for done, note in enumerate(views.notes_by_id(), 1):
            if node.sight().reaches(note.origin.project) and choice.takes(log, note):
                written.notes += 1
                yield _line(_note(views, note, node.sight()))
            node.device.progress("Exporting", done, total)


def _line(record: dict[str, Any]) -> bytes:
    return readable_export.json_line(record, compact=True).encode() + b"\n"


def _note(views: Views, note: Note, sight: Sight) -> dict[str, Any]:
    """Returns a note's record. A held note has its marks, so that an import holds it again."""
    log, flag = views.log, note.quarantine
    record = {"type": "note", **items.item_in_sight(views, note, sight), "deleted": not note.live}
    record.pop("version", None)  # It is for changing a note in its own fleet, and no part of the format.
    marks: dict[str, object] = {"quarantined": flag and flag.reason, "topics": note.origin.topics}
    marks |= {"episode": views.is_fleeting(note), "trials": any(note.trials) and note.trials}
    record |= {name: value for name, value in marks.items() if value}
    if facts := list(_facts(note)):
        record["facts"] = facts
    if len(note.writes) > 1:
        record |= {"history": items.history(log, note), "conflicts": items.conflicts(note)}
    return record


def _facts(note: Note) -> Iterator[dict[str, Any]]:
    """Yields a note's facts. One that took a name from another note says so, so an import keeps it erasable."""
    for write in note.stating:
        lenders = list(map(items.id_text, note.lenders_of(write)))
        for fact in write.edit.facts:
            # With its start, an import would place a settlement before the value that it set aside.
            exported = fact._replace(from_ms=None) if is_settlement(fact) else fact
            yield items.assertion(exported) | ({"borrowed_from": lenders} if lenders else {})


def _erasure(log: Log, pill: Op) -> dict[str, Any]:
    claims = pill.claims
    target = {"notes": list(map(items.id_text, claims.notes))} if claims.notes else {"user_tag": claims.user.hex()}
    if claims.project:
        target = {"project_tag": claims.project.hex()}
    return {
        "type": "erasure",
        "id": items.id_text(pill.id),
        "fleet": claims.fleet.hex(),
        "at": stamp_iso(claims.stamp),
        "node": items.node_name(log, pill.chain.node),
        **target,
    }


def export(node: Node, path: object, format: str | None, choice: Choice = EVERYTHING) -> int:
    """Writes the chosen notes to a file, and returns how many they are."""
    forms: dict[str, Callable[[Iterable[dict[str, Any]]], Iterator[bytes]]] = {
        "md": readable_export.markdown_lines,
        "csv": partial(readable_export.csv_lines, has_circles=node.store.seating() is not None),
    }
    if format not in (None, "jsonl", "markdown", *forms):
        raise UsageError(f"the format can be jsonl, md or csv, not {quoted(format)}")
    form = (format or as_path(path, "the file to write").suffix.lower()[1:]).replace("markdown", "md")
    target = as_path(path, "the file to write")
    spool = exposure.sync_folder_holding(node, target)
    # Elsewhere on a stick, an export may be what the stick is being carried for. In a spool, it would go further.
    if spool and (spool != exposure.stick_of(node, target) or holds_envelopes(node.device.host.files, spool)):
        raise RefusedError(f"can't write {target}: {spool} is a sync folder, and an export is not encrypted")
    if _key_in(target):
        raise RefusedError(f"can't write {target}: it holds a fleet key. Give another name")
    if _has_root_key(target):
        raise RefusedError(f"can't write {target}: it holds a fleet's root key. Give another name")
    damage = []
    written = Tally()

    def salvaged() -> Iterator[bytes]:
        # The export may be all that is left of a failing card, so damage costs only the notes that it hit.
        try:
            yield from export_lines(node, choice, written)
        except DamagedError as error:
            damage.append(error)

    lines = forms[form](readable_export.chosen_items(node, choice, written)) if form in forms else salvaged()
    _write_private(node, target, lines)
    if damage:
        raise DamagedError(f"wrote {target}, but {damage[0]}")
    return written.notes


def export_key(node: Node, path: object) -> None:
    target = as_path(path, "the file to write")
    keyring = node.home.keyring()
    if carried := exposure.sync_folder_holding(node, target):
        raise RefusedError(
            f"can't write the key to {target}: {carried} is used for syncing, and whoever found both could read "
            "every note. Carry the key on something else"
        )
    # An empty file may be replaced, since `mktemp` makes those, and so may a key that this node still has.
    if target.is_file() and target.stat().st_size and _key_in(target) not in keyring.keys:
        raise RefusedError(f"can't write the key to {target}: that file is there already. Give a new name")
    _write_private(node, target, [f"{keyring.current.text()}\n".encode()])


def _key_in(path: Path) -> FleetKey | None:
    """Returns the key in this file if that is all that it holds."""
    if not path.is_file() or path.stat().st_size > KEY_TEXT_BYTES + len("\r\n"):
        return None
    try:
        return FleetKey.parse(path.read_text("ascii", errors="replace"))
    except UsageError:
        return None


def _has_root_key(path: Path) -> bool:
    is_small = path.is_file() and path.stat().st_size <= ROOT_TEXT_BYTES + len("\r\n")
    return is_small and path.read_text("ascii", errors="replace").startswith(ROOT_PREFIX)


def _write_private(node: Node, target: Path, lines: Iterable[bytes]) -> None:
    """Writes a file that only its owner can read, whole or not at all."""
    if target.is_relative_to(node.home.folder) or (target.exists() and not target.is_file()):
        raise UsageError(f"can't write {target}: give a plain file outside the store")
    try:
        publish(node.device.host.files, target, lines)
    except OSError as error:
        kind = DiskFullError if error.errno in NO_ROOM else StorageError
        raise kind(f"can't write {target}: {error.strerror}") from error
