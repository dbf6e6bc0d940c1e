"""Follows the trees of an LMDB file from its last commit, to learn which pages are in use and which of them are bad."""

from collections import defaultdict

from mnemule.trace.db import pages
from mnemule.trace.db.pages import Commit, Node, PageFile, Tree
from mnemule.trace.db.tables import Table

# Names for the two trees that are no table.
DIRECTORY = "directory"
FREE_LIST = "free list"

# These hold most of the file, and every value in them has a hash or is a signature.
_BULKY = (Table.LOG, Table.SIGNATURES)
_DEPTH_MAX = 32


class Survey:
    def __init__(self, file: PageFile, commit: Commit, thorough: bool) -> None:
        """Unless it is `thorough`, it reads only the header of each leaf of the bulky tables."""
        self._file = file
        self._thorough = thorough
        self._visited: set[int] = set()
        self.bad_pages: list[int] = []
        self.pages_of: defaultdict[str, list[int]] = defaultdict(list)  # The sound pages, by table.
        self._follow(FREE_LIST, commit.free_list)
        self._follow(DIRECTORY, commit.directory)

    def _follow(self, name: str, tree: Tree) -> None:
        if tree.depth > _DEPTH_MAX:
            self.bad_pages.append(tree.root)
        elif tree.depth:
            self._visit(name, tree.root, tree.depth)

    def _visit(self, name: str, number: int, depth: int) -> None:
        is_first_visit = number not in self._visited
        self._visited.add(number)
        is_whole = (number + 1) * self._file.page_bytes <= self._file.size_bytes
        if is_first_visit and is_whole and self._is_sound(name, number, depth):
            self.pages_of[name].append(number)
        else:
            self.bad_pages.append(number)

    def _is_sound(self, name: str, number: int, depth: int) -> bool:
        """Whether this page is what its parent expects. It visits the pages below."""
        kind = self._file.kind_of(number)
        if depth > 1:
            below = pages.children(self._file.page(number)) if kind == pages.BRANCH else None
            for child in below or ():
                self._visit(name, child, depth - 1)
            return below is not None
        if kind != pages.LEAF:
            return kind == pages.PACKED_LEAF
        if name in _BULKY and not self._thorough:
            return True
        nodes = pages.leaf_nodes(self._file.page(number))
        for node in nodes or ():
            self._visit_value(name, node, number)
        return nodes is not None

    def _visit_value(self, name: str, node: Node, leaf: int) -> None:
        first = node.overflow_page
        if first is not None:
            end = first + self._file.overflow_pages(node.value_bytes)
            if self._file.kind_of(first) == pages.OVERFLOW and end * self._file.page_bytes <= self._file.size_bytes:
                self.pages_of[name].extend(range(first, end))
            else:
                self.bad_pages.append(first)
        elif node.flags & pages.VALUE_IS_TREE:
            tree = Tree.parse(node.inline)
            if tree is None:
                self.bad_pages.append(leaf)
            else:
                self._follow(node.key.decode(errors="replace") if name == DIRECTORY else name, tree)
