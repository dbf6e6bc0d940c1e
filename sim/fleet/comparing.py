"""Holding what one node shows to the model."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from mnemule.sim.fleet import promises
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.model import Expected
from mnemule.sim.fleet.promises import NOTHING_BACK, NOTHING_MISSING
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import AGENT, USERS, World, tags_in

Record = dict[str, Any]

ALL = 1_000_000


def notes_in(export: bytes) -> dict[str, Record]:
    return {record["id"]: record for record in map(json.loads, export.splitlines()) if record["type"] == "note"}


def shows_what_it_holds(world: World, card: Card, export: bytes) -> None:
    shown, present, losers = notes_in(export), world.model.present(card.held), _losers(card)
    model = world.model
    held_copies = {copy for note_id, copy in model.held_copies.items() if model.may_be_held(note_id, card.held)}
    if unmarked := [copy for copy in sorted(held_copies & shown.keys()) if "quarantined" not in shown[copy]]:
        raise BrokenPromiseError(promises.HELD_IS_HIDDEN, f"{card.label} doesn't hold {unmarked[0]} for a person")
    if extra := {note_id for note_id, record in shown.items() if not _is_distilled(record)} - {*present, *held_copies}:
        raise BrokenPromiseError(NOTHING_BACK, f"{card.label} shows {min(extra)}")
    for note_id in present:
        if note_id not in shown:
            raise BrokenPromiseError(NOTHING_MISSING, f"{card.label} doesn't show {note_id}")
        if expected := world.model.expected(note_id, card.held):
            _compare_life(card, shown[note_id], expected)
            if expected.live:
                _compare_values(card, shown[note_id], expected, losers)
                _compare_sight(world, card, shown[note_id], expected)
    _compare_tallies(world, card, present)
    _compare_trail(world, card)
    if repeated := [tag for tag, count in distilled_actions(shown).items() if count > 1]:
        raise BrokenPromiseError(promises.DISTILLED_ONCE, f"{card.label} has several links for {repeated[0]!r}")


@contextmanager
def before_and_after(world: World, card: Card) -> Iterator[None]:
    """The first comparison's searches load the index, so that the second shows whether it has followed a change."""
    shows_what_it_holds(world, card, card.export())
    yield
    shows_what_it_holds(world, card, card.export())


def distilled_actions(shown: dict[str, Record]) -> Counter[bytes]:
    """How many distilled links give credit to each action, by its tag."""
    lines = (line for record in shown.values() if _is_distilled(record) for line in record["memory"].splitlines())
    return Counter(tags_in(line for line in lines if line.startswith("Action that")))


def folding_left_a_copy(world: World, card: Card, export: bytes) -> None:
    """For a node that holds every op."""
    shown, model = notes_in(export), world.model
    for mark in sorted(model.folds & card.held):
        if (folded := shown.get(model.headers[mark].notes[0])) and folded["deleted"]:
            twins = (note_id for note_id in model.notes if folded["memory"] in _texts(world, note_id))
            if all(_only_folds_deleted(world, shown.get(note_id)) for note_id in twins):
                raise BrokenPromiseError(promises.FOLDING_KEEPS_ONE, f"every copy of {folded['id']} is folded away")


def _texts(world: World, note_id: str) -> list[str | None]:
    return [write.values.get("memory") for write in world.model.notes[note_id].writes]


def _only_folds_deleted(world: World, record: Record | None) -> bool:
    if not record or not record["deleted"]:
        return False
    return all(w.mark in world.model.folds for w in world.model.notes[record["id"]].writes if w.verb == "delete")


def _is_distilled(record: Record) -> bool:
    return (record["metadata"] or {}).get("source") == "consolidation"


def _compare_life(card: Card, record: Record, expected: Expected) -> None:
    if expected.live == (deleted := record["deleted"]):
        evidence = f"{card.label} shows {record['id']} as {'deleted' if deleted else 'live'}"
        raise BrokenPromiseError(NOTHING_MISSING if deleted else NOTHING_BACK, evidence)


def _losers(card: Card) -> dict[tuple[str, str], list[Any]]:
    return {(conflict["id"], conflict["field"]): conflict["losers"] for conflict in card.memory.conflicts()}


def _compare_values(card: Card, record: Record, expected: Expected, losers: dict[tuple[str, str], list[Any]]) -> None:
    winners = {f"metadata.{key}": value for key, value in (record["metadata"] or {}).items()}
    winners["memory"] = record["memory"]
    for name in sorted({*winners, *expected.values}):
        values = {str(each) for each in (winners.get(name), *losers.get((record["id"], name), ()))}
        wanted = expected.values.get(name, set())
        # A held note lists no conflicts.
        if not (values <= wanted if expected.holds else values == wanted):
            evidence = f"{name} of {record['id']} on {card.label} has {_brief(values)}, not {_brief(wanted)}"
            raise BrokenPromiseError(promises.CONCURRENT_VALUES, evidence)


def _brief(values: Iterable[str]) -> list[str]:
    return sorted(value[:60] for value in values)


def _compare_sight(world: World, card: Card, record: Record, expected: Expected) -> None:
    """By id and through the index, which has to follow every verdict, and every episode that outlives its month."""
    note_id, memory, note = record["id"], card.memory, world.model.notes[record["id"]]
    if not note.verdicts and note.month is None:
        return
    for agent in (None, AGENT) if "agent_id" in record else (None,):
        is_hidden = "quarantine" in expected.holds or ("sandbox" in expected.holds and not agent)
        answers = {"get": memory.get(note_id, agent_id=agent) is not None}
        for tag in tags_in([record["memory"]])[:1]:
            hits = memory.search(tag.decode(), user_id=note.user, agent_id=agent, limit=100)["results"]
            answers["search"] = any(hit["id"] == note_id for hit in hits)
        for call, is_found in answers.items():
            if is_found == is_hidden:
                promise = promises.HELD_IS_HIDDEN if is_hidden else promises.CLEARED_IS_SHOWN
                raise BrokenPromiseError(promise, f"{call} of {note_id} on {card.label}, for {agent or 'the user'}")


def _compare_tallies(world: World, card: Card, present: list[str]) -> None:
    """As `advise` gives them. A step with a link that is edited or held is left out: that link may not count."""
    model, links = world.model, [note_id for note_id in present if world.model.notes[note_id].lesson]
    for user in USERS:
        for lesson in sorted({note.lesson for note in map(model.notes.__getitem__, links) if note.lesson}):
            step = [i for i in links if (model.notes[i].user, model.notes[i].lesson) == (user, lesson)]
            if step and all(len(model.notes[i].writes) == 1 and not model.notes[i].verdicts for i in step):
                wanted = [sum(each) for each in zip(*(model.trials(i, card.held) for i in step), strict=True)]
                advice = card.memory.advise(lesson[0], user_id=user, limit=ALL)
                given = [[each["successes"], each["failures"]] for each in advice if each["id"] in step]
                if given != [wanted]:
                    raise BrokenPromiseError(promises.TRIALS_ADD_UP, f"{card.label} counts {given}, not {wanted}")


def _compare_trail(world: World, card: Card) -> None:
    entries = card.memory.audit_trail(limit=ALL)
    listed = {UUID(each["id"]).bytes: each["event"] for each in entries if each["signed"] and each["event"] != "denial"}
    wanted = {mark: event for mark, event in world.model.trail.items() if mark in card.held}
    if differing := listed.items() ^ wanted.items():
        mark, event = min(differing)
        raise BrokenPromiseError(promises.TRAIL_IS_WHOLE, f"{card.label} is wrong about {event} {mark.hex():.8}")
