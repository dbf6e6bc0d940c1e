"""Keeps notes that say the same, or nearly, from crowding the others out of a prompt."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mnemule.crdt.assertions import fold
from mnemule.node.answers.lines import origin_of
from mnemule.node.results import Item
from mnemule.node.results.pages import Page, first_page

SKIMMED_MAX_NOTES = 2000
# Notes that differ only in their numbers, such as daily readings, give way to other notes after so many.
ALIKE_MAX_NOTES = 3
# Looking for other notes behind such a run ends after so many that don't bear on the query.
STRAYS_MAX_NOTES = 20

_WORD = re.compile(r"\w+(?:[.,]\d+)*|[^\w\s.,!]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Repeated:
    """The newest of the notes that have one text and one origin."""

    item: Item
    times: int
    first_day: str


def folded(items: Iterable[Item], limit: int, bears_on: Callable[[Item], bool]) -> Page[Repeated]:
    """Returns the first `limit` distinct notes of a ranking."""
    by_text: dict[tuple[str, ...], Repeated] = {}
    patterns: Counter[str] = Counter()
    leading: list[Repeated] = []
    waiting: list[Repeated] = []
    strays = 0
    for item in itertools.islice(items, SKIMMED_MAX_NOTES):
        words = " ".join(_WORD.findall(fold(item["memory"])))
        key = (words, origin_of(item), item.get("project", ""), item.get("actor_id", item["role"]))
        if key in by_text:
            _add_repeat(by_text[key], item)
            continue
        by_text[key] = Repeated(item, 1, item["created_at"][:10])
        pattern = _NUMBER.sub("0", words)
        patterns[pattern] += 1
        is_stray = bool(waiting) and patterns[pattern] <= ALIKE_MAX_NOTES and not bears_on(item)
        strays += is_stray
        (waiting if is_stray or patterns[pattern] > ALIKE_MAX_NOTES else leading).append(by_text[key])
        if len(leading) > limit or (strays > STRAYS_MAX_NOTES and len(by_text) > limit):
            break
    return first_page(iter([*leading, *waiting]), limit)


def _add_repeat(repeated: Repeated, item: Item) -> None:
    repeated.times += 1
    repeated.first_day = min(repeated.first_day, item["created_at"][:10])
    if item["created_at"] > repeated.item["created_at"]:
        repeated.item = item
