"""The shorthand of logs and field notes: time stamps, and "old -> new"."""

from mnemule.trace.extract.words import WHOLE_MEASURES, Word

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


def stamp_length(words: list[Word]) -> int:
    """Returns 1 if the words open with a time of day, as a log entry does, and else 0."""
    return int(len(words) > 2 and "<clock>" in words[0].tags)
