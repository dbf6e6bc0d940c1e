"""What the palace needs from the log that it indexes, and what it is asked and answers."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

DAY_MS = 86_400_000
IMPORTANCES = range(1, 6)
NEUTRAL_IMPORTANCE = 3
TAIL_MAX_BYTES = 1024 * 1024


class Scope(NamedTuple):
    """Whose notes. In a query, an id that is None matches anything."""

    user: str | None = None
    agent: str | None = None
    run: str | None = None


class Document(NamedTuple):
    """The live version of one note."""

    text: str
    scope: Scope
    role: str
    speaker: str | None
    time_ms: int  # When it was said; may be before 1970.
    order: int  # 64 bits, the same on every node: orders the notes of a conversation that share a time.
    tiebreak: int  # 64 bits, the same on every node: orders notes that score alike.
    last_day: int | None  # The last day on which it may be found, as a date's ordinal.
    importance: int = NEUTRAL_IMPORTANCE  # Any other value than one of IMPORTANCES counts as neutral.
    project: str | None = None
    sandboxed: bool = False  # Only a query that names its agent sees it.
    labels: tuple[str, ...] = ()  # Its metadata values. Short ones are searched as words.
    node: bytes = b""  # The id of the node where it was made.
    pinned: bool = False
    circle: bytes = b""
    facets: tuple[tuple[str, str], ...] = ()  # Keys with their values, by which notes are grouped. No query finds them.


class Source(Protocol):
    """One snapshot of an append-only log, whose entries have the positions 0 to `end() - 1`."""

    def end(self) -> int: ...

    def bytes_from(self, position: int) -> int:
        """Returns about how much has to be read to index the entries from this position on.

        A small entry that changes notes counts for all of those. Counting may stop at TAIL_MAX_BYTES.
        """

    def removals(self) -> int:
        """Returns a count that grows whenever entries are blanked.

        `changes` can't tell of those, so the index is rebuilt.
        """

    def fingerprint(self, position: int) -> bytes:
        """Returns 8 bytes that identify an entry, to tell an index of another log from an index of this one."""

    def changes(self, start: int, stop: int) -> Iterable[tuple[int, Document | None]]:
        """Returns the notes that entries `start` to `stop - 1` touched, as they stand in this snapshot.

        Each comes once, under a 32-bit key that it keeps for life. None means that it is gone.
        """


class Period(NamedTuple):
    """A stretch of UTC days, counted from 1970. Both ends are included."""

    first: int
    last: int


class Visibility(NamedTuple):
    """Which notes a search may find."""

    scope: Scope
    today: int | None  # Notes whose last day is before this ordinal are left out; None keeps them.
    until_ms: int | None = None  # Notes said later are left out.
    project: str | None = None  # None matches any.
    or_no_project: bool = False  # With a project, whether the notes that are in none match too.
    since_ms: int | None = None  # Notes said earlier are left out.
    circle: bytes | None = None  # None matches any.


class Indexed(NamedTuple):
    """What the index needs to know of a note to compare it with others."""

    key: int
    text: str
    time_ms: int
    order: int
    site: str | None
