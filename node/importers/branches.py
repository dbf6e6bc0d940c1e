"""Finding the messages that were left behind when a prompt was edited or an answer was asked for again."""

from collections import defaultdict
from collections.abc import Collection, Mapping


def abandoned(parents: Mapping[str, str], rivals: Collection[str], last: str | None = None) -> set[str]:
    """Returns the messages on branches that lost. `parents` is in the order of writing, and `last` was shown last.

    Only `rivals` compete with their siblings. So a message whose parent is missing from an export is never dropped.
    """
    shown = set()
    message = last if last and last in parents else next(reversed(list(parents)), "")
    while message in parents and message not in shown:
        shown.add(message)
        message = parents[message]
    children = defaultdict(list)
    for message, parent in parents.items():
        children[parent].append(message)
    waiting = []
    for siblings in children.values():
        competing = [message for message in siblings if message in rivals]
        winners = shown.intersection(competing) or competing[-1:]
        waiting += [message for message in competing if message not in winners]
    lost = set()
    while waiting:
        if (message := waiting.pop()) not in lost:
            lost.add(message)
            waiting += children.get(message, ())
    return lost
