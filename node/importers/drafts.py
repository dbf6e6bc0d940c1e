"""What the readers yield, and how a draft gets an id that is the same on every node."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from mnemule.crdt.errors import UsageError
from mnemule.node.notes.records import Record

NO_ID = b""
NEVER_CHANGED_MS = 1
SLOT_MAX_CHARS = 200
_UNIQUE = "unique "
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


class UnreadableError(UsageError):
    """A whole file can't be imported."""


class Draft(NamedTuple):
    record: Record  # With NO_ID, or with the source's own id where that is to be kept.
    key: tuple[Any, ...]  # What tells it from every other record of its user, wherever its file is.
    line: int | None = None
    may_repeat: bool = False  # The source has no ids, so an equal record further on is another one.
    group: str | None = None  # Its owner, if the caller names none.
    # How a later version of it is recognised: not at all, by its note's id, by its slot, or by its words on its page.
    known_by: Literal["content", "id", "slot", "page"] = "content"
    slot: str = ""
    changed_ms: int = 0  # When the source says that it last changed, or NEVER_CHANGED_MS. 0 if it doesn't say.
    # Gives another key under which a store may hold it already, or have erased it. That is slow, and seldom needed.
    former_key: Callable[[], tuple[Any, ...] | None] | None = None


class Skip(NamedTuple):
    reason: str
    line: int | None = None
    is_a_gap: bool = True  # Whether part of the file's own text was left unread.


Found = Draft | Skip


def guarded(found: Iterable[Found], line: int | None = None, what: str | None = None) -> Iterator[Found]:
    """Yields what one entry of a file gives, with its line, and turns its fault into a skip."""
    try:
        for item in found:
            yield item._replace(line=line) if item.line is None else item
    except UnreadableError:
        raise
    except UsageError as error:
        yield Skip(f"{what}: {error}" if what else str(error), line)


def kept_id(source_id: object) -> bytes:
    """Returns a source's id if it is shaped like one of ours, else NO_ID."""
    try:
        parsed = UUID(str(source_id))
    except ValueError:
        return NO_ID
    return parsed.bytes if parsed.version == 4 else NO_ID


def slot_of(source_id: object, created_at: datetime | None) -> str:
    """Returns a record's slot: the name that stays the same when it is corrected. Empty if its id is unusable.

    A UUID, or any id with a time to the second, tells it from the records of every other file too.
    """
    name = str(int(source_id)) if isinstance(source_id, float) and source_id.is_integer() else str(source_id)
    if not isinstance(source_id, str | int | float) or not 0 < len(name) <= SLOT_MAX_CHARS or not name.isprintable():
        return ""
    slot = f"{name} {created_at.timestamp():.0f}" if created_at else name
    has_a_time = created_at is not None and created_at.second + created_at.microsecond > 0
    return _UNIQUE + slot if has_a_time or _UUID.fullmatch(name) else slot.removeprefix(_UNIQUE)


def is_unique_slot(slot: str) -> bool:
    return slot.startswith(_UNIQUE)


def with_slot(draft: Draft, source_id: object) -> Draft:
    """Returns the draft with a slot, by which a corrected version is found although its key has changed."""
    slot = slot_of(source_id, draft.record.created_at)
    return draft._replace(known_by="slot", slot=slot) if slot else draft


class Repeats:
    """Numbers equal records in the order met, so that a file that has grown keeps its ids."""

    def __init__(self) -> None:
        self._seen: Counter[bytes] = Counter()

    def before(self, note_id: bytes) -> int:
        self._seen[note_id] += 1
        return self._seen[note_id] - 1
