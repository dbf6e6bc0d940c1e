"""Copies of a node's state: the export and the backup."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mnemule.crdt.errors import DamagedError, DiskFullError, StorageError, UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.node.fleet import readable
from mnemule.node.home import Home, as_path
from mnemule.node.notes import showing
from mnemule.node.notes.times import stamp_iso
from mnemule.node.parts import Node
from mnemule.node.plugins import choices
from mnemule.node.recall import encoders, settings
from mnemule.spool.files import NO_ROOM, publish
from mnemule.trace.environment import plain_errors
from mnemule.trace.log import Log
from mnemule.trace.views import Views

EXPORT_FORMAT = 1
_SETTINGS_FILES = (settings.FILE_NAME, choices.FILE_NAME, "guards.json", "mem0.json", "projects.json")


def export_lines(node: Node) -> Iterator[bytes]:
    """One snapshot, with nothing in it that differs between nodes that hold the same ops."""
    with node.store.read() as views:
        log, total = views.log, views.count_notes()
        yield _line({"type": "mnemule-export", "format": EXPORT_FORMAT, "digest": log.chains.digest()})
        for pill in sorted(filter(None, map(log.sound_op, views.of_kind(Kind.ERASE))), key=lambda pill: pill.id):
            yield _line(_erasure(log, pill))
        for done, note in enumerate(views.notes_by_id(), 1):
            if node.policy.project in (None, note.origin.project):
                yield _line(_note(views, note))
            node.progress("Exporting", done, total)


def _line(record: dict[str, Any]) -> bytes:
    # Some readers take these for line ends.
    text = json.dumps(record, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").encode() + b"\n"


def _note(views: Views, note: Note) -> dict[str, Any]:
    """Held notes too, with their marks: an export is a copy of the state, and an import holds them again."""
    log, flag = views.log, note.quarantine
    record = {"type": "note", **showing.item(log, note), "deleted": not note.live}
    marks: dict[str, object] = {"quarantined": flag and flag.reason, "topics": note.origin.topics}
    marks |= {"episode": views.is_fleeting(note), "trials": any(note.trials) and note.trials}
    record |= {name: value for name, value in marks.items() if value}
    if facts := list(_facts(note)):
        record["facts"] = facts
    if len(note.writes) > 1:
        record |= {"history": showing.history(log, note), "conflicts": showing.conflicts(note)}
    return record


def _facts(note: Note) -> Iterator[dict[str, Any]]:
    """A fact that took a name from another note says so, and an import thus keeps that name erasable."""
    for write in note.stating:
        lenders = list(map(showing.id_text, note.lenders_of(write)))
        for fact in write.edit.facts:
            yield showing.assertion(fact) | ({"borrowed_from": lenders} if lenders else {})


def _erasure(log: Log, pill: Op) -> dict[str, Any]:
    claims = pill.claims
    target = {"notes": list(map(showing.id_text, claims.notes))} if claims.notes else {"user_tag": claims.user.hex()}
    return {
        "type": "erasure",
        "id": showing.id_text(pill.id),
        "fleet": claims.fleet.hex(),
        "at": stamp_iso(claims.stamp),
        "node": showing.node_name(log, pill.chain.node),
        **target,
    }


def export(node: Node, path: object, format: str | None) -> None:
    forms = {"md": readable.markdown_lines, "csv": readable.csv_lines}
    if format not in (None, "jsonl", "markdown", *forms):
        raise UsageError(f"the format can be jsonl, md or csv, not {quoted(format)}")
    form = (format or as_path(path, "the file to write").suffix.lower()[1:]).replace("markdown", "md")
    damage = []

    def salvaged() -> Iterator[bytes]:
        # The export may be all that is left of a failing card, so damage costs only the notes that it hit.
        try:
            yield from export_lines(node)
        except DamagedError as error:
            damage.append(error)

    target = write_private(node, path, forms[form](node) if form in forms else salvaged())
    if damage:
        raise DamagedError(f"wrote {target}, but {damage[0]}")


def write_private(node: Node, path: object, lines: Iterable[bytes]) -> Path:
    """Writes a file that only its owner can read, whole or not at all."""
    target = as_path(path, "the file to write")
    if target.is_relative_to(node.home.folder) or (target.exists() and not target.is_file()):
        raise UsageError(f"can't write {target}: give a plain file outside the store")
    try:
        publish(node.host.files, target, lines)
    except OSError as error:
        kind = DiskFullError if error.errno in NO_ROOM else StorageError
        raise kind(f"can't write {target}: {error.strerror}") from error
    return target


def backup(node: Node, path: object) -> None:
    copy = Home(as_path(path, "the backup"), node.host)
    if not copy.folder.parent.is_dir():
        raise StorageError(f"can't back up to {copy.folder}: {copy.folder.parent} is not there. Is it mounted?")
    if copy.folder.is_relative_to(node.home.folder) or (
        copy.folder.exists() and (not copy.folder.is_dir() or any(copy.folder.iterdir()))
    ):
        raise UsageError(f"can't back up to {copy.folder}: give a new or empty folder outside the store")
    is_new = not copy.folder.exists()
    try:
        with plain_errors(copy.folder):
            copy.folder.mkdir(mode=0o700, exist_ok=True)
            copy_store(node, copy, {})
    except StorageError:
        # Half a backup is of no use, takes the last of the room, and would be in the way of the next attempt.
        with suppress(OSError):
            _empty(node, copy.folder)
            if is_new:
                copy.folder.rmdir()
        raise


def _empty(node: Node, folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            node.host.files.remove_tree(path)
        else:
            node.host.files.remove(path)


def copy_store(node: Node, copy: Home, values: Mapping[str, object]) -> None:
    """The format file is written last, so an unfinished copy can't pass for whole."""
    keyring = node.home.keyring()
    node.store.copy_to(copy.folder, values)
    for setting in _settings_of(node.home):
        target = copy.folder / setting.relative_to(node.home.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        with setting.open("rb") as file:
            publish(node.host.files, target, iter(partial(file.read, encoders.COPY_BLOCK_BYTES), b""))
    copy.save(keyring)
    copy.stamp()


def _settings_of(home: Home) -> list[Path]:
    """Returns the files that a copy takes along besides the trace. The server's API keys stay behind."""
    named = [home.folder / name for name in _SETTINGS_FILES]
    return list(filter(Path.is_file, [*named, *home.folder.glob(f"{encoders.FOLDER}*/**/*"), *home.packs()]))
