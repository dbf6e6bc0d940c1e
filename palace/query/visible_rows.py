"""The rows of each segment that a query may see, and the ways into them: by term and by hologram."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mnemule.palace.kernels.arrays import Codes, Distances, Mask, Rows
from mnemule.palace.kernels.hamming import hamming_top_k
from mnemule.palace.kernels.shelves import HIDDEN, CodeBlock, Lexicon
from mnemule.palace.segments.segment import AGENT, NO_ID, PROJECT, SANDBOXED, USER, Directory, Segment
from mnemule.palace.source import Visibility

DIRECTORY_MAX_ROWS = 256  # A user with more in one segment is quicker to search through its own postings.
IN_PLACE_MIN_ROWS = 1024  # The holograms of fewer, or of a small share of a segment, are copied into one block.
IN_PLACE_MIN_SHARE = 0.25


class Part(NamedTuple):
    segment: Segment
    rows: Rows | slice
    size: int
    listed: tuple[Directory, slice, Mask | None] | None  # A user's postings, and which of their rows are visible.


def visible_part(segment: Segment, live: Mask | None, limits: Visibility, scope: list[int]) -> Part | None:
    """Returns the rows that a query may see, if any. `live` is None if all rows live, and `scope` is hashed."""
    rows: Rows | slice = slice(None)
    user = scope[USER]
    directory = segment.directory
    listed = None
    if directory and user != NO_ID:
        users = directory.users.data
        slot = bisect.bisect_left(users, user)
        if slot == len(users) or users[slot] != user:
            return None
        (first, start), (last, stop) = directory.user_starts[slot : slot + 2].tolist()
        rows = directory.user_rows[first:last].astype(np.intp)
        scope = [NO_ID, *scope[1:]]  # These rows are all the user's.
        listed = (directory, slice(start, stop)) if len(rows) <= DIRECTORY_MAX_ROWS else None

    visible = _visible(segment, rows, live, limits, scope)
    if visible is not None:
        rows = np.flatnonzero(visible) if isinstance(rows, slice) else rows[visible]
    size = len(segment) if isinstance(rows, slice) else len(rows)
    return Part(segment, rows, size, listed and (*listed, visible)) if size else None


def _visible(
    segment: Segment, rows: Rows | slice, live: Mask | None, limits: Visibility, ids: list[int]
) -> Mask | None:
    """Returns which of these rows a query may see, or None if it may see them all."""
    tests = [] if live is None else [live[rows]]
    for field, id_hash in enumerate(ids):
        if id_hash == NO_ID:
            continue
        in_scope = segment.scopes[:, field] == np.uint64(id_hash)
        if field == PROJECT and limits.or_no_project:
            in_scope |= segment.scopes[:, field] == np.uint64(NO_ID)
        if not in_scope.all():
            tests.append(in_scope[segment.columns.scope[rows]])
    if ids[AGENT] == NO_ID and segment.has_sandbox:
        tests.append(segment.scopes[segment.columns.scope[rows], SANDBOXED] == 0)
    if limits.today is not None and segment.first_expiry < limits.today:
        tests.append(segment.columns.last_day[rows] >= limits.today)
    if limits.until_ms is not None:
        tests.append(segment.columns.time_ms[rows] <= limits.until_ms)
    if limits.since_ms is not None:
        tests.append(segment.columns.time_ms[rows] >= limits.since_ms)
    if not tests:
        return None
    visible: Mask = np.logical_and.reduce(tests)
    return None if visible.all() else visible


def lexicon_of(part: Part, first: int) -> Lexicon:
    """Returns the postings of a part's segment, with its visible rows as the passages from `first` on."""
    if isinstance(part.rows, slice):
        return Lexicon(*part.segment.postings, first)
    passages = np.full(len(part.segment), HIDDEN, np.int32)
    passages[part.rows] = np.arange(first, first + part.size)
    return Lexicon(*part.segment.postings, first, passages)


def lexicon_of_listed(parts: Sequence[Part], first: int) -> Lexicon:
    """Builds a lexicon of only one user's terms, from the directories of these adjacent parts."""
    terms, places, counts, sizes = [], [], [], []
    for part in parts:
        assert part.listed
        directory, postings, visible = part.listed
        ids, rows = directory.user_terms[postings], directory.user_places[postings]
        repeats = directory.user_counts[postings]
        if visible is not None:
            shown = visible[rows]
            ids, rows, repeats = ids[shown], (np.cumsum(visible) - 1)[rows[shown]], repeats[shown]
        terms.append(part.segment.postings.terms.take(ids))
        places.append(rows)
        counts.append(repeats)
        sizes.append(part.size)
    passages = np.concatenate(places) + np.repeat(np.cumsum(sizes) - sizes, list(map(len, places)))
    all_terms = np.concatenate(terms)
    order = np.argsort(all_terms, kind="stable")
    all_terms = all_terms[order]
    opens = np.ones(len(order) + 1, np.bool_)
    opens[1:-1] = all_terms[1:] != all_terms[:-1]
    starts = opens.nonzero()[0].astype(np.uint32)
    rows_by_term, counts_by_term = passages[order].astype(np.uint32), np.concatenate(counts)[order]
    return Lexicon(all_terms[opens[:-1]], starts, rows_by_term, counts_by_term, first)


def nearest_in(block: CodeBlock, code: Codes, count: int, max_distance: int) -> tuple[Distances, Rows]:
    """Returns the `count` nearest visible passages of a block within that distance, or all."""
    count = min(count, block.size)
    if block.rows is None:
        distances, rows = hamming_top_k(block.codes, code, count, max_distance)
        return distances, rows + block.first
    reach = 2 * count * len(block.codes) // block.size
    while True:
        distances, rows = hamming_top_k(block.codes, code, reach, max_distance)
        places = block.rows.searchsorted(rows)
        shown = np.flatnonzero(block.rows.take(places, mode="clip") == rows)[:count]
        if len(shown) == count or len(rows) < reach:
            return distances[shown], places[shown] + block.first
        reach *= 8


def is_scanned_in_place(part: Part) -> bool:
    return part.size >= max(IN_PLACE_MIN_ROWS, IN_PLACE_MIN_SHARE * len(part.segment))
