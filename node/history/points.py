"""Points in a node's past, and what changed between two of them."""

import re
from collections.abc import Iterable
from typing import Any

from mnemule.crdt.assertions import fold
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.sight import Sight
from mnemule.node.base.times import iso, parse_ms
from mnemule.node.core import items
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.listings import register_of
from mnemule.node.history.proofs import root_of
from mnemule.node.history.user_positions import for_user
from mnemule.node.results import Change, Checkpoint, Diff, Fact, OpRecord
from mnemule.node.results.pages import Page, first_page
from mnemule.trace.facts.registers import Horizon, Owner
from mnemule.trace.views.note_views import Views

_CHECKPOINTS = "checkpoints"
# Starts with a letter so that it can't be read as a date, and fits any file system so that it can name a branch.
_NAME = re.compile(r"[a-z][a-z0-9._-]{0,62}(?<!\.)")


def checked_label(name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name.lower()):
        raise UsageError(
            f"{quoted(name)} can't be a name: start with a letter, then use up to 62 letters, digits, . _ -",
        )
    return name.lower()


def checkpoint(node: Node, name: object) -> Checkpoint:
    label = checked_label(name)
    with node.store.read() as views:
        made = Checkpoint(name=label, at=iso(node.store.wall_ms()), ops=views.log.end, root=root_of(views.log).hex())
    node.store.flush()  # It must not outlive the ops that it covers.

    def add(known: Any) -> Any:
        if any(point["name"] == label for point in known or ()):
            raise UsageError(f"there is already a checkpoint called {label!r}")
        return [*(known or ()), made]

    node.store.revise({_CHECKPOINTS: add})
    return made


def checkpoints(node: Node) -> list[Checkpoint]:
    return list(node.store.recall(_CHECKPOINTS, []))


def named(node: Node, name: object) -> Checkpoint:
    label = checked_label(name)
    if found := next((point for point in checkpoints(node) if point["name"] == label), None):
        return found
    raise UsageError(f"there is no checkpoint called {label!r}")


def drop_checkpoint(node: Node, name: object) -> None:
    dropped = named(node, name)
    node.store.revise({_CHECKPOINTS: lambda known: [point for point in known if point != dropped]})


def horizon(node: Node, point: object) -> Horizon:
    if isinstance(point, str) and point[:1].isalpha():
        return Horizon(end=named(node, point)["ops"])
    return Horizon(known_ms=parse_ms(point, "a point that is not a checkpoint", end_of_day=True))


def log(views: Views, user_id: str | None, limit: int, sight: Sight) -> Page[OpRecord]:
    tags = set(views.user_tags(user_id))
    positions = for_user(views, user_id, range(views.log.end)[::-1])
    ops = filter(None, map(views.log.sound_op, filter(views.log.is_in_view, positions)))
    chosen = (op for op in ops if user_id is None or op.claims.user in tags)
    return first_page((items.op_record(views, op, sight) for op in chosen), min(limit, views.log.end))


def _positions_between(views: Views, points: tuple[Horizon, Horizon], user_id: str | None) -> Iterable[int]:
    """Returns positions among which are those of the user's ops that only one of the points admits."""
    times = [point.known_ms for point in points if point.known_ms is not None]
    ends = [point.end for point in points if point.end is not None]
    if not times:
        return range(min(ends, default=views.log.end), max(ends) if len(ends) == len(points) else views.log.end)
    if user_id is None:
        return range(views.log.end)
    return views.users_ops(user_id, 0 if ends else min(times))


def diff(node: Node, views: Views, since: Horizon, until: Horizon, user_id: str | None) -> Diff:
    ops = ((at, views.log.sound_op(at)) for at in _positions_between(views, (since, until), user_id))
    touched = {op.note for at, op in ops if op and op.note and since.admits(at, op) != until.admits(at, op)}
    sight = node.sight()
    changes = []
    registers: set[tuple[Owner, str, str]] = set()
    for note_id in sorted(touched):
        versions = (point.note(views, note_id) for point in (since, until))
        before, after = (version if version and sight.admits(version) else None for version in versions)
        if (now := views.note(note_id)) and not sight.allows(now):
            continue
        if (note := after or before) is None or user_id not in (None, note.origin.user_id):
            continue
        writes = (write for version in (before, after) if version for write in version.stating)
        registers.update((Owner.of(note.origin), *fact.register) for write in writes for fact in write.edit.facts)
        if not (before and after and before.holds({register: after.value(register) for register in after.versions})):
            shown = [version and items.item(views.log, version) for version in (before, after)]
            change = Change(id=items.id_text(note_id), change="changed", before=shown[0], after=shown[1])
            if not (before and after):
                change["change"] = "added" if after else "deleted"
            changes.append((note.add.claims.stamp, change))
    held, holds = (_held(Knowledge(node, views, horizon=point), registers) for point in (since, until))
    return Diff(
        notes=[change for _, change in sorted(changes, key=lambda pair: pair[0])],
        facts_gained=[holds[key] for key in sorted(holds.keys() - held.keys())],
        facts_lost=[held[key] for key in sorted(held.keys() - holds.keys())],
    )


def _held(knowledge: Knowledge, registers: set[tuple[Owner, str, str]]) -> dict[tuple[str, ...], Fact]:
    facts = (
        (owner, knowledge.show(belief))
        for owner, subject, relation in registers
        for belief in knowledge.holding(owner, subject, relation)
    )
    return {(repr(owner), *register_of(fact), fold(fact["value"]), str(fact["negated"])): fact for owner, fact in facts}
