"""Tells from the index alone which notes are alike in some respect, so that one can be read for them all.

A mark is a number for each row. Notes that differ in that respect have different marks, and alike ones mostly the same.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mnemule.node.answers.log.entries import PLACE_WORDS
from mnemule.node.base.filters import Selection
from mnemule.node.core.index_source import OFFSET_FACET, REWRITER_FACET, UNSETTLED_FACET
from mnemule.node.results import Item
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.segments.facets import FACET_MARK, facet_start
from mnemule.palace.segments.labels import NODE_MARK
from mnemule.palace.segments.segment import AGENT, CIRCLE, PROJECT, RUN, SANDBOXED, USER
from mnemule.palace.source import DAY_MS
from mnemule.palace.text.hologram import SPEAKER_MARK

Marks = NDArray[np.uint64]

# The keys of all that says where an entry was made, besides its text.
PLACE_KEYS = (*PLACE_WORDS, "node", "project", "circle")

_SCOPE_FIELDS = {
    "user_id": USER,
    "agent_id": AGENT,
    "run_id": RUN,
    "project": PROJECT,
    "circle": CIRCLE,
    "sandboxed": SANDBOXED,
}
# The fields of a note that the index can't tell apart. "data" is Mem0's name for the text.
_UNMARKED_FIELDS = frozenset({*Item.__annotations__, "data"}).difference(_SCOPE_FIELDS)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def of_keys(corpus: Corpus, rows: Rows, keys: Iterable[str]) -> Marks:
    """Marks the rows by their metadata under these keys, and by the node or the part of the scope that a key names."""
    keys = set(keys)
    starts = set(map(facet_start, keys))
    if "node" in keys:
        starts |= {NODE_MARK, facet_start(REWRITER_FACET)}
    fields = [corpus.scope_column(field)[rows] for name, field in _SCOPE_FIELDS.items() if name in keys]
    return joined([_of_terms(corpus, starts)[rows], *fields])


def _of_terms(corpus: Corpus, starts: set[str]) -> Marks:
    """Marks every note by which terms it has that start in any of these ways."""
    marks = np.zeros(corpus.notes, np.uint64)
    for passages, terms in (batch for start in starts for batch in corpus.starting_with(start)):
        halves = terms.view(np.uint64).reshape(-1, 2)
        np.add.at(marks, corpus.notes_of(passages), joined([halves[:, 0], halves[:, 1]]))
    return marks


def of_admission(corpus: Corpus, rows: Rows, selection: Selection) -> Marks:
    """Marks the rows by all that decides whether a reader gets them. A filter on text or time gives each its own."""
    if not _UNMARKED_FIELDS.isdisjoint(selection.keys):
        return rows.astype(np.uint64)
    # The index may show more than the reader has a right to, such as a sandbox to any query that names its agent.
    return of_keys(corpus, rows, [*selection.keys, "sandboxed", "project", "circle", UNSETTLED_FACET])


def of_places(corpus: Corpus, rows: Rows) -> Marks:
    return of_keys(corpus, rows, PLACE_KEYS)


def of_metadata(corpus: Corpus, rows: Rows) -> Marks:
    return _of_terms(corpus, {FACET_MARK})[rows]


def of_clocks(corpus: Corpus, rows: Rows) -> Marks:
    """Marks the rows by how their times turn into days. Among equal marks, a later time never has an earlier day."""
    is_bare_date = corpus.at("time_ms", rows) % DAY_MS == 0
    return joined([of_keys(corpus, rows, [OFFSET_FACET]), is_bare_date.astype(np.uint64)])


def of_copies(corpus: Corpus, rows: Rows, selection: Selection) -> Marks:
    """Marks the rows by their text, who said it and where, their clock, and whether the reader gets them."""
    of_text = [corpus.at(name, rows).astype(np.uint64) for name in ("digest", "shape", "traits")]
    speakers = _of_terms(corpus, {SPEAKER_MARK})[rows]
    origins = of_keys(corpus, rows, ["site", "node", "project", OFFSET_FACET])
    return joined([*of_text, speakers, origins, of_admission(corpus, rows, selection)])


def joined(marks: Sequence[Marks]) -> Marks:
    """Returns marks that are equal where all of these are."""
    found = np.zeros(len(marks[0]), np.uint64)
    for each in marks:
        found = (found ^ each) * _ODD
        found ^= found >> np.uint64(32)
        found *= _ODD
    return found


def grouped_by(rows: Rows, marks: Marks) -> list[Rows]:
    """Returns the rows of each mark, in the order that they had."""
    order = np.argsort(marks, kind="stable")
    starts = np.flatnonzero(np.diff(marks[order])) + 1
    return np.split(rows[order], starts) if len(rows) else []
