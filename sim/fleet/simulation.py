"""Runs one seeded story of writes, syncs and mishaps, then heals and checks the fleet.

See docs/internals/simulator.md.
"""

from collections.abc import Callable
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.errors import MnemuleError
from mnemule.sim.fleet import (
    checks,
    crossing,
    guarding,
    healing,
    learning,
    mishaps,
    retaining,
    shortages,
    stragglers,
    syncs,
    writes,
)
from mnemule.sim.fleet.scenario import BrokenPromiseError, Route, Scenario, Theme
from mnemule.sim.fleet.world import STEP_MAX_SECONDS, Sample, World
from mnemule.sim.managed import simulation as managed
from mnemule.transport.reports import Progress, no_progress

Action = Callable[[World], None]

WEIGHTS: dict[Action, float] = {
    writes.add: 10,
    writes.add_batch: 3,
    writes.edit: 10,
    writes.contest: 8,
    writes.delete_all: 1,
    writes.erase_note: 2,
    writes.erase_user: 1,
    writes.audit: 2,
    crossing.write_after_erasure: 0.4,
    syncs.visit_stick: 6,
    syncs.log_readings: 1,
    syncs.carry_stick: 4,
    syncs.share_folder: 2,
    syncs.send_addressed: 6,
    syncs.use_hub: 6,
    syncs.call: 5,
    mishaps.lose_stick: 1,
    mishaps.fill_stick: 1.5,
    mishaps.damage_file: 5,
    mishaps.rename_file: 1.5,
    mishaps.damage_log: 2,
    mishaps.take_image: 3,
    mishaps.restore: 3,
    mishaps.clone: 1.5,
    mishaps.reset: 0.7,
    mishaps.lose_card: 0.4,
    mishaps.restart: 1,
    mishaps.set_clock: 2,
    mishaps.partition: 1,
    mishaps.rotate_key: 0.7,
    mishaps.hand_over_key: 5,
    stragglers.miss_rotation: 0.7,
    stragglers.forge_notice: 1,
    shortages.erase_on_full_stick: 1.5,
    shortages.rotate_on_full_stick: 0.4,
    shortages.erase_on_full_card: 1,
}
# A seed takes each theme or leaves it.
THEMES: dict[Theme, dict[Action, float]] = {
    Theme.GUARDS: {
        guarding.add_poison: 3,
        guarding.add_as_agent: 5,
        guarding.poison_by_update: 2,
        guarding.quarantine: 3,
        guarding.release: 8,
        guarding.promote: 8,
    },
    Theme.EXPERIENCE: {
        learning.learn: 8,
        learning.feedback: 8,
        learning.record_fix: 5,
        learning.write_twice: 3,
        learning.consolidate: 8,
    },
    Theme.RETENTION: {
        learning.record_episode: 14,
        learning.record_fix: 4,
        retaining.pass_weeks: 10,
        retaining.pin: 6,
        retaining.retain: 12,
        crossing.drop_unseen_episode: 2,
    },
}
THEME_CHANCE = 0.5
# Each seed leaves some actions out and favours others: an even mix of all would seldom go deep into any.
EMPHASES = (0, 1, 1, 3)
NEVER_DELETING_CHANCE = 0.25
BULK_CHANCE = 0.003


class Outcome(NamedTuple):
    scenario: Scenario
    route: Route
    failure: str | None
    ops: int
    healing_rounds: int | None  # None if the run failed.
    fingerprint: str  # Of every byte that the nodes sent or exported, or of a managed fleet's events.
    samples: list[Sample]
    events: list[str]

    @property
    def verdict(self) -> str:
        seed = self.scenario.seed
        if self.failure:
            return f"Seed {seed} broke the promise that {self.failure}\nReplay it with: {self.scenario.command}"
        return f"Seed {seed} passed. Route: {self.route}; rounds until idle: {self.healing_rounds}; ops: {self.ops:,}."


def simulate(scenario: Scenario, progress: Progress = no_progress) -> Outcome:
    """An error that is not one of mnemule's own is raised, with a note of how to replay it."""
    with World.opened(scenario, progress) as world:
        drawn = world.chance.choice(list(Route))
        route, failure, rounds = scenario.heal_by or drawn, None, None
        try:
            rounds = managed.run(world, route) if scenario.managed else _run(world, route)
        except BrokenPromiseError as error:
            failure = str(error)
        except MnemuleError as error:
            failure = f"no call fails without a cause: {type(error).__name__}: {error}"
        except Exception as error:
            error.add_note(f"Seed {scenario.seed} failed. Replay it with: {scenario.command}")
            raise
        ops = max(len(card.stored_ids() if scenario.managed else card.log) for card in world.cards)
        # HPKE draws its own randomness, so a managed fleet's envelopes differ in their bytes from run to run.
        transcript = blake3("\n".join(world.events).encode()) if scenario.managed else world.surroundings.transcript
        return Outcome(scenario, route, failure, ops, rounds, transcript.hexdigest(16), world.samples, world.events)


def _run(world: World, route: Route) -> int:
    """Plays an open fleet's story, heals the fleet and checks it. Returns the number of rounds that healing took."""
    world.populate()
    _live(world)
    acknowledged = set().union(*(card.held for card in world.cards))
    rounds = healing.heal(world, route)
    checks.after_healing(world, acknowledged)
    return rounds


def _live(world: World) -> None:
    chance, steps = world.chance, world.scenario.steps
    if chance.random() < NEVER_DELETING_CHANCE:
        world.tell("the carriers never delete")
        world.carriers_delete = False
    weights = _weights(world)
    story = chance.choices(list(weights), list(weights.values()), k=steps)
    if chance.random() < BULK_CHANCE:
        story[chance.randrange(steps)] = writes.add_bulk
    story[0] = writes.add  # Or the first edits and syncs would have nothing to work on.
    for done, action in enumerate(story):
        world.progress("Faults", done, steps)
        world.surroundings.now_seconds += chance.randint(1, STEP_MAX_SECONDS)
        action(world)
        world.sample()


def _weights(world: World) -> dict[Action, float]:
    chance = world.chance
    weights = {action: weight * (chance.choice(EMPHASES) or action is writes.add) for action, weight in WEIGHTS.items()}
    for theme, actions in THEMES.items():
        emphasis = max(chance.random() < THEME_CHANCE, max(EMPHASES) * (theme == world.scenario.theme))
        weights |= {action: weights.get(action, 0) + emphasis * weight for action, weight in actions.items()}
    return weights
