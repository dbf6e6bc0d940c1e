"""Builds the segment for a stretch of the log."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Mask, Rows, spread
from mnemule.palace.segments.facets import facet_terms, text_shape
from mnemule.palace.segments.labels import label_terms
from mnemule.palace.segments.segment import (
    NEVER_EXPIRES,
    SCOPE_FIELDS,
    TERM_DTYPE,
    Columns,
    Postings,
    Segment,
    Span,
    scope_hashes,
    stored_term,
    text_digest,
)
from mnemule.palace.source import IMPORTANCES, NEUTRAL_IMPORTANCE, Document, Source
from mnemule.palace.text import hologram
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.batch import Groups, Vocabulary, analyse
from mnemule.palace.text.traits import CONTINUES, FROM_ASSISTANT

PASSAGE_MAX_TERMS = 96
PASSAGE_OVERLAP_TERMS = 8
SPEAKER_MAX_TERMS = 8
# Building takes some thirty times the memory of the text.
BUILD_MAX_CHARS = 1_000_000

_UINT64_MASK = 2**64 - 1
_TERM_BITS = 32  # A row and a term are one integer, so that one sort counts repeats and orders the postings by row.
_TERM_MASK = (1 << _TERM_BITS) - 1
# All of a document but its text, its time and its places in order. The notes of a batch mostly have the same.
_SETTING = attrgetter(*(name for name in Document._fields if name not in ("text", "time_ms", "order", "tiebreak")))

Key = TypeVar("Key", bound=Hashable)


class _Passages(NamedTuple):
    """The rows of a segment."""

    terms: Groups
    note: Rows  # Which of the documents each is from.
    is_first: Mask


def build(source: Source, start: int, stop: int) -> Segment:
    """Returns a segment from `start` on. It ends before `stop` if the entries up to there hold too much text."""
    changes, stop = _bounded_changes(source, start, stop)
    keys = [key for key, document in changes if document]
    documents = [document for _, document in changes if document]
    gone = np.array([key for key, document in changes if document is None], np.uint32)
    return Segment(Span.of(source, start, stop), *_indexed(keys, documents), gone)


def _bounded_changes(source: Source, start: int, stop: int) -> tuple[list[tuple[int, Document | None]], int]:
    """Returns the changes of a stretch whose text is within BUILD_MAX_CHARS, and where that stretch stops.

    The size of the entries says too little, since a small edit brings its whole note along.
    """
    if stop == start + 1:
        return list(source.changes(start, stop)), stop
    changes: list[tuple[int, Document | None]] = []
    chars = 0
    for key, document in source.changes(start, stop):
        chars += len(document.text) if document else 0
        if chars > BUILD_MAX_CHARS:
            # Most entries touch one note, so about this many of them fit.
            fitting = min(len(changes), stop - start - 1)
            return _bounded_changes(source, start, start + max(fitting, 1))
        changes.append((key, document))
    return changes, stop


def _indexed(keys: list[int], documents: list[Document]) -> tuple[Columns, Postings, NDArray[np.uint64]]:
    """Returns the columns, the postings and the scopes of these notes."""
    texts = [document.text for document in documents]
    vocabulary = Vocabulary()
    found, traits = analyse(texts, vocabulary)
    passages = _passages(found)
    notes = passages.note

    # What depends on a note's setting is worked out for one example of each.
    _, setting_of_note = _numbered(map(_SETTING, documents))
    examples = list(dict(zip(setting_of_note.tolist(), documents, strict=True)).values())
    settings = setting_of_note[notes]
    scopes, scope_of_setting = _scopes(examples)
    roles = np.array([FROM_ASSISTANT * (each.role == "assistant") for each in examples], np.uint8)

    said = _pairs(passages.terms)
    if any(each.speaker for each in examples):
        speakers = vocabulary.numbered([_speaker_terms(each.speaker) for each in examples])
        said = np.concatenate([said, _pairs(speakers.take(settings))])
    pairs, counts = np.unique(said, return_counts=True)
    codes = hologram.encode(
        list(vocabulary), pairs & _TERM_MASK, np.bincount(pairs >> _TERM_BITS, minlength=len(notes))
    )
    labels = _labels(examples, settings, passages.is_first, vocabulary)

    columns = Columns(
        code=codes,
        key=np.array(keys, np.uint32)[notes],
        digest=np.array(list(map(text_digest, texts)), np.uint32)[notes],
        shape=np.array(list(map(text_shape, texts)), np.uint64)[notes],
        time_ms=np.array([each.time_ms for each in documents], np.int64)[notes],
        order=np.array([each.order & _UINT64_MASK for each in documents], np.uint64)[notes],
        tiebreak=np.array([each.tiebreak & _UINT64_MASK for each in documents], np.uint64)[notes],
        last_day=np.array(list(map(_last_day, examples)), np.int32)[settings],
        importance=np.array(list(map(_importance, examples)), np.uint8)[settings],
        length=passages.terms.sizes.astype(np.uint8),
        traits=traits[notes] | roles[settings] | np.uint8(CONTINUES) * ~passages.is_first,
        scope=scope_of_setting.astype(np.uint32)[settings],
    )
    return columns, _postings(vocabulary, *_with_labels(pairs, counts, _pairs(labels))), scopes


def _passages(found: Groups) -> _Passages:
    """Cuts each note's terms into overlapping passages of equal length, so that all its parts count alike."""
    if found.sizes.max(initial=0) <= PASSAGE_MAX_TERMS:
        return _Passages(found, np.arange(len(found.sizes)), np.ones(len(found.sizes), np.bool_))
    advances = found.sizes - PASSAGE_OVERLAP_TERMS
    pieces = np.maximum(-(-advances // (PASSAGE_MAX_TERMS - PASSAGE_OVERLAP_TERMS)), 1)
    notes = np.arange(len(pieces)).repeat(pieces)
    places = spread(np.zeros_like(pieces), pieces)
    firsts = found.starts()[notes]
    starts = firsts + advances[notes] * places // pieces[notes]
    stops = firsts + advances[notes] * (places + 1) // pieces[notes] + PASSAGE_OVERLAP_TERMS
    return _Passages(Groups(found.members[spread(starts, stops)], stops - starts), notes, places == 0)


def _numbered(items: Iterable[Key]) -> tuple[list[Key], Rows]:
    """Returns the distinct items in the order in which they first come, and each item's place among those."""
    numbers: dict[Key, int] = defaultdict(count().__next__)
    places = np.fromiter(map(numbers.__getitem__, items), np.intp)
    return list(numbers), places


def _scopes(documents: Sequence[Document]) -> tuple[NDArray[np.uint64], Rows]:
    """Returns the table of scopes, and each document's row in it."""
    distinct, rows = _numbered((each.scope, each.project, each.circle, each.sandboxed) for each in documents)
    hashes = [[*scope_hashes(scope, project, circle), sandboxed] for scope, project, circle, sandboxed in distinct]
    return np.array(hashes, np.uint64).reshape(-1, len(SCOPE_FIELDS)), rows


def _last_day(document: Document) -> int:
    return NEVER_EXPIRES if document.last_day is None else document.last_day


def _importance(document: Document) -> int:
    return document.importance if document.importance in IMPORTANCES else NEUTRAL_IMPORTANCE


@functools.lru_cache(maxsize=256)
def _speaker_terms(speaker: str | None) -> list[str]:
    return [hologram.SPEAKER_MARK + term for term in terms(speaker)[:SPEAKER_MAX_TERMS]] if speaker else []


def _labels(examples: Sequence[Document], settings: Rows, is_first: Mask, vocabulary: Vocabulary) -> Groups:
    """Returns, for each row, the terms that find it but are not in its hologram."""
    choices: list[tuple[str, ...]] = []
    for example in examples:
        labels = label_terms(example)
        # Facets are looked up by note, so only its first passage has them.
        choices += labels, labels + facet_terms(example.facets)
    return vocabulary.numbered(choices).take(2 * settings + is_first)


def _pairs(rows: Groups) -> Rows:
    """Returns one integer for each term of each row."""
    return rows.owners() << _TERM_BITS | rows.members


def _postings(vocabulary: Vocabulary, pairs: Rows, counts: Rows) -> Postings:
    stored = np.array(list(map(stored_term, vocabulary)), TERM_DTYPE)
    sorted_terms, rank = np.unique(stored, return_inverse=True)
    return Postings.of(sorted_terms, rank[pairs & _TERM_MASK], pairs >> _TERM_BITS, counts.astype(np.uint8))


def _with_labels(pairs: Rows, counts: Rows, labels: Rows) -> tuple[Rows, Rows]:
    """Returns sorted pairs and their counts, with the pairs of the labels that the texts don't have already."""
    new = labels[pairs.searchsorted(labels, "right") == pairs.searchsorted(labels)]
    joined = np.concatenate([pairs, new])
    order = joined.argsort(kind="stable")
    return joined[order], np.concatenate([counts, np.ones_like(new)])[order]
