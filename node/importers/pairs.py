"""Telling which new passage is the corrected version of which old one, by the words that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

ALIKE_MIN_SHARE = 0.5
# A word that is in more passages than this points to none of them, which keeps the work in step with the page.
WORD_MAX_PASSAGES = 32
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


class Wording(NamedTuple):
    words: frozenset[str]
    date: str | None  # Entries of different days are different entries, however alike.

    @classmethod
    def of(cls, text: str, heading: object, date: str | None) -> "Wording":
        """Returns a passage's wording, without the words of its heading, which all passages under it share."""
        words = frozenset(_WORD.findall(text.lower()))
        return cls(words - set(_WORD.findall(str(heading or "").lower())) or words, date)


def pairs(olds: Sequence[Wording], news: Sequence[Wording]) -> dict[int, int]:
    """Maps the place of each new passage that is like an old one to that one's place, the closest first."""
    places = defaultdict[tuple[str | None, str], list[int]](list)
    for place, old in enumerate(olds):
        for word in old.words:
            places[old.date, word].append(place)
    likenesses = []
    for new_place, new in enumerate(news):
        found = (places.get((new.date, word), ()) for word in new.words)
        votes = Counter(place for each in found if len(each) <= WORD_MAX_PASSAGES for place in each)
        for old_place in sorted(votes, key=lambda place: (-votes[place], place))[:WORD_MAX_PASSAGES]:
            if (share := _share(olds[old_place], new)) >= ALIKE_MIN_SHARE:
                likenesses.append((-share, new_place, old_place))
    paired, taken = {}, set[int]()
    for _, new_place, old_place in sorted(likenesses):
        if new_place not in paired and old_place not in taken:
            paired[new_place] = old_place
            taken.add(old_place)
    return paired


def _share(one: Wording, other: Wording) -> float:
    return 2 * len(one.words & other.words) / (len(one.words) + len(other.words))
