"""The state of one run: the cards, what carries their envelopes, and the model that they are held to."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from mnemule.sim.fleet.card import Card, Image
from mnemule.sim.fleet.disks import Volume
from mnemule.sim.fleet.machine import PowerCut, Surroundings
from mnemule.sim.fleet.model import Model
from mnemule.sim.fleet.promises import TRAIL_IS_WHOLE
from mnemule.sim.fleet.scenario import BrokenPromiseError, Scenario
from mnemule.transport.reports import Progress

STICKS = 2
USERS = ("ines", "tomo")
AGENT = "scout"  # Every card keeps its notes in the sandbox.
DAY_SECONDS = 86_400
STEP_MAX_SECONDS = 3600
LONE_NODE_CHANCE = 0.25
# Every value that is written holds a tag of its own, by which it can be found in any file.
TAG = re.compile(rb"zq\d+qz")
_MEMORY_BACKED = "/dev/shm"


def tags_in(values: Iterable[str]) -> list[bytes]:
    return [tag for value in values for tag in TAG.findall(value.encode())]


class Sample(NamedTuple):
    step: int
    spread: float  # The share of all the fleet's ops that the average node holds.
    states: int  # How many different sets of ops the nodes hold.


class World:
    def __init__(self, scenario: Scenario, scratch: Path, progress: Progress) -> None:
        self.scenario = scenario
        self.chance = Random(scenario.seed)
        self.surroundings = Surroundings(scenario.seed)
        self.model = Model()
        self.cards: list[Card] = []
        self.stolen: list[Card] = []  # In a managed fleet, the cards that no mishap befalls and no healing reaches.
        self.keys: list[str] = []  # The fleet's, oldest first.
        self.images: dict[str, Image] = {}
        self.cut_off: set[str] = set()  # The labels on the far side of a partition.
        self.rewound = False  # Whether any card has been restored, cloned or reset.
        self.log_damaged = False
        self.carriers_delete = True  # If not, each file that a node removes comes back from the other end.
        self.events: list[str] = []
        self.samples: list[Sample] = []
        self._scratch = scratch
        self.progress = progress
        self._serials = itertools.count(1)
        self.sticks = [self.new_stick() for _ in range(STICKS)]
        self.hub = self.surroundings.mount(Volume("hub"))

    @classmethod
    @contextmanager
    def opened(cls, scenario: Scenario, progress: Progress) -> Iterator["World"]:
        """Its stores are in a temporary folder, in memory where the system has such a place."""
        parent = _MEMORY_BACKED if os.access(_MEMORY_BACKED, os.W_OK) else None
        with tempfile.TemporaryDirectory(prefix="mnemule-sim-", dir=parent) as scratch:
            world = cls(scenario, Path(scratch), progress)
            try:
                yield world
            finally:
                for card in (*world.cards, *world.stolen):
                    card.memory.close()

    def populate(self) -> None:
        self.keys.append(self.new_card("n0", None).memory.fleet_key())
        for number in range(1, self.scenario.nodes):
            lone = number == 1 and self.chance.random() < LONE_NODE_CHANCE
            self.new_card(f"n{number}", None if lone else self.keys[0])

    def new_card(self, name: str, key: str | None) -> Card:
        folder = self.new_folder(f"{name}-twin") if name in self.surroundings.volumes else self._scratch / name
        self.cards.append(Card(self.surroundings, self.model, folder, name, key))
        return self.cards[-1]

    def new_stick(self) -> Volume:
        return self.surroundings.mount(Volume(f"stick{next(self._serials)}", is_fat=True))

    def new_folder(self, purpose: str) -> Path:
        return self._scratch / f"{purpose}{next(self._serials)}"

    def new_tag(self) -> str:
        return f"zq{next(self._serials)}qz"

    def any_card(self) -> Card:
        return self.chance.choice(self.cards)

    def neighbour(self, card: Card) -> Card | None:
        """Another card on the same side of the partition."""
        side = card.label in self.cut_off
        others = [other for other in self.cards if other is not card and (other.label in self.cut_off) == side]
        return self.chance.choice(others) if others else None

    def hand_keys_to(self, card: Card) -> None:
        known = {key.text() for key in card.keyring().keys}
        for key in self.keys:
            if key not in known:
                card.join(key)
                self.note_key_change(card)

    def note_key_change(self, card: Card) -> None:
        if not (written := card.observe()):
            raise BrokenPromiseError(TRAIL_IS_WHOLE, f"{card.label} logged nothing for its new key")
        self.model.trail[written[-1]] = "key"

    def tell(self, event: str) -> None:
        self.events.append(f"{len(self.samples):4} {event}")

    def sample(self) -> None:
        states = [frozenset(card.lasting()) for card in self.cards]
        everything = frozenset().union(*states)
        spread = sum(map(len, states)) / (len(everything) * len(states)) if everything else 1.0
        self.samples.append(Sample(len(self.samples), spread, len(set(states))))

    @contextmanager
    def power_cut_within(self, steps: int, card: Card, *volumes: Volume) -> Iterator[None]:
        """Cuts the power at one of the card's next file operations, or else right after the work."""
        card.machine.steps_to_power_cut = self.chance.randrange(steps)
        try:
            yield
            self.tell(f"{card.label} loses power afterwards")
        except PowerCut:
            self.tell(f"{card.label} loses power in the middle")
        for volume in (card.volume, *volumes):
            volume.lose_power(self.chance)
        card.restart()
