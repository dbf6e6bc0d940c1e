"""A note's version, by which a change can be made to depend on what its author saw."""

from blake3 import blake3

from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note

_VERSION_BYTES = 8


class StaleVersionError(UsageError):
    """The note has changed since the caller read it. Nothing was stored."""


def version_of(note: Note) -> str:
    """Returns a token that changes whenever the note's values or its quarantine do. It is the same on every node."""
    if len(note.writes) == 1 and not note.flags:
        return note.add.id[:_VERSION_BYTES].hex()
    op_ids = {write.op.id for standing in note.versions.values() for write in standing}
    op_ids.update(flag.write.op.id for flag in note.flags)
    if op_ids == {note.add.id}:
        return note.add.id[:_VERSION_BYTES].hex()
    return blake3(b"".join(sorted(op_ids))).hexdigest(_VERSION_BYTES)


def require_version(note: Note, if_version: object) -> None:
    """Raises StaleVersionError unless the note has this version, or `if_version` is None."""
    if if_version is None:
        return
    if not isinstance(if_version, str):
        raise UsageError(f"if_version must be a note's `version`, which is text, not {quoted(if_version)}")
    if if_version != version_of(note):
        raise StaleVersionError("the note has changed since that version was read; read it again, and then decide")
