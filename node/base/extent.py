"""Bounding a nested value before anything expands it. One that shares its parts can be small and yet endless."""

from collections.abc import Mapping

from mnemule.crdt.errors import UsageError


def check_extent(value: object, what: str, max_bytes: int, max_depth: int) -> None:
    """Raises UsageError if a value is too large or deep. It counts a byte for each value and each character."""
    level, size = [value], 0
    for depth in range(max_depth + 1):
        below: list[object] = []
        for part in level:
            if isinstance(part, str | bytes):
                size += len(part)
            elif isinstance(part, Mapping | list | tuple | set | frozenset):
                if depth == max_depth:
                    raise UsageError(f"{what} is nested beyond the limit of {max_depth} levels")
                size += len(part)
                below += [*part, *part.values()] if isinstance(part, Mapping) else part
            if size > max_bytes:
                raise UsageError(f"{what} is over the limit of {max_bytes:,} bytes")
        if not (level := below):
            return
