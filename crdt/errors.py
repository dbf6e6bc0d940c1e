"""The three families of error: the caller's mistake, a peer's bad input, and storage."""

import reprlib


class _Quoter(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 2, 100, 100

    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if x.bit_length() <= 128 else f"a number of {x.bit_length():,} bits"


def quoted(value: object) -> str:
    """Returns a caller's value for a message. `repr` has no bound, and raises on a huge integer or a deep list."""
    return _Quoter().repr(value)[:200]


class MnemuleError(Exception):
    """Base of every error that mnemule raises on purpose."""


class UsageError(MnemuleError, ValueError):
    """The caller's mistake. Nothing was stored."""


class ValidationError(UsageError):
    """A mistake for which Mem0 has a code of its own."""

    def __init__(self, message: str, error_code: str = "VALIDATION_001") -> None:
        super().__init__(message)
        self.error_code = error_code


class NotFoundError(UsageError):
    """No note has that id."""


class RefusedError(UsageError):
    """A guard said no."""


class PeerError(MnemuleError):
    """Bad input from another node, or a node that can't be reached."""


class StorageError(MnemuleError):
    """A store or a spool can't be read or written."""


class DiskFullError(StorageError):
    """There was no room for a write. What was stored before is whole."""


class DamagedError(StorageError):
    """Stored bytes don't match their hash."""


class PartialCopyError(DamagedError):
    """A store lacks a file, or the end of one, as a copy that was cut short does."""

    def __init__(self, store: object, problem: str) -> None:
        super().__init__(
            f"the store in {store} is damaged or only partly copied: {problem}. "
            "Copy it again, or run `mnemule verify --repair` to keep what is there"
        )
        self.problem = problem
