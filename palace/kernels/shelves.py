"""The postings and the codes of several segments, as one kernel reads them in one call.

Numba would compile a kernel again for each number of arrays, and its own lists are slow to compile and to pass. So a
compiled kernel gets a table of the arrays' addresses. The shelf holds the arrays, which keeps those addresses valid.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Rows, Terms

HIDDEN = -1
ABSENT = 0  # The address of an array that is None.


class Lexicon(NamedTuple):
    """Postings by sorted term: `terms[i]` is in `rows[starts[i]:starts[i + 1]]`, which ascend."""

    terms: Terms  # Of 16 bytes each.
    starts: NDArray[np.uint32]
    rows: NDArray[np.unsignedinteger[Any]]  # Of two bytes each, or of four.
    counts: NDArray[np.uint8]
    first: int  # The passage that row 0 is, unless ...
    passages: NDArray[np.int32] | None = None  # ... this gives the passage of each row, or HIDDEN.

    def passages_of(self, rows: NDArray[np.unsignedinteger[Any]]) -> Rows:
        """Returns the passage of each of these rows, or HIDDEN."""
        if self.passages is not None:
            return self.passages.take(rows).astype(np.intp)
        passages: Rows = np.add(rows, self.first, dtype=np.intp)
        return passages


class CodeBlock(NamedTuple):
    """The holograms of `size` adjacent passages, from `first` on."""

    codes: Codes
    first: int
    size: int
    rows: Rows | None = None  # The ascending row of each passage, if some rows are hidden.


class Shelf:
    """A corpus's lexicons and its blocks of codes, each in the order of their passages."""

    def __init__(self, lexicons: Sequence[Lexicon], blocks: Sequence[CodeBlock]) -> None:
        self.lexicons = tuple(lexicons)
        self.blocks = tuple(blocks)

    @functools.cached_property
    def lexicon_table(self) -> NDArray[np.int64]:
        """A row for each lexicon: the count of its terms, the bytes of a row's number, and then its fields."""
        sizes = [(len(each.terms), each.rows.itemsize) for each in self.lexicons]
        fields = [map(_as_number, each) for each in self.lexicons]
        table = [[*size, *numbers] for size, numbers in zip(sizes, fields, strict=True)]
        return np.array(table, np.int64).reshape(-1, 2 + len(Lexicon._fields))

    @functools.cached_property
    def block_table(self) -> NDArray[np.int64]:
        """A row for each block, with its fields."""
        table = [list(map(_as_number, each)) for each in self.blocks]
        return np.array(table, np.int64).reshape(-1, len(CodeBlock._fields))


def _as_number(field: NDArray[Any] | int | None) -> int:
    """Returns an array's address, or a number as it is."""
    if not isinstance(field, np.ndarray):
        return ABSENT if field is None else field
    if not field.flags.c_contiguous:
        raise ValueError("a kernel can't read an array that has gaps")
    return field.ctypes.data
