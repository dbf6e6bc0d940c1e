"""Finds the sites, nodes and other metadata values that a query names, and the notes that belong to each."""

import functools

import numpy as np

from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.segments import labels
from mnemule.palace.source import NamedNodes
from mnemule.palace.text.analysis import is_stop_word, terms

QUERY_MAX_WORDS = 64


def names_in(text: str) -> list[list[str]]:
    """Returns each run of a query's words that may be the name of something."""
    words = labels.name_words(text)[:QUERY_MAX_WORDS]
    telling = [not is_stop_word(word) for word in words]
    return [
        words[start:stop]
        for start in range(len(words))
        for stop in range(start + 1, min(start + labels.NAME_MAX_WORDS, len(words)) + 1)
        if any(telling[start:stop])
    ]


def named_places(corpus: Corpus, text: str, nodes: NamedNodes) -> list[Rows]:
    """Returns for each value or node that a query names the notes that carry it or that mention it."""
    marked: dict[str, list[str]] = {}
    if corpus.has_terms_starting(labels.VALUE_MARK):
        marked = {" ".join(words): [labels.value_term(words)] for words in names_in(text)}
    for name, node in nodes:
        marked.setdefault(name, []).append(labels.node_term(node))
    found = iter(corpus.find([term for marks in marked.values() for term in marks]) if marked else ())
    places = []
    for name, marks in marked.items():
        passages = [next(found).places for _ in marks]
        if any(map(len, passages)):
            places.append(np.unique(corpus.notes_of(np.concatenate([*passages, _mentions(corpus, name)]))))
    return places


def _mentions(corpus: Corpus, name: str) -> Rows:
    """Returns the passages that have every term of a name."""
    holders = [matches.places for matches in corpus.find(terms(name))]
    return functools.reduce(np.intersect1d, holders) if holders else np.empty(0, np.intp)
