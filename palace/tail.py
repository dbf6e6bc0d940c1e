"""When the entries after the last segment file are worth a file of their own."""

from mnemule.palace.source import TAIL_MAX_BYTES, Source

# A process that stays open indexes a shorter tail once, in memory, and so spares the SD card.
SEAL_MIN_ENTRIES = 1024
SEAL_MIN_BYTES = TAIL_MAX_BYTES
# A new process would index it again, as would each one after it. So it seals a far shorter one.
COLD_SEAL_MIN_BYTES = 64 * 1024


def is_long(source: Source, start: int, min_bytes: int = SEAL_MIN_BYTES) -> bool:
    """Whether the entries from `start` on are many, or bring this much to be indexed."""
    return source.end() - start >= SEAL_MIN_ENTRIES or source.bytes_from(start) >= min_bytes


class Tail:
    """Follows the log's growth since the files were last looked at, so that most writes and searches need no look."""

    def __init__(self, start: int, end: int, size_bytes: int) -> None:
        self._start = start
        self._end = end
        self.size_bytes = size_bytes  # It may be too much, since a note counts again for each edit.

    def has_grown_long(self, source: Source) -> bool:
        end = source.end()
        if end - self._start >= SEAL_MIN_ENTRIES:
            return True
        if end > self._end:
            self.size_bytes += source.bytes_from(self._end)
            self._end = end
        return self.size_bytes >= SEAL_MIN_BYTES
