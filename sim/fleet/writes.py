"""What users do. Each call is made on a real node, and told to the model once that node has acknowledged it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime

from mnemule.node.results import Item
from mnemule.sim.fleet import comparing
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.model import Values, Verb
from mnemule.sim.fleet.promises import NOTHING_BACK, NOTHING_MISSING
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import AGENT, USERS, World

METADATA_KEYS = ("shift", "checked_by")
SENTENCES = ("Pump {} is in bay {}.", "Valve {} depends on pump {}.", "Walked line {} and saw {} herons.")
LONG_NOTE_CHANCE = 0.05
LONG_NOTE_BYTES = 10_000  # More than a spool's reader takes in at its first look.
BULK_BATCHES, BULK_BATCH_NOTES = 5, 210  # Enough for the index to write a segment.
CONTESTED_NOTES = 3
CONTESTANTS_MAX = 3
ERASE_FILE_STEPS = 14


def add(world: World) -> None:
    add_notes(world, world.any_card(), 1)


def add_batch(world: World) -> None:
    add_notes(world, world.any_card(), world.chance.randint(2, 6))


def add_bulk(world: World) -> None:
    card = world.any_card()
    for _ in range(BULK_BATCHES):
        add_notes(world, card, BULK_BATCH_NOTES)


def edit(world: World) -> None:
    card = world.any_card()
    if note := live_note(world, card):
        _edit(world, card, note)


def contest(world: World) -> None:
    """Several nodes edit one note, with no sync between."""
    if note := live_note(world, world.any_card()):
        for card in world.chance.sample(world.cards, min(len(world.cards), CONTESTANTS_MAX)):
            if not card.is_damaged() and (shown := card.memory.get(note["id"], agent_id=AGENT)):
                _edit(world, card, shown)


def delete_all(world: World) -> None:
    delete_all_on(world, world.any_card(), world.chance.choice(USERS))


def delete_all_on(world: World, card: Card, user: str) -> None:
    notes = () if card.is_damaged() else comparing.notes_in(card.export()).values()
    live = [note["id"] for note in notes if note["user_id"] == user and not note["deleted"]]
    # More would be signed in several runs, which can arrive apart; the model takes a call as a whole.
    if 0 < len(live) <= BULK_BATCH_NOTES:
        world.tell(f"{card.label} deletes all {len(live)} notes of {user}")
        card.memory.delete_all(user_id=user)
        _record_edits(world, card, [note_id for note_id in live if note_id in world.model.notes], "delete", {})


def erase_note(world: World) -> None:
    erase_note_on(world, world.any_card())


def erase_note_on(world: World, card: Card) -> bool:
    """False if it had nothing to erase."""
    model = world.model
    if not (present := model.present(card.held)) or card.is_damaged():
        return False
    note_id, before = world.chance.choice(present), frozenset(card.held)
    world.tell(f"{card.label} erases {note_id:.8}")
    with perhaps_power_cut(world, card):
        card.memory.erase(note_id)
    named = {each for mark in card.observe() for each in model.headers[mark].notes}
    if note_id not in named:
        raise BrokenPromiseError(NOTHING_BACK, f"{card.label} wrote no pill for {note_id}")
    # Deleted copies of its text go with it.
    for other in sorted(named.intersection(present) - {note_id}):
        if (expected := model.expected(other, before)) and expected.live:
            raise BrokenPromiseError(NOTHING_MISSING, f"{card.label} erased {other} along with {note_id}")
    return True


def erase_user(world: World) -> None:
    erase_user_on(world, world.any_card(), world.chance.choice(USERS))


def erase_user_on(world: World, card: Card, user: str) -> None:
    world.tell(f"{card.label} erases {user}")
    with perhaps_power_cut(world, card):
        card.memory.erase(user_id=user)
    world.model.erase_user(mark_of(card), card.held, card.fleet(), user)


def audit(world: World) -> None:
    card = world.any_card()
    if not card.is_damaged():
        world.tell(f"{card.label} is compared with the model")
        comparing.shows_what_it_holds(world, card, card.export())


def add_notes(world: World, card: Card, count: int) -> None:
    user = world.chance.choice(USERS)
    metadata = _metadata(world) if world.chance.random() < 0.3 else {}
    texts = [sentence(world) for _ in range(count)]
    if world.chance.random() < LONG_NOTE_CHANCE:
        texts[0] += f" Dump: {world.chance.randbytes(LONG_NOTE_BYTES).hex()}"
    add_texts(world, card, user, texts, metadata)


def add_texts(
    world: World, card: Card, user: str, texts: list[str], metadata: Mapping[str, object], agent: str | None = None
) -> None:
    """Whether a text is poison is the filter's to say. The model sees to it that the verdict holds everywhere."""
    model = world.model
    answers = card.memory.add(texts, user_id=user, agent_id=agent, metadata=dict(metadata))["results"]
    first = answers[0]["id"]
    if first in model.notes:
        world.tell(f"{card.label} repeats {first:.8}")
        _record_edits(world, card, [first], "repeat", {})
        return
    world.tell(f"{card.label} adds {first:.8}{f' and {len(texts) - 1} more' if texts[1:] else ''} for {user}")
    mark, notes = mark_of(card), {a["id"]: _values(text, metadata) for a, text in zip(answers, texts, strict=True)}
    model.add(mark, card.held, card.fleet(), user, notes)
    for answer in answers:
        if answer["event"] == "QUARANTINE":
            model.hold(mark, answer["id"], "quarantine", on_text=True)
        if agent:
            model.hold(mark, answer["id"], "sandbox")
    if answers[0]["event"] == "ADD":
        _check_added(world, card, first)


def update(world: World, card: Card, note: Item, text: str | None, metadata: Mapping[str, object]) -> None:
    """Of a note that is not in quarantine."""
    values = _values(text, metadata)
    world.tell(f"{card.label} updates {note['id']:.8}: {', '.join(values)}")
    answer = card.memory.update(note["id"], text, dict(metadata))
    world.model.edit(mark := mark_of(card), card.held, note["id"], "update", values)
    if answer.get("event") == "QUARANTINE":
        world.model.hold(mark, note["id"], "quarantine", on_text=True)
    if "agent_id" in note:
        world.model.hold(mark, note["id"], "sandbox")


def _check_added(world: World, card: Card, note_id: str) -> None:
    if (note := card.memory.get(note_id, agent_id=AGENT)) is None:
        raise BrokenPromiseError(NOTHING_MISSING, f"{card.label} can't find what it just added")
    error_seconds = datetime.fromisoformat(note["created_at"]).timestamp() - world.surroundings.now_seconds
    if not card.machine.clock_error_seconds and abs(error_seconds) > 1:
        raise BrokenPromiseError("a right clock dates notes rightly", f"{card.label} wrote {note['created_at']}")


def _edit(world: World, card: Card, note: Item) -> None:
    world.chance.choice((_update, _update, _update, _update, _repeat, _delete))(world, card, note)


def _update(world: World, card: Card, note: Item) -> None:
    text = sentence(world) if world.chance.random() < 0.7 else None
    update(world, card, note, text, _metadata(world) if text is None or world.chance.random() < 0.3 else {})


def _repeat(world: World, card: Card, note: Item) -> None:
    """It makes a new note if it brings a fact back, or if the first was written before the node joined."""
    add_texts(world, card, note["user_id"], [note["memory"]], note["metadata"] or {}, note.get("agent_id"))


def _delete(world: World, card: Card, note: Item) -> None:
    world.tell(f"{card.label} deletes {note['id']:.8}")
    card.memory.delete(note["id"])
    _record_edits(world, card, [note["id"]], "delete", {})


def sentence(world: World) -> str:
    chance = world.chance
    return f"{chance.choice(SENTENCES).format(chance.randint(1, 3), chance.randint(1, 9))} Ticket {world.new_tag()}."


def _metadata(world: World) -> dict[str, str]:
    return {world.chance.choice(METADATA_KEYS): world.new_tag()}


def _values(text: str | None, metadata: Mapping[str, object]) -> Values:
    return ({"memory": text} if text else {}) | {f"metadata.{key}": str(value) for key, value in metadata.items()}


def live_note(world: World, card: Card) -> Item | None:
    """One of the oldest few, so that nodes often edit the same one."""
    if card.is_damaged():
        return None
    live = filter(None, (card.memory.get(note_id, agent_id=AGENT) for note_id in world.model.present(card.held)))
    oldest = [note for _, note in zip(range(CONTESTED_NOTES), live, strict=False)]
    return world.chance.choice(oldest) if oldest else None


def perhaps_power_cut(world: World, card: Card) -> AbstractContextManager[None]:
    """An erasure or a drop commits before its first file operation, so it holds even if the rewrite is cut short."""
    return world.power_cut_within(ERASE_FILE_STEPS, card) if world.chance.random() < 0.3 else nullcontext()


def _record_edits(world: World, card: Card, note_ids: list[str], verb: Verb, values: Values) -> None:
    mark = mark_of(card)
    for note_id in note_ids:
        world.model.edit(mark, card.held, note_id, verb, values)


def mark_of(card: Card) -> bytes:
    if not (written := card.observe()):
        raise BrokenPromiseError(NOTHING_MISSING, f"{card.label} logged nothing for the call")
    return written[-1]
