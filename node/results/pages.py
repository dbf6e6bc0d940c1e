"""How a listing says that it stopped short.

A result that is a dict gains the key `has_more`, which is there only when it is true. A result that is a list is a
`Page`, which has an attribute of that name.
"""

import itertools
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Page(list[T], Generic[T]):
    """A list that knows whether a limit cut it short."""

    def __init__(self, entries: Iterable[T] = (), has_more: bool = False) -> None:
        super().__init__(entries)
        self.has_more = has_more


def first_page(entries: Iterable[T], limit: int | None) -> Page[T]:
    """Returns the first `limit` entries, or all for None. It reads one further, to learn whether there are more."""
    remaining = iter(entries)
    page = Page(itertools.islice(remaining, limit))
    page.has_more = any(True for _ in remaining)
    return page
