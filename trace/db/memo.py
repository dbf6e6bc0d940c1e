"""What has been worked out from one commit, which every snapshot of that commit shares."""

import itertools
from collections.abc import Hashable
from typing import Any

MEMO_MAX_RESULTS = 1024

_numbers = itertools.count()


class Memo:
    """Threads share a memo without a lock: at worst, two of them work out the same result."""

    def __init__(self, commit: int) -> None:
        self.commit = commit  # LMDB's number for it, which starts again in each file.
        self.number = next(_numbers)  # No other memo in this process has it.
        self.results: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, result: object) -> None:
        if len(self.results) >= MEMO_MAX_RESULTS:
            self.results.clear()
        self.results[key] = result
