"""Counting each user's present, deleted and held notes."""

from collections import Counter, defaultdict
from typing import Literal

from mnemule.node.core.node import Node

Standing = Literal["present", "deleted", "held", "any"]


def census(node: Node) -> dict[str | None, Counter[Standing]]:
    """Returns the counts by user, with None for the notes that have no user. "any" takes in those out of sight too.

    Damaged notes are left out. `status` tells of them, and the rest must still be counted.
    """
    sight = node.sight()
    with node.store.read() as views:
        reached = node.log.catalogue.notes(views).reached_by(sight)
        allowed = reached.allowed_by(sight)
        by_standing: dict[Standing, Counter[str | None]] = {
            "any": reached.count_by_user(),
            "present": allowed.live().count_by_user(),
            "deleted": allowed.deleted().count_by_user(),
            "held": reached.held_by("quarantine").count_by_user() + reached.held_by("sandbox").count_by_user(),
        }
    counts: defaultdict[str | None, Counter[Standing]] = defaultdict(Counter)
    for standing, by_user in by_standing.items():
        for user, count in by_user.items():
            counts[user][standing] = count
    return counts


def users(node: Node) -> dict[str, int]:
    """Returns how many notes each user has that this opener gets, expired ones included."""
    with node.store.read() as views:
        counts = node.log.catalogue.notes(views).admitted_by(node.sight()).count_by_user()
    return dict(sorted((user, count) for user, count in counts.items() if user))
