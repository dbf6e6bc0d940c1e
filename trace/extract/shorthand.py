"""The shorthand of logs and field notes: time stamps, signatures, counts in brackets, and "old -> new"."""

import re

from mnemule.trace.extract.words import WHOLE_MEASURES, Word

MAY_HAVE_AN_ASIDE = re.compile(r"\(\d|[/~-][A-Z]")

_SIGNATURE = re.compile(r"[/~-][A-Z][A-Za-z]*")
_STATES = frozenset({"<status>", "<state>"})
QUANTITIES = WHOLE_MEASURES | {"<number>", "<unit>", "<code>"}


def superseded(words: list[Word], arrow: int) -> int:
    """Counts the words of the old value before an arrow: 0 in "pump 3 -> 40 Hz", 2 in "pump 3 35 Hz -> 40 Hz"."""
    if arrow < 2:
        return 0
    before, old = words[arrow - 2 : arrow]
    new = words[arrow + 1]
    if before.key == new.key and before.content:
        return 2  # "bay 2 -> bay 7"
    if not _STATES.isdisjoint(old.tags):
        return int(not _STATES.isdisjoint(new.tags))
    if QUANTITIES.isdisjoint(new.tags):
        return 0
    if "<unit>" in old.tags and "<number>" in before.tags:
        return 2
    numbers_a_thing = "<thing>" in before.tags and "<attribute>" not in before.tags
    return int(not WHOLE_MEASURES.isdisjoint(old.tags) or ("<number>" in old.tags and not numbers_a_thing))


def without_asides(words: list[Word], origins: list[int]) -> tuple[list[Word], list[int]]:
    """Returns the words without a closing signature such as "/Petra", and without the "(3)" of "belts (3) in bin 2"."""
    dropped = set[int]()
    if len(words) > 1 and _SIGNATURE.fullmatch(words[-1].text):
        dropped.add(len(words) - 1)
    for position, word in enumerate(words[:-3]):
        if word.key == "(" and words[position + 2].key == ")" and "<number>" in words[position + 1].tags:
            dropped.update(range(position, position + 3))
    if not dropped:
        return words, origins
    kept = [position for position in range(len(words)) if position not in dropped]
    return [words[position] for position in kept], [origins[position] for position in kept]


def stamp_length(words: list[Word]) -> int:
    """Returns 1 if the words open with a time of day, as a log entry does, and else 0."""
    return int(len(words) > 2 and "<clock>" in words[0].tags)
