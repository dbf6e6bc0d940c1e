"""The passing of months, pins, and retention."""

from datetime import UTC, datetime

from mnemule.crdt.errors import RefusedError
from mnemule.sim.fleet import comparing, writes
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import RETENTION_IN_BOUNDS
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import DAY_SECONDS, World

MONTH_MAX_DAYS = 31
AGES_DAYS = (0, 10, 40)
INCLUDE_NOTES_CHANCE = 0.2
ABSURD_ERROR_SECONDS = 3650 * DAY_SECONDS


def pass_weeks(world: World) -> None:
    days = world.chance.randint(10, 50)
    world.tell(f"{days} days pass")
    world.surroundings.now_seconds += days * DAY_SECONDS


def pin(world: World) -> None:
    """An episode, if there is one."""
    card, model = world.any_card(), world.model
    present = [] if card.is_damaged() else model.present(card.held)
    choices = [note_id for note_id in present if model.notes[note_id].month is not None] or present
    if choices and (note := card.memory.get(world.chance.choice(choices))):
        writes.update(world, card, note, None, {"pinned": True})


def retain(world: World) -> None:
    if not (card := world.any_card()).is_damaged():
        with comparing.before_and_after(world, card):
            _retain(world, card)


def _retain(world: World, card: Card) -> None:
    chance, model = world.chance, world.model
    age_days = chance.choice(AGES_DAYS) if chance.random() < 0.7 else None
    count = chance.randrange(4) if age_days is None else None
    include_notes, before = chance.random() < INCLUDE_NOTES_CHANCE, frozenset(card.held)
    world.tell(f"{card.label} retains {age_days} days or {count} {'notes' if include_notes else 'episodes'}")
    is_absurd = abs(card.machine.clock_error_seconds) > ABSURD_ERROR_SECONDS
    try:
        with writes.perhaps_power_cut(world, card):
            card.memory.retain(max_age_days=age_days, max_count=count, include_notes=include_notes, trust_clock=True)
    except RefusedError:
        card.restart()  # Which also calls off the power cut.
        if not is_absurd:
            raise
    written = [model.headers[mark] for mark in card.observe()]
    erased = [note_id for header in written if header.kind == "ERASE" for note_id in header.notes]
    if (written and is_absurd) or (erased and not include_notes):
        raise BrokenPromiseError(RETENTION_IN_BOUNDS, f"{card.label} had no leave for its {written[0].kind}")
    _check_pins(world, card, before, erased)
    _check_ages(world, card, before, age_days)


def _check_pins(world: World, card: Card, before: frozenset[bytes], erased: list[str]) -> None:
    for note_id in erased:
        expected = world.model.expected(note_id, before) if note_id in world.model.notes else None
        if expected and expected.live and "metadata.pinned" in expected.values:
            raise BrokenPromiseError(RETENTION_IN_BOUNDS, f"{card.label} took the pinned note {note_id}")


def _check_ages(world: World, card: Card, before: frozenset[bytes], age_days: int | None) -> None:
    """By the true time, whatever month the product has filed an episode under."""
    model, now = world.model, world.surroundings.now_seconds
    earlier, dropped = model.dropped(before), model.dropped(card.held)
    for note_id, note in model.notes.items():
        if note.written_seconds is None or note.month in earlier or note.writes[0].mark not in before:
            continue
        days = (now - note.written_seconds) / DAY_SECONDS
        is_young = _month(note.written_seconds) == _month(now) or days < (age_days or 0)
        is_due = age_days is not None and days > age_days + MONTH_MAX_DAYS and not card.machine.clock_error_seconds
        is_due = is_due and note.month is not None and not card.doubts(note.month)
        if is_young if note.month in dropped else is_due:
            deed = "dropped" if note.month in dropped else "kept"
            raise BrokenPromiseError(RETENTION_IN_BOUNDS, f"{card.label} {deed} {note_id}, {days:.0f} days old")


def _month(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m}"
