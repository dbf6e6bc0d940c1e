"""The daemon's lines on stderr."""

import time
from contextlib import suppress

from mnemule.node.base import wording
from mnemule.transport.reports import SyncReport

LINE_MAX_CHARS = 1000
REMEMBERED_MAX_LINES = 256


def say(message: str) -> None:
    """Logs the message as one line, so that a peer's name or a stick's label can't forge another."""
    with suppress(OSError):  # Losing the log is no reason to stop syncing.
        wording.say(" ".join(message[:LINE_MAX_CHARS].splitlines()))


def say_moved(link: object, report: SyncReport) -> None:
    if report["received"] or report["sent"]:
        say(f"{link}: received {wording.counted(report['received'], 'change')}, sent {report['sent']:,}.")


class Once:
    """Says a line once, until it is cleared or `repeat_after_s` have passed. A flood of new lines is cut off."""

    def __init__(self, repeat_after_s: float = float("inf")) -> None:
        self._repeat_after_s = repeat_after_s
        self._said: dict[str, float] = {}

    def say(self, message: str) -> None:
        now = time.monotonic()
        self._said = {line: at for line, at in self._said.items() if now - at < self._repeat_after_s}
        if message not in self._said and len(self._said) < REMEMBERED_MAX_LINES:
            self._said[message] = now
            say(message)

    def clear(self, message: str | None = None) -> None:
        """Forgets what has been said, and says `message` if there was anything."""
        if self._said and message:
            say(message)
        self._said = {}
