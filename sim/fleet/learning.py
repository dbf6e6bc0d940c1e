"""What agents record and learn, and consolidation."""

from mnemule.sim.fleet import comparing, promises, routes, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import USERS, World, tags_in

SITUATIONS = ("The winch jams.", "The radio hisses.")
ACTIONS = ("Grease it.", "Swap the cable.")
FIX = {
    "error": "Sensor timed out. Log {}.",
    "action": "Reseated connector {}.",
    "success": "Readings resume {}.",
}
CONSOLIDATORS_MAX = 3
CROSSED_FOLD_CHANCE = 0.2


def record_episode(world: World) -> None:
    record_episode_on(world, world.any_card())


def record_episode_on(world: World, card: Card) -> str:
    return _record(world, card, world.chance.choice(USERS), "heartbeat", f"Heartbeat {world.new_tag()}.", None)


def record_fix(world: World) -> None:
    card, user, run = world.any_card(), world.chance.choice(USERS), f"run{len(world.model.fixes)}"
    texts = {kind: text.format(world.new_tag()) for kind, text in FIX.items()}
    world.model.fixes.append([_record(world, card, user, kind, text, run) for kind, text in texts.items()])


def learn(world: World) -> None:
    card, chance, model = world.any_card(), world.chance, world.model
    if card.is_damaged():
        return
    user, lesson = chance.choice(USERS), (chance.choice(SITUATIONS), chance.choice(ACTIONS))
    success, outcome = chance.random() < 0.7, f"Job {world.new_tag()}." if chance.random() < 0.3 else None
    learned = card.memory.learn(*lesson, success=success, outcome=outcome, user_id=user)
    link_id, mark = learned["id"], writes.mark_of(card)
    world.tell(f"{card.label} learns {link_id:.8}")
    if link_id not in model.notes:
        text = comparing.notes_in(card.export())[link_id]["memory"]
        model.add(mark, card.held, card.fleet(), user, {link_id: {"memory": text, "metadata.kind": "link"}})
        model.notes[link_id].lesson = lesson
    if "quarantined" in learned:
        model.hold(mark, link_id, "quarantine", on_text=True)
    model.notes[link_id].trials[mark] = success


def feedback(world: World) -> None:
    """On each node that has the link, with no sync between."""
    model = world.model
    if not (links := [note_id for note_id, note in model.notes.items() if note.lesson]):
        return
    link_id = world.chance.choice(links)
    for card in world.chance.sample(world.cards, min(len(world.cards), writes.CONTESTANTS_MAX)):
        shown = None if card.is_damaged() else card.memory.get(link_id)
        if shown and shown["memory"] == model.notes[link_id].writes[0].values["memory"]:
            success = world.chance.random() < 0.5
            world.tell(f"{card.label} tries {link_id:.8}")
            card.memory.feedback(link_id, success=success)
            model.notes[link_id].trials[writes.mark_of(card)] = success


def write_twice(world: World) -> None:
    """Two nodes write the same words and then meet, which gives both something to fold."""
    first, user, text = world.any_card(), world.chance.choice(USERS), f"Stock taken. Sheet {world.new_tag()}."
    if second := world.neighbour(first):
        for card in (first, second):
            writes.add_texts(world, card, user, [text], {})
        routes.call(world, first, second, faulty=False)
        # The harder case: one deletes every copy while the other folds them.
        if world.chance.random() < CROSSED_FOLD_CHANCE and not second.is_damaged():
            writes.delete_all_on(world, first, user)
            _consolidate(world, second)


def consolidate(world: World) -> None:
    """On several nodes, with no sync between."""
    for card in world.chance.sample(world.cards, min(len(world.cards), CONSOLIDATORS_MAX)):
        if not card.is_damaged():
            _consolidate(world, card)


def _consolidate(world: World, card: Card) -> None:
    model = world.model
    present = set(model.present(card.held))
    due = [fix for fix in model.fixes if all(i in present and _is_untouched(world, i) for i in fix)]
    # A link that was distilled before may since have been erased.
    new = [action for _, action, _ in due if action not in model.distilled]
    report = card.memory.consolidate()
    world.tell(f"{card.label} consolidates: {report['added'] + report['updated']} distilled, {report['folded']} folded")
    for mark in card.observe():
        if (header := model.headers[mark]).kind in ("REPEAT", "DELETE"):
            model.edit(mark, card.held, header.notes[0], "repeat" if header.kind == "REPEAT" else "delete", {})
            model.fold(mark, header)
    credited = comparing.distilled_actions(comparing.notes_in(card.export()))
    for action in new:
        if credited[tags_in([model.notes[action].writes[0].values["memory"]])[0]] != 1:
            raise BrokenPromiseError(promises.DISTILLED_ONCE, f"{card.label} has not one link for {action}")


def _is_untouched(world: World, note_id: str) -> bool:
    note = world.model.notes[note_id]
    return len(note.writes) == 1 and not note.verdicts and not world.model.is_copied(note_id)


def _record(world: World, card: Card, user: str, kind: str, text: str, run: str | None) -> str:
    recorded = card.memory.record_event(kind, text, user_id=user, run_id=run)
    note_id, mark = recorded["id"], writes.mark_of(card)
    world.tell(f"{card.label} records the {kind} {note_id:.8} for {user}")
    world.model.add(mark, card.held, card.fleet(), user, {note_id: {"memory": text, "metadata.kind": kind}})
    if "quarantined" in recorded:
        world.model.hold(mark, note_id, "quarantine", on_text=True)
    if not card.machine.clock_error_seconds:
        world.model.notes[note_id].written_seconds = world.surroundings.now_seconds
    if note_id not in world.model.present(card.held):
        raise BrokenPromiseError(promises.NOTHING_MISSING, f"{card.label} wrote {note_id} to a month that is dropped")
    return note_id
