"""What an import returns."""

from typing import Any, NotRequired, TypedDict


class Skipped(TypedDict):
    file: str
    line: int | None  # None for a whole file, and for a record of a database.
    reason: str


class TableReading(TypedDict):
    """Which columns of a table were taken for what. All others are metadata."""

    file: str
    sheet: str | None
    header_line: int | None
    columns: list[str]
    text: list[str]
    date: str | None
    date_order: str | None  # None if no date depends on it.
    user: str | None


class Previewed(TypedDict):
    """A note as a dry run would store it."""

    file: str
    line: int | None
    memory: str
    user_id: str | None
    actor_id: str | None
    created_at: str | None  # None if it has no date, and would be dated by the import.
    metadata: dict[str, Any]


class ImportReport(TypedDict):
    added: int
    known: int  # Here already, even if since edited, deleted or erased.
    skipped: list[Skipped]
    quarantined: int  # Of those added or corrected.
    blocked: int  # Of those skipped, by pii="block".
    undated: int  # Of the records that were read: those with no date, whose notes are dated by the import.
    # Each of these is there only if it is not 0.
    corrected: NotRequired[int]  # Notes that took their source's new version.
    removed: NotRequired[int]  # Notes that were deleted, since their page no longer has them.
    kept: NotRequired[int]  # Of those known: the source has changed, but the note was edited, deleted or erased here.
    encodings: NotRequired[dict[str, str]]  # By file, the encoding of each that was not Unicode. Absent if none.
    # Only of a dry run.
    preview: NotRequired[list[Previewed]]  # The first notes, and a few of each further file or sheet.
    tables: NotRequired[list[TableReading]]
