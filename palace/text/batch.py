"""The terms and traits of many texts at once. Each distinct token is analysed once, and NumPy does the rest."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mnemule.palace.kernels.arrays import Rows, spread
from mnemule.palace.text.analysis import terms, terms_of_token, tokens
from mnemule.palace.text.traits import traits_of_punctuation, traits_of_tokens


class Groups(NamedTuple):
    """Lists of numbers, laid end to end."""

    members: Rows
    sizes: Rows

    def starts(self) -> Rows:
        """Returns where in `members` each list starts."""
        starts: Rows = self.sizes.cumsum() - self.sizes
        return starts

    def owners(self) -> Rows:
        """Returns, for each member, which list it is in."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def take(self, chosen: Rows) -> "Groups":
        """Returns the chosen lists. One may be chosen many times."""
        starts, sizes = self.starts()[chosen], self.sizes[chosen]
        return Groups(self.members[spread(starts, starts + sizes)], sizes)


class Vocabulary(defaultdict[str, int]):
    """Numbers words in the order in which it meets them."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def numbered(self, lists: Sequence[Sequence[str]]) -> Groups:
        members = np.fromiter(map(self.__getitem__, chain.from_iterable(lists)), np.intp)
        return Groups(members, np.fromiter(map(len, lists), np.intp, len(lists)))


def analyse(texts: Sequence[str], vocabulary: Vocabulary) -> tuple[Groups, NDArray[np.uint8]]:
    """Returns the terms of each text as `terms` gives them, but by their numbers, and the traits of each text."""
    distinct, used = _tokens_of(texts)
    text_of_token = used.owners()
    found = vocabulary.numbered(list(map(terms_of_token, distinct))).take(used.members)
    sizes = np.bincount(text_of_token, found.sizes, len(texts)).astype(np.intp)

    traits = np.fromiter(map(traits_of_punctuation, texts), np.uint8, len(texts))
    cues = traits_of_tokens(distinct)[used.members]
    telling = cues.nonzero()[0]
    np.bitwise_or.at(traits, text_of_token[telling], cues[telling])
    return _with_stop_words(Groups(found.members, sizes), texts, vocabulary), traits


def _tokens_of(texts: Sequence[str]) -> tuple[list[str], Groups]:
    """Returns the distinct tokens, and the tokens of each text as places among those."""
    distinct = Vocabulary()
    number_of = distinct.__getitem__
    members: list[int] = []
    sizes = []
    for own in map(tokens, texts):  # One text at a time, so that its tokens are freed while they are in the cache.
        members += map(number_of, own)
        sizes.append(len(own))
    return list(distinct), Groups(np.fromiter(members, np.intp, len(members)), np.array(sizes, np.intp))


def _with_stop_words(found: Groups, texts: Sequence[str], vocabulary: Vocabulary) -> Groups:
    """Gives each text that has no other terms its stop words."""
    if found.sizes.all():
        return found
    bare = np.flatnonzero(found.sizes == 0)
    extra = vocabulary.numbered([terms(texts[place]) for place in bare.tolist()])
    members = np.insert(found.members, found.starts()[bare].repeat(extra.sizes), extra.members)
    sizes = found.sizes.copy()
    sizes[bare] = extra.sizes
    return Groups(members, sizes)
