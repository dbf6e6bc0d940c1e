"""Reads an LMDB data file without LMDB, which kills the process when it meets a bad page.

The layout is that of LMDB 0.9 on a 64-bit machine. Nothing here trusts the bytes, and nothing here maps the file, so a
bad sector or a short file is a missing page and not a signal.
"""

import errno
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

DATA_FILE = "data.mdb"
META_PAGES = 2
PAGE_SIZES_BYTES = (4096, 8192, 16_384, 32_768)

# The kinds of page. A packed leaf holds members of one width, with no node around each.
BRANCH, LEAF, OVERFLOW, META, PACKED_LEAF = 0x01, 0x02, 0x04, 0x08, 0x22
# A node's value may lie on overflow pages, or be a tree of its own.
VALUE_OVERFLOWS, VALUE_IS_TREE = 0x01, 0x02

PAGE_HEADER = struct.Struct("=Q2xHHH")  # Its own number, its kind, and the two ends of its free space.
_NODE = struct.Struct("=IHH")  # The size of the value, flags, and the size of the key.
_TREE = struct.Struct("=6xH32xQ")  # The depth and the root page.
_META = struct.Struct("=I20xI44x48xQQ")  # Magic, page size, the last page in use, and the transaction.
_META_TREES_AT = PAGE_HEADER.size + 24
_MAGIC = 0xBEEFC0DE
_PAGE_NUMBER = struct.Struct("=Q")
_VOTING_PAGES = 64


class Tree(NamedTuple):
    depth: int  # 0 if it is empty.
    root: int

    @classmethod
    def parse(cls, packed: bytes) -> "Tree | None":
        return cls(*_TREE.unpack(packed)) if len(packed) == _TREE.size else None


class Commit(NamedTuple):
    """What a meta page says."""

    transaction: int
    last_page: int
    free_list: Tree
    directory: Tree  # It names the tables.


class Node(NamedTuple):
    """One key of a leaf."""

    key: bytes
    flags: int
    value_bytes: int
    inline: bytes  # The value itself or, if that overflows, the number of its first page.

    @property
    def overflow_page(self) -> int | None:
        return _PAGE_NUMBER.unpack(self.inline)[0] if self.flags & VALUE_OVERFLOWS else None


class PageFile:
    def __init__(self, folder: Path) -> None:
        """Opens the data file of the generation in `folder`."""
        self._file = (folder / DATA_FILE).open("rb", buffering=0)
        self.size_bytes = os.fstat(self._file.fileno()).st_size
        self.page_bytes = self._find_page_size()
        self.page_count = -(-self.size_bytes // self.page_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def page(self, number: int) -> bytes:
        """Returns as much of a page as can be read."""
        return self._read(number * self.page_bytes, self.page_bytes)

    def kind_of(self, number: int) -> int | None:
        """Returns the kind of a page, or None unless it starts with its own number."""
        header = self._read(number * self.page_bytes, PAGE_HEADER.size)
        if len(header) < PAGE_HEADER.size:
            return None
        own_number, kind, _, _ = PAGE_HEADER.unpack(header)
        return int(kind) if own_number == number else None

    def commits(self) -> list[Commit]:
        """Returns what the sound meta pages say, the newest last. A sound file has two."""
        found = (self._commit_in(number) for number in range(META_PAGES))
        return sorted(commit for commit in found if commit)

    def value_of(self, node: Node) -> bytes:
        if node.overflow_page is None:
            return node.inline
        return self.overflow(node.overflow_page, node.value_bytes)

    def overflow(self, first_page: int, size_bytes: int) -> bytes:
        """Returns the start of the value that begins on this overflow page."""
        return self._read(first_page * self.page_bytes + PAGE_HEADER.size, min(size_bytes, self.size_bytes))

    def overflow_pages(self, size_bytes: int) -> int:
        """Returns how many pages a value of this size takes when it overflows."""
        return -(-(PAGE_HEADER.size + size_bytes) // self.page_bytes)

    def _read(self, offset: int, size_bytes: int) -> bytes:
        if offset >= self.size_bytes:
            return b""
        try:
            self._file.seek(offset)
            return self._file.read(size_bytes)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return b""

    def _commit_in(self, number: int) -> Commit | None:
        page = self.page(number)
        if len(page) < self.page_bytes or self.kind_of(number) != META:
            return None
        magic, page_bytes, last_page, transaction = _META.unpack_from(page, PAGE_HEADER.size)
        if magic != _MAGIC or page_bytes != self.page_bytes:
            return None
        free_list = Tree(*_TREE.unpack_from(page, _META_TREES_AT))
        directory = Tree(*_TREE.unpack_from(page, _META_TREES_AT + _TREE.size))
        return Commit(transaction, last_page, free_list, directory)

    def _find_page_size(self) -> int:
        """Returns the page size. Without the meta pages, it shows in where pages start with their own numbers."""
        for self.page_bytes in PAGE_SIZES_BYTES:
            if self._commit_in(1):
                return self.page_bytes
        votes = {}
        for self.page_bytes in PAGE_SIZES_BYTES:
            step = max(self.size_bytes // self.page_bytes // _VOTING_PAGES, 1)
            sample = range(1, step * _VOTING_PAGES, step)
            votes[self.page_bytes] = sum(self.kind_of(number) is not None for number in sample)
        return max(votes, key=votes.__getitem__)


def node_offsets(page: bytes) -> tuple[int, ...] | None:
    """Returns where the nodes of a branch or a leaf start, or None if the page's own bounds make no sense."""
    _, _, lower, upper = PAGE_HEADER.unpack_from(page)
    if not PAGE_HEADER.size <= lower <= upper <= len(page):
        return None
    offsets = struct.unpack_from(f"={(lower - PAGE_HEADER.size) // 2}H", page, PAGE_HEADER.size)
    if offsets and (min(offsets) < upper or max(offsets) > len(page) - _NODE.size):
        return None
    return offsets


def children(branch: bytes) -> list[int] | None:
    """Returns the pages that a branch points to, or None if it is malformed."""
    offsets = node_offsets(branch)
    if not offsets:
        return None
    # Here a node's first six bytes are a page number.
    return [low | high << 32 for low, high, _ in (_NODE.unpack_from(branch, offset) for offset in offsets)]


def leaf_nodes(leaf: bytes) -> list[Node] | None:
    """Returns the nodes of a leaf, or None if any is malformed."""
    offsets = node_offsets(leaf)
    if offsets is None:
        return None
    nodes = [node for offset in offsets if (node := _node_at(leaf, offset))]
    return nodes if len(nodes) == len(offsets) else None


def carve_nodes(page: bytes, key_bytes: int) -> Iterator[Node]:
    """Yields whatever looks like a plain node with a key of this size, even in a page that has lost its header.

    Some of it is no node at all, so the caller has to be able to check it.
    """
    size_field = struct.pack("=H", key_bytes)
    field_at = _NODE.size - len(size_field)
    found = page.find(size_field, field_at)
    while found >= 0:
        node = None if found % 2 else _node_at(page, found - field_at)
        if node and node.flags in (0, VALUE_OVERFLOWS):
            yield node
        found = page.find(size_field, found + 1)


def _node_at(page: bytes, offset: int) -> Node | None:
    value_bytes, flags, key_bytes = _NODE.unpack_from(page, offset)
    key_at = offset + _NODE.size
    value_at = key_at + key_bytes
    end = value_at + (_PAGE_NUMBER.size if flags & VALUE_OVERFLOWS else value_bytes)
    if not key_bytes or end > len(page):
        return None
    return Node(page[key_at:value_at], flags, value_bytes, page[value_at:end])
