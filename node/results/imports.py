"""What an import returns."""

from typing import NotRequired, TypedDict


class Skipped(TypedDict):
    file: str
    line: int | None  # None for a whole file, and for a record of a database.
    reason: str


class ImportReport(TypedDict):
    added: int
    known: int  # Here already, even if since edited, deleted or erased.
    skipped: list[Skipped]
    quarantined: int  # Of those added or corrected.
    blocked: int  # Of those skipped, by pii="block".
    # Each of these is there only if it is not 0.
    corrected: NotRequired[int]  # Notes that took their source's new version.
    removed: NotRequired[int]  # Notes that were deleted, since their page no longer has them.
    kept: NotRequired[int]  # Of those known: the source has changed, but the note was edited, deleted or erased here.
    encodings: NotRequired[dict[str, str]]  # By file, the encoding of each that was not Unicode. Absent if none.
