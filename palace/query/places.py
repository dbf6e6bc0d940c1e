"""Finds the sites, nodes and other metadata values that a query names, and the notes that belong to each."""

import numpy as np

from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.kernels.sets import common_to, distinct
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.segments import labels
from mnemule.palace.text.analysis import is_stop_word, terms

QUERY_MAX_CHARS = 400


def names_in(text: str) -> list[list[str]]:
    """Returns each run of a query's words that may be the name of something."""
    words = labels.name_words(text[:QUERY_MAX_CHARS])
    telling = [not is_stop_word(word) for word in words]
    return [
        words[start:stop]
        for start in range(len(words))
        for stop in range(start + 1, min(start + labels.NAME_MAX_WORDS, len(words)) + 1)
        if any(telling[start:stop])
    ]


def named_places(corpus: Corpus, inquiry: Inquiry) -> dict[str, Rows]:
    """Returns, by the name of each value or node that a query names, the notes that carry it or mention it."""
    marked: dict[str, list[str]] = {}
    if corpus.has_terms_starting(labels.VALUE_MARK):
        marked = {" ".join(words): [labels.value_term(words)] for words in names_in(inquiry.wording.text)}
    for name, node in inquiry.nodes:
        marked.setdefault(name, []).append(labels.node_term(node))
    if not marked:
        return {}
    carriers = corpus.postings([term for marks in marked.values() for term in marks])
    if not len(carriers.places):
        return {}
    found = iter(carriers.split())
    places = {}
    for name, marks in marked.items():
        passages = [next(found).places for _ in marks]
        if any(map(len, passages)):
            places[name] = distinct(corpus.notes_of(np.concatenate([*passages, _mentions(corpus, name)])))
    return places


def carrying(corpus: Corpus, value: str | None) -> list[Rows]:
    """Returns the notes with this metadata value as the one place in a list, or no place if none has it."""
    found = corpus.find([labels.value_term(labels.name_words(value))]) if value else []
    return [corpus.in_notes(matches).places for matches in found if len(matches.places)]


def _mentions(corpus: Corpus, name: str) -> Rows:
    """Returns the passages that have every term of a name."""
    return common_to([matches.places for matches in corpus.find(terms(name))])
