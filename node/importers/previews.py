"""The notes that a dry run shows."""

from collections import Counter

from mnemule.crdt.edits import METADATA_PREFIX, TEXT
from mnemule.node.core.node import Node
from mnemule.node.notes import imports
from mnemule.node.notes.records import Record
from mnemule.node.results.imports import Previewed

FIRST_MAX_NOTES = 10
PART_MAX_NOTES = 3  # Of each further file or sheet.
PREVIEW_MAX_NOTES = 50


class Preview:
    def __init__(self, node: Node) -> None:
        self.notes: list[Previewed] = []
        self._node = node
        self._shown: Counter[tuple[str, str]] = Counter()

    def offer(self, record: Record, file: str, line: int | None) -> None:
        """Takes a record if it is among the first of the import, or of its file or sheet."""
        if len(self.notes) == PREVIEW_MAX_NOTES:
            return
        part = file, str((record.metadata or {}).get("sheet"))
        if len(self.notes) >= FIRST_MAX_NOTES and self._shown[part] >= PART_MAX_NOTES:
            return
        self._shown[part] += 1
        (edit,) = imports.as_stored(self._node, [record])
        metadata = {name: value for name, value in edit.registers.items() if name.startswith(METADATA_PREFIX)}
        self.notes.append(
            Previewed(
                file=file,
                line=line,
                memory=edit.registers[TEXT],
                user_id=edit.origin.user_id,
                actor_id=edit.origin.actor_id,
                created_at=edit.origin.said_at,
                metadata={name.removeprefix(METADATA_PREFIX): value for name, value in metadata.items()},
            )
        )
