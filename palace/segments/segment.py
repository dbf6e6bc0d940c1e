"""A segment: the immutable index of one stretch of the log. A row is one passage of a note."""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Codes, Mask, Rows, Terms, narrow, offsets
from mnemule.palace.source import NEUTRAL_IMPORTANCE, Scope, Source

TERM_BYTES = 16
TERM_PREFIX_BYTES = 7
TERM_DTYPE = f"S{TERM_BYTES}"
NO_ID = 0
NEVER_EXPIRES = 2**31 - 1
DIRECTORY_MIN_USERS = 8
SCOPE_FIELDS = USER, AGENT, RUN, PROJECT, CIRCLE, SANDBOXED = range(6)


class Span(NamedTuple):
    """Entries `start` to `stop - 1`, as they stood when the log had `seen` entries."""

    start: int
    stop: int
    seen: int
    start_print: bytes
    stop_print: bytes
    seen_print: bytes

    @classmethod
    def of(cls, source: Source, start: int, stop: int) -> "Span":
        seen = source.end()
        return cls(start, stop, seen, *(source.fingerprint(position) for position in (start, stop - 1, seen - 1)))

    def contradicts(self, source: Source) -> bool:
        """Whether the span comes from another log. Entries beyond the snapshot prove nothing either way."""
        end = source.end()
        marks = {self.start: self.start_print, self.stop - 1: self.stop_print, self.seen - 1: self.seen_print}
        return any(position < end and source.fingerprint(position) != mark for position, mark in marks.items())

    @classmethod
    def joined(cls, spans: Sequence["Span"]) -> "Span":
        first, last, newest = spans[0], spans[-1], max(spans, key=lambda span: span.seen)
        return cls(first.start, last.stop, newest.seen, first.start_print, last.stop_print, newest.seen_print)

    def serves(self, source: Source) -> bool:
        return self.seen <= source.end() and not self.contradicts(source)


class Columns(NamedTuple):
    """The arrays of a segment that have one value for each row. The passages of a note are adjacent."""

    code: Codes
    key: NDArray[np.uint32]
    digest: NDArray[np.uint32]  # Of the note's text, to tell whether its vectors are current.
    shape: NDArray[np.uint64]  # Of the note's text without its digits.
    time_ms: NDArray[np.int64]
    order: NDArray[np.uint64]
    tiebreak: NDArray[np.uint64]
    last_day: NDArray[np.int32]
    importance: NDArray[np.uint8]
    length: NDArray[np.uint8]  # In terms.
    traits: NDArray[np.uint8]
    scope: NDArray[np.uint32]  # A row of `Segment.scopes`.


class Postings(NamedTuple):
    """The rows that hold each term: `terms[i]` is in `rows[starts[i]:starts[i + 1]]`, which ascend."""

    terms: Terms
    starts: NDArray[np.uint32]
    rows: NDArray[np.unsignedinteger[Any]]
    counts: NDArray[np.uint8]

    @classmethod
    def of(cls, terms: Terms, term_ids: Rows, rows: Rows, counts: NDArray[np.uint8]) -> "Postings":
        """Groups by term some postings that are in the order of their rows.

        `terms` is sorted, and unused ones are dropped.
        """
        sizes = np.bincount(term_ids, minlength=len(terms))
        order = np.argsort(narrow(term_ids), kind="stable")
        return cls(terms[sizes > 0], offsets(sizes[sizes > 0]), narrow(rows)[order], counts[order])


class Directory(NamedTuple):
    """The rows and postings again, user by user, so that one of many users is searched without reading the others."""

    users: NDArray[np.uint64]  # Sorted hashes.
    user_starts: NDArray[np.uint32]  # For each user and one more, where their `user_rows` and `user_terms` start.
    user_rows: NDArray[np.unsignedinteger[Any]]
    user_terms: NDArray[np.unsignedinteger[Any]]  # For each posting, a row of `Postings.terms`, ...
    user_places: NDArray[np.unsignedinteger[Any]]  # ... which of the user's rows has it, ...
    user_counts: NDArray[np.uint8]  # ... and how often.

    @classmethod
    def of(cls, segment: "Segment") -> "Directory | None":
        users, user_of_scope = np.unique(segment.scopes[:, USER], return_inverse=True)
        if len(users) < DIRECTORY_MIN_USERS:
            return None
        postings = segment.postings
        user_of_row = narrow(user_of_scope)[segment.columns.scope]
        user_of_posting = user_of_row[postings.rows]
        rows, order = np.argsort(user_of_row, kind="stable"), np.argsort(user_of_posting, kind="stable")
        starts = np.stack([offsets(np.bincount(of, minlength=len(users))) for of in (user_of_row, user_of_posting)], 1)
        places = np.empty_like(rows)
        places[rows] = np.arange(len(rows)) - starts[user_of_row[rows], 0]
        terms = np.repeat(narrow(np.arange(len(postings.terms))), np.diff(postings.starts))
        user_places = narrow(places)[postings.rows[order]]
        return cls(users, starts, narrow(rows), terms[order], user_places, postings.counts[order])


@dataclass(frozen=True, eq=False)
class Segment:
    span: Span
    columns: Columns
    postings: Postings
    scopes: NDArray[np.uint64]  # Hashes of user, agent, run and project; and 1 if sandboxed.
    gone: NDArray[np.uint32]  # Keys that only mask their versions in earlier segments.
    directory: Directory | None = None  # Only in a file.

    def __len__(self) -> int:
        return len(self.columns.key)

    @functools.cached_property
    def first_expiry(self) -> int:
        return int(self.columns.last_day.min(initial=NEVER_EXPIRES))

    @functools.cached_property
    def last_key(self) -> int:
        return int(self.columns.key.max(initial=0))

    @functools.cached_property
    def has_runs(self) -> bool:
        return bool((self.scopes[:, RUN] != NO_ID).any())

    @functools.cached_property
    def has_importance(self) -> bool:
        return bool((self.columns.importance != NEUTRAL_IMPORTANCE).any())

    @functools.cached_property
    def has_sandbox(self) -> bool:
        return bool(self.scopes[:, SANDBOXED].any())


def stored_term(term: str) -> bytes:
    """Returns a term in at most 16 bytes.

    A longer one becomes its prefix, a byte that UTF-8 never has, and its hash.
    """
    encoded = term.encode()
    if len(encoded) <= TERM_BYTES:
        return encoded
    return encoded[:TERM_PREFIX_BYTES] + b"\xff" + blake3(encoded).digest(TERM_BYTES - TERM_PREFIX_BYTES - 1)


def text_digest(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def note_version(key: int, text: str) -> int:
    """Returns one number that stands for a note together with its text."""
    return key << 32 | text_digest(text)


def note_versions(keys: NDArray[np.uint32], digests: NDArray[np.uint32]) -> NDArray[np.uint64]:
    return keys.astype(np.uint64) << np.uint64(32) | digests


def scope_hashes(scope: Scope, project: str | None = None, circle: bytes | None = None) -> list[int]:
    names = (*scope, project, None if circle is None else circle.hex())
    return [NO_ID if name is None else _id_hash(name) for name in names]


def _id_hash(name: str) -> int:
    return int.from_bytes(blake3(name.encode(errors="surrogatepass")).digest(8), "little") or NO_ID + 1


def live_rows(segments: Sequence[Segment]) -> list[Mask]:
    """Returns, for each segment, the rows whose key no later segment has."""
    return unmasked([(segment.columns.key, segment.gone) for segment in segments])


def unmasked(chain: Sequence[tuple[NDArray[np.uint32], NDArray[np.uint32]]]) -> list[Mask]:
    """Returns, for each pair of keys and gone keys, which of its keys are in no later pair."""
    later = np.empty(0, np.uint32)
    masks = []
    for keys, gone in reversed(chain):
        rivals = later[later <= keys.max(initial=0)]
        masks.append(np.isin(keys, rivals, invert=True) if len(rivals) else np.ones(len(keys), np.bool_))
        later = np.concatenate([later, keys, gone])
    return masks[::-1]


def merge(segments: Sequence[Segment]) -> Segment:
    """Returns one segment that replaces several adjacent ones."""
    return combine(segments, live_rows(segments), Span.joined([segment.span for segment in segments]))


def combine(segments: Sequence[Segment], keep: Sequence[Mask], span: Span) -> Segment:
    """Returns a segment of the kept rows. Of the others it holds nothing but their keys."""
    parts, scope_offset = [], 0
    for segment, mask in zip(segments, keep, strict=True):
        part = segment.columns if mask.all() else Columns._make(column[mask] for column in segment.columns)
        parts.append(part._replace(scope=part.scope + np.uint32(scope_offset)))
        scope_offset += len(segment.scopes)
    columns = Columns._make(np.concatenate(column) for column in zip(*parts, strict=True))

    scopes, renumbered = _distinct_scopes(np.concatenate([segment.scopes for segment in segments]), columns.scope)
    columns = columns._replace(scope=renumbered)

    dropped = [segment.columns.key[~mask] for segment, mask in zip(segments, keep, strict=True)]
    gone = np.concatenate(dropped + [segment.gone for segment in segments])
    gone = np.setdiff1d(gone, columns.key) if len(gone) and span.start > 0 else gone[:0]
    return Segment(span, columns, _combine_postings(segments, keep), scopes, gone)


def _distinct_scopes(
    scopes: NDArray[np.uint64], scope_of_row: NDArray[np.uint32]
) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """Returns the scopes that some row has, each once, and the new number of each row's."""
    used = np.flatnonzero(np.bincount(scope_of_row, minlength=len(scopes)))
    used = used[np.lexsort(scopes[used].T[::-1])]
    is_new = np.ones(len(used), np.bool_)
    is_new[1:] = (scopes[used[1:]] != scopes[used[:-1]]).any(axis=1)
    numbers = np.zeros(len(scopes), np.uint32)
    numbers[used] = np.cumsum(is_new) - 1
    return scopes[used[is_new]], numbers[scope_of_row]


def _combine_postings(segments: Sequence[Segment], keep: Sequence[Mask]) -> Postings:
    all_terms = np.concatenate([segment.postings.terms for segment in segments])
    order = np.argsort(all_terms, kind="stable")
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = all_terms[order[1:]] != all_terms[order[:-1]]
    numbers = np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1

    term_ids, rows, counts, row_offset, term_offset = [], [], [], 0, 0
    for segment, mask in zip(segments, keep, strict=True):
        old = segment.postings
        kept = slice(None) if mask.all() else mask[old.rows]
        term_ids.append(np.repeat(numbers[term_offset : term_offset + len(old.terms)], np.diff(old.starts))[kept])
        rows.append((np.cumsum(mask) + (row_offset - 1))[old.rows[kept]])
        counts.append(old.counts[kept])
        row_offset += int(np.count_nonzero(mask))
        term_offset += len(old.terms)
    return Postings.of(all_terms[order[is_new]], np.concatenate(term_ids), np.concatenate(rows), np.concatenate(counts))
