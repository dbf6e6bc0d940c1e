"""What a sync tells its caller, while it runs and at its end."""

from collections.abc import Callable
from typing import TypedDict

Progress = Callable[[str, int, int], None]


class Skipped(TypedDict):
    file: str
    reason: str


class SyncReport(TypedDict):
    received: int
    sent: int
    skipped: list[Skipped]


def no_progress(task: str, done: int, total: int) -> None:
    pass
