"""One seeded story of a managed fleet: how it starts, what may happen in it, and how it ends.

See docs/internals/simulator.md.
"""

from collections.abc import Callable

from mnemule.sim.fleet import mishaps
from mnemule.sim.fleet.scenario import Route
from mnemule.sim.fleet.world import STEP_MAX_SECONDS, World
from mnemule.sim.managed import administration, checks, ending, healing, probes, syncs, thefts, writes
from mnemule.sim.managed.fleet import Fleet

Action = Callable[[Fleet], None]

CONVERSION_CHANCE = 0.3
DEPUTY_CHANCE = 0.7
NEVER_DELETING_CHANCE = 0.15
OPEN_DAYS_STEPS = 8
EMPHASES = (0, 1, 1, 3)


def audit(fleet: Fleet) -> None:
    if card := fleet.any_card(lambda card: probes.is_managed(card) and card.label not in fleet.unsettled, fleet.cards):
        checks.audit(fleet, card)


def _mishap(befall: Callable[[World], None]) -> Action:
    """Returns one of the open fleet's mishaps as an action of this one."""

    def action(fleet: Fleet) -> None:
        befall(fleet.world)
        if befall in (mishaps.restore, mishaps.reset):
            fleet.unsettled.update(card.label for card in fleet.cards)
            for card in fleet.cards:
                fleet.look(card)

    return action


def clone(fleet: Fleet) -> None:
    """Clones a card once all have joined. Before that, twins would be two devices that ask for one name."""
    if all(map(probes.is_managed, fleet.cards)):
        original = len(fleet.cards)
        mishaps.clone(fleet.world)
        for twin in fleet.cards[original:]:
            fleet.look(twin)
            fleet.unsettled.add(twin.label)


def lose_card(fleet: Fleet) -> None:
    if sum(map(probes.is_managed, fleet.cards)) > thefts.HONEST_MIN:
        mishaps.lose_card(fleet.world)


# Every story has these.
STAPLES: dict[Action, float] = {writes.add: 14, syncs.visit_stick: 4, syncs.make_round: 2, administration.admit: 2}
# Each seed leaves some of these out and favours others.
WEIGHTS: dict[Action, float] = {
    writes.edit: 6,
    writes.erase: 4,
    writes.decide: 4,
    writes.overreach: 1,
    audit: 3,
    administration.create_circle: 0.5,
    administration.grant: 4,
    administration.act_at_once: 2,
    administration.make_admin: 0.7,
    administration.revoke: 1,
    administration.accept: 2,
    thefts.steal: 3,
    thefts.report_theft: 2,
    thefts.forge: 6,
    syncs.carry_stick: 5,
    syncs.send_addressed: 4,
    syncs.use_hub: 4,
    syncs.call: 5,
    clone: 1,
    lose_card: 0.3,
    _mishap(mishaps.lose_stick): 0.5,
    _mishap(mishaps.fill_stick): 0.7,
    _mishap(mishaps.damage_file): 3,
    _mishap(mishaps.rename_file): 1,
    _mishap(mishaps.take_image): 2,
    _mishap(mishaps.restore): 2,
    _mishap(mishaps.reset): 0.5,
    _mishap(mishaps.restart): 0.5,
    _mishap(mishaps.set_clock): 1.5,
    _mishap(mishaps.partition): 1,
}
OPEN_DAYS: dict[Action, float] = {writes.add: 6, writes.edit: 2, writes.erase: 1, syncs.visit_stick: 3, syncs.call: 1}


def run(world: World, route: Route) -> int:
    """Plays the story, heals the fleet and checks it. Returns the number of rounds that healing took."""
    fleet = Fleet(world)
    if world.chance.random() < CONVERSION_CHANCE:
        _convert(fleet)
    else:
        _start(fleet)
    if world.chance.random() < NEVER_DELETING_CHANCE:
        world.tell("the carriers never delete")
        world.carriers_delete = False
    weights = {action: weight * world.chance.choice(EMPHASES) for action, weight in WEIGHTS.items()}
    _live(fleet, STAPLES | weights, world.scenario.steps)
    try:
        return _end(fleet, route)
    except healing.NoHeirError:
        world.tell("every honest device has been deposed, so there is no fleet left to heal")
        ending.check_files(fleet)
        return 0


def _end(fleet: Fleet, route: Route) -> int:
    acknowledged = ending.own_writes(fleet)
    rounds = healing.heal(fleet, route)
    ending.check(fleet, acknowledged)
    if healing.clear_desk(fleet):
        rounds += healing.heal(fleet, route)
        ending.check(fleet, acknowledged)
    return rounds


def _start(fleet: Fleet) -> None:
    """Sets up a fleet that is managed from its first day."""
    headquarters = fleet.new_card("hq")
    administration.found(fleet, headquarters)
    _create_circles(fleet)
    for number in range(fleet.world.scenario.nodes):
        card = fleet.new_card(f"n{number}")
        administration.admit_on(fleet, headquarters, card, administration.some_roles(fleet, headquarters))
    if fleet.chance.random() < DEPUTY_CHANCE:
        deputy = fleet.new_card("deputy")
        administration.admit_on(fleet, headquarters, deputy, {})
        administration.make_admin_on(fleet, headquarters, deputy.name)
        syncs.converse(fleet, headquarters, deputy, faulty=False)


def _convert(fleet: Fleet) -> None:
    """Lets an open fleet write and sync for a while. Its nodes then join one by one, as the story goes on."""
    headquarters = fleet.new_card("hq")
    fleet.model.ever_in["hq"].add("main")
    for number in range(fleet.world.scenario.nodes):
        card = fleet.new_card(f"n{number}", headquarters.memory.fleet_key())
        fleet.model.ever_in[card.name].add("main")
    _live(fleet, OPEN_DAYS, OPEN_DAYS_STEPS)
    administration.found(fleet, headquarters)
    _create_circles(fleet)
    for _ in range(fleet.chance.randrange(fleet.world.scenario.nodes + 1)):
        administration.admit(fleet)


def _create_circles(fleet: Fleet) -> None:
    for circle in administration.CIRCLES[: fleet.chance.choice((1, 2, 2))]:
        administration.create_circle_on(fleet, fleet.cards[0], circle)


def _live(fleet: Fleet, weights: dict[Action, float], steps: int) -> None:
    for done, action in enumerate(fleet.chance.choices(list(weights), list(weights.values()), k=steps)):
        fleet.world.progress("Faults", done, steps)
        fleet.world.surroundings.now_seconds += fleet.chance.randint(1, STEP_MAX_SECONDS)
        action(fleet)
        fleet.sample()
